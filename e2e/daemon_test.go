package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestKeeperRestartsACrashedDaemon(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	// That is more than a pipe holds, so only a new daemon lets the agent finish.
	s.Prompt("say working ;; gate go ;; chunks 5000 ;; touch finished")
	s.AwaitEvent(protocol.KindText, "working")
	keeper := r.Status().KeeperPID
	r.KillDaemon()
	r.Open("go")
	rig.Eventually(t, "the agent finishes", func() bool { return r.Exists("finished") })
	s.AwaitStatus(protocol.StatusReady)
	rig.Equal(t, s.Text(), "working"+testagent.Chunks("", 5000))
	rig.Equal(t, r.Status().KeeperPID, keeper)
}

func TestKilledKeeperTakesItsAgentsAlong(t *testing.T) {
	for name, withDaemon := range map[string]bool{"alone": false, "with the daemon": true} {
		t.Run(name, func(t *testing.T) {
			r := parallel(t)
			s := r.Named("a")
			s.Say("ignore eof term ;; detach exec env -i sleep 1000 ;; spawn exec sleep 1000")
			s.Prompt("ask execute make")
			s.AwaitPending(1)
			processes, status := append(s.Children(), s.Info().AgentPID), r.Status()
			if withDaemon {
				r.Freeze(status.PID)
			}
			r.Kill(status.KeeperPID)
			if withDaemon {
				r.Kill(status.PID)
			}
			s.AwaitEvent(protocol.KindTurnResult, string(protocol.TurnInterrupted))
			r.AwaitGone(processes...)
			rig.Equal(t, len(s.Info().Pending), 0)
			rig.Equal(t, s.Say("history"), "1 turns\n")
		})
	}
}

func TestShutdownKeepsTheQueue(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	send := r.Start("send", "a", busyScript)
	send.Prints("working")
	s.Prompt("say first")
	s.Prompt("say second")
	r.OK("daemon", "shutdown")
	send.Exits(1)
	rig.Eventually(t, "no process remains", func() bool { return len(r.Processes()) == 0 })

	s.AwaitEvent(protocol.KindText, "second")
	rig.Equal(t, rig.Decode[protocol.Turn](r, s.Events(protocol.KindTurnResult)[0].Msg).Status, protocol.TurnInterrupted)
	rig.Equal(t, prompts(s), list{busyScript, "say first", "say second"})
}

func TestShutdownCanKeepAgents(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	s.Prompt("say working ;; gate go ;; say ! ;; touch finished")
	s.AwaitEvent(protocol.KindText, "working")
	agent, daemon := s.Info().AgentPID, r.Status().PID
	r.OK("daemon", "shutdown", "--keep-agents")
	r.AwaitGone(daemon)
	r.Open("go")
	rig.Eventually(t, "the agent finishes", func() bool { return r.Exists("finished") })
	rig.Equal(t, r.Daemons(), nil)
	rig.Equal(t, s.AwaitStatus(protocol.StatusReady).AgentPID, agent)
	rig.Equal(t, s.Text(), "working!")
}

func TestConcurrentCommandsStartOneDaemon(t *testing.T) {
	r := parallel(t)
	var runs []*rig.Process
	for i := range 12 {
		runs = append(runs, r.Start("run", "chunks 1 from="+strconv.Itoa(i)))
	}
	for i, run := range runs {
		rig.Equal(t, run.Exits(0).Stdout, strconv.Itoa(i)+"\n")
	}
	status := r.Status()
	rig.Equal(t, r.Daemons(), []int{status.PID})
	rig.Equal(t, status.LiveAgents, len(runs))
	rig.Equal(t, len(r.Processes()), len(runs)+2)
}

func TestHomeMayBeAnyPath(t *testing.T) {
	r := parallel(t)
	r.SetHome(r.Mkdir("my state", strings.Repeat("größe 設定 'x' ", 10)))
	r.Work = r.Mkdir("my $project", "größe")
	s := r.Named("a")
	r.KillDaemon()
	rig.Equal(t, r.OK("send", "a", "cwd"), r.Work+"\n")
	rig.Contains(t, s.Say("run acpmux session info @ --json"), s.SessionID, "exit 0")
	status := rig.JSON[protocol.DaemonInfo](r, "daemon", "status")
	rig.Equal(t, status.Home, string(r.Home))
	rig.Equal(t, r.Exists(status.Socket), true)
}

func TestGoRunLeavesAWorkingDaemon(t *testing.T) {
	r := parallel(t)
	root, err := rig.ModuleRoot()
	rig.Check(t, err)
	// The go command needs its own caches, and acpmux must not see them.
	quoted := "/usr/bin/env -i"
	for name, value := range r.Env {
		quoted += " '" + name + "=" + value + "'"
	}
	// A program that go has not cached runs from a temporary folder, which it then removes.
	cmd := exec.Command("go", "run", "-ldflags=-s -w -buildid="+rand.Text(), "-exec", quoted, "./cmd/acpmux", "run", "-n", "a", "--cwd", r.Work, "chunks 1")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOTMPDIR="+r.Env["TMPDIR"])
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	// Both the keeper's restart and the shell harness need the program again.
	r.KillDaemon()
	r.AwaitDaemon()
	rig.Equal(t, r.Find("a").Say("history"), "1 turns\n")
	rig.Contains(t, r.OK("run", "-m", "shell", "--policy", "approve-all", "echo $((6*7))"), "42")
}
