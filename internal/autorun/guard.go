package autorun

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Guard knows the auto-run files that a folder had before an agent could write
// to it. It is plain data, so that the next daemon can take it over.
type Guard struct {
	Root  string              `json:"root"` // with no links in it
	Known map[string]identity `json:"known"`
	// Awaited are files that a known link or git's config names, and that did not exist.
	Awaited []string `json:"awaited,omitzero"`
}

// identity tells a file from another that took its place.
type identity struct {
	Inode uint64 `json:"inode"`
	Born  int64  `json:"born"`
	Link  string `json:"link,omitzero"`
}

// Survey records the auto-run files below root.
func Survey(root string) (*Guard, error) {
	if real, err := filepath.EvalSymlinks(root); err == nil {
		root = real
	}
	g := &Guard{Root: root, Known: map[string]identity{}}
	w := walker{root: root, found: func(file string) bool {
		g.follow(filepath.Join(root, file))
		return false
	}}
	return g, w.run()
}

// follow records an auto-run file, and those that it leads to.
func (g *Guard) follow(path string) {
	at := g.trace(path)
	if at == "" {
		return
	}
	// A hook or a settings file is often a link to a file elsewhere in the project.
	entries, _ := list(at) // most are not folders
	for _, entry := range entries {
		if file := filepath.Join(at, entry.Name()); entry.Type() == os.ModeSymlink {
			if info, err := os.Stat(file); err != nil || !info.IsDir() {
				g.trace(file)
			}
		}
	}
}

// trace records what a path leads to, and each link on the way, where they lie in the root.
// It returns the end of the way, or "" if that is missing or was known.
func (g *Guard) trace(path string) (fresh string) {
	at, todo := "/", strings.Split(path, "/")
	for links := 0; len(todo) > 0; {
		next := filepath.Join(at, todo[0])
		todo = todo[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		} else if links++; links > 40 {
			return ""
		} else if filepath.IsAbs(target) {
			at = "/"
		}
		g.record(next, target)
		todo = append(strings.Split(target, "/"), todo...)
	}
	if !g.record(at, "") {
		return ""
	}
	return at
}

// record notes a file or a link. It reports whether that exists and was not known.
func (g *Guard) record(full, link string) bool {
	id, missing := identify(full)
	file, err := filepath.Rel(g.Root, full)
	if _, known := g.Known[file]; known || file == "." {
		return false
	} else if err != nil || !filepath.IsLocal(file) {
		return missing == nil
	} else if missing == nil {
		id.Link = link
		g.Known[file] = id
	} else if !slices.Contains(g.Awaited, file) {
		g.Awaited = append(g.Awaited, file)
	}
	return missing == nil
}

// Covers reports whether a path from the root is, or lies in, a known or awaited file. Case is ignored.
func (g *Guard) Covers(file string) bool {
	holds := func(entry string) bool { return strings.HasPrefix(enclose(file), enclose(entry)) }
	return slices.ContainsFunc(g.Awaited, holds) || slices.ContainsFunc(slices.Collect(maps.Keys(g.Known)), holds)
}

// Protected returns the paths that the sandbox must make read-only, sorted. A link cannot be.
func (g *Guard) Protected() []string {
	var paths []string
	for _, file := range slices.Sorted(maps.Keys(g.Known)) {
		if g.Known[file].Link == "" {
			paths = append(paths, filepath.Join(g.Root, file))
		}
	}
	return paths
}

// Held is a new auto-run file that was moved aside.
type Held struct{ From, To string }

// Findings are the outcome of a sweep.
type Findings struct {
	Held []Held
	// Replaced are protected files that were replaced or removed, which only a
	// program outside the sandbox can do. That takes their protection away.
	Replaced []string
}

// Sweep moves new auto-run files to a fresh folder below aside. Enter, if not
// nil, is told of each folder before it is read.
func (g *Guard) Sweep(aside string, enter func(dir string)) (Findings, error) {
	root, err := os.OpenRoot(g.Root)
	if errors.Is(err, os.ErrNotExist) {
		return Findings{}, nil
	} else if err != nil {
		return Findings{}, err
	}
	defer root.Close()

	// Git removes this folder with the last worktree. What is in the next one is judged as new.
	maps.DeleteFunc(g.Known, func(file string, was identity) bool {
		now, _ := identify(filepath.Join(g.Root, file))
		return path.Base(file) == "worktrees" && was.Link == "" && now != was
	})
	fresh := slices.Clone(g.Awaited)
	w := walker{root: g.Root, enter: enter, found: func(file string) bool {
		if _, known := g.Known[file]; known {
			return false
		}
		fresh = append(fresh, file)
		return true
	}}
	errs := []error{w.run()}

	var found Findings
	hold := func(file string) {
		to, err := moveAside(root, file, aside)
		if err == nil {
			found.Held = append(found.Held, Held{filepath.Join(g.Root, file), to})
		} else if !errors.Is(err, os.ErrNotExist) {
			errs = append(errs, fmt.Errorf("move %s aside: %w", filepath.Join(g.Root, file), err))
		}
	}
	for _, file := range fresh {
		if !g.harmless(root, file, w.gitDirs) {
			hold(file)
		}
	}
	for file, was := range g.Known {
		now, err := identify(filepath.Join(g.Root, file))
		if was.Link == "" && now != was {
			found.Replaced = append(found.Replaced, filepath.Join(g.Root, file))
		} else if link, _ := root.Readlink(file); err == nil && link != was.Link {
			hold(file)
			errs = append(errs, root.Symlink(was.Link, file))
		}
	}
	return found, errors.Join(errs...)
}

// protects reports whether a path is a known file or lies in one.
func (g *Guard) protects(file string) bool {
	for ; file != "."; file = path.Dir(file) {
		if id, known := g.Known[file]; known {
			return id.Link == ""
		}
	}
	return false
}
