package cli

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

// editor runs "acpmux acp" and initializes it.
func editor(t *testing.T, r *rig.Rig, args ...string) (*rig.Conn, *rig.Process) {
	t.Helper()
	stdin, input, err := os.Pipe()
	rig.Check(t, err)
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	rig.Check(t, err)
	defer stdout.Close()
	t.Cleanup(func() { _ = output.Close() })
	cmd := r.Command(append([]string{"acp"}, args...)...)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	process := r.Launch(cmd)
	c := r.Over(struct {
		io.Reader
		io.WriteCloser
	}{output, input})
	params := protocol.InitializeParams{ProtocolVersion: 1}
	params.ClientCapabilities.Elicitation.Form = &protocol.Empty{}
	rig.Call(c, protocol.Initialize, params)
	return c, process
}

func open(r *rig.Rig, c *rig.Conn) rig.Session {
	return r.Find(rig.Call(c, protocol.SessionNew, protocol.NewParams{Cwd: r.Work}).SessionID)
}

func prompt(c *rig.Conn, s rig.Session, script string) rig.Reply[protocol.PromptResult] {
	return rig.Go(c, protocol.SessionPrompt, s.Params(script, protocol.PromptMeta{}))
}

func allow(c *rig.Conn, request rig.Message) {
	c.Answer(request, rig.Object{"outcome": rig.Object{"outcome": "selected", "optionId": "allow"}})
}

func TestEditorGetsStartAndEnvironment(t *testing.T) {
	r := parallel(t)
	r.Status()
	r.Env["FLAVOUR"] = "mint"
	c, process := editor(t, r, "-n", "a", "-m", "test/large")
	s := open(r, c)
	rig.Equal(t, open(r, c).SessionID, s.SessionID)
	c.Send("{not json")
	c.Await("a parse error", func(m rig.Message) bool { return m.Get("error.code").Int() == protocol.CodeParse })
	prompt(c, s, "env FLAVOUR ;; settings").Wait()
	rig.Equal(t, c.Text(), "mint\nmode=ask model=large effort=low\n")
	c.Close()
	process.Exits(0)
}

func TestEditorDoesNotNoticeRestarts(t *testing.T) {
	r := parallel(t)
	c, _ := editor(t, r)
	s := open(r, c)
	turn := prompt(c, s, "chunks 2000 every=100us ;; ask execute make ;; question")
	c.Next(protocol.NotifyUpdate)
	r.KillDaemon()
	request := c.Next(protocol.RequestPermission)
	r.OK("daemon", "restart")
	r.OK("daemon", "shutdown", "--keep-agents")
	allow(c, request) // while there is no daemon
	r.OK("daemon", "start")
	c.Answer(c.Next(protocol.RequestElicit), rig.Object{"action": "decline"})

	rig.Equal(t, turn.Wait().StopReason, protocol.StopEndTurn)
	rig.Equal(t, c.Text(), testagent.Chunks("", 2000)+"allowed\ndecline\n")
	rig.Equal(t, len(c.Received(protocol.RequestPermission)), 1)
	rig.Equal(t, len(s.Recorded(testagent.KindPrompt)), 1)
	for _, m := range c.Received("") {
		rig.Lacks(t, string(m.Line), `"_acpmux/`, "user_message_chunk", "acpmux-bridge")
	}
}

func TestEditorIsNotToldItsOwnPromptAfterARestart(t *testing.T) {
	r := parallel(t)
	c, _ := editor(t, r)
	s := open(r, c)
	turn := prompt(c, s, "hang")
	s.AwaitEvent(protocol.KindTurnStarted, "")
	r.OK("daemon", "shutdown", "--keep-agents")
	c.Send(`{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"` + s.SessionID + `"}}`)
	r.OK("daemon", "start")
	rig.Equal(t, turn.Wait().StopReason, protocol.StopCancelled)
	for _, m := range c.Received(protocol.NotifyUpdate) {
		rig.Lacks(t, string(m.Line), "user_message_chunk")
	}
}

func TestEditorLosesARequestThatWasAnsweredMeanwhile(t *testing.T) {
	r := parallel(t)
	c, process := editor(t, r)
	s := open(r, c)
	turn := prompt(c, s, "ask execute make ;; hang")
	request := c.Next(protocol.RequestPermission)
	whileAway(t, r, process, func() { r.OK("deny", s.SessionID) })
	rig.Equal(t, c.Next(string(protocol.CancelRequest)).Get("params.requestId").Raw, string(request.ID))

	r.OK("daemon", "shutdown")
	rig.Equal(t, turn.Err() != nil, true)
	rig.Contains(t, process.Exits(1).Stderr, "shut down")
}

func TestLoadThatIsCutOffCarriesOn(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	want := s.Say("chunks 20000")
	c, process := editor(t, r)
	load := rig.Go(c, protocol.SessionLoad, protocol.LoadParams{Ref: protocol.Ref{SessionID: "a"}})
	c.Next(protocol.NotifyUpdate)
	whileAway(t, r, process, func() {})
	load.Wait()
	rig.Equal(t, strings.Count(c.Text(), "\n"), 20000)
	rig.Equal(t, c.Text(), want)
}

// whileAway crashes the daemon and does something before the bridge can notice.
func whileAway(t *testing.T, r *rig.Rig, bridge *rig.Process, do func()) {
	t.Helper()
	r.Freeze(bridge.Process.Pid)
	r.KillDaemon()
	do()
	rig.Check(t, bridge.Process.Signal(syscall.SIGCONT))
}
