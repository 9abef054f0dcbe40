package server

import (
	"log/slog"

	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

func (s *Server) prompt(r *request, p protocol.PromptParams) (none protocol.PromptResult, err error) {
	c, target := r.conn, r.target
	j := c.joinedTo(target.ID())
	if !j.follows {
		j.view = newACPView(c, target, true)
		if err := c.subscribe(target, session.Stream{Format: j.view}); err != nil {
			return none, err
		}
	}
	var promptID string // set before the connection's next request is read
	err = r.keep(func() {
		if err := target.Cancel(promptID); err != nil {
			slog.Warn("cancel a prompt", "session", target.ID(), "error", err)
		}
	})
	if err != nil {
		return none, err
	}
	err = target.Prompt(p.Prompt, p.Meta.Acpmux, r.actor(), session.Prompter{
		Client: c,
		Accepted: func(accepted protocol.PromptAccepted) []byte {
			if promptID = accepted.PromptID; j.view != nil && (!accepted.Repeat || accepted.Queued) {
				j.view.sent(promptID)
			}
			if p.Meta.Acpmux.PromptID == "" {
				return nil
			}
			return appendNote(nil, nil, protocol.NotifyAccepted, &accepted)
		},
		Ended: func(turn protocol.Turn) []byte { return r.answer(outcome(turn)) },
	})
	if err != nil {
		return none, err
	}
	return none, errLater
}

// outcome is the answer to a prompt. Only a turn that completed or was cancelled is a result.
func outcome(turn protocol.Turn) (*protocol.PromptResult, error) {
	if turn.Status == protocol.TurnCompleted || turn.Status == protocol.TurnCancelled {
		return &protocol.PromptResult{StopReason: turn.StopReason, Meta: protocol.Meta[protocol.Turn]{Acpmux: turn}}, nil
	}
	failure := protocol.Errorf(turn.Reason, "%s", turn.Error)
	failure.Data.Turn = new(turn)
	return nil, failure
}

func (s *Server) cancel(r *request, p protocol.CancelParams) (protocol.Empty, error) {
	return protocol.Empty{}, r.target.Cancel(p.Meta.Acpmux.PromptID)
}

func (s *Server) editQueued(r *request, p protocol.QueueParams) (protocol.Detail, error) {
	err := r.target.Edit(p.PromptID, p.Prompt, r.actor())
	return r.target.Detail(), err
}

func (s *Server) withdraw(r *request, p protocol.QueueParams) (protocol.Detail, error) {
	err := r.target.Withdraw(p.PromptID)
	return r.target.Detail(), err
}

func (s *Server) respond(r *request, p protocol.RespondParams) (protocol.Decision, error) {
	return r.target.Respond(p.PermissionID, p.OptionID, p.Answers, r.actor())
}
