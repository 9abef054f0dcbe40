package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// repo runs git in a folder. Git is used only for objects, refs and the index:
// it never reads or writes a working file here, so no filter runs.
type repo struct {
	ctx context.Context
	top string
	env []string
}

// Limits on one run of git.
const (
	gitTime   = 10 * time.Minute
	maxOutput = 128 << 20
)

func (r repo) with(env ...string) repo {
	r.env = slices.Concat(r.env, env)
	return r
}

func (r repo) stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	ctx, cancel := context.WithTimeout(r.ctx, gitTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "submodule.recurse=false", "-c", "core.fsync=all",
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.top, stdin, stdout, &limited{&stderr, maxOutput}
	cmd.Env = append([]string{"LC_ALL=C", "GIT_ALLOW_PROTOCOL=none", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOC_LIMIT=1g"}, r.env...)
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME"} { // the person's ignore file counts
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	err := cmd.Run()
	if out, ok := stdout.(*limited); ok && out.room < 0 {
		return errTooLarge
	} else if errors.Is(err, exec.ErrNotFound) {
		return refusef("git is not on the daemon's PATH; install it, and run `acpmux daemon restart`")
	} else if err != nil {
		return fmt.Errorf("git %s: %.500s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return nil
}

func (r repo) run(args ...string) (string, error) {
	var out bytes.Buffer
	err := r.stream(nil, &limited{&out, maxOutput}, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// ask runs a command whose failure means "none".
func (r repo) ask(args ...string) string {
	if out, err := r.run(args...); err == nil {
		return out
	}
	return ""
}

func (r repo) commit(name string) string {
	return r.ask("rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
}

func (r repo) branch() string { return r.ask("symbolic-ref", "--quiet", "HEAD") }

func (r repo) format() string { return r.ask("rev-parse", "--show-object-format") }

func (r repo) gitPath(name string) string {
	return r.ask("rev-parse", "--path-format=absolute", "--git-path", name)
}

// findRepo returns the repository that a folder with no links in it lies in. One of a whole home does not count.
func findRepo(ctx context.Context, folder string) (r repo, found bool, err error) {
	for top := folder; top != "/" && top != userHome(); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			r = repo{ctx: ctx, top: top, env: []string{"GIT_WORK_TREE=" + top, "GIT_DIR=" + filepath.Join(top, ".git")}}
			_, err = r.run("rev-parse", "--git-dir")
			return r, true, err
		}
	}
	return repo{}, false, nil
}

func userHome() string {
	dir, _ := filepath.EvalSymlinks(os.Getenv("HOME")) // without one, no folder is below it
	return dir
}

// checkCalm refuses a repository whose state is more than a snapshot can hold.
func (r repo) checkCalm() error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(r.gitPath(name)); err == nil {
			return refusef("%s is in the middle of a merge or a rebase; finish or abort that first", r.top)
		}
	}
	if r.ask("config", "--type=bool", "core.sparseCheckout") == "true" {
		return refusef("%s is a sparse checkout, which a move cannot tell from deleted files; run `git sparse-checkout disable` there", r.top)
	}
	return nil
}

// limited is a writer that fails once it has been given more than its room.
type limited struct {
	to   io.Writer
	room int64
}

func (l *limited) Write(data []byte) (int, error) {
	if l.room -= int64(len(data)); l.room < 0 {
		return 0, errTooLarge
	}
	return l.to.Write(data)
}

// quote writes a path as git reads one that may hold any character.
func quote(path string) string {
	for _, swap := range [][2]string{{`\`, `\\`}, {`"`, `\"`}, {"\n", `\n`}} {
		path = strings.ReplaceAll(path, swap[0], swap[1])
	}
	return `"` + path + `"`
}
