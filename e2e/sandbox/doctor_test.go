//go:build sandbox && linux

package sandbox

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestDoctorInside(t *testing.T) {
	l := newLab(t)
	rig.Contains(t, l.start("s").Say(run("acpmux doctor")), "daemon", "exit 0")
}
