//go:build sandbox && linux

package sandbox

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestOnlyTheFolderIsInReach(t *testing.T) {
	l := newLab(t)
	l.put(l.Path("user", ".ssh", "id_made_up"), "made-up-private-key")
	l.put(l.Path("tmp", "other"), "another program's")
	l.Env["CLOUD_LOGIN"], l.Env["LANG"], l.Env["GOPROXY"] = "made-up-login", "C.UTF-8", "https://me:made-up-password@proxy.test"
	s := l.start("s")
	rig.Equal(t, s.Info().Sandboxed, true)

	l.works(s, "echo made > file && echo private > $TMPDIR/scratch && echo cached > $XDG_CACHE_HOME/entry && touch $HOME/own")
	rig.Equal(t, l.Read("file"), "made\n")
	l.fails(s, "cat "+l.Path("user", ".ssh", "id_made_up"), "cat "+l.Path("tmp", "other"), "cat "+l.Home.Config(), "ls "+l.Home.Socket(),
		"ls "+l.Home.KeeperSocket(), "ls /etc/shadow", "ls /run", "touch /usr/made", "touch /made", "touch "+l.Acpmux, "touch $HOME/.gitconfig",
		fmt.Sprint("ls /proc/", l.Status().PID), "cat /proc/1/environ")
	env := l.works(s, "env; cat $HOME/.gitconfig")
	rig.Contains(t, env, "LANG=C.UTF-8", "tester@example.com")
	rig.Lacks(t, env, "made-up")
	rig.Contains(t, l.works(s, "cat /proc/self/status"), "CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")

	// The search that the tests of real agents rely on does find what is there.
	l.works(s, "echo planted-secret > $HOME/note; "+search("planted-secret"))
	rig.Contains(t, l.Read("found"), "/note\n")

	// The cache is the project's, and the temporary folder is the sandbox's.
	second := l.start("second")
	rig.Equal(t, l.works(second, "cat $XDG_CACHE_HOME/entry"), "cached\n")
	l.fails(second, "cat $TMPDIR/scratch", "ls $HOME/own")
	l.fails(l.start("elsewhere", "--cwd", l.Mkdir("elsewhere")), "cat $XDG_CACHE_HOME/entry", "cat "+l.Path("work", "file"))
}

func TestConfigWidensTheSandbox(t *testing.T) {
	l := newLab(t)
	l.put(l.Path("user", "library", "file"), "shared")
	l.Env["MY_APP_TOKEN"] = "chosen"
	l.configure(rig.Object{"read": []string{"~/library", "~/absent"}, "env": []string{"MY_APP_*"}})
	s := l.start("s")
	rig.Equal(t, l.works(s, "cat "+l.Path("user", "library", "file")+"; echo $MY_APP_TOKEN"), "sharedchosen\n")
	l.fails(s, "touch "+l.Path("user", "library", "file"))
}

func TestFilesAndTerminalsAreConfinedToo(t *testing.T) {
	l := newLab(t)
	outside := l.Path("user", "notes")
	l.put(outside, "the person's")
	l.put(".mcp.json", "{}")
	rig.Check(t, os.Symlink(outside, l.Path("work", "link")))
	s := l.start("s")

	rig.Equal(t, s.Say("write "+l.Work+"/a/b hello ;; read "+l.Work+"/a/b"), "written\nhello\n")
	for _, step := range []string{"read " + outside, "read " + l.Work + "/link", "write " + l.Work + "/.mcp.json changed", "write " + outside + " changed", "write " + l.Work + "/link changed"} {
		rig.Contains(t, s.Say(step), "error: ")
	}
	rig.Equal(t, l.Read(outside), "the person's")

	// A terminal shares the agent's own sandbox.
	l.works(s, "echo shared > /tmp/mark")
	rig.Equal(t, s.Say("terminal cat /tmp/mark; exit 3"), "shared\nexit 3\n")
	rig.Contains(t, s.Say("terminal cat "+l.Home.Config()), "No such file", "exit 1")

	id := rig.Decode[map[string]string](l.Rig, []byte(s.Say(`call terminal/create {"command":"touch began; sleep 987"}`)))["terminalId"]
	sleeping := func() bool { return strings.Contains(fmt.Sprint(l.Processes()), "sleep 987") }
	rig.Eventually(t, "the command runs", sleeping)
	s.Say(`call terminal/kill {"terminalId":"` + id + `"}`)
	rig.Eventually(t, "the command has ended", func() bool { return !sleeping() })
}

