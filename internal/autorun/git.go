package autorun

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Git is the person's git, which knows the auto-run files that its config names.
type Git struct {
	Program string // "" if there is none
	Env     []string
}

// hookNames are those of githooks(5).
const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive
	post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman
	p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change`

// Survey is the package's Survey, plus the hook folders and config files that
// git uses in folder and in the repositories below root.
func (git Git) Survey(ctx context.Context, root, folder string) (*Guard, error) {
	var named []string
	asked := make(chan error, 1)
	go func() {
		var err error
		named, err = git.named(ctx, checkout(folder), root)
		asked <- err
	}()
	g, err := Survey(root)
	if err = errors.Join(err, <-asked); err != nil {
		return nil, err
	}
	for file := range g.Known {
		if dir, nested := strings.CutSuffix(strings.TrimSuffix(file, "/config"), "/.git"); nested {
			// Git refuses to work in a repository whose config it cannot read.
			more, err := git.named(ctx, filepath.Join(root, dir), root)
			if err != nil && !errors.Is(err, errGitRefuses) {
				return nil, err
			}
			named = append(named, more...)
		}
	}
	for _, path := range named {
		g.follow(path)
	}
	return g, nil
}

// checkout returns the top of the checkout that holds a folder, or else the folder.
func checkout(folder string) string {
	for top := folder; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return folder
}

var errGitRefuses = errors.New("git cannot read its config")

// named returns the paths that git's config names in a checkout. Reading it runs no helper.
func (git Git) named(ctx context.Context, top, root string) (paths []string, err error) {
	if git.Program == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, git.Program, "-c", "safe.directory=*", "config", "--includes", "--show-origin", "--null",
		"--type=path", "--get-regexp", `^(core\.hookspath|include\.path|includeif\..*\.path)$`)
	cmd.Dir, cmd.Env = top, slices.DeleteFunc(append([]string{}, git.Env...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_COMMON_DIR" || name == "GIT_CONFIG"
	})
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 1 {
		if bytes.Contains(exit.Stderr, []byte("not a git repository")) {
			return nil, nil // a .git file that leads nowhere
		}
		return nil, fmt.Errorf("%w in %s: %s", errGitRefuses, top, bytes.TrimSpace(exit.Stderr))
	} else if err != nil && (!ok || exit.ExitCode() != 1) { // 1 means no such keys
		return nil, fmt.Errorf("read git's config in %s: %w", top, err)
	}
	from := func(dir, path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return dir + "/" + path // not Join, which would drop "link/.." unresolved
	}
	for fields := strings.Split(string(output), "\x00"); len(fields) > 1; fields = fields[2:] {
		switch key, value, _ := strings.Cut(fields[1], "\n"); {
		case value == "":
		case key != "core.hookspath":
			dir, _ := filepath.Split(from(top, strings.TrimPrefix(fields[0], "file:")))
			paths = append(paths, from(dir, value))
		default:
			hooks := from(top, value)
			paths = append(paths, hooks)
			// The whole of the working folder cannot be guarded.
			if real, _ := filepath.EvalSymlinks(hooks); real == root {
				for name := range strings.FieldsSeq(hookNames) {
					paths = append(paths, filepath.Join(root, name))
				}
			}
		}
	}
	return paths, nil
}
