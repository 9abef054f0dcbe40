//go:build sandbox && linux

package sandbox

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
)

var asUser = flag.String("user-run", "", "as the ordinary user, run only the tests that match")

// Root and other users differ in what bubblewrap leaves them, so root runs the suite as both.
func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("this run is an ordinary user's")
	}
	const user = "54321"
	dir, err := os.MkdirTemp("", "user")
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, os.RemoveAll(dir)) })
	self, err := os.Executable()
	rig.Check(t, err)
	built := rig.Built(t)

	// Root's home is closed to the user, so what is in it is mounted elsewhere, for this process tree alone.
	// An empty one takes its place, since Node looks for a file where it was installed and fails if it may not.
	cmd := exec.Command("/bin/sh", "-euc", `
		mkdir bin home cache go
		cp "$1" test && cp "$2" "$3" bin/ && chown -R `+user+` .
		mount --bind -o ro "$4" cache && mount --bind -o ro "$5" go && mount -t tmpfs none ~root
		exec setpriv --reuid `+user+` --regid `+user+` --clear-groups ./test -test.v -test.timeout 20m -test.run "$6"`,
		"sh", self, built.Acpmux, built.Agent, agents.Installed(t), goRoot(t), *asUser)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	cmd.Env = []string{
		"PATH=" + filepath.Join(dir, "go", "bin") + ":/usr/bin:/bin", "HOME=" + filepath.Join(dir, "home"),
		"ACPMUX_TEST_CACHE=" + filepath.Join(dir, "cache"), rig.EnvBuilt + "=" + filepath.Join(dir, "bin"),
	}
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	rig.Check(t, err)
	rig.Contains(t, string(output), "--- PASS")
}
