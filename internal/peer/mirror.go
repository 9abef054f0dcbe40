package peer

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/acpmux/acpmux/internal/feed"
	"github.com/acpmux/acpmux/internal/journal"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Mirror is a far session that clients here follow. It stores no events: one
// stream from the host serves those that keep up, and the rest page through the
// host's journal. After a drop it takes up the stream where it left off.
// The link's lock guards it.
type Mirror struct {
	link    *Link
	id      string
	feed    feed.Feed
	on      *conn // that streams it
	placed  bool  // last and open are known
	last    uint64
	open    []feed.Open
	problem string
}

// slack is generous, since catching up costs trips to the host.
const slack = 8 << 20

// maxOpenRequests is well above what a session and all its helpers can raise.
const maxOpenRequests = 4096

// mirror returns the session's mirror, making one if need be. It needs the lock.
func (l *Link) mirror(id string) *Mirror {
	m := l.mirrors[id]
	if m == nil {
		m = &Mirror{link: l, id: id}
		m.feed = feed.Feed{Lock: &l.mu, Source: m, Slack: slack}
		l.mirrors[id] = m
	}
	return m
}

func (m *Mirror) place(d *protocol.Detail) {
	m.placed, m.last, m.open = true, d.LastSeq, nil
	for _, p := range d.Pending {
		seq, _ := strconv.ParseUint(p.PermissionID, 10, 64) // that of the event that raised it
		m.open = append(m.open, feed.Open{Seq: min(seq, m.last), Pending: p})
	}
	for _, p := range d.HelperPending {
		m.open = append(m.open, feed.Open{Pending: p})
	}
	m.feed.Begin()
}

