package rig

import (
	"context"
	"slices"
	"strings"
	"syscall"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

// Status returns the daemon's status, and starts it if need be.
func (r *Rig) Status() protocol.DaemonInfo {
	r.T.Helper()
	return Do(r, protocol.DaemonStatus, protocol.Empty{})
}

// KillDaemon sends the daemon SIGKILL and waits until it is gone.
func (r *Rig) KillDaemon() {
	r.T.Helper()
	r.Kill(r.Status().PID)
}

// Kill sends SIGKILL to one of the rig's processes and waits until it is gone.
func (r *Rig) Kill(pid int) {
	r.T.Helper()
	r.signal(pid, syscall.SIGKILL)
	r.AwaitGone(pid)
}

// Freeze stops one of the rig's processes, so that it sees nothing more before it is killed.
func (r *Rig) Freeze(pid int) {
	r.T.Helper()
	r.signal(pid, syscall.SIGSTOP)
}

func (r *Rig) signal(pid int, signal syscall.Signal) {
	r.T.Helper()
	if _, ours := r.Processes()[pid]; !ours {
		r.T.Fatalf("process %d is not one of this test's", pid)
	}
	Check(r.T, syscall.Kill(pid, signal))
}

// AwaitGone waits until the processes have ended.
func (r *Rig) AwaitGone(pids ...int) {
	r.T.Helper()
	if !poll(func() bool { return !slices.ContainsFunc(pids, Alive) }) {
		r.T.Fatalf("some of %v still run: %v", pids, r.Processes())
	}
}

// AwaitDaemon waits until a daemon listens, and does not start one.
func (r *Rig) AwaitDaemon() {
	r.T.Helper()
	Eventually(r.T, "a daemon listens", r.listening)
}

func (r *Rig) listening() bool {
	conn, err := home.Dial(r.Home.Socket())
	return err == nil && conn.Close() == nil
}

// Processes returns the command lines, by id, of the live processes whose
// program or working folder is under Root.
func (r *Rig) Processes() map[int]string { return processesUnder(r.Root + "/") }

// Daemons returns the ids of the rig's daemons, listening yet or not.
func (r *Rig) Daemons() []int {
	var pids []int
	for pid, command := range r.Processes() {
		if strings.HasSuffix(command, " daemon run") {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *Rig) shutDown() {
	if len(r.Processes()) == 0 {
		return
	}
	// A keeper that is left without a daemon is ended only through a new one.
	for _, verb := range []string{"start", "shutdown"} {
		cmd := r.Command("daemon", verb)
		cmd.Dir = r.Root // the test may have moved Work
		var output Output
		cmd.Stderr = &output
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		err := cmd.Start()
		if err == nil {
			context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
			err = cmd.Wait()
		}
		cancel()
		if err != nil {
			r.T.Errorf("daemon %s: %v: %s", verb, err, &output)
		}
	}
	if !r.T.Failed() && !poll(func() bool { return len(r.Processes()) == 0 }) {
		r.T.Errorf("processes remain after the shutdown: %v", r.Processes())
	}
	poll(func() bool {
		left := r.Processes()
		for pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
		}
		return len(left) == 0
	})
}
