//go:build sandbox && linux

package sandbox

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestOwnPermissionFile(t *testing.T) {
	const file, wide = ".claude/settings.local.json", `{"permissions":{"allow":["Bash"]}}`
	write := func(path string) string {
		return "mkdir -p " + filepath.Dir(path) + " && echo '" + wide + "' > " + path
	}
	t.Run("present", func(t *testing.T) {
		l := newLab(t)
		l.put(file, "{}")
		l.put("deep/er/.envrc", "")
		before := l.Read(l.Home.Config())
		s := l.start("s")
		l.fails(s, write(file), write(".claude/new.json"), "mv .claude other", "rm -rf .claude", write("deep/er/.envrc"), "mv deep other",
			write(l.Home.Config()))
		rig.Equal(t, l.Read(file), "{}")
		rig.Equal(t, l.Read(l.Home.Config()), before)
	})
	t.Run("absent", func(t *testing.T) {
		l := newLab(t)
		s := l.start("s")
		rig.Check(t, os.Remove(l.Home.Config()))
		l.fails(s, write(l.Home.Config()))
		rig.Equal(t, l.Exists(l.Home.Config()), false)

		s.Say(run(write(file)))
		rig.Equal(t, l.Exists(file), false)
		rig.Equal(t, l.held(file), []string{wide + "\n"})
		rig.Contains(t, warnings(s), l.Work+"/.claude", "moved to")
	})
}

func TestNewAutoRunFileGoesAsItAppears(t *testing.T) {
	l := newLab(t)
	s := l.start("s")
	turn := s.Prompt(run("mkdir -p a/b && echo x > a/b/.envrc") + " ;; gate open")
	s.AwaitEvent(protocol.KindWarning, "a/b/.envrc")
	rig.Equal(t, l.Exists("a/b/.envrc"), false)
	l.Open("open")
	s.Completes(turn)
}

func TestAutoRunFileOutlivesNoCrash(t *testing.T) {
	l := newLab(t)
	s := l.start("s")
	s.Prompt("gate open ;; " + run("echo x > .mcp.json") + " ;; touch written ;; hang")
	s.AwaitStatus(protocol.StatusRunning)
	status := l.Status()
	l.Freeze(status.PID)
	l.Open("open")
	rig.Eventually(t, "the agent has written it", func() bool { return l.Exists("written") })
	l.Kill(status.KeeperPID)
	l.Kill(status.PID)

	rig.Contains(t, l.OK("run", run("cat .mcp.json")), "No such file")
	rig.Equal(t, l.held(".mcp.json"), []string{"x\n"})
}

// Replacing a file from outside takes its read-only mount away.
func TestPersonReplacesAProtectedFile(t *testing.T) {
	l := newLab(t)
	l.repository()
	s := l.start("s")
	l.git("config", "alias.st", "status")
	s.AwaitStatus(protocol.StatusIdle)
	rig.Contains(t, warnings(s), ".git/config was replaced from outside")
	l.fails(s, "echo >> .git/config")
	rig.Equal(t, l.git("config", "alias.st"), "status\n")
}
