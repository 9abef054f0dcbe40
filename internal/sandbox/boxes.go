package sandbox

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync"

	"github.com/acpmux/acpmux/internal/autorun"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// Boxes are a state folder's sandboxes. Its lock is taken last.
type Boxes struct {
	dir        home.Dir
	executable string

	mu    sync.Mutex
	byRun map[string]*Box
	news  map[string][]News // by session
}

// News is something that a session must tell the person.
type News struct {
	Text string
	Run  string // if set, this run's agent must end because of it
}

// Open finds the sandboxes that the last daemon left, running or not.
func Open(dir home.Dir, executable string) *Boxes {
	all := &Boxes{dir: dir, executable: executable, byRun: map[string]*Box{}, news: map[string][]News{}}
	entries, _ := os.ReadDir(dir.Path("run", "box")) // there is none before the first sandbox
	for _, entry := range entries {
		b := all.newBox(record{Run: entry.Name()})
		if data, err := os.ReadFile(b.recordFile()); err != nil || jsonrpc.Unmarshal(data, &b.record) != nil {
			b.remove() // the record is written before the sandbox starts
		} else {
			all.byRun[b.Run] = b
		}
	}
	return all
}

// Get returns a run's sandbox, or nil.
func (all *Boxes) Get(run string) *Box {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byRun[run]
}

func (all *Boxes) list() []*Box {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byRun))
}

// Runs lists the runs that have a sandbox.
func (all *Boxes) Runs() (runs []string) {
	for _, b := range all.list() {
		runs = append(runs, b.Run)
	}
	return runs
}

// Close clears up after a run whose processes have all ended, if it had a sandbox.
func (all *Boxes) Close(run string) {
	b := all.Get(run)
	if b == nil {
		return
	}
	if err := b.Sweep(); err != nil {
		slog.Error("move auto-run files aside", "session", b.Owner, "error", err)
	}
	b.remove()
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byRun, run)
}

// Sweep moves aside the auto-run files that any sandbox has made in, above or
// below a folder. Call it before running anything there.
func (all *Boxes) Sweep(folder string) error {
	boxes := all.list()
	if len(boxes) == 0 {
		return nil
	}
	real, err := filepath.EvalSymlinks(folder)
	for _, b := range boxes {
		if slices.ContainsFunc(b.Guards, func(g *autorun.Guard) bool { return within(real, g.Root) || within(g.Root, real) }) {
			err = errors.Join(err, b.Sweep())
		}
	}
	return err
}

func (all *Boxes) tell(session string, n News) {
	if n.Run == "" {
		slog.Warn(n.Text, "session", session) // the session may be gone
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if !slices.Contains(all.news[session], n) {
		all.news[session] = append(all.news[session], n)
	}
}

func (all *Boxes) hasNews(session string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return len(all.news[session]) > 0
}

// News returns what a session has not yet been told.
func (all *Boxes) News(session string) []News {
	all.mu.Lock()
	defer all.mu.Unlock()
	defer delete(all.news, session)
	return all.news[session]
}

// private lists the folders that no sandbox is given whole, without links. The first is the state folder.
func (all *Boxes) private(home string) []string {
	dirs := []string{string(all.dir), all.dir.SocketDir(), home, "/tmp", "/etc", "/var", "/run", "/"}
	if account, err := user.Current(); err == nil {
		dirs = append(dirs, account.HomeDir)
	}
	for i, dir := range dirs {
		dirs[i], _, _ = resolve(dir)
	}
	return dirs
}
