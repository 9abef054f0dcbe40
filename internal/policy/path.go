package policy

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/acpmux/acpmux/internal/autorun"
	"github.com/acpmux/acpmux/protocol"
)

// resolve returns where a path leads, which need not exist yet, or "" if
// there is no telling, as for a loop of links.
func resolve(path, cwd string) string {
	switch rest, inHome := strings.CutPrefix(path+"/", "~/"); {
	case inHome:
		user, _ := os.UserHomeDir()
		path = user + "/" + rest
	case path == "" || path[0] == '~':
		return ""
	case !filepath.IsAbs(path):
		path = cwd + "/" + path // not Join, which would drop "link/.." unresolved
	}
	at, todo := "/", strings.Split(path, "/")
	for links := 0; len(todo) > 0; {
		next := filepath.Join(at, todo[0])
		todo = todo[1:]
		target, err := os.Readlink(next)
		switch links++; {
		case err != nil:
			at, links = next, links-1
		case links > 40:
			return ""
		case filepath.IsAbs(target):
			at, todo = "/", append(strings.Split(target, "/"), todo...)
		default:
			todo = append(strings.Split(target, "/"), todo...)
		}
	}
	return at
}

// relative shortens a resolved path that lies in the working folder.
func relative(path, cwd string) string {
	if rel, err := filepath.Rel(resolve(cwd, "/"), path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// ordinary reports whether an action names paths, all of them inside the working
// folder and none an auto-run file. Changing a whole folder is not ordinary.
func ordinary(a Action, cwd string) bool {
	return len(a.Targets) > 0 && !slices.ContainsFunc(a.Targets, func(target string) bool {
		path := resolve(target, cwd)
		rel := relative(path, cwd)
		if info, err := os.Stat(path); err == nil && info.IsDir() && a.Kind == KindEdit {
			return true
		}
		return !filepath.IsLocal(rel) || autorun.Covers(rel) || autorun.Covers(written(target, cwd))
	}) && (a.Kind != KindEdit || !runsIndirectly(a.Targets, cwd))
}

// runsIndirectly reports whether a path is an auto-run file under another name: a link
// or git's config leads to it. That takes a search of the folder, so it is asked last.
func runsIndirectly(targets []string, cwd string) bool {
	root := resolve(cwd, "/")
	git := autorun.Git{Env: os.Environ()}
	for _, name := range []string{"git", "/usr/bin/git"} {
		// One in the working folder may be the agent's.
		if found, err := exec.LookPath(name); err == nil && filepath.IsAbs(relative(resolve(found, "/"), cwd)) && filepath.IsAbs(written(found, cwd)) {
			git.Program = found
			break
		}
	}
	guard, err := git.Survey(context.Background(), root, root)
	return err != nil || slices.ContainsFunc(targets, func(target string) bool { return guard.Covers(relative(resolve(target, cwd), cwd)) })
}

// written returns a path as the agent gave it, relative if it lies in the working folder.
func written(path, cwd string) string {
	if rel, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return filepath.Clean(path)
}

// matchPath matches a path that is absolute, or relative to the working folder.
// A relative pattern without ".." allows only inside that folder.
func matchPath(r protocol.Rule, path, cwd string) bool {
	pattern := filepath.Clean(r.Pattern)
	if !filepath.IsLocal(pattern) || strings.HasPrefix(pattern, "~/") {
		base, glob := filepath.Split(pattern)
		if !r.Exact {
			base, glob = doublestar.SplitPattern(pattern)
		}
		// Links are followed in the folders only, so that a rule names a link itself.
		pattern = filepath.Join(resolve(base, cwd), glob)
		path = filepath.Join(resolve(filepath.Dir(path), cwd), filepath.Base(path))
	} else if filepath.IsAbs(path) && r.Effect == protocol.EffectAllow {
		return false
	}
	return pattern == path || (!r.Exact && doublestar.MatchUnvalidated(pattern, strings.TrimSuffix(path, "/")))
}

// touchesPath is the generous match, for rules that restrict: by either name of
// the file, and for all that lies below a match.
func touchesPath(r protocol.Rule, target, cwd string) bool {
	named := resolve(r.Pattern, cwd)
	for _, path := range []string{written(target, cwd), relative(resolve(target, cwd), cwd)} {
		for ; path != "." && path != "/" && path != ""; path = filepath.Dir(path) {
			if matchPath(r, path, cwd) || (named != "" && resolve(path, cwd) == named) {
				return true
			}
		}
	}
	return false
}

// coversPath is the strict match, for rules that allow: only where the path leads,
// and an auto-run file only by its very name.
func coversPath(r protocol.Rule, target, cwd string) bool {
	path := relative(resolve(target, cwd), cwd)
	if r.Kind == KindEdit && (autorun.Covers(path) || autorun.Covers(written(target, cwd))) {
		r.Exact = true
	}
	if path == "" || !matchPath(r, path, cwd) {
		return false
	}
	r.Exact = true
	return r.Kind != KindEdit || filepath.IsAbs(path) || matchPath(r, path, cwd) || !runsIndirectly([]string{target}, cwd)
}
