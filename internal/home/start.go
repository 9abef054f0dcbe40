package home

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/acpmux/acpmux/protocol"
)

// ErrNotRunning reports that nothing listens on a socket.
var ErrNotRunning = errors.New("the daemon is not running")

// Dial connects to a unix socket, and returns ErrNotRunning if nothing listens.
func Dial(path string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	// A full backlog is reported as EAGAIN, and callers retry on both.
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.EAGAIN) {
		return nil, ErrNotRunning
	}
	return conn, err
}

// Service is a background process of acpmux's that listens on a socket.
type Service struct {
	Name   string // of the lock that it holds while it runs
	Socket string
	Args   []string
}

// Daemon describes the daemon.
func (d Dir) Daemon() Service { return Service{"daemon", d.Socket(), []string{"daemon", "run"}} }

// Keeper describes the keeper.
func (d Dir) Keeper() Service { return Service{"keeper", d.KeeperSocket(), []string{"keeper"}} }

const startTimeout = 30 * time.Second

// Connect dials a service, and first starts it from executable if need be.
func (d Dir) Connect(ctx context.Context, service Service, executable string) (*net.UnixConn, error) {
	if err := d.CheckSocketDir(); err != nil {
		return nil, err
	}
	if conn, err := Dial(service.Socket); !errors.Is(err, ErrNotRunning) {
		return conn, err
	}
	if err := d.Prepare(); err != nil {
		return nil, err
	}
	starting, err := d.Lock(service.Name+"-start", true)
	if err != nil {
		return nil, err
	}
	defer starting.Close()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if conn, err := Dial(service.Socket); !errors.Is(err, ErrNotRunning) {
			return conn, err
		}
		// A held lock means that one is on its way up or down.
		if running, err := d.Lock(service.Name, false); err == nil {
			_ = running.Close()
			if err := d.start(ctx, service, executable); err != nil {
				return nil, err
			}
			continue
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("the %s does not answer on %s: %w; see %s", service.Name, service.Socket, ctx.Err(), d.Log())
		}
	}
}

// A started service says on this descriptor why it failed, or closes it once it listens.
const (
	envReady = "ACPMUX_READY_FD"
	readyFD  = 3
)

func (d Dir) start(ctx context.Context, service Service, executable string) error {
	if service.Name == d.Daemon().Name && d.HasUnit() {
		return d.startUnit(ctx)
	}
	executable, err := d.Pin(executable)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(d.Log(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	report, reporter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()

	cmd := exec.Command(executable, service.Args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = "/", log, log, []*os.File{reporter}
	cmd.Env = append(os.Environ(), protocol.EnvHome+"="+string(d), envReady+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	_ = reporter.Close()
	if err != nil {
		return fmt.Errorf("start the %s: %w", service.Name, err)
	}
	exited := make(chan *os.ProcessState, 1)
	go func() {
		_ = cmd.Wait() // the state says all that the error does
		exited <- cmd.ProcessState
	}()

	defer context.AfterFunc(ctx, func() { _ = report.SetReadDeadline(time.Now()) })()
	said, err := io.ReadAll(report)
	switch {
	case err != nil:
		return fmt.Errorf("the %s did not start in time; see %s", service.Name, d.Log())
	case string(said) == ready:
		return nil
	case len(said) > 0:
		return fmt.Errorf("start the %s: %s", service.Name, said)
	}
	if state := <-exited; state != nil && state.Exited() {
		return fmt.Errorf("the %s ended at once (%v); see %s", service.Name, state, d.Log())
	}
	return nil // it was killed, and the caller starts another
}

const ready = "ready"

// Starter returns the function with which a service tells whoever started it
// that it listens (nil) or why it cannot. Only the first call counts.
func Starter() func(error) {
	if os.Getenv(envReady) == "" {
		return systemdStarter()
	}
	_ = os.Unsetenv(envReady)
	syscall.CloseOnExec(readyFD)
	file := os.NewFile(readyFD, "ready")
	return func(err error) {
		said := ready
		if err != nil && !errors.Is(err, ErrLocked) { // a rival that won the race will do as well
			said = err.Error()
		}
		_, _ = file.WriteString(said) // the starter may have gone
		_ = file.Close()
	}
}

// Pin returns a path to executable that lasts. "go run" deletes its binary on
// exit, so that one is copied into the state folder.
func (d Dir) Pin(executable string) (string, error) {
	if !strings.Contains(executable, "/go-build") {
		return executable, nil
	}
	data, err := os.ReadFile(executable)
	if err != nil {
		return "", err
	}
	pinned := d.Path("run", "acpmux")
	return pinned, renameio.WriteFile(pinned, data, 0o700)
}

// Listen takes a service's lock and then its socket. Holding the lock makes it
// safe to replace a socket that a dead process left.
func (d Dir) Listen(service Service) (*net.UnixListener, *os.File, error) {
	if err := d.Prepare(); err != nil {
		return nil, nil, err
	}
	lock, err := d.Lock(service.Name, false)
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(service.Socket)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: service.Socket, Net: "unix"})
	if err != nil {
		_ = lock.Close()
		return nil, nil, err
	}
	return listener, lock, nil
}
