package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

const (
	allowed = "allowed"
	denied  = "denied"
	asked   = "asked"
)

// verdict has the agent make one request, and tells what became of it without the person.
func verdict(s rig.Session, kind, target string) string {
	p := s.Prompt(fmt.Sprintf("ask %s %q", kind, target))
	detail := s.Await("the request is answered or open", func(d protocol.Detail) bool {
		return len(d.Pending) > 0 || (d.LastTurn != nil && d.LastTurn.PromptID == p.PromptID)
	})
	if len(detail.Pending) == 0 {
		return strings.TrimSpace(s.Completes(p))
	}
	s.Respond(detail.Pending[0], "reject")
	s.Completes(p)
	return asked
}

func addRule(r *rig.Rig, s rig.Session, effect protocol.Effect, kind, pattern string) {
	r.T.Helper()
	rig.Do(r, protocol.Rules, protocol.RulesParams{Ref: s.Ref, Add: []protocol.Rule{{Effect: effect, Kind: kind, Pattern: pattern}}})
}

func TestPolicies(t *testing.T) {
	r := parallel(t)
	outside := r.Mkdir("work-outside")
	rig.Check(t, os.Symlink(outside, r.Path("work", "link")))
	rig.Check(t, os.Symlink(outside+"/new.txt", r.Path("work", "dangling")))
	requests := []struct {
		kind, target string
		from         protocol.Policy // the narrowest that allows it
	}{
		{"read", "notes.txt", protocol.PolicyApproveReads},
		{"edit", "new/folder/notes.txt", protocol.PolicyApproveEdits},
		{"execute", "make", protocol.PolicyApproveAll},
		{"fetch", "https://example.test/", protocol.PolicyApproveAll},
		{"other", "notes.txt", protocol.PolicyApproveAll},
		{"read", outside + "/notes.txt", protocol.PolicyApproveAll},
		{"read", "link/notes.txt", protocol.PolicyApproveAll},
		{"edit", "../notes.txt", protocol.PolicyApproveAll},
		{"edit", "link/notes.txt", protocol.PolicyApproveAll},
		{"edit", "link/../notes.txt", protocol.PolicyApproveAll},
		{"edit", "dangling", protocol.PolicyApproveAll},
		{"edit", ".git/hooks/pre-commit", protocol.PolicyApproveAll},
	}
	for _, policy := range protocol.Policies {
		s := r.Create(protocol.Start{Policy: policy})
		for _, request := range requests {
			want := asked
			if policy == protocol.PolicyDenyAll {
				want = denied
			} else if request.from.Within(policy) {
				want = allowed
			}
			if got := verdict(s, request.kind, request.target); got != want {
				t.Errorf("under %s, %s %s was %s, want %s", policy, request.kind, request.target, got, want)
			}
		}
	}
}

func TestRulesComeBeforeThePolicy(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"rules": []protocol.Rule{{Effect: protocol.EffectDeny, Kind: "edit", Pattern: "**/*.pem"}}})
	s := r.Create(protocol.Start{Policy: protocol.PolicyApproveAll})
	addRule(r, s, protocol.EffectAllow, "edit", "**")
	addRule(r, s, protocol.EffectAsk, "execute", "git push *")
	addRule(r, s, protocol.EffectDeny, "execute", "rm *")
	r.KillDaemon()
	rig.Equal(t, verdict(s, "edit", "keys/site.pem"), denied)
	rig.Equal(t, verdict(s, "execute", "git push origin"), asked)
	rig.Equal(t, verdict(s, "execute", "make && rm notes.txt"), denied)
	rig.Equal(t, verdict(s, "execute", "make"), allowed)
	var by list
	for _, decision := range decisions(r, s) {
		by = append(by, decision.By.Kind)
	}
	rig.Equal(t, by, list{protocol.ActorRule, "local", protocol.ActorRule, protocol.ActorPolicy})

	bad := protocol.RulesParams{Ref: s.Ref, Add: []protocol.Rule{{Effect: "Deny", Kind: "execute", Pattern: "make"}}}
	rig.Refused(t, rig.Try(r, protocol.Rules, bad), protocol.ReasonBadParams, "deny")
}

func TestAlwaysIsARuleThatCanBeTakenBack(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	p := s.Prompt("ask execute ls *")
	s.Respond(s.AwaitPending(1)[0], "always")
	s.Completes(p)
	r.OK("daemon", "shutdown")
	rig.Equal(t, verdict(s, "execute", "ls *"), allowed)
	rig.Equal(t, verdict(s, "execute", "ls /etc"), asked)
	rig.Equal(t, verdict(r.Named("b"), "execute", "ls *"), asked)

	rules := rig.Do(r, protocol.Rules, protocol.RulesParams{Ref: s.Ref}).Rules
	rig.Equal(t, len(rules), 1)
	rig.Do(r, protocol.Rules, protocol.RulesParams{Ref: s.Ref, Remove: rules})
	rig.Equal(t, verdict(s, "execute", "ls *"), asked)
}

func TestBadResponseLeavesTheRequestOpen(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	p := s.Prompt("ask execute make")
	card := s.AwaitPending(1)[0]
	respond := func(id, option string) error {
		return rig.Try(r, protocol.Respond, protocol.RespondParams{Ref: s.Ref, PermissionID: id, OptionID: option})
	}
	rig.Refused(t, respond(card.PermissionID, "Allow"), protocol.ReasonBadOption, "allow", "reject")
	rig.Refused(t, respond("unknown", "allow"), protocol.ReasonNoPermission)
	rig.Equal(t, s.Info().Status, protocol.StatusWaiting)
	rig.Check(t, respond(card.PermissionID, ""))
	rig.Equal(t, s.Completes(p), "cancelled\n")
}

func TestRefusedChangeDoesNotWiden(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	s := r.Named("s")
	rig.Contains(t, r.Fails(1, "session", "set", "s", "policy=approve-all", "model=huge"), "no model")
	rig.Equal(t, s.Info().Policy, protocol.PolicyAsk)
	r.OK("session", "set", "s", "policy=approve-all", "model=large", "mode=yolo")
	rig.Contains(t, s.Say("settings"), "mode=yolo model=large")
}
