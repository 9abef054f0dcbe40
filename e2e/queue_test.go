package e2e

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestQueueIsEditedAndWithdrawn(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	running := busy(s)
	first, second, third := s.Prompt("say first"), s.Prompt("say second"), s.Prompt("say third")
	rig.Equal(t, []bool{running.Queued, first.Queued}, []bool{false, true})

	rig.Do(r, protocol.QueueEdit, protocol.QueueParams{Ref: s.Ref, PromptID: first.PromptID, Prompt: rig.Blocks("say edited")})
	queue := rig.Do(r, protocol.QueueWithdraw, protocol.QueueParams{Ref: s.Ref, PromptID: second.PromptID}).Queue
	rig.Equal(t, list{queue[0].Preview, queue[1].PromptID}, list{"say edited", third.PromptID})
	withdrawn := second.Turn()
	rig.Equal(t, withdrawn.Status, protocol.TurnCancelled)
	rig.Equal(t, withdrawn.StartSeq, 0)
	for _, id := range (list{running.PromptID, second.PromptID, "unknown"}) {
		rig.Refused(t, rig.Try(r, protocol.QueueWithdraw, protocol.QueueParams{Ref: s.Ref, PromptID: id}), protocol.ReasonNotQueued)
	}

	r.KillDaemon()
	rig.Equal(t, s.Info().Queue, queue)
	r.Open("go")
	s.AwaitStatus(protocol.StatusReady)
	rig.Equal(t, prompts(s), list{busyScript, "say edited", "say third"})
}

func TestSteerCancelsAndRunsNext(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	running, queued := busy(s), s.Prompt("say queued")
	rig.Equal(t, r.OK("send", "a", "--steer", `say "steered\n"`), "steered\n")
	rig.Equal(t, running.Turn().Status, protocol.TurnCancelled)
	s.Completes(queued)
	rig.Equal(t, prompts(s), list{busyScript, `say "steered\n"`, "say queued"})
}

func TestCancelKeepsTheAgentAndTheQueue(t *testing.T) {
	bothVersions(t, func(t *testing.T, r *rig.Rig) {
		s := r.Named("a")
		running, dropped, kept := busy(s), s.Prompt("say dropped"), s.Prompt("say kept")
		one := protocol.CancelParams{Ref: s.Ref}
		one.Meta.Acpmux.PromptID = dropped.PromptID
		rig.Do(r, protocol.SessionCancel, one)
		rig.Equal(t, dropped.Turn().Status, protocol.TurnCancelled)
		rig.Equal(t, s.Recorded(testagent.KindCancel), nil)

		cancel(r, s)
		rig.Equal(t, running.Wait().StopReason, protocol.StopCancelled)
		rig.Equal(t, s.Completes(kept), "kept")
		rig.Equal(t, opens(s), list{"new"})
	})
}

func TestCancelDeadlineOutlivesTheDaemon(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"cancelSeconds": 0.5})
	s := r.Named("a")
	s.Say("ignore cancel")
	busy(s)
	agent := s.Info().AgentPID
	s.Prompt("history")
	cancel(r, s)
	r.KillDaemon()
	s.AwaitEvent(protocol.KindTurnResult, string(protocol.TurnCancelled))
	r.AwaitGone(agent)
	s.AwaitEvent(protocol.KindText, "1 turns")
}

func TestPromptIDRunsOnce(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	meta := protocol.PromptMeta{PromptID: "once"}
	first, during := s.PromptWith(busyScript, meta), s.PromptWith("say other", meta)
	rig.Equal(t, []bool{first.Repeat, during.Repeat}, []bool{false, true})
	r.Open("go")
	outcome := first.Turn()
	rig.Equal(t, during.Turn(), outcome)
	failed := s.PromptWith("fail overloaded", protocol.PromptMeta{PromptID: "bad"}).Turn()

	for _, restart := range []func(){r.KillDaemon, func() { r.OK("daemon", "shutdown") }} {
		restart()
		rig.Equal(t, s.PromptWith("say other", meta).Turn(), outcome)
		rig.Equal(t, s.PromptWith("say other", protocol.PromptMeta{PromptID: "bad"}).Turn(), failed)
		rig.Contains(t, r.OK("send", "a", "--prompt-id", "once", "say other"), "working")
	}
	rig.Equal(t, prompts(s), list{busyScript, "fail overloaded"})
}

func TestUnfinishedTurnIsNeverASuccess(t *testing.T) {
	bothVersions(t, func(t *testing.T, r *rig.Rig) {
		s := r.Named("a")
		rig.Contains(t, r.Fails(1, "send", "a", "say partial ;; fail the model is overloaded"), "the model is overloaded")
		rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnFailed)
		r.Fails(1, "send", "a", "end refusal")
		r.Fails(1, "send", "a", "say partial ;; exit 0")
		rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnInterrupted)
	})
}

func TestSilenceIsAStallUnlessThePersonIsAwaited(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"stallSeconds": 0.2})
	asking, silent := r.Named("asking"), r.Named("silent")
	asking.Prompt("ask execute make")
	asking.AwaitPending(1)
	p := silent.Prompt("gate go ;; chunks 1000000 every=10ms until=stop")
	silent.AwaitStatus(protocol.StatusStalled)
	rig.Equal(t, asking.Info().Status, protocol.StatusWaiting)
	r.Open("go")
	silent.AwaitStatus(protocol.StatusRunning)
	r.Open("stop")
	silent.Completes(p)
}
