package session

import (
	"errors"
	"slices"
	"sync"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// A helper's open requests are copied into the journal of every session above
// it, so that their clients get them in order and after a reconnection. The
// copies decide nothing: an answer goes to the helper itself.

// relay is a helper's side of that.
type relay struct {
	copied bool       // a session above may hold a copy; the session's lock guards it
	turn   sync.Mutex // keeps an older list of requests from overtaking a newer
}

var (
	evHelperRequest = define(protocol.KindHelperRequest, func(st *state, at stamp, p protocol.Pending) {
		st.HelperPending = append(st.HelperPending, request{Pending: p, CopySeq: at.seq})
	})
	evHelperDecision = define(protocol.KindHelperDecision, func(st *state, _ stamp, d protocol.HelperDecision) {
		st.HelperPending = slices.DeleteFunc(st.HelperPending, func(r request) bool {
			return r.SessionID == d.SessionID && r.PermissionID == d.PermissionID
		})
	})
)

// shownRequests returns the open requests that the session's clients are shown.
func (st *state) shownRequests() []request {
	if len(st.HelperPending) == 0 {
		return st.Pending
	}
	return slices.Concat(st.Pending, st.HelperPending)
}

// relayRequests follows a change, under the lock. The copying takes other
// sessions' locks, so it runs apart.
func (s *Session) relayRequests() {
	if open := len(s.st.Pending) > 0; len(s.st.Origin.Above) > 0 && (open || s.relay.copied) {
		s.relay.copied = open
		go s.copyRequests()
	}
}

func (s *Session) copyRequests() {
	s.relay.turn.Lock()
	defer s.relay.turn.Unlock()
	var open []protocol.Pending
	s.mu.Lock()
	gone, above := s.gone, s.st.Origin.Above
	for _, r := range s.st.Pending {
		open = append(open, protocol.Pending{SessionID: s.id, Name: s.st.Settings.Name, PermissionID: r.PermissionID, Request: r.Request})
	}
	s.mu.Unlock()
	helper := s
	if errors.Is(gone, errRemoved) {
		helper, open = nil, nil
	}
	for _, id := range above {
		if parent := s.m.Get(id); parent != nil {
			parent.mirror(s.id, helper, open)
		}
	}
}

// mirror makes the session's copies of one helper's requests match open. Helper is nil if it is gone.
func (s *Session) mirror(helperID string, helper *Session, open []protocol.Pending) {
	var ended []protocol.HelperDecision
	for _, copied := range s.copies() {
		at := slices.IndexFunc(open, func(p protocol.Pending) bool { return p.PermissionID == copied.PermissionID })
		switch {
		case copied.SessionID != helperID:
		case at >= 0:
			open = slices.Concat(open[:at], open[at+1:])
		default:
			ended = append(ended, protocol.HelperDecision{SessionID: helperID, Decision: decisionOn(helper, copied)})
		}
	}
	if len(ended)+len(open) == 0 {
		return
	}
	_ = s.insist(func() { // it fails only if the session is gone or the daemon is stopping
		for _, d := range ended {
			emit(s, evHelperDecision, d)
		}
		for _, p := range open {
			emit(s, evHelperRequest, p)
		}
	})
}

func (s *Session) copies() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.st.HelperPending)
}

// decisionOn reads from a helper's journal how a request ended.
func decisionOn(helper *Session, copied request) protocol.Decision {
	if helper != nil {
		after := request{Pending: copied.Pending}.seq()
		page, _, _ := helper.Page(protocol.EventsParams{AfterSeq: &after, Kinds: []string{protocol.KindDecision}})
		for _, event := range page.Events {
			var d protocol.Decision
			if jsonrpc.Unmarshal(event.Msg, &d) == nil && d.PermissionID == copied.PermissionID {
				return d
			}
		}
	}
	return protocol.Decision{PermissionID: copied.PermissionID, Outcome: protocol.OutcomeCancelled, By: byDaemon, Note: "the helper no longer asks"}
}

// resumeRelay does the copying that the last daemon may have died before.
func (s *Session) resumeRelay() {
	s.mu.Lock()
	s.relayRequests()
	s.mu.Unlock()
	for _, copied := range s.copies() {
		if helper := s.m.Get(copied.SessionID); helper != nil {
			go helper.copyRequests()
		} else {
			go s.mirror(copied.SessionID, nil, nil)
		}
	}
}
