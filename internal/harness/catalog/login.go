package catalog

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acpmux/acpmux/protocol"
)

// SignIn returns the harness's own command for signing in, and its environment.
func (p *Profile) SignIn(session map[string]string) (argv []string, env map[string]string, err error) {
	if p.signIn == nil {
		return nil, nil, protocol.Errorf(protocol.ReasonBadParams, "acpmux knows no way to sign in to %s; run that program's own command", p.Name)
	}
	tool := Profile{Name: p.Name, Argv: p.signIn, Env: p.Env, Package: p.Package}
	if filepath.Base(p.Argv[0]) == p.signIn[0] {
		tool.Argv = p.Argv
	}
	path, err := tool.Find(session)
	if adapter, missing := p.Find(session); err != nil && missing == nil {
		// An adapter brings its engine along, in one of the node_modules above it.
		dir, _ := filepath.EvalSymlinks(adapter)
		for ; err != nil && strings.Contains(dir, "/node_modules"); dir = filepath.Dir(dir) {
			if found, absent := exec.LookPath(filepath.Join(filepath.Dir(dir), "node_modules", ".bin", p.signIn[0])); absent == nil {
				path, err = found, nil
			}
		}
	}
	return slices.Concat([]string{path}, p.signIn[1:]), p.environment(session), err
}
