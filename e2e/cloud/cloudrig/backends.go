package cloudrig

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/backend/pretend"
	"github.com/acpmux/acpmux/internal/cloud/backend/qemu"
)

// RemoveAll removes a back end's VMs.
func RemoveAll(t testing.TB, b backend.Backend) {
	all, err := b.List(context.Background())
	rig.Check(t, err)
	for id := range all {
		rig.Check(t, b.Remove(context.Background(), id))
	}
}

// Pretended opens the server's pretend back end.
func (c *Cloud) Pretended() backend.Backend {
	return pretend.Backend{Dir: c.Host.Mkdir("d", "vms"), Path: c.Host.Env["PATH"]}
}

// BuildImage runs `acpmux-cloud image`, with the scripted agent on the guest's PATH as testagent.
func (c *Cloud) BuildImage(flags ...string) {
	t := c.Host.T
	user, err := os.UserHomeDir()
	rig.Check(t, err)
	cache := filepath.Join(cmp.Or(os.Getenv("ACPMUX_TEST_CACHE"), filepath.Join(user, ".cache", "acpmux-test")), "vm")
	// It installs packages, so it has this machine's environment.
	args := []string{"image", "--data", c.Data, "--cache", cache, "--acpmux", c.Host.Acpmux, "--program", c.Host.Agent}
	if said, err := exec.Command(Binary(t), append(args, flags...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

// Accel is the accelerator that tests use. ACPMUX_TEST_ACCEL chooses one other than emulation.
func Accel() string { return cmp.Or(os.Getenv("ACPMUX_TEST_ACCEL"), "tcg") }

// Emulator opens the QEMU back end on the server's data, and has its VMs removed when the test ends.
func (c *Cloud) Emulator() *qemu.Backend {
	t := c.Host.T
	b, err := qemu.Open(qemu.Options{
		Dir: filepath.Join(c.Data, "vms"), Image: filepath.Join(c.Data, "image"), Accel: Accel(), MemoryMiB: 1024, CPUs: 1,
		BootTimeout: 3 * time.Minute, Exit: []string{Binary(t), "exit", "--data", c.Data},
	})
	rig.Check(t, err)
	t.Cleanup(func() { RemoveAll(t, b) })
	return b
}

// QEMU builds the image and starts a server with real VMs, which reach only what a --guest-route names.
func QEMU(t testing.TB, flags ...string) *Cloud {
	c := New(t)
	c.BuildImage()
	c.Emulator()
	for _, program := range []string{"qemu-system-x86_64", "qemu-img"} {
		c.Host.Provide(program)
	}
	c.Work = func(api.VM) string { return "/home/agent/work" }
	c.Serve(append([]string{"--accel", Accel(), "--memory=1024", "--cpus=1", "--guest-internet=false"}, flags...)...)
	return c
}
