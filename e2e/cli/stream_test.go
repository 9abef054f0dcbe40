package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestClosedStdoutCancelsNothing(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	reader, writer, err := os.Pipe()
	rig.Check(t, err)
	defer writer.Close()
	rig.Check(t, reader.Close())
	cmd := r.Command("send", "a", "chunks 1 ;; gate go ;; chunks 1 from=2")
	cmd.Stdout = writer
	r.Launch(cmd).Exits(-1)
	r.Open("go")
	r.OK("wait", "a")
	rig.Equal(t, s.Text(), "1\n2\n")
}

func TestFollowersRideThroughCrashes(t *testing.T) {
	r := parallel(t)
	r.Named("a")
	attach, tail := r.Start("attach", "--plain", "a"), r.Start("session", "tail", "a", "--since", "0", "--follow")
	const script = "chunks 1000 ;; gate one ;; ask execute make ;; chunks 1000 from=1001"
	send := r.Start("send", "a", script)
	send.Prints("1000\n")
	r.KillDaemon()
	r.Open("one")
	send.Prints("answer with: acpmux allow a --id ")
	r.KillDaemon()
	r.OK("allow", "a")

	result := send.Exits(0)
	rig.Equal(t, strings.Replace(result.Stdout, "allowed\n", "", 1), testagent.Chunks("", 2000))
	rig.Equal(t, strings.Count(result.Stderr, "acpmux allow"), 1)
	attach.Prints("2000\n\n")
	rig.Check(t, attach.Process.Signal(os.Interrupt))
	rig.Equal(t, attach.Exits(130).Stdout, "> "+script+"\n"+result.Stdout+"\n")

	tail.Prints(protocol.KindTurnResult)
	stored := r.OK("session", "tail", "a", "--since", "0")
	r.OK("session", "rm", "a")
	rig.Equal(t, strings.HasPrefix(tail.Exits(4).Stdout, stored), true)
}

func TestWaitingCommandDoesNotUndoAShutdown(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	send, attach := r.Start("send", "a", "chunks 1 ;; gate go ;; chunks 1 from=2"), r.Start("attach", "a")
	send.Prints("1\n")
	attach.Prints("\n1\n")
	r.OK("daemon", "shutdown", "--keep-agents")
	r.Open("go")
	r.Fails(1, "daemon", "status")
	r.OK("daemon", "start")
	rig.Equal(t, send.Exits(0).Stdout, "1\n2\n")

	attach.Prints("\n2\n")
	s.AwaitStatus(protocol.StatusReady)
	r.OK("daemon", "shutdown")
	rig.Contains(t, attach.Exits(1).Stderr, "shut down")
	r.Fails(1, "daemon", "status")
}
