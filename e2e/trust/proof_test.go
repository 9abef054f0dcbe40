package trust

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proof"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

const respond = string(protocol.Respond)

func TestProofCoversOneDecisionOnOneMachine(t *testing.T) {
	r := listening(t)
	phone := r.Pair("--approver")
	c := r.DialAs(phone.Credential)
	s, allow := asking(r, "ask execute make ;; ask execute make")
	twin, allowTwin := asking(r, "ask execute make")
	rig.Equal(t, allow["permissionId"], allowTwin["permissionId"])
	good := phone.Sign(c, respond, allow)

	signed := func(change func(*proof.Act)) object {
		act := proof.Act{
			Challenge: rig.Call(c, protocol.GetChallenge, protocol.ChallengeParams{}), Method: respond, Session: s.SessionID,
			Params: jsonrpc.Marshal(allow), Shown: jsonrpc.Marshal(s.Info().Pending[0].Request),
		}
		change(&act)
		p, err := proof.Sign(phone.Key, act)
		rig.Check(t, err)
		return rig.WithMeta(allow, object{"proof": p})
	}
	other := rig.New(t)
	for name, params := range map[string]object{
		"another session": with(good, "sessionId", twin.SessionID),
		"another option":  with(phone.Sign(c, respond, with(allow, "optionId", "reject")), "optionId", "allow"),
		"another machine": signed(func(a *proof.Act) {
			a.Machine = rig.Do(other, protocol.GetChallenge, protocol.ChallengeParams{}).Machine
		}),
		"another's challenge": signed(func(a *proof.Act) { a.Challenge = rig.Do(other, protocol.GetChallenge, protocol.ChallengeParams{}) }),
		"another request":     signed(func(a *proof.Act) { a.Shown = protocol.Raw(`{"command":"ls"}`) }),
		"another method":      signed(func(a *proof.Act) { a.Method = string(protocol.SetPolicy) }),
		"a made-up nonce":     signed(func(a *proof.Act) { a.Nonce = "mine" }),
		"an ordinary device":  r.Pair().Sign(c, respond, allow),
		"null":                rig.WithMeta(allow, object{"proof": nil}),
		"true":                rig.WithMeta(allow, object{"proof": true}),
	} {
		t.Log(name)
		rig.Refused(t, try(c, protocol.Respond, params), protocol.ReasonBadProof)
		rig.Equal(t, len(s.Info().Pending)+len(twin.Info().Pending), 2)
	}

	rig.Check(t, try(c, protocol.Respond, good))
	next := s.Await("the second request", func(d protocol.Detail) bool {
		return len(d.Pending) == 1 && d.Pending[0].PermissionID != allow["permissionId"]
	}).Pending[0]
	rig.Refused(t, try(c, protocol.Respond, good), protocol.ReasonAnswered)
	rig.Refused(t, try(c, protocol.Respond, with(good, "permissionId", next.PermissionID)), protocol.ReasonBadProof)
	rig.Equal(t, s.Recorded(testagent.KindAnswer), []string{"make: allow"})

	by := audited(r, protocol.OutcomeAllowed)[0].By
	rig.Equal(t, [3]string{by.Kind, by.Device, by.Key}, [3]string{"device", phone.Device.ID, phone.Device.Key})
	rig.Contains(t, by.From, "127.0.0.1")
	rig.Contains(t, r.OK("audit", s.SessionID), "allowed", "make", phone.Device.ID, "refused")
}

func TestProofCoversTheAnswers(t *testing.T) {
	r := listening(t)
	phone := r.Pair("--approver")
	c := r.DialAs(phone.Credential)
	s, params := asking(r, "question")
	delete(params, "optionId")
	good := phone.Sign(c, respond, with(params, "answers", object{"colour": "red"}))
	rig.Refused(t, try(c, protocol.Respond, with(good, "answers", object{"colour": "blue"})), protocol.ReasonBadProof)
	rig.Equal(t, len(s.Info().Pending), 1)
	rig.Check(t, try(c, protocol.Respond, good))
	s.AwaitEvent(protocol.KindText, "red")
}

func TestProofWorksOnceAndARefusalSpendsNothing(t *testing.T) {
	r := listening(t)
	phone := r.Pair("--approver")
	c, s := r.DialAs(phone.Credential), r.Named("a")
	widen := func() object {
		return phone.Sign(c, string(protocol.SetPolicy), object{"sessionId": "a", "policy": "approve-all"})
	}
	once := widen()
	rig.Refused(t, try(c, protocol.SetPolicy, rig.WithMeta(once, object{"via": "agent"})), protocol.ReasonPersonOnly)
	rig.Check(t, try(c, protocol.SetPolicy, once))
	r.OK("session", "set", "a", "policy=ask")
	rig.Refused(t, try(c, protocol.SetPolicy, once), protocol.ReasonBadProof, "nonce")

	unspent, revoked := widen(), widen()
	r.OK("devices", "revoke", phone.Device.ID)
	rig.Refused(t, try(r.DialAs(rig.Token), protocol.SetPolicy, revoked), protocol.ReasonBadProof, "key")
	r.KillDaemon()
	rig.Refused(t, try(r.DialAs(rig.Token), protocol.SetPolicy, unspent), protocol.ReasonBadProof)
	rig.Equal(t, s.Info().Policy, protocol.PolicyAsk)
}

func TestOfTwoRacingProofsOneWins(t *testing.T) {
	r := listening(t)
	s, allow := asking(r, "ask execute make")
	var conns []*rig.Conn
	var signed []any
	for range 2 {
		phone := r.Pair("--approver")
		c := r.DialAs(phone.Credential)
		conns, signed = append(conns, c), append(signed, phone.Sign(c, respond, allow))
	}
	first, second := rig.Go(conns[0], rig.Raw(protocol.Respond), signed[0]), rig.Go(conns[1], rig.Raw(protocol.Respond), signed[1])
	rig.Equal(t, protocol.ReasonOf(first.Err())+protocol.ReasonOf(second.Err()), protocol.ReasonAnswered)
	s.AwaitStatus(protocol.StatusReady)
	rig.Equal(t, s.Recorded(testagent.KindAnswer), []string{"make: allow"})
}
