package server

import (
	"github.com/acpmux/acpmux/internal/journal"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) load(r *request, _ protocol.LoadParams) (protocol.SessionResult, error) {
	return r.join(r.target, new(uint64(0)))
}

func (s *Server) resume(r *request, p protocol.LoadParams) (protocol.SessionResult, error) {
	return r.join(r.target, p.Meta.Acpmux.AfterSeq)
}

// join makes the connection an ACP client of a session. The answer follows the replay.
func (r *request) join(s *session.Session, after *uint64) (protocol.SessionResult, error) {
	err := r.conn.subscribe(s, session.Stream{
		Format: newACPView(r.conn, s, true), After: after, Commands: true,
		Closing: func(d protocol.Detail) []byte {
			result := protocol.SessionResult{SessionID: d.SessionID, Modes: d.Modes, Meta: protocol.Meta[protocol.Summary]{Acpmux: d.Summary}}
			if len(d.ConfigOptions) > len("[]") {
				result.ConfigOptions = d.ConfigOptions
			}
			return r.answer(&result, nil)
		},
	})
	if err != nil {
		return protocol.SessionResult{}, err
	}
	return protocol.SessionResult{}, errLater
}

func (s *Server) info(r *request, _ protocol.Ref) (protocol.Detail, error) {
	return r.target.Detail(), nil
}

func (s *Server) events(r *request, p protocol.EventsParams) (protocol.EventsResult, error) {
	page, _, err := r.target.Page(p)
	return page, err
}

func (s *Server) attach(r *request, p protocol.EventsParams) (protocol.EventsResult, error) {
	page, cursor, err := r.target.Page(p)
	if err != nil {
		return page, err
	}
	stream := session.Stream{After: &cursor, Opening: r.answer(&page, nil)}
	if p.EventStream {
		stream.Format = eventView{p.Kinds, `{"jsonrpc":"2.0","method":"` + protocol.NotifyEvent + `","params":{"sessionId":"` + r.target.ID() + `",`}
	} else {
		view := newACPView(r.conn, r.target, false)
		view.filter, stream.Format = p.Kinds, view
	}
	if err := r.conn.subscribe(r.target, stream); err != nil {
		return page, err
	}
	return page, errLater
}

func (s *Server) detach(r *request, _ protocol.Ref) (protocol.Empty, error) {
	r.conn.setJoined(joined{session: r.target})
	r.target.Detach(r.conn)
	return protocol.Empty{}, nil
}

// eventView sends the journal's records as they are.
type eventView struct {
	filter session.Filter
	prefix string
}

func (v eventView) Event(dst []byte, r *journal.Record) []byte {
	if !v.filter.Picks(r) {
		return dst
	}
	return append(append(append(dst, v.prefix...), r.Line[1:]...), "}\n"...)
}

func (eventView) Pending(dst []byte, _ protocol.Pending) []byte { return dst }
