// Package asks keeps the starts that agents wait for the person to grant, and
// the chats that came of those. Both outlast the daemon.
package asks

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

// Book is a state folder's asks.
type Book struct {
	path string

	mu      sync.Mutex
	stored  stored
	changed chan struct{}
}

type stored struct {
	Entries []entry `json:"entries"`
	Grants  []Grant `json:"grants"`
}

type entry struct {
	protocol.Ask
	StartID string          `json:"startId,omitzero"` // the agent's, by which a repeat finds it
	Granted bool            `json:"granted,omitzero"`
	Result  protocol.Raw    `json:"result,omitzero"`
	Failure *protocol.Error `json:"failure,omitzero"`
}

func (e *entry) done() bool { return e.Result != nil || e.Failure != nil }
func (e *entry) open() bool { return !e.Granted && !e.done() }

// Grant lets an agent prompt one chat as the person. Agents with no session of ours cannot be told apart, and share "".
type Grant struct {
	Agent     string `json:"agent"`
	Host      string `json:"host"`
	SessionID string `json:"sessionId"`
}

// Limits on the book. Past the last two, the oldest are forgotten.
const (
	maxOpen   = 8 // for one agent
	maxParams = 16 << 10
	maxKept   = 256
	maxGrants = 1024
)

// Open reads the book. A start that the last daemon was carrying out is not tried again.
func Open(dir home.Dir) *Book {
	b := &Book{path: dir.Path("asks.json"), changed: make(chan struct{})}
	if err := home.Load(b.path, &b.stored); err != nil {
		slog.Error("read the asks", "error", err)
		b.stored = stored{}
	}
	for i := range b.stored.Entries {
		if e := &b.stored.Entries[i]; e.Granted && !e.done() {
			e.Failure = protocol.Errorf(protocol.ReasonLost, "the daemon restarted while it carried out ask %s; see `acpmux ls` and `acpmux cloud ls`, and ask again if need be", e.ID)
		}
	}
	return b
}

// change stores what edit makes of a copy. It needs the lock.
func (b *Book) change(edit func(*stored)) error {
	next := stored{slices.Clone(b.stored.Entries), slices.Clone(b.stored.Grants)}
	edit(&next)
	err := home.Save(b.path, &next)
	if err == nil {
		b.put(next)
	}
	return err
}

func (b *Book) put(next stored) {
	close(b.changed)
	b.stored, b.changed = next, make(chan struct{})
}

func (b *Book) index(id string) int {
	return slices.IndexFunc(b.stored.Entries, func(e entry) bool { return e.ID == id })
}

// Raise records an ask and gives it an id, or returns the one that it repeats. It reports whether that is open.
func (b *Book) Raise(ask protocol.Ask, startID string) (_ protocol.Ask, open bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	others := 0
	for _, e := range b.stored.Entries {
		if e.By.Session != ask.By.Session {
			continue
		} else if e.Method == ask.Method && e.Host == ask.Host && bytes.Equal(e.Params, ask.Params) && e.StartID == startID && (startID != "" || !e.done()) {
			return e.Ask, e.open(), nil
		} else if e.open() {
			others++
		}
	}
	if others >= maxOpen || len(ask.Params)+len(startID) > maxParams {
		return ask, false, protocol.Errorf(protocol.ReasonLimit, "an agent may have %d open asks, of up to %d KiB each; wait for the person, or withdraw one with `acpmux agents dialog answer ID --selection not-now`", maxOpen, maxParams>>10)
	}
	ask.ID, ask.CreatedAt = strings.ToLower(rand.Text()[:8]), time.Now().UnixMilli()
	return ask, true, b.change(func(s *stored) {
		if i := slices.IndexFunc(s.Entries, func(e entry) bool { return e.done() }); i >= 0 && len(s.Entries) >= maxKept {
			s.Entries = slices.Delete(s.Entries, i, i+1)
		}
		s.Entries = append(s.Entries, entry{Ask: ask, StartID: startID})
	})
}

// List returns the open asks.
func (b *Book) List() (open []protocol.Ask) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.stored.Entries {
		if e.open() {
			open = append(open, e.Ask)
		}
	}
	return open
}

// Answer grants or declines an open ask. Whoever grants one must call Finish.
func (b *Book) Answer(id string, start bool) (protocol.Ask, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := b.index(id)
	if i < 0 || !b.stored.Entries[i].open() {
		return protocol.Ask{}, protocol.Errorf(protocol.ReasonNoAsk, "there is no open ask %q; it may have been answered. `acpmux agents dialog list` shows them", id)
	}
	return b.stored.Entries[i].Ask, b.change(func(s *stored) {
		if s.Entries[i].Granted = start; !start {
			s.Entries[i].Failure = protocol.Errorf(protocol.ReasonNotNow, "the answer to ask %s is \"Not now\", so nothing was started; go on without it, or ask the person why", id)
		}
	})
}

// Finish records what came of a granted ask, and the chat that its agent may now prompt, if any.
func (b *Book) Finish(id string, result protocol.Raw, sessionID string, failure error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	finish := func(s *stored) {
		e := &s.Entries[b.index(id)]
		if failure != nil {
			e.Failure = protocol.AsError(failure, protocol.ReasonInternal)
		} else if e.Result = result; sessionID != "" {
			s.Grants = append(s.Grants[max(0, len(s.Grants)+1-maxGrants):], Grant{e.By.Session, e.Host, sessionID})
		}
	}
	if err := b.change(finish); err != nil {
		slog.Error("store what came of an ask", "error", err) // it has happened all the same
		finish(&b.stored)
		b.put(b.stored)
	}
}

// Await returns what came of an ask. The end of ctx leaves it open.
func (b *Book) Await(ctx context.Context, id string) (protocol.Raw, error) {
	for {
		b.mu.Lock()
		e, changed := entry{Failure: protocol.Errorf(protocol.ReasonNoAsk, "ask %s has been forgotten", id)}, b.changed
		if i := b.index(id); i >= 0 {
			e = b.stored.Entries[i]
		}
		if b.mu.Unlock(); e.Failure != nil {
			return nil, e.Failure
		} else if e.done() {
			return e.Result, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, protocol.Errorf(protocol.ReasonCancelled, "the wait was cancelled, and ask %s stands", id)
		}
	}
}

// Granted reports whether the person has granted a chat to an agent.
func (b *Book) Granted(g Grant) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Contains(b.stored.Grants, g)
}
