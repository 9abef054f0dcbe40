package autorun

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func identify(path string) (identity, error) {
	var stat unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &stat); err != nil {
		return identity{}, err
	}
	return identity{Inode: stat.Ino, Born: stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec)}, nil
}

// Watcher says when a sweep may find something. It uses inotify, and the clock
// once the system's limits on that are reached.
type Watcher struct {
	events *os.File // nil if there is none to be had
	closed chan struct{}

	mu      sync.Mutex
	inside  map[int32]bool // watches of folders in which any file counts
	awaited []string       // names of files and folders that count too
	partial bool
}

// NewWatcher returns a Watcher of no folders.
func NewWatcher() *Watcher {
	w := &Watcher{closed: make(chan struct{}), inside: map[int32]bool{}}
	if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		w.events = os.NewFile(uintptr(fd), "inotify")
	}
	return w
}

// Await makes the files that a Guard awaits count. It comes before Add.
func (w *Watcher) Await(g *Guard) {
	for _, file := range g.Awaited {
		w.awaited = append(w.awaited, path.Base(file))
	}
}

// Add watches a folder, given by its root and its path from there.
func (w *Watcher) Add(root, dir string) {
	raw, err := w.events.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // it fails once closed
		const mask = unix.IN_CREATE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_CLOSE_WRITE | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
		watch, err := unix.InotifyAddWatch(int(fd), root+"/"+dir, mask)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.partial = w.partial || errors.Is(err, unix.ENOSPC); err == nil && (listed(dir) || slices.Contains(w.awaited, path.Base(dir))) {
			w.inside[int32(watch)] = true
		}
	})
}

// Wait returns true when it is time for a sweep, and false once the Watcher is closed.
func (w *Watcher) Wait() bool {
	if w.events == nil {
		return tick(w.closed)
	}
	w.mu.Lock()
	if w.partial {
		_ = w.events.SetReadDeadline(time.Now().Add(pollEvery))
	}
	w.mu.Unlock()
	buf := make([]byte, 4096)
	for {
		n, err := w.events.Read(buf)
		if err != nil {
			return errors.Is(err, os.ErrDeadlineExceeded)
		} else if w.matter(buf[:n]) {
			break
		}
	}
	// The sweep covers all that has happened so far.
	_ = w.events.SetReadDeadline(time.Now().Add(settle))
	for {
		if _, err := w.events.Read(buf); err != nil {
			return w.events.SetReadDeadline(time.Time{}) == nil
		}
	}
}

// settle lets a program finish the file that it has just made.
const settle = 20 * time.Millisecond

// matter reads events as inotify(7) lays them out.
func (w *Watcher) matter(events []byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(events) >= unix.SizeofInotifyEvent {
		watch, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")
		if mask&(unix.IN_ISDIR|unix.IN_Q_OVERFLOW) != 0 || w.inside[watch] || telling(string(name)) || slices.Contains(w.awaited, string(name)) {
			return true
		}
		events = events[end:]
	}
	return false
}

// Close ends Wait.
func (w *Watcher) Close() {
	close(w.closed)
	_ = w.events.Close()
}

// telling reports whether a file of this name can be, or can make, an auto-run file.
func telling(name string) bool {
	name = strings.ToLower(name)
	_, listed := parents()[name]
	return listed || name == ".git" || name == ".vscode" || name == "head"
}
