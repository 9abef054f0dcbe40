// Package pretend is a back end for tests, whose "VMs" are daemons on this machine.
// They are no boundary, so only a build with the tag cloudtest has it.
package pretend

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

// Backend keeps each VM's home in a folder of Dir. Path is their PATH, and has acpmux in its first folder.
type Backend struct{ Dir, Path string }

func (b Backend) path(id string, file ...string) string {
	return filepath.Join(append([]string{b.Dir, id}, file...)...)
}

func (b Backend) acpmux(ctx context.Context, id string, args ...string) ([]byte, error) {
	kind, err := os.ReadFile(b.path(id, "kind"))
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.SplitList(b.Path)[0], "acpmux"), args...)
	cmd.Env = []string{"HOME=" + b.path(id), "PATH=" + b.Path, "TMPDIR=" + os.TempDir(), protocol.EnvHostKind + "=" + string(kind)}
	said, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return said, err
}

// Create writes the daemon's config and peer token.
func (b Backend) Create(_ context.Context, spec backend.Spec) error {
	kind := map[string]string{api.KindOwner: "cloud", api.KindTeam: "team"}[spec.Kind]
	return errors.Join(
		home.Write(b.path(spec.ID, ".acpmux", "config.json"), fmt.Appendf(nil, `{"websocket": {"listen": "127.0.0.1:0", "allowedHosts": [%q]}}`, backend.GuestAddr)),
		home.Write(b.path(spec.ID, ".acpmux", "run", "peer.token"), []byte(spec.PeerToken)),
		home.Write(b.path(spec.ID, ".profile"), []byte("PATH="+b.Path+"\n")),
		os.Mkdir(b.path(spec.ID, "work"), 0o700),
		home.Write(b.path(spec.ID, "kind"), []byte(kind)),
	)
}

// Start starts the daemon.
func (b Backend) Start(ctx context.Context, id string) error {
	if _, err := b.acpmux(ctx, id, "daemon", "start"); err != nil {
		return err
	}
	status, err := b.acpmux(ctx, id, "daemon", "status", "--json")
	if err != nil {
		return err
	}
	return home.Write(b.path(id, "listen"), []byte(gjson.GetBytes(status, "listen").Str))
}

func (b Backend) running(id string) bool {
	conn, err := home.Dial(home.Dir(b.path(id, ".acpmux")).Daemon().Socket)
	return err == nil && conn.Close() == nil
}

// Stop shuts the daemon down.
func (b Backend) Stop(ctx context.Context, id string) (err error) {
	if b.running(id) {
		_, err = b.acpmux(ctx, id, "daemon", "shutdown")
	}
	return err
}

// Remove also removes the home.
func (b Backend) Remove(ctx context.Context, id string) error {
	return errors.Join(b.Stop(ctx, id), os.RemoveAll(b.path(id)))
}

// List reads the folders.
func (b Backend) List(context.Context) (map[string]bool, error) {
	entries, err := os.ReadDir(b.Dir)
	running := map[string]bool{}
	for _, entry := range entries {
		running[entry.Name()] = b.running(entry.Name())
	}
	return running, err
}

// Dial connects to the daemon's listener.
func (b Backend) Dial(ctx context.Context, id string) (net.Conn, error) {
	addr, err := os.ReadFile(b.path(id, "listen"))
	if err != nil || !b.running(id) {
		return nil, errors.New("the VM is not running")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", string(addr))
}
