package session

import (
	"log/slog"
	"slices"
	"sync"

	"github.com/acpmux/acpmux/internal/journal"
	"github.com/acpmux/acpmux/protocol"
)

// Client is a connection. Sessions write to it under their locks, so nothing but Drain may block.
type Client interface {
	// Send takes whole lines and does not keep the slice.
	Send(lines []byte)
	// Backlogged reports whether something sent is still waiting for the other end.
	Backlogged() bool
	// Drain waits until nothing is, and reports false if the connection has closed.
	Drain() bool
	// Changed tells of what the journal cannot.
	Changed(protocol.SessionChanged)
}

// Format turns a session's events into the lines that one client gets. Its
// methods are never called at the same time.
type Format interface {
	Event(dst []byte, r *journal.Record) []byte
	// Pending follows the Event of a request that is still open.
	Pending(dst []byte, p protocol.Pending) []byte
}

// subscription is a client's place in the journal. One that keeps up is written
// to as events are stored. One that lags is only this cursor, and a goroutine
// feeds it from the disk at its own pace.
type subscription struct {
	client Client

	// The session's lock guards these.
	cursor  uint64
	lagging bool
	due     []*due // messages that must not overtake events

	mu     sync.Mutex // held while formatting and sending, which a lagging one does without the session's lock
	format Format     // nil once the subscription has ended
}

type due struct {
	seq   uint64
	lines []byte // nil once sent
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// catchUpBytes is how much a lagging client is sent between looks at its backlog.
const catchUpBytes = 128 << 10

// deliver formats the records that read visits, and sends them in one write with
// the messages that are due among them. It returns how many of those it used.
func (sub *subscription) deliver(read func(visit func(*journal.Record) bool), cursor uint64, open []request, dues []*due) (uint64, int) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if sub.format == nil {
		return cursor, 0
	}
	buffer := buffers.Get().(*[]byte)
	out, used := (*buffer)[:0], 0
	addDue := func() {
		for ; used < len(dues) && dues[used].seq <= cursor; used++ {
			out, dues[used].lines = append(out, dues[used].lines...), nil
		}
	}
	addDue()
	read(func(r *journal.Record) bool {
		out, cursor = sub.format.Event(out, r), r.Seq
		if r.Dir == protocol.DirMux {
			for i := range open {
				if open[i].seq() == r.Seq {
					out = sub.format.Pending(out, open[i].Pending)
				}
			}
		}
		addDue()
		return len(out) < catchUpBytes
	})
	if len(out) > 0 {
		sub.client.Send(out)
	}
	if *buffer = out; cap(out) <= 2<<20 {
		buffers.Put(buffer)
	}
	return cursor, used
}

// publish hands newly stored records to the subscribers that keep up.
func (s *Session) publish(records []journal.Record) {
	for _, sub := range s.subscriptions {
		switch {
		case sub.lagging:
		case len(records) > 0 && sub.client.Backlogged():
			sub.lagging = true
			go s.catchUp(sub)
		default:
			var used int
			sub.cursor, used = sub.deliver(func(visit func(*journal.Record) bool) {
				for i := range records {
					visit(&records[i])
				}
			}, sub.cursor, s.st.shownRequests(), sub.due)
			sub.due = slices.Delete(sub.due, 0, used)
		}
	}
}

func (s *Session) catchUp(sub *subscription) {
	for sub.client.Drain() {
		s.mu.Lock()
		view, cursor, open, dues := s.log.View(), sub.cursor, slices.Clone(s.st.shownRequests()), slices.Clone(sub.due)
		if !slices.Contains(s.subscriptions, sub) || (cursor >= view.End().Seq && len(dues) == 0) {
			sub.lagging = false
			s.mu.Unlock()
			return
		}
		s.mu.Unlock()

		var err error
		finished := true
		cursor, used := sub.deliver(func(visit func(*journal.Record) bool) {
			err = view.Forward(cursor, func(r *journal.Record) bool {
				finished = visit(r)
				return finished
			})
		}, cursor, open, dues)
		if err != nil {
			slog.Error("read the journal for a client", "session", s.id, "error", err)
			s.tellProblem(sub.client, "some events could not be read from the disk: "+err.Error())
		}
		if finished {
			cursor = view.End().Seq // past any records that are damaged
		}

		s.mu.Lock()
		sub.cursor, sub.due = cursor, sub.due[min(used, len(sub.due)):]
		s.mu.Unlock()
	}
}

