//go:build sandbox && linux

package sandbox

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestAllowHostAloneConfines(t *testing.T) {
	l := newLab(t)
	l.OK("new", "-d", "-n", "s", "--allow-host", "example.test")
	rig.Equal(t, l.Find("s").Info().Sandboxed, true)
}

func TestDaemonTellsNothingOfWhatIsOutside(t *testing.T) {
	l := newLab(t)
	l.Named("outside")
	other := l.Path("user", "other")
	l.put(other+"/file", "")
	l.put(".mcp.json", "{}")
	l.OK("trust", other)
	s := l.start("s")
	for _, command := range []string{"--show " + other, "--show " + other + "-not", "--revoke " + other} {
		rig.Contains(t, s.Say(run("acpmux trust "+command)), "only the person")
	}
	rig.Contains(t, l.OK("trust", "--show", other), ": trusted")
	rig.Contains(t, l.works(s, "acpmux daemon status --json"), `"liveAgents":1,`)
	l.works(s, "acpmux trust --show && acpmux new -d -m shell")
}

func TestEnsureRefusesAnUnconfinedSessionForASandbox(t *testing.T) {
	l := newLab(t)
	l.Named("open")
	rig.Contains(t, l.Fails(1, "ensure", "open", "--sandbox"), "not in a sandbox")
	rig.Contains(t, l.Fails(1, "ensure", "open", "--allow-host", "example.test"), "not in a sandbox")
	l.OK("ensure", "open")
	l.start("confined")
	l.OK("ensure", "confined", "--sandbox")
}
