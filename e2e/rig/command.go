package rig

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// Result is how a command ended.
type Result struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr string
}

// Command prepares acpmux with the rig's folder and environment, for Launch.
func (r *Rig) Command(args ...string) *exec.Cmd { return r.Program(r.Acpmux, args...) }

// Program is Command for another program.
func (r *Rig) Program(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = r.Work
	for name, value := range r.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Run runs acpmux to its end.
func (r *Rig) Run(args ...string) Result {
	r.T.Helper()
	return r.Start(args...).Wait()
}

// OK runs acpmux, requires exit code 0 and returns its stdout.
func (r *Rig) OK(args ...string) string {
	r.T.Helper()
	return r.Start(args...).Exits(0).Stdout
}

// Slowly is OK for a command that waits for an emulated machine.
func (r *Rig) Slowly(args ...string) string {
	r.T.Helper()
	p := r.Start(args...)
	select {
	case <-p.done:
	case <-time.After(20 * Patience):
	}
	return p.Exits(0).Stdout
}

// Fails runs acpmux, requires that exit code and returns its stderr.
func (r *Rig) Fails(code int, args ...string) string {
	r.T.Helper()
	return r.Start(args...).Exits(code).Stderr
}

// JSON runs acpmux with --json and decodes its stdout.
func JSON[T any](r *Rig, args ...string) T {
	r.T.Helper()
	return Decode[T](r, []byte(r.OK(append(args, "--json")...)))
}

// Decode decodes JSON.
func Decode[T any](r *Rig, data []byte) T {
	r.T.Helper()
	var value T
	if err := jsonrpc.Unmarshal(data, &value); err != nil {
		r.T.Fatalf("%v in %s", err, Brief(string(data)))
	}
	return value
}

// Start runs acpmux in the background.
func (r *Rig) Start(args ...string) *Process {
	r.T.Helper()
	return r.Launch(r.Command(args...))
}

// Process is a command in the background.
type Process struct {
	*exec.Cmd
	Out, Err Output // what it has printed, unless the command had somewhere else to print
	rig      *Rig
	done     chan struct{}
}

// Launch starts a command. If it outlasts the test, it is killed.
func (r *Rig) Launch(cmd *exec.Cmd) *Process {
	r.T.Helper()
	p := &Process{Cmd: cmd, rig: r, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Out
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Err
	}
	cmd.WaitDelay = Patience
	Check(r.T, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.done)
	}()
	r.T.Cleanup(p.Kill)
	return p
}

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.done
}

// Running reports whether the command has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Wait waits for the command to end.
func (p *Process) Wait() Result {
	p.rig.T.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.rig.T.Fatalf("no end to %s", p.describe())
	}
	return Result{p.ProcessState.ExitCode(), p.Out.String(), p.Err.String()}
}

// Exits waits for the command and requires that exit code.
func (p *Process) Exits(code int) Result {
	p.rig.T.Helper()
	result := p.Wait()
	if result.Code != code {
		p.rig.T.Fatalf("exit code %d, want %d, from %s", result.Code, code, p.describe())
	}
	return result
}

// Prints waits until text is on the command's stdout or stderr.
func (p *Process) Prints(text string) {
	p.rig.T.Helper()
	printed := func() bool { return strings.Contains(p.Out.String(), text) || strings.Contains(p.Err.String(), text) }
	if poll(func() bool { return !p.Running() || printed() }); !printed() {
		p.rig.T.Fatalf("no %q from %s", text, p.describe())
	}
}

func (p *Process) describe() string {
	return Brief(strings.Join(p.Args[1:], " ")) + "\nstdout: " + Brief(p.Out.String()) + "\nstderr: " + Brief(p.Err.String())
}

// Output collects a stream, and may be read while it grows.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
