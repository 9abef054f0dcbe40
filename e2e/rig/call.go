package rig

import (
	"fmt"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Reply is the answer to a request that was sent.
type Reply[R any] struct {
	Conn   *Conn
	method string
	id     string
	err    error
}

// Go sends a request and does not wait.
func Go[P, R any](c *Conn, method protocol.Method[P, R], params P) Reply[R] {
	id, err := c.request(string(method), params)
	return Reply[R]{c, string(method), id, err}
}

// Try waits for the answer. A refusal is a *protocol.Error.
func (r Reply[R]) Try() (result R, err error) {
	if r.err != nil {
		return result, r.err
	}
	m, err := r.Conn.TryAwait(func(m Message) bool { return m.Method == "" && string(m.ID) == r.id })
	if err != nil {
		return result, fmt.Errorf("waiting for the reply to %s: %w", r.method, err)
	}
	if err := m.Err(); err != nil {
		return result, err
	}
	return result, jsonrpc.Unmarshal(m.Result, &result)
}

// Err waits for the answer and returns only its error.
func (r Reply[R]) Err() error {
	_, err := r.Try()
	return err
}

// Wait waits for a successful answer.
func (r Reply[R]) Wait() R {
	t := r.Conn.rig.T
	t.Helper()
	result, err := r.Try()
	if err != nil {
		t.Fatalf("%s: %v (%s)", r.method, err, protocol.ReasonOf(err))
	}
	return result
}

// Call makes a request that must succeed.
func Call[P, R any](c *Conn, method protocol.Method[P, R], params P) R {
	c.rig.T.Helper()
	return Go(c, method, params).Wait()
}

// Do is Call on a connection of its own, so it works after any restart.
func Do[P, R any](r *Rig, method protocol.Method[P, R], params P) R {
	r.T.Helper()
	c := r.Dial()
	defer c.Close()
	return Call(c, method, params)
}

// Try makes a request on a connection of its own and returns its error.
func Try[P, R any](r *Rig, method protocol.Method[P, R], params P) error {
	r.T.Helper()
	c := r.Dial()
	defer c.Close()
	return Go(c, method, params).Err()
}
