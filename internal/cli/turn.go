package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/protocol"
)

// turnResult is what run, exec, send and last print under --json.
type turnResult struct {
	SessionID  string              `json:"sessionId"`
	Name       string              `json:"name"`
	Reply      string              `json:"reply"`
	StopReason string              `json:"stopReason"`
	PromptID   string              `json:"promptId,omitzero"`
	Status     protocol.TurnStatus `json:"status,omitzero"`
}

// windDown is how long a command that gives up stays to see its turn end. The
// daemon enforces the cancel with or without it.
const windDown = 3 * time.Second

// streamTurn runs a prompt and prints its reply. When ctx ends, or giveUp is
// called, it cancels that prompt and no other.
func (a *app) streamTurn(ctx context.Context, params protocol.PromptParams, action onPermission, ephemeral bool) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	streaming, endStream := context.WithCancel(context.WithoutCancel(ctx))
	defer endStream()

	view := a.newLive(action, giveUp)
	accepted, cancelled := make(chan protocol.PromptAccepted, 1), make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(windDown, endStream)
		select {
		case prompt := <-accepted: // any sooner, the cancel could overtake the prompt
			if cancelPrompt(streaming, a.client, prompt.SessionID, prompt.PromptID) == nil {
				close(cancelled)
			}
		case <-streaming.Done():
		}
	})()

	observer := view.observer(streaming)
	idle := observer.Idle
	var saved bool
	observer.Idle = func() error {
		if !saved {
			return nil // an earlier turn's request makes sense only after the note below
		}
		return idle()
	}
	observer.Accepted = func(prompt protocol.PromptAccepted) error {
		saved = true
		if accepted <- prompt; prompt.Queued && view.gate.session.Status.Busy() && !params.Meta.Acpmux.Steer {
			view.screen.notef("queued behind the running turn of %s", prompt.Name)
		} else if prompt.Queued && view.gate.session.Status == protocol.StatusUnreachable {
			view.screen.notef("queued until the host of %s is back", prompt.Name)
		}
		return nil
	}
	observer.Earlier = func(event protocol.Event) error {
		view.heed(event, false)
		return nil
	}
	observer.Event = func(event protocol.Event) error {
		view.heed(event, true)
		view.show(event)
		return nil
	}
	stop := view.start(ctx)
	turn, err := a.client.Prompt(streaming, params, observer)
	stop()
	view.screen.endLine()

	session := view.gate.session
	if a.json && session.SessionID != "" && (err == nil || ctx.Err() != nil || view.collected.Len() > 0) {
		_ = a.printJSON(turnResult{session.SessionID, session.Name, view.collected.String(), turn.StopReason, params.Meta.Acpmux.PromptID, turn.Status})
	}
	if ephemeral {
		session.Name = ""
	}
	if ctx.Err() == nil {
		return cmp.Or(err, turnError(session.Name, turn))
	}
	select {
	case <-cancelled:
	default:
		if err != nil {
			return fmt.Errorf("%w; the daemon did not confirm a cancel, so see `acpmux ls`", context.Cause(ctx))
		}
	}
	return context.Cause(ctx)
}

func cancelPrompt(ctx context.Context, c *client.Client, sessionID, promptID string) error {
	params := protocol.CancelParams{Ref: ref(sessionID)}
	params.Meta.Acpmux.PromptID = promptID
	_, err := client.Call(ctx, c, protocol.SessionCancel, params)
	return err
}
