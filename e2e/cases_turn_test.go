package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestCaseRestartKillsTurn(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	send := r.Start("send", "a", "chunks 1000 ;; gate go ;; chunks 900 from=1001 ;; gate more ;; chunks 100 from=1901")
	send.Prints("1000\n")
	wait := r.Start("wait", "a", "--json")
	r.Open("go")
	r.OK("daemon", "restart")
	rig.Equal(t, s.Info().Status, protocol.StatusRunning)
	rig.Equal(t, wait.Running(), true)
	r.Open("more")
	want := testagent.Chunks("", 2000)
	rig.Equal(t, send.Exits(0).Stdout, want)
	rig.Equal(t, s.Text(), want)
	waited := rig.Decode[protocol.WaitResult](r, []byte(wait.Exits(0).Stdout))
	rig.Equal(t, waited.Sessions[0].LastTurn.Status, protocol.TurnCompleted)

	send = r.Start("send", "a", "say half ;; hang")
	send.Prints("half")
	wait = r.Start("wait", "a")
	r.Kill(s.Info().AgentPID)
	rig.Contains(t, send.Exits(1).Stderr, "interrupted")
	wait.Exits(1)
	rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnInterrupted)
	rig.Contains(t, r.OK("ls"), "interrupted")
}

func TestCaseReplayedHistoryAppearsAsNew(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	for _, word := range (list{"one", "two", "three"}) {
		s.Say("say " + word)
	}
	transcript := s.Events(protocol.KindsTranscript)
	watcher := r.Dial()
	rig.Call(watcher, protocol.Attach, protocol.EventsParams{Ref: s.Ref})

	// The agent replays three turns, then four.
	for _, reply := range (list{"3 turns\n", "4 turns\n"}) {
		stop(r, s)
		rig.Equal(t, r.OK("send", "a", "history"), reply)
	}
	rig.Equal(t, opens(s), list{"new", "load", "load"})
	rig.Equal(t, s.Events(protocol.KindsTranscript)[:len(transcript)], transcript)
	rig.Equal(t, s.Text(), "onetwothree3 turns\n4 turns\n")
	rig.Equal(t, len(s.Events(protocol.KindTurnResult)), 5)
	awaitText(watcher, "4 turns")
	for _, m := range watcher.Received("") {
		if m.Method != "" {
			rig.Lacks(t, m.Get("params.update").Raw, "one", "two", "three")
		}
	}
}

func TestCaseFailedResumeBecomesBlankChat(t *testing.T) {
	r := parallel(t)
	agentWith(r, "-fail-load", r.Path("locked"))
	s := r.Named("a")
	s.Say("the password is swordfish")
	original := s.Info().AgentSessionID
	stop(r, s)

	r.Write(r.Path("locked"), "")
	rig.Contains(t, r.Fails(1, "send", "a", "history"), "store is locked", "recap")
	rig.Equal(t, s.Info().AgentSessionID, original)
	rig.Equal(t, opens(s), list{"new", "load"})

	rig.Check(t, os.Remove(r.Path("locked")))
	rig.Equal(t, r.OK("send", "a", "history"), "1 turns\n")
	rig.Equal(t, s.Info().AgentSessionID, original)

	stop(r, s)
	r.Write(r.Path("locked"), "")
	s.Completes(s.PromptWith("go on", protocol.PromptMeta{PromptID: "recap", Recap: true}))
	received := prompts(s)
	rig.Equal(t, len(received), 3)
	rig.Contains(t, received[2], "swordfish", "go on")
	rig.Equal(t, r.Find("a").SessionID, s.SessionID)
}

func TestCasePromptNeverGetsItsResponse(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"stallSeconds": 0.2, "cancelSeconds": 0.2})
	s := r.Named("a")
	send := r.Start("send", "a", "ignore cancel ;; say the full answer ;; hang")
	send.Prints("the full answer")
	stalled := s.AwaitStatus(protocol.StatusStalled)
	if stalled.Problem == "" || stalled.LastTurn != nil {
		t.Fatalf("a stalled session needs a cause and has no outcome yet: %+v", stalled.Summary)
	}
	r.Fails(3, "wait", "a", "--until", "done", "--timeout", "0.1")
	r.OK("session", "cancel", "a")
	send.Exits(1)
	r.AwaitGone(stalled.AgentPID)
	rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnCancelled)
	rig.Equal(t, s.Say("say back"), "back")
}

func TestCaseWorkAfterTurnIsKilled(t *testing.T) {
	r := parallel(t)
	r.Configure(object{"hibernateSeconds": 0.2})
	s := r.Named("a")
	watcher := joinedClient(r, s)
	s.Say("spawn until [ -e finish ]; do sleep 0.05; done ;; end ;; gate late ;; say built")
	agent, job := s.Info().AgentPID, s.Children()[0]

	// Sessions that fell idle later show that the time for hibernation has passed.
	for _, name := range (list{"b", "c"}) {
		r.Named(name).AwaitStatus(protocol.StatusIdle)
	}
	rig.Equal(t, rig.Alive(agent) && rig.Alive(job), true)
	r.Open("late")
	awaitText(watcher, "built")
	rig.Contains(t, r.OK("history", "a"), "built")
	rig.Equal(t, s.Text(), "built")

	r.Open("finish")
	s.AwaitStatus(protocol.StatusIdle)
	r.AwaitGone(agent)
}

func TestCaseChildProcessesPileUp(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	s.Say("ignore eof term ;; detach trap '' TERM HUP; exec env -i sleep 1000 ;; spawn exec sleep 1000")
	agent := s.Info().AgentPID
	for range 20 {
		c := joinedClient(r, s)
		rig.Call(c, protocol.Attach, protocol.EventsParams{Ref: s.Ref})
		rig.Call(c, protocol.Detach, s.Ref)
		c.Close()
	}
	rig.Equal(t, s.Info().AgentPID, agent)
	rig.Equal(t, opens(s), list{"new"})

	all := append(s.Children(), agent)
	rig.Equal(t, alive(all), []bool{true, true, true})
	stop(r, s)
	rig.Equal(t, alive(all), []bool{false, false, false})
	rig.Equal(t, s.Info().Status, protocol.StatusClosed)
}

func alive(pids []int) (each []bool) {
	for _, pid := range pids {
		each = append(each, rig.Alive(pid))
	}
	return each
}

func TestCaseMovedFolderReportedAsMissingAgent(t *testing.T) {
	r := parallel(t)
	old, moved := r.Mkdir("project"), r.Path("renamed")
	r.OK("new", "-d", "-n", "a", "--cwd", old)
	s := r.Find("a")
	s.Say("say hello")
	stop(r, s)
	rig.Check(t, os.Rename(old, moved))

	complaint := r.Fails(1, "send", "a", "cwd", "--json")
	rig.Contains(t, complaint, old, string(protocol.ReasonNoFolder), "cwd=")
	r.OK("session", "set", "a", "cwd="+moved)
	rig.Equal(t, strings.Fields(r.OK("send", "a", "cwd ;; history")), list{moved, "1", "turns"})
}
