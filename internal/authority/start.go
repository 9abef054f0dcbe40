package authority

import (
	"cmp"
	"path/filepath"

	"github.com/acpmux/acpmux/protocol"
)

// Wish is what a request asks of a new session.
type Wish struct {
	Cwd     string
	Policy  protocol.Policy // as the request or its preset names it, or ""
	Default protocol.Policy // as the config has it
}

// Grant is what a new session gets.
type Grant struct {
	Cwd    string
	Policy protocol.Policy
	Helper bool // of the caller's session, whose environment it takes
	OwnEnv bool // the request's env and mcpServers count
}

// GrantStart decides the rights of a new session. Self is the session that the caller runs under.
func GrantStart(c Caller, self *Standing, w Wish) (Grant, error) {
	if err := Decide(c, Act{Right: Start, Self: self}); err != nil {
		return Grant{}, err
	}
	g := Grant{Cwd: w.Cwd, Policy: cmp.Or(w.Policy, w.Default)}
	if c.kind == Local {
		g.OwnEnv = true
		return g, nil
	}
	limit := limitOf(self)
	if w.Policy != "" && !w.Policy.Within(limit.Policy) {
		return Grant{}, Decide(c, Act{Right: Person, Self: self})
	} else if !g.Policy.Within(limit.Policy) {
		g.Policy = limit.Policy
	}
	if self != nil {
		if rel, err := filepath.Rel(self.Cwd, cmp.Or(w.Cwd, self.Cwd)); err != nil || !filepath.IsLocal(rel) {
			return Grant{}, protocol.Errorf(protocol.ReasonNotAllowed, "the agent of session %s may start helpers only in its own folder, %s", self.Name, self.Cwd)
		}
		g.Cwd, g.Helper = self.Cwd, true
	}
	return g, nil
}