// The agent is in a mode called read-only, and writes without asking.
func TestModeThatStartsWriting(t *testing.T) {
	l := newLab(t)
	l.repository()
	s := l.start("s", "--policy", "deny-all", "--mode", "plan")
	l.fails(s, "touch file", "git commit --allow-empty -m second")
	rig.Equal(t, l.Exists("file"), false)
	rig.Contains(t, l.works(s, "git log"), "first")

	// A new policy needs a new sandbox, either way.
	l.OK("session", "set", "s", "policy=ask")
	l.works(s, "touch file")
	l.OK("session", "set", "s", "policy=deny-all")
	l.fails(s, "rm file")
	rig.Equal(t, s.Say("history"), "5 turns\n")
}

func TestNothingRunsWithoutAWorkingSandbox(t *testing.T) {
	for name, c := range map[string]struct{ script, cause string }{
		"refused":    {"echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "setting up uid map: Permission denied"},
		"unconfined": {`while [ "$1" != -- ]; do shift; done; shift; exec "$@"`, "does not confine"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			rig.Contains(t, l.OK("doctor"), l.Path("bin", "bwrap"))
			rig.Check(t, os.WriteFile(l.Mkdir("stub")+"/bwrap", []byte("#!/bin/sh\n"+c.script+"\n"), 0o700))
			l.Env["PATH"] = l.Path("stub") + ":" + l.Env["PATH"]
			rig.Contains(t, l.Fails(1, "run", "--json", "--sandbox", "--policy", "approve-all", "touch ran"), string(protocol.ReasonSandbox), c.cause, "AppArmor")
			rig.Contains(t, l.OK("doctor"), c.cause, "AppArmor")
			rig.Equal(t, len(l.Record()), 0)
			rig.Equal(t, l.Exists("ran"), false)
		})
	}
}

func TestLauncherFromTheProjectIsIgnored(t *testing.T) {
	l := newLab(t)
	rig.Check(t, os.WriteFile(l.Mkdir("work", "bin")+"/bwrap", []byte("#!/bin/sh\n: > "+l.Path("ran")+"\n"), 0o700))
	l.Env["PATH"] = l.Path("work", "bin") + ":" + l.Env["PATH"]
	l.works(l.start("s"), "touch bin/still-writable")
	rig.Equal(t, l.Exists(l.Path("ran")), false)
}

func TestFolderThatBecameALinkIsRefused(t *testing.T) {
	l := newLab(t)
	l.start("inner", "--cwd", l.Mkdir("work", "sub"))
	l.OK("session", "stop", "inner")
	l.works(l.start("outer"), "rm -r sub && ln -s "+l.Mkdir("user", "private")+" sub")
	rig.Contains(t, l.Fails(1, "send", "inner", "touch ran"), "now leads to "+l.Path("user", "private"))
	rig.Equal(t, l.Exists("sub/ran"), false)
}

func TestBadInputIsRefused(t *testing.T) {
	l := newLab(t)
	l.OK("daemon", "start")
	for _, folder := range []string{l.Path("user"), l.Root, "/tmp", l.Home.Path("run")} {
		rig.Contains(t, l.Fails(1, "new", "-d", "--json", "--sandbox", "--cwd", folder), string(protocol.ReasonSandboxFolder), folder)
	}
	rig.Contains(t, l.Run("new", "-d", "--sandbox", "--allow-host", "https://example.test/").Stderr, "is not a host")
	l.configure(rig.Object{"privateNetworks": []string{"ten"}})
	rig.Contains(t, l.Fails(1, "daemon", "reload"), "sandbox.privateNetworks.0", "10.1.0.0/16")
}

func TestAgentHasItsOwnSocket(t *testing.T) {
	for _, home := range []string{"short", strings.Repeat("long", 25)} {
		t.Run(home[:5], func(t *testing.T) {
			l := newLab(t)
			l.SetHome(l.Mkdir(home))
			l.configure(nil)
			l.Named("unrelated")
			s := l.start("confined", "--policy", "ask")
			for range 2 {
				listed := l.works(s, "acpmux ls")
				rig.Contains(t, listed, "confined")
				rig.Lacks(t, listed, "unrelated")
				rig.Contains(t, s.Say(run("acpmux session set @ policy=approve-all")), "only the person")
				l.KillDaemon()
				l.AwaitDaemon()
			}
			l.works(s, "acpmux new -d -n helper")
			rig.Equal(t, l.Find("helper").Info().Sandboxed, true)

			l.works(s, "mkdir -p $HOME/closed/inner && chmod 500 $HOME/closed")
			l.OK("session", "rm", "helper")
			l.OK("session", "rm", "confined")
			left, _ := os.ReadDir(l.Home.Path("run", "box"))
			rig.Equal(t, len(left), 0)
		})
	}
}

func TestShellHarness(t *testing.T) {
	l := newLab(t)
	rig.Equal(t, l.OK("run", "-m", "shell", "--sandbox", "--policy", "approve-all", "cat /proc/1/comm"), "acpmux\n")
}
