package autorun

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// parents maps the last element of each of Paths to the folder that it must be in, or to "".
var parents = sync.OnceValue(func() map[string]string {
	byName := map[string]string{}
	for _, entry := range Paths {
		dir, name := path.Split(entry)
		byName[name] = strings.TrimSuffix(dir, "/")
	}
	return byName
})

// walker finds the auto-run files below a folder. It follows no links.
type walker struct {
	root  string
	enter func(dir string)       // may be nil
	found func(file string) bool // runs under mu, and reports whether to search a folder as well

	helpers sync.WaitGroup
	busy    chan struct{} // holds a token for each helper
	mu      sync.Mutex
	gitDirs map[string]bool
	err     error
}

// run searches on several cores, since every start and turn in a sandbox waits for it.
func (w *walker) run() error {
	w.busy, w.gitDirs = make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)), map[string]bool{}
	w.walk(".")
	w.helpers.Wait()
	return w.err
}

func (w *walker) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *walker) walk(dir string) {
	if w.enter != nil {
		w.enter(dir)
	}
	entries, err := readDir(path.Join(w.root, dir))
	if err != nil {
		w.locked(func() { w.err = err })
		return
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
	}
	// Git takes any folder with these files for a repository, whatever its name.
	base := strings.ToLower(path.Base(path.Join(w.root, dir)))
	inGit := base == ".git" || (has("HEAD") && (has("objects") || has("commondir")))
	if inGit {
		w.locked(func() { w.gitDirs[dir] = true })
	}
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		parent, listed := parents()[name]
		listed = listed && (parent == "" || parent == base || (parent == ".git" && inGit))
		listed = listed || (name == ".git" && !entry.IsDir()) || (name == ".vscode" && entry.Type() == fs.ModeSymlink)
		search := entry.IsDir() && name != "node_modules" && (base != ".git" || (name != "objects" && name != "refs" && name != "logs"))
		if !listed && !search {
			continue
		}
		file := path.Join(dir, entry.Name())
		if listed {
			w.locked(func() { search = w.found(file) && search })
		}
		if search {
			w.descend(file)
		}
	}
}

func (w *walker) descend(dir string) {
	select {
	case w.busy <- struct{}{}:
		w.helpers.Go(func() {
			w.walk(dir)
			<-w.busy
		})
	default:
		w.walk(dir)
	}
}

// readDir passes over a folder that has gone or is another user's. One of ours
// is opened up, since a file can be run from a folder that cannot be listed.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := list(dir)
	if errors.Is(err, fs.ErrPermission) {
		info, statErr := os.Lstat(dir)
		if statErr != nil || info.Mode()&0o100 == 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			return nil, nil //nolint:nilerr // see above
		}
		if err = os.Chmod(dir, info.Mode()|0o400); err == nil {
			entries, err = list(dir)
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil, nil
	}
	return entries, err
}

// list is os.ReadDir without the sorting and the poller, which together take most of its time.
func list(dir string) ([]fs.DirEntry, error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "list", Path: dir, Err: err}
	}
	file := os.NewFile(uintptr(fd), dir)
	defer file.Close()
	return file.ReadDir(-1)
}
