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
	flags  flags
}

// flags say how a row is run.
type flags uint

const (
	// slow handlers may wait, so they run beside the connection's later requests.
	slow flags = 1 << iota
	// alone keeps a session's settings still between the check of a request and its end.
	alone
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
	params, result reflect.Type
}

// def lets the compiler infer a row's types.
func def[P, R any](name protocol.Method[P, R], right authority.Right, flags flags, handle func(*Server, *request, P) (R, error), doc string) row[P, R] {
	return row[P, R]{name: name, right: right, doc: doc, handle: handle, flags: flags}
}

// lessWhen gives a row a right that depends on its params.
func (m row[P, R]) lessWhen(needs func(*request, P) (authority.Right, error)) row[P, R] {
	m.needs = needs
	return m
}

func (m row[P, R]) about() about {
	return about{string(m.name), m.doc, m.right, m.flags, reflect.TypeFor[P](), reflect.TypeFor[R]()}
}

func (m row[P, R]) run(r *request) {
	var params P
	err := decode(r.params, &params)
	if named, ok := any(&params).(interface{ Session() string }); ok && err == nil {
		r.target, err = r.find(named.Session())
	}
	switch {
	case err != nil:
		r.finish(nil, err)
	case m.flags&slow != 0:
		r.inBackground(func() { m.call(r, params) })
	default:
		m.call(r, params)
	}
}

func (m row[P, R]) call(r *request, params P) {
	s := r.conn.server
	if m.flags&alone != 0 {
		defer s.turns.enter(r.target.ID())()
	}
	right, err := m.right, error(nil)
	if m.needs != nil {
		right, err = m.needs(r, params)
	}
	var result R
	if err == nil {
		err = s.guard(r, right, func() (err error) {
			result, err = m.handle(s, r, params)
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
