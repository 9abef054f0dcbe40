package peer

import (
	"slices"

	"github.com/acpmux/acpmux/internal/feed"
	"github.com/acpmux/acpmux/protocol"
)

// Session is a handle on a session of a host's.
type Session struct {
	link *Link
	id   string
	seen *protocol.Detail
}

// At returns a handle. Seen is what the host has just said of the session, or nil.
func (l *Link) At(sessionID string, seen *protocol.Detail) Session {
	return Session{l, sessionID, seen}
}

// ID returns the session's id.
func (s Session) ID() string { return s.id }

// Name returns HOST/NAME.
func (s Session) Name() string {
	summary, _ := s.link.Session(s.id)
	return summary.Name
}

// Subscribe streams events to a client. A stream with After or Closing needs a handle that has seen the session.
func (s Session) Subscribe(client feed.Client, stream feed.Stream) error {
	l := s.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return l.errClosed()
	}
	m := l.mirror(s.id)
	if !m.placed && s.seen != nil {
		m.place(s.seen)
	}
	var closing []byte
	if stream.Closing != nil {
		closing = stream.Closing(*s.seen)
	}
	if stream.After == nil && s.seen != nil {
		stream.After = &s.seen.LastSeq
	}
	m.feed.Subscribe(client, stream, closing)
	m.attach()
	return nil
}

func (s Session) with(use func(*Mirror)) {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	if m := s.link.mirrors[s.id]; m != nil {
		use(m)
		m.release()
	}
}

// Detach stops a client's stream. Its prompts are still answered.
func (s Session) Detach(client feed.Client) { s.with(func(m *Mirror) { m.feed.Detach(client) }) }

// Leave forgets a client whose connection has closed. That cancels nothing.
func (s Session) Leave(client feed.Client) { s.with(func(m *Mirror) { m.feed.Leave(client) }) }

// Shown returns a request that the session's clients are shown: its own, or with an id a helper's.
func (s Session) Shown(helperID, permissionID string) (asked protocol.PermissionRequest, open bool) {
	s.with(func(m *Mirror) {
		if i := slices.IndexFunc(m.open, func(o feed.Open) bool { return o.SessionID == helperID && o.PermissionID == permissionID }); i >= 0 {
			asked, open = m.open[i].Request, true
		}
	})
	return asked, open
}
