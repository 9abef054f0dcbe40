// Package qemu runs each VM as a QEMU process of its own on this machine.
//
// All of a VM is in one folder, and no state is kept in memory. So a pod with a
// persistent disk can run one VM by opening this back end on that disk.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/image"
	"github.com/acpmux/acpmux/internal/home"
)

const program = "qemu-system-x86_64"

// Options set up the back end.
type Options struct {
	Dir         string // holds a folder for each VM
	Image       string // the folder of the image that new VMs get
	Accel       string // "kvm", "hvf", "tcg", or "auto" to find out by a short boot
	MemoryMiB   int
	CPUs        int
	BootTimeout time.Duration
	Exit        []string // serves one connection to a guest's proxy on its stdio; it is given a file of that guest's to lock
}

// Backend is the QEMU back end.
type Backend struct {
	Options
	accel func() string
}

// machine is what a VM keeps for life, since saved memory fits only the same hardware.
type machine struct {
	Spec      backend.Spec `json:"spec"`
	Image     image.Image  `json:"image"`
	MemoryMiB int          `json:"memoryMiB"`
	CPUs      int          `json:"cpus"`
}

// Open checks that QEMU is there.
func Open(o Options) (*Backend, error) {
	for _, name := range []string{program, "qemu-img"} {
		if _, err := exec.LookPath(name); err != nil {
			return nil, fmt.Errorf("%s is not on PATH; install QEMU (on Debian, qemu-system-x86 and qemu-utils)", name)
		}
	}
	const maxDir = 70 // leaves room in a socket's address for a VM's id and a file's name
	if len(o.Dir) > maxDir {
		return nil, fmt.Errorf("%s is longer than %d bytes, too long for the sockets in it; choose a shorter --data", o.Dir, maxDir)
	}
	b := &Backend{Options: o}
	b.accel = sync.OnceValue(b.chooseAccel)
	return b, os.MkdirAll(o.Dir, 0o700)
}

func (b *Backend) path(id string, file ...string) string {
	return filepath.Join(append([]string{b.Dir, id}, file...)...)
}

// Create makes the VM's disk over the image's, and a small one that tells the guest who it is.
func (b *Backend) Create(ctx context.Context, spec backend.Spec) error {
	img, err := image.Load(b.Image)
	if err != nil {
		return err
	} else if err := os.Mkdir(b.path(spec.ID), 0o700); err != nil {
		return err
	}
	if said, err := exec.CommandContext(ctx, "qemu-img", "create", "-q", "-f", "qcow2", "-F", format(img.Root), "-b", img.Root, b.path(spec.ID, "disk")).CombinedOutput(); err != nil {
		return fmt.Errorf("qemu-img: %w: %s", err, said)
	}
	seed := fmt.Appendf(nil, "%-511s\n", spec.Hostname+" "+spec.Kind+" "+spec.PeerToken)
	return errors.Join(
		home.Write(b.path(spec.ID, "seed"), seed),
		home.Save(b.path(spec.ID, "machine.json"), machine{spec, img, b.MemoryMiB, b.CPUs}),
	)
}

// Remove ends the VM's process and removes its folder.
func (b *Backend) Remove(ctx context.Context, id string) error {
	if err := b.kill(ctx, id); err != nil {
		return err
	}
	return os.RemoveAll(b.path(id))
}

// List reads the folders. QEMU stays when its guest halts, to keep the console.
func (b *Backend) List(ctx context.Context) (map[string]bool, error) {
	entries, err := os.ReadDir(b.Dir)
	running := map[string]bool{}
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != "lost+found" {
			running[entry.Name()] = b.pid(entry.Name()) != 0 && !b.halted(ctx, entry.Name())
		}
	}
	return running, err
}

func (b *Backend) halted(ctx context.Context, id string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	status, _ := b.status(ctx, id) // one that is too busy to say has not
	return status == "shutdown"
}

// Dial connects to the loopback port that QEMU forwards into the guest.
func (b *Backend) Dial(ctx context.Context, id string) (net.Conn, error) {
	// Once QEMU has gone, its port may be anyone's.
	port, err := os.ReadFile(b.path(id, "port"))
	if err != nil || b.pid(id) == 0 {
		return nil, errors.New("the VM is not running")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
}
