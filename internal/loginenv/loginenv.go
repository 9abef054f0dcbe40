// Package loginenv finds the environment that the user has at a terminal, for
// agents whose start comes from somewhere that has none.
package loginenv

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/acpmux/acpmux/internal/proc"
	"github.com/acpmux/acpmux/protocol"
)

const (
	deadline = 10 * time.Second
	fresh    = 30 * time.Second // start-up files can take a second to run, so an answer is kept this long
)

var last struct {
	sync.Mutex
	env map[string]string
	at  time.Time
}

// Read returns the environment of the user's login shell, which the caller may change.
func Read(ctx context.Context) (map[string]string, error) {
	last.Lock()
	defer last.Unlock()
	if time.Since(last.at) > fresh {
		env, err := probe(ctx)
		if err != nil {
			return nil, err
		}
		last.env, last.at = env, time.Now()
	}
	return maps.Clone(last.env), nil
}

// probe runs the shell as interactive too, since version managers hide below
// that guard. The marks set the answer apart from whatever start-up files print.
func probe(ctx context.Context) (map[string]string, error) {
	shell, mark := cmp.Or(os.Getenv("SHELL"), "/bin/sh"), rand.Text()
	ctx, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	cmd := exec.CommandContext(ctx, shell, "-l", "-i", "-c", "echo "+mark+"; /usr/bin/env -0; echo "+mark)
	// Who the user is, and nothing else of the shell that happened to start the daemon.
	cmd.Env = []string{"SHELL=" + shell, "PATH=/usr/local/bin:/usr/bin:/bin", "TERM=dumb"}
	for _, name := range []string{"HOME", "USER", "LOGNAME", "LANG", "TMPDIR"} {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = os.Getenv("HOME"), &syscall.SysProcAttr{Setsid: true}, 100*time.Millisecond
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.Output()
	if parts := bytes.Split(output, []byte(mark+"\n")); len(parts) == 3 {
		return proc.EnvMap(strings.Split(strings.ToValidUTF8(string(parts[1]), "?"), "\x00")), nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, protocol.Errorf(protocol.ReasonAgentStart, "the login shell %s did not start within %v; look in its start-up files for something that waits", shell, deadline)
	}
	return nil, protocol.Errorf(protocol.ReasonAgentStart, "the login shell %s did not report its environment (%v); check that `%[1]s -l -i -c env` works",
		shell, cmp.Or(err, errors.New("it ended early")))
}
