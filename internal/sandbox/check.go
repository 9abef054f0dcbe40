package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/protocol"
)

// Failure explains a sandbox that did not start, from the error and what its launcher printed.
func Failure(err error, printed string) error {
	cause := err.Error()
	if inside, reported := errors.AsType[insideError](err); !reported {
		cause = cmp.Or(strings.TrimSpace(printed), cause)
	} else if inside.Sound {
		return protocol.Errorf(protocol.ReasonAgentStart, "%s", cause)
	}
	return protocol.Errorf(protocol.ReasonSandbox, "the sandbox does not start, and no agent runs without it: %.600s. To fix this, %s", cause, remedy)
}

var errNoLauncher = errors.New(launcher + " was not found")

// Check starts an empty sandbox and tries its canary. It returns the launcher
// that it found on path, or an error with the cause and the remedy.
func Check(ctx context.Context, executable, path string) (program string, err error) {
	dir, err := os.MkdirTemp("/tmp", "acpmux-check")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is only a temporary folder
	shown, hidden, door := filepath.Join(dir, "in"), filepath.Join(dir, "hidden"), filepath.Join(dir, "door")
	if err := errors.Join(os.Mkdir(shown, 0o700), os.WriteFile(hidden, nil, 0o600)); err != nil {
		return "", err
	}
	l := newLayout()
	for _, path := range append(system(), shown, executable) {
		shower{Layout: l}.show(path)
	}
	if program = l.find(launcher, path); program == "" {
		return "", Failure(errNoLauncher, "")
	}
	s := &start{Command: Command{Env: map[string]string{}}, Canary: canary{Hidden: []string{hidden}, ReadOnly: []string{shown}}, Proxy: filepath.Join(shown, "none")}
	args, err := wrap(l, shown, s)
	if err != nil {
		return program, err
	}
	listener, err := frame.Listen(door)
	if err != nil {
		return program, err
	}
	listener.SetUnlinkOnClose(false)
	file, err := listener.File()
	_ = listener.Close()
	if err != nil {
		return program, err
	}

	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var printed bytes.Buffer
	cmd := exec.CommandContext(ctx, program, append(args, executable, InitCommand)...)
	cmd.Env, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = []string{}, &printed, []*os.File{doorFD - 3: file}, time.Second
	err = cmd.Start()
	_ = file.Close()
	if err == nil {
		_, err = Door(door).ask(ctx, knock{Start: s})
		_ = cmd.Wait() // the answer has said all
	}
	if err != nil {
		return program, Failure(err, printed.String())
	}
	return program, nil
}
