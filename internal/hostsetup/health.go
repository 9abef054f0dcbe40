package hostsetup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/protocol"
)

const (
	commandTime = 40 * time.Second // more than a command waits for its daemon
	settleTime  = time.Second      // that a new daemon must stay up for
	stopTime    = 10 * time.Second // before a daemon is killed
)

// run runs a command of some build of acpmux, and returns its result.
func run[R any](ctx context.Context, binary string, args ...string) (result R, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTime)
	defer cancel()
	var said bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, append(args, "--json")...)
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	output, err := cmd.Output()
	if err == nil {
		err = jsonrpc.Unmarshal(output, &result)
	}
	if err != nil {
		why := cmp.Or(gjson.Get(said.String(), "error.message").Str, strings.TrimSpace(said.String()), cmp.Or(ctx.Err(), err).Error())
		return result, fmt.Errorf("`acpmux %s` failed: %.600s", strings.Join(args, " "), why)
	}
	return result, nil
}

func versionOf(ctx context.Context, binary string) (string, error) {
	said, err := run[protocol.Hello](ctx, binary, "--version")
	if err == nil && said.Version == "" {
		err = errors.New("it names no version")
	}
	return said.Version, err
}

// healthy starts the daemon, which must list its sessions, read all that the one before could, and stay up.
func (i installer) healthy(ctx context.Context, want string, before protocol.DaemonInfo) error {
	first, err := run[protocol.DaemonInfo](ctx, i.path, "daemon", "start")
	if err != nil {
		return err
	} else if _, err := run[struct{}](ctx, i.path, "ls"); err != nil {
		return err
	}
	time.Sleep(settleTime)
	now, err := run[protocol.DaemonInfo](ctx, i.path, "daemon", "status")
	switch ran := before.PID != 0; {
	case err != nil:
		return err
	case now.PID != first.PID:
		return fmt.Errorf("its daemon crashed; see %s there", i.dir.Log())
	case now.Version != want:
		return fmt.Errorf("the daemon that came up is version %s", now.Version)
	case ran && len(now.Damaged) > len(before.Damaged):
		return fmt.Errorf("it cannot read sessions: %.600s", strings.Join(now.Damaged, "; "))
	case ran && now.ConfigError != "" && before.ConfigError == "":
		return fmt.Errorf("it cannot read the config: %s", now.ConfigError)
	}
	return nil
}

// stopDaemon keeps the agents. It uses signals, since a bad build may answer no request.
func stopDaemon(dir home.Dir) error {
	conn, err := home.Dial(dir.Socket())
	if errors.Is(err, home.ErrNotRunning) {
		return nil
	} else if err != nil {
		return err
	}
	defer conn.Close()
	daemon, err := proc.PeerOf(conn)
	if err != nil {
		return nil // it has just ended, or else the health check finds it
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(daemon.Lineage[0], signal)
		_ = conn.SetReadDeadline(time.Now().Add(stopTime))
		if _, err := io.Copy(io.Discard, conn); !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
	}
	return fmt.Errorf("the daemon, process %d, does not end", daemon.Lineage[0])
}
