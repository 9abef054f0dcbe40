//go:build sandbox && linux

package machines

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestGuestsOwnRecordOnlyTightens(t *testing.T) {
	for record, want := range map[string][3]protocol.Reason{
		"owner\n": {unverified, "", unverified}, "": {unverified, "", unverified},
		"\ufeffTeam\r\n": {blocked, blocked, blocked}, "unreadable": {blocked, blocked, blocked},
	} {
		t.Run(record, func(t *testing.T) {
			r := near(t)
			if etc := r.Mkdir("etc", "acpmux"); record == "unreadable" {
				r.Mkdir("etc", "acpmux", "vm-kind")
			} else {
				r.Write(etc+"/vm-kind", record)
			}
			// The daemon sees an /etc of the test's own.
			r.Launch(r.Program("/usr/bin/bwrap", "--dev-bind", "/", "/", "--bind", r.Path("etc"), "/etc", r.Acpmux, "daemon", "run"))
			r.AwaitDaemon()
			checkGate(r, want[0], want[1], want[2])
			rig.Equal(t, r.Exists("/etc/acpmux/vm-kind"), false)
			r.OK("daemon", "shutdown")
		})
	}
}
