package autorun

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// harmless reports whether a new auto-run file can run nothing as it stands.
// Without this, `git init` and `git clone` could not work in a sandbox.
func (g *Guard) harmless(root *os.Root, file string, gitDirs map[string]bool) bool {
	info, err := root.Lstat(file)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	name, inGit := path.Base(file), gitDirs[path.Dir(file)]
	if info.IsDir() {
		if inGit && (name == "modules" || name == "worktrees") {
			return true // the repositories in it are judged by themselves
		}
		return fs.WalkDir(root.FS(), file, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && (!inGit || !strings.HasSuffix(entry.Name(), ".sample")) {
				return fs.ErrExist
			}
			return err
		}) == nil
	}
	text, ok := readSmall(root, file, info)
	switch {
	case !ok:
		return false
	case text == "":
		return true
	case inGit && (name == "config" || name == "config.worktree"):
		return plainGitConfig(text)
	case inGit && name == "commondir":
		return g.leadsToRepository(file, text, gitDirs)
	}
	target, isPointer := strings.CutPrefix(text, "gitdir: ")
	return name == ".git" && isPointer && g.leadsToRepository(file, target, gitDirs)
}

func readSmall(root *os.Root, file string, info fs.FileInfo) (string, bool) {
	const limit = 64 << 10
	if !info.Mode().IsRegular() {
		return "", false
	}
	f, err := root.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit))
	return string(data), err == nil && len(data) < limit
}

// leadsToRepository reports whether a path that file holds names a repository which is guarded too.
func (g *Guard) leadsToRepository(file, target string, gitDirs map[string]bool) bool {
	if target = strings.TrimSuffix(target, "\n"); !filepath.IsAbs(target) {
		target = filepath.Join(g.Root, path.Dir(file)) + "/" + target
	}
	resolved, err := filepath.EvalSymlinks(target)
	if err != nil || resolved != filepath.Clean(target) {
		return false
	}
	rel, err := filepath.Rel(g.Root, resolved)
	return err == nil && filepath.IsLocal(rel) && (gitDirs[rel] || g.protects(rel))
}

var gitConfigLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\[(\w+)(?: "[\w./@+-]+")?\]|\t(\w+) = ([^"\\;#\x00-\x1f]*))?\n?$`)
})

var plainGitKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase",
	"core.precomposeunicode", "core.symlinks", "core.autocrlf", "extensions.objectformat", "extensions.refstorage",
	"user.name", "user.email", "remote.url", "remote.fetch", "remote.tagopt", "branch.remote", "branch.merge",
}

// plainGitConfig accepts only what git itself writes for a few keys that name no program.
func plainGitConfig(text string) bool {
	section := ""
	for line := range strings.Lines(text) {
		switch m := gitConfigLine().FindStringSubmatch(line); {
		case m == nil:
			return false
		case m[1] != "":
			section = m[1]
		case m[2] != "" && (!slices.Contains(plainGitKeys, strings.ToLower(section+"."+m[2])) || strings.Contains(m[3], "::")):
			return false // "helper::address" would run a program
		}
	}
	return true
}
