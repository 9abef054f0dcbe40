package rig

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

// Session is a handle on one session. It holds no connection, so it stays
// usable across restarts of the daemon.
type Session struct {
	protocol.Ref
	rig *Rig
}

// NewParams returns the params that start a session in Work, by default with the rig's environment.
func (r *Rig) NewParams(start protocol.Start) protocol.NewParams {
	if start.Env == nil {
		start.Env = r.Env
	}
	return protocol.NewParams{Cwd: r.Work, Meta: protocol.Meta[protocol.Start]{Acpmux: start}}
}

// Create starts a session.
func (r *Rig) Create(start protocol.Start) Session {
	r.T.Helper()
	return Session{protocol.Ref{SessionID: Do(r, protocol.SessionNew, r.NewParams(start)).SessionID}, r}
}

// Named starts a session of the default harness.
func (r *Rig) Named(name string) Session {
	r.T.Helper()
	return r.Create(protocol.Start{Name: name})
}

// Find returns the session with that name or id.
func (r *Rig) Find(name string) Session {
	r.T.Helper()
	return Session{protocol.Ref{SessionID: Do(r, protocol.Info, protocol.Ref{SessionID: name}).SessionID}, r}
}

// Info returns the session's state.
func (s Session) Info() protocol.Detail {
	s.rig.T.Helper()
	return Do(s.rig, protocol.Info, s.Ref)
}

// Await waits until the session's state meets a condition, and returns it.
func (s Session) Await(what string, holds func(protocol.Detail) bool) protocol.Detail {
	s.rig.T.Helper()
	c := s.rig.Dial()
	defer c.Close()
	var detail protocol.Detail
	if !poll(func() bool { detail = Call(c, protocol.Info, s.Ref); return holds(detail) }) {
		s.rig.T.Fatalf("gave up waiting until %s: %s", what, Brief(string(jsonrpc.Marshal(detail))))
	}
	return detail
}

// AwaitStatus waits for a status.
func (s Session) AwaitStatus(status protocol.Status) protocol.Detail {
	s.rig.T.Helper()
	return s.Await("it is "+string(status), func(d protocol.Detail) bool { return d.Status == status })
}

// AwaitPending waits until exactly n requests are open, and returns them.
func (s Session) AwaitPending(n int) []protocol.Pending {
	s.rig.T.Helper()
	return s.Await(strconv.Itoa(n)+" requests are open", func(d protocol.Detail) bool { return len(d.Pending) == n }).Pending
}

// Blocks returns a prompt of one text.
func Blocks(text string) protocol.Raw {
	return jsonrpc.Marshal([]Object{{"type": "text", "text": text}})
}

// Params returns the params of a prompt.
func (s Session) Params(script string, meta protocol.PromptMeta) protocol.PromptParams {
	return protocol.PromptParams{Ref: s.Ref, Prompt: Blocks(script), Meta: protocol.Meta[protocol.PromptMeta]{Acpmux: meta}}
}

// Prompt is a prompt that the daemon has accepted.
type Prompt struct {
	Reply[protocol.PromptResult]
	protocol.PromptAccepted
}

// Prompt sends a script and waits until it is accepted. Its connection is attached
// to the event stream, so it is not asked for approvals as an ACP client would be.
func (s Session) Prompt(script string) Prompt {
	s.rig.T.Helper()
	return s.PromptWith(script, protocol.PromptMeta{PromptID: rand.Text()})
}

// PromptWith is Prompt with choices, which must include a PromptID.
func (s Session) PromptWith(script string, meta protocol.PromptMeta) Prompt {
	s.rig.T.Helper()
	c := s.Follow(protocol.KindsMux)
	reply := Go(c, protocol.SessionPrompt, s.Params(script, meta))
	return Prompt{reply, Decode[protocol.PromptAccepted](s.rig, c.Next(protocol.NotifyAccepted).Params)}
}

// Turn waits for the prompt's outcome, good or bad.
func (p Prompt) Turn() protocol.Turn {
	p.Conn.rig.T.Helper()
	result, err := p.Try()
	if err == nil {
		return result.Meta.Acpmux
	}
	turn := protocol.AsError(err, "").Data.Turn
	if turn == nil {
		p.Conn.rig.T.Fatalf("an error with no turn: %v", err)
		return protocol.Turn{}
	}
	return *turn
}

