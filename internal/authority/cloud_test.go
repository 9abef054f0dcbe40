package authority

import (
	"testing"

	"github.com/acpmux/acpmux/protocol"
)

func TestAccessToAVM(t *testing.T) {
	for facts, want := range map[VMFacts]VMAccess{
		{}:                                          {},
		{HasCreator: true, Creator: true}:           {true, true, "owner"},
		{HasCreator: true, ServerAdmin: true}:       {},
		{ServerAdmin: true}:                         {true, true, ""},
		{Creator: true}:                             {},
		{Team: true, Member: true}:                  {true, false, "team"},
		{Team: true, ServerAdmin: true}:             {},
		{Team: true, Member: true, TeamAdmin: true}: {true, true, "team"},
		{Team: true, Member: true, HasCreator: true, Creator: true}: {true, true, "team"},
		{Team: true, HasCreator: true, Creator: true}:               {},
	} {
		if got := ToVM(facts); got != want {
			t.Errorf("%+v: got %+v, want %+v", facts, got, want)
		}
	}
}

func TestAMemberChangesOnlyTheirOwn(t *testing.T) {
	member := OnListener(Credentials{PeerToken: true, Private: true, Account: "a"})
	for _, right := range []Right{Read, Decline, Prompt, Start, Offer, Delete, Owner, Person, Lasting} {
		for _, c := range []Caller{member, Recall(member.Actor(""))} {
			for account, want := range map[string]bool{"a": true, "b": right == Read, "": right == Read} {
				if err := Decide(c, Act{Right: right, Signed: true, Target: &Standing{ID: "s", Account: account}}); (err == nil) != want {
					t.Errorf("%s on a session of %q: %v", right, account, err)
				}
			}
		}
		if err := Decide(member, Act{Right: right, Signed: true}); (err == nil) != (right == Read || right == Start || right == Decline) {
			t.Errorf("%s on the machine: %v", right, err)
		}
	}
	// The guest's own record says that it is personal.
	guest := Machine{Linux: true, VMHost: true, Cloud: true, Personal: true}
	if sandbox, policy := Place(member, true, protocol.PolicyApproveAll, guest); !sandbox || policy != protocol.PolicyAsk {
		t.Errorf("a member's agent has sandbox %v and policy %s", sandbox, policy)
	} else if Gate(guest.For(member), []byte(`"owner"`)) == nil {
		t.Error("a member passed the host gate")
	}
}
