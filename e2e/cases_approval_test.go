package e2e

import (
	"slices"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestCaseApprovalLostOnDaemonRestart(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	s.Prompt("ask execute make")
	card := s.AwaitPending(1)[0]
	r.KillDaemon()
	rig.Equal(t, s.Info().Pending, []protocol.Pending{card})
	s.Respond(card, "allow")
	s.AwaitStatus(protocol.StatusReady)
	r.KillDaemon()
	rig.Equal(t, s.Say("say next"), "next")
	rig.Equal(t, answers(s), list{"make: allow"})

	// This time the agent dies while the daemon is away.
	s.Prompt("ask execute deploy")
	card = s.AwaitPending(1)[0]
	agent, daemon := s.Info().AgentPID, r.Status().PID
	r.Freeze(daemon)
	r.Kill(agent)
	r.Kill(daemon)
	s.AwaitPending(0)
	decision := decisions(r, s)[1]
	rig.Equal(t, decision.PermissionID, card.PermissionID)
	rig.Equal(t, decision.Outcome, protocol.OutcomeCancelled)
	rig.Contains(t, decision.Note, "agent")
	err := rig.Try(r, protocol.Respond, protocol.RespondParams{Ref: s.Ref, PermissionID: card.PermissionID, OptionID: "allow"})
	rig.Refused(t, err, protocol.ReasonAnswered, decision.Note)
}

func TestCaseApprovalStaysOnFirstClient(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	first := joinedClient(r, s)
	rig.Go(first, protocol.SessionPrompt, s.Params("ask execute make", protocol.PromptMeta{}))
	first.Next(protocol.RequestPermission)
	first.Close()

	var late []*rig.Conn
	var cards []protocol.Pending
	for range 2 {
		c := r.Dial()
		pending := rig.Call(c, protocol.Attach, protocol.EventsParams{Ref: s.Ref, EventStream: true}).Session.Pending
		rig.Equal(t, len(pending), 1)
		late, cards = append(late, c), append(cards, pending[0])
	}
	options := list{"allow", "reject"}
	var replies []rig.Reply[protocol.Decision]
	for i, c := range late {
		replies = append(replies, rig.Go(c, protocol.Respond, protocol.RespondParams{Ref: s.Ref, PermissionID: cards[i].PermissionID, OptionID: options[i]}))
	}
	errs := []error{replies[0].Err(), replies[1].Err()}
	winner := slices.Index(errs, nil)
	if winner < 0 {
		t.Fatalf("neither answer won: %v", errs)
	}
	outcome := list{protocol.OutcomeAllowed, protocol.OutcomeDenied}[winner]
	rig.Refused(t, errs[1-winner], protocol.ReasonAnswered, outcome)
	for _, c := range late {
		told := c.Await("the decision", func(m rig.Message) bool { return m.Get("params.kind").Str == protocol.KindDecision })
		rig.Equal(t, told.Get("params.msg.outcome").Str, outcome)
	}
	s.AwaitStatus(protocol.StatusReady)
	rig.Equal(t, answers(s), list{"make: " + options[winner]})
}

func TestCaseInterruptDuringApproval(t *testing.T) {
	bothVersions(t, func(t *testing.T, r *rig.Rig) {
		s := r.Named("a")
		old := s.Prompt("ask execute make")
		s.AwaitPending(1)
		cancel(r, s)
		rig.Equal(t, s.Say("say new"), "new")
		rig.Equal(t, old.Turn().Status, protocol.TurnCancelled)
		rig.Equal(t, answers(s), list{"make: cancelled"})
		rig.Equal(t, len(s.Info().Pending), 0)
		rig.Equal(t, kinds(s.Events(protocol.KindTurnStarted, protocol.KindDecision, protocol.KindTurnResult)), list{
			protocol.KindTurnStarted, protocol.KindDecision, protocol.KindTurnResult, protocol.KindTurnStarted, protocol.KindTurnResult,
		})
	})
}

func TestCaseAlwaysBeatsDenyRule(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	addRule(r, s, protocol.EffectDeny, "edit", "secret.txt")
	p := s.Prompt("ask edit notes.txt ;; ask edit secret.txt ;; ask edit notes.txt")
	s.Respond(s.AwaitPending(1)[0], "always")
	rig.Equal(t, s.Completes(p), "allowed\ndenied\nallowed\n")
	// The agent is told "once", so that it keeps no authority of its own.
	rig.Equal(t, answers(s), list{"notes.txt: allow", "secret.txt: reject", "notes.txt: allow"})
}

func TestCasePrefixRuleApprovesChain(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	addRule(r, s, protocol.EffectAllow, "execute", "git *")
	rig.Equal(t, verdict(s, "execute", "git status --short"), allowed)
	for _, chain := range (list{
		"git status && touch x", "git status; touch x", "git log $(touch x)", "git status\ntouch x",
		"git log `touch x`", "git log | sh", "git status || touch x", "git status & touch x", "git log > x", "git log <(touch x)",
	}) {
		if got := verdict(s, "execute", chain); got != asked {
			t.Fatalf("%q was %s", chain, got)
		}
		requests := s.Events(protocol.KindPermission)
		rig.Equal(t, rig.Decode[protocol.Pending](r, requests[len(requests)-1].Msg).Request.Command, chain)
	}
}

func TestCaseNewApprovalReplacesTheOneBeingRead(t *testing.T) {
	// Each client reads the first request, and returns how it would allow that one.
	for name, read := range map[string]func(*rig.Rig, rig.Session) (allow func()){
		"wire": func(_ *rig.Rig, s rig.Session) func() {
			shown := s.Info().Pending[0]
			return func() { s.Respond(shown, "allow") }
		},
		"editor": func(r *rig.Rig, s rig.Session) func() {
			c := joinedClient(r, s)
			shown := c.Next(protocol.RequestPermission)
			return func() { c.Answer(shown, selected("allow")) }
		},
		"cli": func(r *rig.Rig, s rig.Session) func() {
			shown := rig.JSON[protocol.PendingResult](r, "pending").Pending[0]
			return func() {
				rig.Contains(r.T, r.Fails(2, "allow", "a"), "make test", "make deploy", shown.PermissionID)
				rig.Equal(r.T, len(s.Info().Pending), 2)
				r.OK("allow", "a", "--id", shown.PermissionID)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := parallel(t)
			s := r.Named("a")
			s.Prompt("& ask execute make test ;; gate go ;; ask execute make deploy")
			s.AwaitPending(1)
			allow := read(r, s)
			r.Open("go")
			s.AwaitPending(2)
			allow()
			s.AwaitEvent(protocol.KindText, "allowed")
			rig.Equal(t, answers(s), list{"make test: allow"})
			rig.Equal(t, s.AwaitPending(1)[0].Request.Command, "make deploy")
		})
	}
}

func TestCaseBrokenConfigTurnsProtectionsOff(t *testing.T) {
	r := parallel(t)
	r.Configure(object{
		"permissionPolicy": "approve-all",
		"rules":            []protocol.Rule{{Effect: protocol.EffectDeny, Kind: "execute", Pattern: "rm *"}},
	})
	s := r.Named("a")
	r.Write(r.Home.Config(), "{\n  \"rules\": [],\n  oops\n}\n")
	rig.Contains(t, r.Fails(1, "daemon", "reload"), "config.json", "line 3")
	rig.Equal(t, verdict(s, "execute", "rm notes.txt"), denied)

	r.KillDaemon()
	rig.Contains(t, r.Status().ConfigError, "line 3")
	rig.Equal(t, verdict(s, "execute", "rm notes.txt"), denied)
	rig.Equal(t, verdict(r.Named("b"), "execute", "rm notes.txt"), denied)
	rig.Equal(t, verdict(s, "execute", "ls"), allowed)
}
