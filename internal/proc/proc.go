// Package proc tells whose a process is, and ends whole trees of them.
//
// Ancestry cannot say whose an orphan is, so every process of a session
// inherits a Mark. On Linux that is the hard value of the unused RLIMIT_LOCKS,
// which survives a cleared environment, setsid and new namespaces. A process
// can lower it but not raise it, and only full root can shed it. On macOS it is
// an environment variable, so a process that both clears its environment and
// detaches is lost to us there.
package proc

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

// Mark identifies the processes of one run of one agent.
type Mark uint64

// Unmarked is the Mark of a process that runs under no agent. Every other is lower.
const Unmarked Mark = 1 << 52

// OwnMark returns the mark of this process.
func OwnMark() Mark {
	mark, err := MarkOf(os.Getpid())
	if err != nil {
		return 0
	}
	return mark
}

// NewMark returns a mark for a child. It leaves room below, so that an agent
// can itself run an acpmux with another state folder.
func NewMark() Mark {
	half := uint64(OwnMark() / 2)
	return Mark(half + rand.Uint64N(max(half, 1)))
}

// Process is a live process.
type Process struct {
	PID, Parent, Group int
	Started            time.Time
}

// Lineage returns pid and its ancestors, nearest first.
func Lineage(pid int) ([]int, error) {
	var line []int
	for pid > 1 && !slices.Contains(line, pid) {
		p, err := inspect(pid)
		if err != nil && line == nil {
			return nil, err
		} else if err != nil {
			break // hidden from us, or gone: either way not an agent of ours that lives
		}
		line, pid = append(line, pid), p.Parent
	}
	return line, nil //nolint:nilerr // an ancestor that cannot be read ends the line
}

// Selector picks the roots of the trees that Find and End act on.
type Selector func(Process) bool

// Marked selects the processes that bear one of marks.
func Marked(marks ...Mark) Selector {
	return func(p Process) bool {
		mark, err := MarkOf(p.PID)
		return err == nil && mark < OwnMark() && slices.Contains(marks, mark)
	}
}

// Find returns the selected processes and their descendants.
func Find(selected Selector) []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range list() {
		if selected(p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

const (
	termGrace = 1500 * time.Millisecond
	killGrace = 5 * time.Second // past this a process is stuck in the kernel
)

// End sends SIGTERM to what Find finds, then SIGKILL, and waits until they are gone.
func End(selected Selector) {
	// A descendant stays on the list after the parent that led to it has gone.
	seen := map[int]time.Time{}
	listed := func(p Process) bool { return seen[p.PID].Equal(p.Started) || selected(p) }
	start := time.Now()
	for pause := time.Millisecond; time.Since(start) < termGrace+killGrace; pause = min(2*pause, 50*time.Millisecond) {
		found := Find(listed)
		if len(found) == 0 {
			return
		}
		for _, p := range found {
			if time.Since(start) > termGrace {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			} else if _, told := seen[p.PID]; !told {
				_ = syscall.Kill(p.PID, syscall.SIGTERM)
			}
			seen[p.PID] = p.Started
		}
		time.Sleep(pause)
	}
}

// UnderAgent reports whether this process runs under an agent of the daemon in
// dir. Such a process must not start that daemon, which would inherit its mark.
func UnderAgent(dir home.Dir) bool {
	if os.Getenv(protocol.EnvSession) != "" && os.Getenv(protocol.EnvSocket) == dir.Socket() {
		return true
	}
	if OwnMark() == Unmarked {
		return false
	}
	text, err := os.ReadFile(markFile(dir))
	if err != nil {
		return false
	}
	keepers, err := strconv.ParseUint(string(text), 10, 64)
	return err == nil && OwnMark() < Mark(keepers)
}

// PublishMark records the keeper's own mark for UnderAgent, until the returned
// function is called.
func PublishMark(dir home.Dir) (withdraw func(), err error) {
	err = os.WriteFile(markFile(dir), strconv.AppendUint(nil, uint64(OwnMark()), 10), 0o600)
	return func() { _ = os.Remove(markFile(dir)) }, err
}

func markFile(dir home.Dir) string { return dir.Path("run", "keeper.mark") }

// EnvMap turns KEY=VALUE entries into a map.
func EnvMap(entries []string) map[string]string {
	env := make(map[string]string, len(entries))
	for _, entry := range entries {
		if key, value, ok := strings.Cut(entry, "="); ok && key != "" {
			env[key] = value
		}
	}
	return env
}

// EnvList is the reverse of EnvMap, sorted.
func EnvList(env map[string]string) []string {
	entries := make([]string, 0, len(env))
	for key, value := range env {
		entries = append(entries, key+"="+value)
	}
	slices.Sort(entries)
	return entries
}
