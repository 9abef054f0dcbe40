package autorun

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Guard knows the auto-run files that a folder had before an agent could write
// to it. It is plain data, so that the next daemon can take it over.
type Guard struct {
	Root  string              `json:"root"` // with no links in it
	Known map[string]identity `json:"known"`
	// Awaited are files that a known link points to, and that did not exist.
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
	g := &Guard{Root: root, Known: map[string]identity{}}
	w := walker{root: root, found: func(file string) bool {
		g.record(file)
		return false
	}}
	return g, w.run()
}

func (g *Guard) record(file string) {
	full := filepath.Join(g.Root, file)
	id, err := identify(full)
	if _, known := g.Known[file]; known {
		return
	} else if err != nil {
		g.Awaited = append(g.Awaited, file)
		return
	}
	id.Link, _ = os.Readlink(full) // most are not links
	if g.Known[file] = id; id.Link == "" {
		return
	}
	target := id.Link
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(full), target)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(target)); err == nil {
		target = filepath.Join(dir, filepath.Base(target))
	}
	if rel, err := filepath.Rel(g.Root, target); err == nil && filepath.IsLocal(rel) && rel != "." {
		g.record(rel)
	}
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
