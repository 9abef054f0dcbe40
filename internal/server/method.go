package server

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/acpmux/acpmux/internal/authority"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// row is one method of the table.
type row[P, R any] struct {
	name protocol.Method[P, R]
	// right is what the caller needs. With needs set it is the most that any params call for.
	right  authority.Right
	needs  func(*request, P) (authority.Right, error)
	doc    string
	handle func(*Server, *request, P) (R, error)
	relay  func(*Server, *request, P) (R, error) // takes it to a host
	flags  flags
	// capability is what a host must advertise to be sent it.
	capability string
}

// flags say how a row is run.
type flags uint

const (
	// slow handlers may wait, so they run beside the connection's later requests.
	slow flags = 1 << iota
	// alone keeps a session's settings still between the check of a request and its end.
	alone
	// routed methods go to the host that _meta.acpmux.peer names. One about a session goes where that is.
	routed
	// here methods mean nothing for a session on another machine.
	here
	// spawns marks a method that can start an agent, and so carries an owner's VM boundary.
	spawns
	// ordered relays never wait, so they keep their place among the connection's requests.
	ordered
	// trusted methods need the folder in their params to be one that the person trusts.
	trusted
)

// method is a row with its types put aside.
type method interface {
	about() about
	run(*request)
}

type about struct {
	name, doc      string
	right          authority.Right
	flags          flags
	capability     string
	gated          bool
	params, result reflect.Type
}

// def lets the compiler infer a row's types.
func def[P, R any](name protocol.Method[P, R], right authority.Right, flags flags, handle func(*Server, *request, P) (R, error), doc string) row[P, R] {
	return row[P, R]{name: name, right: right, doc: doc, handle: handle, relay: relay[P, R], flags: flags}
}

// lessWhen gives a row a right that depends on its params.
func (m row[P, R]) lessWhen(needs func(*request, P) (authority.Right, error)) row[P, R] {
	m.needs = needs
	return m
}

// far gives a row its own way to reach a host.
func (m row[P, R]) far(relay func(*Server, *request, P) (R, error)) row[P, R] {
	m.relay = relay
	return m
}

// since names the capability that came with a row.
func (m row[P, R]) since(capability string) row[P, R] {
	m.capability = capability
	return m
}

func (m row[P, R]) about() about {
	_, gated := any((*P)(nil)).(interface{ Word() protocol.Raw })
	return about{string(m.name), m.doc, m.right, m.flags, m.capability, gated, reflect.TypeFor[P](), reflect.TypeFor[R]()}
}

func (m row[P, R]) run(r *request) {
	params := new(P)
	var ref *string
	err := decode(r.params, params)
	if err == nil {
		ref, err = r.route(params, m.flags)
	}
	// Right after a start, a name that is not known may be that of a session on a host.
	unsettled := ref != nil && ((r.far != nil && r.farID == "") || (protocol.ReasonOf(err) == protocol.ReasonNoSession && r.conn.server.links.Starting()))
	switch {
	case r.vm != "" && r.conn.server.cloud.SignedIn():
		r.inBackground(func() {
			var err error
			if r.far, err = r.conn.server.cloud.Link(r.ctx, r.vm); err != nil {
				r.finish(nil, err)
				return
			}
			m.call(r, params)
		})
	case unsettled:
		r.inBackground(func() {
			var err error
			if r.place, err = r.settle(*ref); err != nil {
				r.finish(nil, err)
				return
			}
			m.call(r, params)
		})
	case err != nil:
		r.finish(nil, err)
	case (r.far == nil && m.flags&slow != 0) || (r.far != nil && m.flags&ordered == 0):
		r.inBackground(func() { m.call(r, params) })
	default:
		m.call(r, params)
	}
}

func (m row[P, R]) call(r *request, params *P) {
	s := r.conn.server
	var result R
	if r.far != nil {
		right := m.right
		if m.needs != nil {
			right = authority.Decline // only the host can tell what more it needs
		}
		r.finish(&result, s.guardRelay(r, right, func() (err error) {
			result, err = m.relay(s, r, *params)
			return err
		}))
		return
	}
	if m.flags&alone != 0 {
		defer s.turns.enter(r.target.ID())()
	}
	if gated, ok := any(params).(interface{ Word() protocol.Raw }); ok {
		r.gate = &protocol.Gated{VMKind: gated.Word()}
	}
	right, err := m.right, error(nil)
	if m.needs != nil {
		right, err = m.needs(r, *params)
	}
	if err == nil {
		err = s.guard(r, right, m.flags, func() (err error) {
			result, err = m.handle(s, r, *params)
			return err
		})
	}
	r.finish(&result, err)
}

func decode(params protocol.Raw, into any) error {
	err := jsonrpc.Unmarshal(params, into)
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		path := strings.Join(slices.Collect(e.JSONPointer.Tokens()), ".")
		return protocol.Errorf(protocol.ReasonBadParams, "the param %q has the wrong type of value; `acpmux daemon schema` gives the right one", path)
	} else if err != nil {
		return protocol.Errorf(protocol.ReasonBadParams, "read the params: %v", err)
	}
	return nil
}

// turnstile lets one holder of a key through at a time.
type turnstile struct{ inside sync.Map }

func (t *turnstile) enter(key string) (leave func()) {
	mine := make(chan struct{})
	for {
		other, taken := t.inside.LoadOrStore(key, mine)
		if !taken {
			return func() {
				t.inside.Delete(key)
				close(mine)
			}
		}
		<-other.(chan struct{})
	}
}
