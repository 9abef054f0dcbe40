// Package authority holds the rules of who may do what, as pure functions.
//
// A door decides once who is calling, from what the kernel or a credential
// proves. After that a Caller can only be narrowed. The zero value of every type
// here grants nothing.
package authority

import (
	"slices"

	"github.com/acpmux/acpmux/protocol"
)

// Kind is a kind of caller.
type Kind string

// The kinds of caller.
const (
	Local Kind = "local" // the person, on the unix socket
	Agent Kind = "agent"
)

// Caller is who makes a request. It has no JSON form, so no request can claim one.
type Caller struct {
	kind    Kind
	session string // that an agent runs under, if it is one of ours
}

// Process is what the kernel says of the other end of the unix socket, which is our own user's.
type Process struct {
	Marked      bool   // it bears a session mark that our keeper does not
	BelowKeeper bool   // our keeper is among its ancestors
	Session     string // that its ancestry or mark leads to
}

// OnSocket decides who a process on the unix socket is.
func OnSocket(p Process) Caller {
	if p.Marked || p.BelowKeeper || p.Session != "" {
		return Caller{kind: Agent, session: p.Session}
	}
	return Caller{kind: Local}
}

// Kind returns the kind of the caller.
func (c Caller) Kind() Kind { return c.kind }

// Session returns the id of the session that an agent runs under, or "".
func (c Caller) Session() string { return c.session }

// Actor is how the caller appears in a journal.
func (c Caller) Actor() protocol.Actor {
	return protocol.Actor{Kind: string(c.kind), Session: c.session}
}

// Standing is what the rules need to know of a session.
type Standing struct {
	ID, Name, Cwd string
	Policy        protocol.Policy
	Rules         []protocol.Rule
	Above         []string // the session whose helper it is, the one whose helper that is, and so on
}

// helps reports whether s is a helper of the session with that id, at any depth.
func (s Standing) helps(id string) bool { return id != "" && slices.Contains(s.Above, id) }
