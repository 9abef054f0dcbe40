// Package sandbox confines an agent: with bubblewrap on Linux, and with
// Seatbelt on macOS, where it has never been tested.
//
// Both are generated from one Layout, in which a path is the same inside as
// outside. The first process inside is our own (Init). It tries the walls
// before it starts the agent, and then does for the daemon what must be done
// from within. It has no more rights than the agent, so nothing that it says is trusted.
package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Layout is all of the file system that a sandbox has.
type Layout struct {
	writable map[string]bool   // by path, with no links in it; the nearest entry above a file decides
	links    map[string]string // those that lead to the entries
}

func newLayout() *Layout { return &Layout{writable: map[string]bool{}, links: map[string]string{}} }

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// holdsAny reports whether any of paths is within dir.
func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, dir) })
}

// access says what the nearest entry at or above a path allows.
func (l *Layout) access(path string) (shown, writable bool) {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if writable, ok := l.writable[path]; ok {
			return true, writable
		}
	}
	return false, false
}

func (l *Layout) shows(path string) bool {
	shown, _ := l.access(path)
	return shown
}

func (l *Layout) canWrite(path string) bool {
	_, writable := l.access(path)
	return writable
}

// resolve is filepath.EvalSymlinks, and also returns the links on the way.
func resolve(path string) (real string, links map[string]string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, &fs.PathError{Op: "resolve", Path: path, Err: errors.New("not an absolute path")}
	}
	real, links = "/", map[string]string{}
	for rest, hops := strings.Split(path[1:], "/"), 0; len(rest) > 0; {
		next := filepath.Join(real, rest[0])
		rest = rest[1:]
		if info, err := os.Lstat(next); err != nil {
			return "", nil, err
		} else if info.Mode().Type() != fs.ModeSymlink {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		if hops++; err != nil || hops > 40 {
			return "", nil, &fs.PathError{Op: "resolve", Path: path, Err: errors.New("a link cannot be followed")}
		} else if filepath.IsAbs(target) {
			real = "/"
		}
		links[next], rest = target, append(strings.Split(target, "/"), rest...)
	}
	return real, links, nil
}

// add makes a path readable or writable, and returns it without links.
func (l *Layout) add(path string, writable bool) (string, error) {
	real, links, err := resolve(path)
	if err == nil {
		l.writable[real] = writable
		maps.Copy(l.links, links)
	}
	return real, err
}

// agentChose reports whether a path ends in, or is steered from, a place that the agent can write.
func (l *Layout) agentChose(real string, links map[string]string) bool {
	return l.canWrite(real) || slices.ContainsFunc(slices.Collect(maps.Keys(links)), l.canWrite)
}

// mount is an entry of a Layout.
type mount struct {
	path     string
	writable bool
}

// mounts returns the entries that matter, parents first. The writable folders
// above a read-only entry become entries too: an entry cannot be renamed, and
// renaming one of those would make room for a substitute.
func (l *Layout) mounts() []mount {
	needed := map[string]bool{}
	for path, writable := range l.writable {
		if shown, inWritable := l.access(filepath.Dir(path)); !shown || writable != inWritable {
			needed[path] = writable
		}
		for dir := filepath.Dir(path); !writable && l.canWrite(dir); dir = filepath.Dir(dir) {
			needed[dir] = true
		}
	}
	var mounts []mount
	for _, path := range slices.Sorted(maps.Keys(needed)) {
		mounts = append(mounts, mount{path, needed[path]})
	}
	return mounts
}
