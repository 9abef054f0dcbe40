package authority

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/acpmux/acpmux/protocol"
)

// Wish is what a request asks of a new session.
type Wish struct {
	Cwd        string
	Policy     protocol.Policy // as the request or its preset names it, or ""
	Default    protocol.Policy // as the config has it
	Sandbox    bool
	AllowHosts []string
	Trusted    bool // the person trusts the folder, or it lies in one of webRoots
	Boundary   bool // the request says exactly vmBoundary: true
}

// Grant is what a new session gets.
type Grant struct {
	Cwd        string
	Policy     protocol.Policy
	Sandbox    bool
	AllowHosts []string
	Linked     bool            // whether it is confined is decided again at each spawn
	Pinned     bool            // and no VM boundary lets it out
	Chosen     protocol.Policy // the policy that those decisions start from
	Helper     bool            // of the caller's session, whose environment it takes
	OwnEnv     bool            // the request's env and mcpServers count
}

// maxDepth is how long a chain of helpers of helpers may be.
const maxDepth = 8

// GrantStart decides the rights of a new session. Self is the session that the caller runs under.
func GrantStart(c Caller, self *Standing, w Wish, machine Machine) (Grant, error) {
	if err := Decide(c, Act{Right: Start, Self: self}); err != nil {
		return Grant{}, err
	}
	w.Sandbox = w.Sandbox || len(w.AllowHosts) > 0 // whoever lists hosts expects the others to be shut
	g := Grant{Cwd: w.Cwd, Policy: cmp.Or(w.Policy, w.Default), Sandbox: w.Sandbox, AllowHosts: w.AllowHosts, Linked: c.linked, OwnEnv: c.Owner()}
	if c.Present() {
		return g, nil
	} else if c.kind == Peer {
		g.Sandbox, g.Policy = Place(c, w.Boundary && !w.Sandbox, w.Policy, machine)
		g.Pinned, g.Chosen = w.Sandbox, w.Policy
		return g, nil
	}

	limit, who := limitOf(self), c.describe(self)
	if c.held && !limit.Policy.Within(protocol.PolicyAsk) {
		limit.Policy = protocol.PolicyAsk
	}
	if !g.Policy.Within(limit.Policy) {
		if w.Policy != "" && !c.linked {
			return Grant{}, protocol.Errorf(protocol.ReasonPersonOnly, "only the person may start a session under %s, and the caller is %s; ask for %s or less", w.Policy, who, limit.Policy)
		}
		g.Policy = limit.Policy
	}
	if !subset(w.AllowHosts, limit.AllowHosts) {
		return Grant{}, protocol.Errorf(protocol.ReasonPersonOnly, "only the person may allow a host, and the caller is %s; start without it, and the person is asked when it is needed", who)
	}
	g.Sandbox, g.AllowHosts = w.Sandbox || limit.Sandboxed || c.held || c.linked || c.confined, slices.Clone(limit.AllowHosts)
	g.Pinned, g.Chosen = g.Sandbox, g.Policy
	switch {
	case c.held && !w.Trusted:
		return Grant{}, protocol.Errorf(protocol.ReasonUntrusted, "%s may start sessions only in trusted folders; the person can run `acpmux trust %s`", who, w.Cwd)
	case self == nil && c.session != "":
		return Grant{}, protocol.Errorf(protocol.ReasonNotAllowed, "the session that the caller runs under is gone, so it may start nothing")
	case self == nil:
		return g, nil
	case len(self.Above) >= maxDepth:
		return Grant{}, protocol.Errorf(protocol.ReasonLimit, "helpers may start helpers only %d deep; do the work in this session", maxDepth)
	}
	if rel, err := filepath.Rel(self.Cwd, cmp.Or(w.Cwd, self.Cwd)); err != nil || !filepath.IsLocal(rel) {
		return Grant{}, protocol.Errorf(protocol.ReasonNotAllowed, "%s may start helpers only in its own folder, %s", who, self.Cwd)
	}
	g.Cwd, g.Helper, g.Linked = self.Cwd, true, self.Linked || c.linked
	return g, nil
}
