//go:build root

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestCaseNoRecoveryAfterFullVolume(t *testing.T) {
	// The test runs itself again in a mount namespace, so that no mount can outlast it.
	const inside = "ACPMUX_TEST_OWN_MOUNTS"
	if os.Getenv(inside) == "" {
		cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inside+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v (this test needs root)\n%s", err, output)
		}
		return
	}

	volume := t.TempDir()
	rig.Check(t, syscall.Mount("tmpfs", volume, "tmpfs", 0, "size=8m,mode=700"))
	t.Cleanup(func() { rig.Check(t, syscall.Unmount(volume, syscall.MNT_DETACH)) })
	r := rig.New(t)
	r.SetHome(volume)
	ballast := filepath.Join(volume, "ballast")
	survivesFullDisk(t, r, "no space left", func() {
		if err := os.WriteFile(ballast, make([]byte, 8*mib), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the volume did not fill: %v", err)
		}
	}, func() { rig.Check(t, os.Remove(ballast)) })
}