func (s *Session) subscriptionOf(client Client) *subscription {
	for _, sub := range s.subscriptions {
		if sub.client == client {
			return sub
		}
	}
	return nil
}

// sendAfter sends lines to a client once it has had the events up to seq. Call
// it from an effect, as publish does the sending.
func (s *Session) sendAfter(client Client, seq uint64, lines []byte) {
	if lines == nil {
		return
	} else if sub := s.subscriptionOf(client); sub != nil {
		sub.due = append(sub.due, &due{seq, lines})
	} else {
		client.Send(lines)
	}
}

// Stream says what a client gets when it subscribes, in this order.
type Stream struct {
	Format  Format
	Opening []byte  // sent at once
	After   *uint64 // the events after this one; nil for only those to come
	// Closing makes a message that follows the events stored so far.
	Closing func(protocol.Detail) []byte
	// Commands asks for the agent's last list of slash commands, unless that is among the events.
	Commands bool
}

// Subscribe streams events to a client until it leaves, in place of its earlier subscription.
func (s *Session) Subscribe(client Client, stream Stream) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gone != nil {
		return s.gone
	}
	view := s.log.View()
	last := view.End().Seq
	sub := &subscription{client: client, format: stream.Format, cursor: last}
	if stream.After != nil {
		if err := s.checkCursor(*stream.After); err != nil {
			return err
		}
		sub.cursor = *stream.After
	}
	sub.due = s.unsubscribe(client)
	s.subscriptions = append(s.subscriptions, sub)
	if stream.Opening != nil {
		client.Send(stream.Opening)
	}

	var closing []byte
	if stream.Closing != nil {
		closing = stream.Closing(s.detail())
	}
	if seq := s.st.CommandsSeq; stream.Commands && seq != 0 && seq <= sub.cursor {
		_ = view.Forward(seq-1, func(r *journal.Record) bool { // the list is only a convenience
			closing = sub.format.Event(closing, r)
			return false
		})
	}
	for _, r := range s.st.shownRequests() {
		if r.seq() <= sub.cursor {
			closing = sub.format.Pending(closing, r.Pending)
		}
	}
	if closing != nil {
		sub.due = append(sub.due, &due{last, closing})
	}
	if sub.cursor < last {
		sub.lagging = true
		go s.catchUp(sub)
	} else {
		s.publish(nil)
	}
	return nil
}

func (s *Session) checkCursor(seq uint64) error {
	lost := seq > s.log.End().Seq
	for _, gap := range s.st.Gaps {
		lost = lost || (gap[0] < seq && seq < gap[1])
	}
	if lost {
		return protocol.Errorf(protocol.ReasonCursorGap, "%s has no event %d; a power cut may have taken it. Load the session again", s.st.Settings.Name, seq)
	}
	return nil
}

// unsubscribe ends a client's subscription and returns the messages still due to it.
func (s *Session) unsubscribe(client Client) []*due {
	sub := s.subscriptionOf(client)
	if sub == nil {
		return nil
	}
	sub.mu.Lock()
	sub.format = nil
	sub.mu.Unlock()
	s.subscriptions = slices.DeleteFunc(s.subscriptions, func(other *subscription) bool { return other == sub })
	return sub.due
}

// Detach stops a client's stream. Its prompts are still answered.
func (s *Session) Detach(client Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attached := s.subscriptionOf(client) != nil
	for _, d := range s.unsubscribe(client) {
		client.Send(d.lines)
	}
	if attached {
		s.removeIfUnheld()
	}
}

// Leave forgets a client whose connection has closed. That cancels nothing.
func (s *Session) Leave(client Client) {
	s.Detach(client)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters = slices.DeleteFunc(s.waiters, func(w waiter) bool { return w.Client == client })
}

func (s *Session) removeIfUnheld() {
	if s.st.Origin.Ephemeral && len(s.subscriptions) == 0 && s.gone == nil {
		go func() {
			if err := s.m.Remove(s); err != nil {
				slog.Warn("remove an ephemeral session", "session", s.id, "error", err)
			}
		}()
	}
}

func (s *Session) tellSubscribers(removed bool) {
	for _, sub := range s.subscriptions {
		sub.client.Changed(protocol.SessionChanged{Session: s.summary(), Removed: removed})
	}
}

func (s *Session) tellProblem(client Client, problem string) {
	summary := s.Summary()
	summary.Problem = problem
	client.Changed(protocol.SessionChanged{Session: summary})
}
