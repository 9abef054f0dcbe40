package qemu

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/image"
)

// pid returns the VM's process, or 0. QEMU holds a lock on its pid file, so a reused pid cannot mislead.
func (b *Backend) pid(id string) int {
	file, err := os.Open(b.path(id, "pid"))
	if err != nil {
		return 0
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0
	}
	return int(lock.Pid)
}

func (b *Backend) kill(ctx context.Context, id string) error {
	if pid := b.pid(id); pid > 0 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
	}
	return until(ctx, func() (bool, error) { return b.pid(id) == 0, nil })
}

func until(ctx context.Context, done func() (bool, error)) error {
	return backend.Until(ctx, 20*time.Millisecond, done)
}

func hardware(accel string, img image.Image, memoryMiB, cpus int, kernelArgs string) []string {
	return []string{
		"-accel", accel, "-machine", "q35", "-cpu", "max", "-smp", strconv.Itoa(cpus), "-m", strconv.Itoa(memoryMiB),
		"-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
		"-kernel", img.Kernel, "-append", "console=ttyS0 panic=-1 " + kernelArgs,
	}
}

// format goes by the name of one of the image's disks, since QEMU's own guess can be misled.
func format(disk string) string {
	if strings.HasSuffix(disk, ".qcow2") {
		return "qcow2"
	}
	return "raw"
}

// option escapes a value in one of QEMU's lists.
func option(value string) string { return strings.ReplaceAll(value, ",", ",,") }

// quote makes one word of a command that QEMU runs.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// launch starts QEMU, paused, in a session of its own.
func (b *Backend) launch(ctx context.Context, m machine, resume bool) error {
	id, exit := m.Spec.ID, ""
	for _, word := range append(slices.Clone(b.Exit), b.path(id, "exits")) {
		exit += " " + quote(word)
	}
	args := append(hardware(b.accel(), m.Image, m.MemoryMiB, m.CPUs, "quiet"),
		"-initrd", m.Image.Initrd, "-name", id, "-S", "-daemonize", "-pidfile", b.path(id, "pid"),
		"-qmp", "unix:"+option(b.path(id, "qmp"))+",server=on,wait=off",
		// The console is a ring, so that a guest cannot fill the host's disk with it.
		"-chardev", "ringbuf,id=console,size=16384", "-serial", "chardev:console", "-no-shutdown",
		"-serial", "unix:"+option(b.path(id, "init"))+",server=on,wait=off",
		"-drive", "if=virtio,format=qcow2,discard=unmap,file="+option(b.path(id, "disk")),
		"-drive", "if=virtio,format="+format(m.Image.Tools)+",readonly=on,file="+option(m.Image.Tools),
		"-drive", "if=virtio,format=raw,readonly=on,file="+option(b.path(id, "seed")),
		"-device", "virtio-rng-pci", "-device", "virtio-net-pci,netdev=net,romfile=",
		// With restrict, these two rules are all the network that there is.
		"-netdev", "user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:47811,guestfwd=tcp:10.0.2.100:3128-cmd:"+option(exit[1:]),
	)
	if resume {
		args = append(args, "-incoming", "defer")
	}
	if err := os.RemoveAll(b.path(id, "port")); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	if said, err := cmd.CombinedOutput(); err != nil {
		return errors.New("QEMU did not start: " + strings.TrimSpace(string(said)+" ("+err.Error()+")"))
	}
	return nil
}

// chooseAccel boots a kernel, since an accelerator can initialise and then hang.
func (b *Backend) chooseAccel() string {
	if b.Accel != "auto" {
		return b.Accel
	}
	accel := map[string]string{"linux": "kvm", "darwin": "hvf"}[runtime.GOOS]
	img, _ := image.Load(b.Image) // without one, the boot fails
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// With no root, a kernel that works gets as far as saying so.
	cmd := exec.CommandContext(ctx, program, append(hardware(accel, img, 256, 1, "quiet"), "-serial", "stdio")...)
	if said, _ := cmd.Output(); !bytes.Contains(said, []byte("Unable to mount root")) {
		slog.Warn("no guest boots with the accelerator, so VMs are emulated and slow", "tried", accel)
		return "tcg"
	}
	return accel
}
