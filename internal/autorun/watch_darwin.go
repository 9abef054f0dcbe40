package autorun

import "golang.org/x/sys/unix"

func identify(path string) (identity, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return identity{}, err
	}
	return identity{Inode: stat.Ino, Born: stat.Btim.Nano()}, nil
}

// Watcher says when to sweep. It goes by the clock, since kqueue needs a descriptor for each folder.
type Watcher struct{ closed chan struct{} }

// NewWatcher returns a Watcher.
func NewWatcher() *Watcher { return &Watcher{make(chan struct{})} }

// Await does nothing.
func (*Watcher) Await(*Guard) {}

// Add does nothing.
func (*Watcher) Add(_, _ string) {}

// Wait returns true when it is time for a sweep, and false once the Watcher is closed.
func (w *Watcher) Wait() bool { return tick(w.closed) }

// Close ends Wait.
func (w *Watcher) Close() { close(w.closed) }
