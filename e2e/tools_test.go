package e2e

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func trusting(r *rig.Rig) rig.Session {
	r.T.Helper()
	return r.Create(protocol.Start{Policy: protocol.PolicyApproveAll})
}

func TestFilesAreServed(t *testing.T) {
	r := parallel(t)
	s := trusting(r)
	rig.Equal(t, s.Say(`write new/notes.txt "one\ntwö\nthree" ;; read new/notes.txt`), "written\none\ntwö\nthree\n")
	rig.Equal(t, r.Read("new/notes.txt"), "one\ntwö\nthree")
	rig.Equal(t, s.Say(`call fs/read_text_file {"path":"`+r.Work+`/new/notes.txt","line":2,"limit":1}`), `{"content":"twö\n"}`+"\n")
	rig.Contains(t, s.Say("read missing.txt"), "error: ", "missing.txt")
	rig.Contains(t, s.Say(`call fs/read_text_file {"path":"new/notes.txt"}`), "error: ", "absolute")
	rig.Contains(t, s.Say("call fs/unknown"), "error: ")

	rig.Check(t, os.WriteFile(r.Path("work", "run.sh"), nil, 0o700))
	s.Say("write run.sh true")
	info, err := os.Stat(r.Path("work", "run.sh"))
	rig.Check(t, err)
	rig.Equal(t, info.Mode().Perm(), 0o700)
}

func TestDenyAllServesNoWriteOrCommand(t *testing.T) {
	r := parallel(t)
	s := r.Create(protocol.Start{Policy: protocol.PolicyDenyAll})
	rig.Equal(t, strings.Count(s.Say("write notes.txt hello ;; terminal touch ran"), "error: "), 2)
	rig.Equal(t, r.Exists("notes.txt") || r.Exists("ran"), false)
}

func TestTerminalsAreServed(t *testing.T) {
	r := parallel(t)
	r.Env["GREETING"] = "hello"
	s := trusting(r)
	rig.Equal(t, s.Say(`terminal echo $GREETING; pwd >&2; exit 3`), "hello\n"+r.Work+"\nexit 3\n")
	rig.Equal(t, s.Say(`terminal kill -9 $$`), "exit SIGKILL\n")
	rig.Contains(t, s.Say(`terminal no-such-program x`), "no-such-program", "exit 127")
	rig.Contains(t, s.Say(`call terminal/output {"terminalId":"unknown"}`), "error: ", "unknown")

	// The limit falls inside the "ö", which must be dropped whole.
	terminal := strings.TrimSpace(s.Say(`call terminal/create {"command":"sh","args":["-c","printf abcö123"],"outputByteLimit":4}`))
	s.Say("call terminal/wait_for_exit " + terminal)
	rig.Contains(t, s.Say("call terminal/output "+terminal), `"output":"123"`, `"truncated":true`)
}

func TestTerminalOutlivesTheDaemon(t *testing.T) {
	r := parallel(t)
	s := trusting(r)
	send := r.Start("send", s.SessionID, "terminal echo before; echo run >>runs; until [ -e go ]; do sleep 0.01; done; echo after; exit 4")
	rig.Eventually(t, "the command runs", func() bool { return r.Exists("runs") })
	r.KillDaemon()
	r.Open("go")
	rig.Equal(t, send.Exits(0).Stdout, "before\nafter\nexit 4\n")
	rig.Equal(t, r.Read("runs"), "run\n")
}

func TestTerminalEndsWhenKilledOrWithItsSession(t *testing.T) {
	r := parallel(t)
	s := trusting(r)
	start := func(name string) (terminal string, pid int) {
		terminal = s.Say(`call terminal/create {"command":"sh","args":["-c","sleep 1000 & echo $! >` + name + `; touch ` + name + `.up; wait"]}`)
		rig.Eventually(t, "the command runs", func() bool { return r.Exists(name + ".up") })
		pid, err := strconv.Atoi(strings.TrimSpace(r.Read(name)))
		rig.Check(t, err)
		return terminal, pid
	}
	terminal, killed := start("killed")
	_, left := start("left")
	s.Say("call terminal/kill " + terminal)
	r.AwaitGone(killed)
	rig.Equal(t, rig.Alive(left), true)
	stop(r, s)
	r.AwaitGone(left)
}
