package e2e

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestPrintedSecretsAreHidden(t *testing.T) {
	r := parallel(t)
	const secret = "made-up-env-key"
	r.Env["API_KEY"] = secret
	rig.Contains(t, r.Fails(1, "run", "-n", "dies", "stderr bad "+secret+" ;; exit 3"), "bad [secret]")

	s := r.Create(protocol.Start{Name: "a"})
	s.Say("say hello")
	r.KillDaemon()
	r.OK("send", "a", "stderr one "+secret+" ;; raw two "+secret)
	s = r.Find("a")
	s.AwaitEvent(protocol.KindStderr, "one [secret]")
	s.AwaitEvent(protocol.KindStray, "two [secret]")
}
