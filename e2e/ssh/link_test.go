//go:build ssh && linux

package ssh

import (
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
)

func TestTurnRunsSandboxedAsTheSecondUser(t *testing.T) {
	r, b := readyBox(t)
	reply := r.OK("run", "--host", "box", "--cwd", b.Work, "run id -un ;; run touch inside ;; run touch ../.bashrc ../outside; cat ~/.ssh/authorized_keys")
	rig.Contains(t, reply, farUser+"\nexit 0\n", "exit 1")
	rig.Equal(t, []bool{r.Exists(b.Path("work", "inside")), r.Exists(b.Path("outside"))}, []bool{true, false})
}

// stream starts a turn on the box that streams until finish is called, which requires every chunk once.
func stream(r *rig.Rig, b *box) (flows, finish func()) {
	r.OK("new", "-d", "-n", "api", "--host", "box", "--cwd", b.Work)
	send := r.Start("send", "box/api", "chunks 1000000 every=1ms until=enough ;; say end")
	flows = func() {
		r.T.Helper()
		before := len(send.Out.String())
		rig.Eventually(r.T, "more arrives", func() bool { return !send.Running() || len(send.Out.String()) > before+500 })
	}
	flows()
	return flows, func() {
		r.T.Helper()
		flows()
		b.Write("work/enough", "")
		reply := send.Exits(0).Stdout
		rig.Equal(r.T, reply, testagent.Chunks("", strings.Count(reply, "\n")-1)+"end\n")
	}
}

func TestLinkCutMidStream(t *testing.T) {
	r, b := readyBox(t)
	flows, finish := stream(r, b)
	for range 3 {
		b.line.Cut()
		flows()
	}
	finish()
}
