package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// Prompt runs a prompt once, streams its turn to observer.Event and returns the
// outcome. A turn that failed or was cancelled is an outcome, not an error. A
// promptId that was used before replays that turn. The end of ctx only stops the
// stream: to stop the agent, call protocol.SessionCancel with the promptId.
func (c *Client) Prompt(ctx context.Context, params protocol.PromptParams, observer Observer) (protocol.Turn, error) {
	params.Meta.Acpmux.PromptID = cmp.Or(params.Meta.Acpmux.PromptID, NewID())
	t := turn{prompt: params, stream: stream{observer: observer, params: protocol.EventsParams{
		Ref: params.Ref, Kinds: []string{protocol.KindsTranscript, protocol.KindWithdrawn, protocol.KindStatus},
	}}}
	err := c.WithConn(ctx, t.run)
	if err != nil {
		return protocol.Turn{}, err
	}
	return *t.outcome, nil
}

// Submit returns as soon as a prompt is in the journal, from where it runs once.
func (c *Client) Submit(ctx context.Context, params protocol.PromptParams) (accepted protocol.PromptAccepted, err error) {
	enough := errors.New("accepted")
	_, err = c.Prompt(ctx, params, Observer{Accepted: func(a protocol.PromptAccepted) error {
		accepted = a
		return enough
	}})
	if errors.Is(err, enough) {
		err = nil
	}
	return accepted, err
}

type turn struct {
	stream
	prompt   protocol.PromptParams
	accepted bool
	began    bool   // the stream has reached the turn
	start    uint64 // where it begins, if the daemon has said
	outcome  *protocol.Turn
}

// errRewind asks for a new connection, on which no event of the old stream can be in flight.
var errRewind = fmt.Errorf("the turn began before the stream: %w", ErrDropped)

func (t *turn) run(conn *Conn) error {
	if err := t.attach(conn); err != nil {
		return err
	}
	t.prompt.Ref = t.params.Ref
	err := conn.request(string(protocol.SessionPrompt), jsonrpc.Marshal(t.prompt))
	for err == nil && (t.outcome == nil || !t.accepted) {
		var m jsonrpc.Message
		if m, err = t.step(conn, t.event); err != nil {
			break
		}
		switch m.Method {
		case protocol.NotifyAccepted:
			err = t.accept(m.Params)
		case "":
			err = t.answered(conn, m)
		}
	}
	return err
}

func (t *turn) accept(params []byte) error {
	var accepted protocol.PromptAccepted
	if err := decode(params, &accepted); err != nil {
		return err
	}
	if !t.accepted {
		t.accepted = true
		if err := tell(t.observer.Accepted, accepted); err != nil {
			return err
		}
	}
	return t.beginsAt(accepted.StartSeq)
}

// answered handles the response, which can overtake the events of a stream that lags.
func (t *turn) answered(conn *Conn, m jsonrpc.Message) error {
	var result protocol.PromptResult
	outcome := &result.Meta.Acpmux
	if err := conn.response(m, &result); err != nil {
		if outcome = protocol.AsError(err, protocol.ReasonInternal).Data.Turn; outcome == nil {
			return err
		}
	}
	t.accepted = true
	if err := t.beginsAt(outcome.StartSeq); err != nil {
		return err
	}
	if outcome.EndSeq <= t.seen {
		t.outcome = outcome
	}
	return nil
}

// beginsAt goes back for a turn that the stream has missed the start of.
func (t *turn) beginsAt(seq uint64) error {
	if t.began || seq == 0 {
		return nil
	}
	if t.start = seq; seq > t.seen {
		return nil
	}
	t.seen, t.outcome = seq-1, nil
	return errRewind
}

func (t *turn) event(event protocol.Event) error {
	if t.outcome != nil {
		return nil
	}
	t.began = t.began || t.start != 0 && event.Seq >= t.start
	if event.Dir == protocol.DirMux {
		if err := t.mark(event); err != nil {
			return err
		}
	}
	if t.began {
		return tell(t.observer.Event, event)
	}
	return tell(t.observer.Earlier, event)
}

// mark notes the events that open and close the turn.
func (t *turn) mark(event protocol.Event) error {
	id := t.prompt.Meta.Acpmux.PromptID
	switch event.Kind {
	case protocol.KindUserMessage:
		var opening protocol.UserMessage
		err := decode(event.Msg, &opening)
		t.began = t.began || opening.PromptID == id
		return err
	case protocol.KindTurnResult, protocol.KindWithdrawn:
		var outcome protocol.Turn
		if err := decode(event.Msg, &outcome); err != nil || outcome.PromptID != id && !slices.Contains(outcome.Steers, id) {
			return err
		}
		if err := t.beginsAt(outcome.StartSeq); err != nil {
			return err
		}
		t.began, t.outcome = true, &outcome
	}
	return nil
}