// Say runs a script, requires its turn to complete and returns the reply.
func (s Session) Say(script string) string {
	s.rig.T.Helper()
	return s.Completes(s.Prompt(script))
}

// Completes requires a prompt's turn to complete and returns the reply.
func (s Session) Completes(p Prompt) string {
	s.rig.T.Helper()
	defer p.Conn.Close()
	turn := p.Turn()
	if turn.Status != protocol.TurnCompleted {
		s.rig.T.Fatalf("the turn did not complete: %+v", turn)
	}
	return s.text(turn.StartSeq, turn.EndSeq)
}

// Respond answers a request with an option.
func (s Session) Respond(pending protocol.Pending, option string) protocol.Decision {
	s.rig.T.Helper()
	return Do(s.rig, protocol.Respond, protocol.RespondParams{Ref: s.Ref, PermissionID: pending.PermissionID, OptionID: option})
}

// Follow returns a connection that gets the session's later events of those kinds.
func (s Session) Follow(kinds ...string) *Conn {
	s.rig.T.Helper()
	c := s.rig.Dial()
	Call(c, protocol.Attach, protocol.EventsParams{Ref: s.Ref, Limit: new(0), Kinds: kinds, EventStream: true})
	return c
}

// AwaitEvent waits until the journal has an event of that kind which contains text.
func (s Session) AwaitEvent(kind, text string) protocol.Event {
	s.rig.T.Helper()
	c := s.rig.Dial()
	defer c.Close()
	Call(c, protocol.Attach, protocol.EventsParams{Ref: s.Ref, AfterSeq: new(uint64(0)), Limit: new(0), Kinds: []string{kind}, EventStream: true})
	m := c.Await(kind+" with "+strconv.Quote(text), func(m Message) bool {
		return m.Method == protocol.NotifyEvent && strings.Contains(m.Get("params.msg").Raw, text)
	})
	return Decode[protocol.Event](s.rig, m.Params)
}

// Events returns all the journal's events of those kinds, and requires their numbers to rise.
func (s Session) Events(kinds ...string) []protocol.Event {
	s.rig.T.Helper()
	return s.eventsAfter(0, kinds)
}

func (s Session) eventsAfter(seq uint64, kinds []string) []protocol.Event {
	s.rig.T.Helper()
	c := s.rig.Dial()
	defer c.Close()
	var events []protocol.Event
	for more := true; more; {
		page := Call(c, protocol.Events, protocol.EventsParams{Ref: s.Ref, AfterSeq: new(seq), Limit: new(1000), Kinds: kinds})
		for _, event := range page.Events {
			if event.Seq <= seq {
				s.rig.T.Fatalf("event %d follows event %d", event.Seq, seq)
			}
			seq = event.Seq
		}
		events, more = append(events, page.Events...), page.HasMore
	}
	return events
}

// Text joins all the reply chunks in the journal.
func (s Session) Text() string {
	s.rig.T.Helper()
	return s.text(0, ^uint64(0))
}

func (s Session) text(after, until uint64) string {
	s.rig.T.Helper()
	var text strings.Builder
	for _, event := range s.eventsAfter(after, []string{protocol.KindText}) {
		if event.Seq <= until {
			text.WriteString(chunkText(event.Msg))
		}
	}
	return text.String()
}

// Recorded returns the texts that the session's agents recorded under one of testagent's kinds.
func (s Session) Recorded(kind string) []string {
	s.rig.T.Helper()
	var texts []string
	for _, entry := range s.rig.Record() {
		if entry.Session == s.SessionID && entry.Kind == kind {
			texts = append(texts, entry.Text)
		}
	}
	return texts
}

// Children returns the ids of the processes that its scripts left running.
func (s Session) Children() []int {
	s.rig.T.Helper()
	var pids []int
	for _, text := range s.Recorded(testagent.KindChild) {
		pid, err := strconv.Atoi(text)
		Check(s.rig.T, err)
		pids = append(pids, pid)
	}
	return pids
}