// attach asks the link's connection, if there is one, for the events that the mirror lacks.
func (m *Mirror) attach() {
	l, c := m.link, m.link.conn
	if c == nil || m.on == c {
		return
	}
	m.on = c
	params := protocol.EventsParams{Ref: protocol.Ref{SessionID: m.id}, Limit: new(0), EventStream: true}
	if m.placed {
		params.AfterSeq = &m.last
	}
	_, err := c.send(string(protocol.Attach), jsonrpc.Marshal(params), func(result protocol.Raw, err error) {
		var page protocol.EventsResult
		if err == nil {
			err = c.decode(result, &page)
		}
		if page.Session.SessionID = m.id; err == nil {
			err = l.localise(&page.Session)
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		m.attached(&page, err)
	})
	if err != nil && c.ctx.Err() == nil {
		m.attached(nil, err)
	}
}

func (m *Mirror) attached(page *protocol.EventsResult, err error) {
	switch reason := protocol.ReasonOf(err); {
	case m.link.mirrors[m.id] != m || reason == protocol.ReasonLost || lacksMethod(err):
	case reason == protocol.ReasonCursorGap && protocol.AsError(err, reason).Data.LastKept < m.last:
		// The host lost power, and perhaps with it the prompts that it had taken. Those still on their way run.
		m.feed.InterruptBut(protocol.Errorf(protocol.ReasonInterrupted, "%v", err), func(promptID string) bool {
			return slices.ContainsFunc(m.link.outbox, func(t *letter) bool { return t.Session == m.id && t.PromptID == promptID })
		})
		m.last, m.on = protocol.AsError(err, reason).Data.LastKept, nil
		m.open = slices.DeleteFunc(m.open, func(o feed.Open) bool { return o.Seq > m.last })
		m.attach()
	case reason == protocol.ReasonNoSession:
		m.end(protocol.AsError(err, reason))
	case err != nil:
		m.feed.Interrupt(protocol.AsError(err, protocol.ReasonPeerFault))
	case !m.placed:
		m.place(&page.Session)
	}
}

// end tells the clients that the session is gone, at least from here.
func (m *Mirror) end(why *protocol.Error) {
	m.feed.Interrupt(why)
	m.feed.Tell(true)
	delete(m.link.mirrors, m.id)
}

// release drops a mirror that nobody here needs.
func (m *Mirror) release() {
	l := m.link
	if l.mirrors[m.id] != m || m.feed.Clients() > 0 || m.feed.Awaited() || slices.ContainsFunc(l.outbox, func(t *letter) bool { return t.Session == m.id }) {
		return
	}
	if delete(l.mirrors, m.id); l.conn != nil && m.on == l.conn {
		_, _ = l.conn.send(string(protocol.Detach), jsonrpc.Marshal(protocol.Ref{SessionID: m.id}), ignore) // a drop does as well
	}
}

// publish takes events from the host.
func (l *Link) publish(c *conn, sessionID string, records []journal.Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.mirrors[sessionID]
	if m == nil || m.on != c || !m.placed {
		return nil
	}
	fresh := records[:0]
	for _, r := range records {
		if r.Seq <= m.last {
			continue
		} else if r.Dir == protocol.DirMux {
			if err := m.follow(&r); err != nil {
				return err
			}
		}
		m.last, fresh = r.Seq, append(fresh, r)
	}
	if m.feed.Publish(fresh); m.feed.Clients() == 0 {
		m.release()
	}
	return nil
}

// follow keeps track of requests and turns.
func (m *Mirror) follow(r *journal.Record) (err error) {
	switch r.Kind {
	case protocol.KindPermission, protocol.KindHelperRequest:
		if r.Msg, err = m.link.localiseMsg(r.Dir, r.Kind, r.Msg); err != nil {
			return err
		}
		open := feed.Open{Seq: r.Seq}
		r.Line = journal.AppendLine(nil, r)
		open.Size, err = weigh(r.Msg, &open.Pending)
		size := open.Size
		for _, other := range m.open {
			size += other.Size
		}
		if m.open = append(m.open, open); len(m.open) > maxOpenRequests || size > maxUnsent {
			return m.link.fault("more open requests than a session can have")
		}
	case protocol.KindDecision, protocol.KindHelperDecision:
		var d protocol.HelperDecision
		err = jsonrpc.Unmarshal(r.Msg, &d)
		m.open = slices.DeleteFunc(m.open, func(o feed.Open) bool { return o.SessionID == d.SessionID && o.PermissionID == d.PermissionID })
	case protocol.KindTurnResult, protocol.KindWithdrawn:
		var turn protocol.Turn
		if m.feed.Awaited() {
			_, err = weigh(r.Msg, &turn)
			m.feed.Answer(turn, nil)
		}
	}
	if err != nil {
		return m.link.fault("%v", err)
	}
	return nil
}

// Last implements feed.Source.
func (m *Mirror) Last() uint64 { return m.last }

// Requests implements feed.Source.
func (m *Mirror) Requests() []feed.Open { return slices.Clone(m.open) }

// Summary implements feed.Source.
func (m *Mirror) Summary() protocol.Summary {
	s, _ := m.link.Session(m.id)
	return s
}

// Since implements feed.Source. While the host is down it gives nothing, and is asked again.
func (m *Mirror) Since(cursor uint64) func() (feed.Read, uint64) {
	l, last := m.link, m.last
	return func() (feed.Read, uint64) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		var page protocol.EventsResult
		err := error(protocol.Errorf(protocol.ReasonLost, "not connected"))
		if l.Await(ctx) {
			params := jsonrpc.Marshal(protocol.EventsParams{AfterSeq: &cursor, BeforeSeq: last + 1, Limit: new(10_000)})
			err = l.Call(l.ctx, Request{Method: string(protocol.Events), Params: params, Session: m.id, Reads: true}, &page)
		}
		var b batch
		for i := 0; i < len(page.Events) && err == nil; i++ {
			err = b.add(page.Events[i])
		}
		through := last
		if reason := protocol.ReasonOf(err); l.ctx.Err() == nil && (reason == protocol.ReasonLost || reason == protocol.ReasonUnreachable) {
			through, err = cursor, nil
		} else if page.HasMore && len(b.records) > 0 && b.records[len(b.records)-1].Seq > cursor {
			through = min(last, b.records[len(b.records)-1].Seq)
		}
		return func(visit func(*journal.Record) bool) error {
			for i := range b.records {
				visit(&b.records[i]) // all of it, since the page has been paid for
			}
			return err
		}, through
	}
}
