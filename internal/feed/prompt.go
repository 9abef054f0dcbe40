package feed

import (
	"slices"

	"github.com/acpmux/acpmux/protocol"
)

// Prompter is a client that waits for a prompt. Its functions make the messages
// that the client gets, each in its place among the session's events, or nil.
type Prompter struct {
	Client   Client
	Accepted func(protocol.PromptAccepted) []byte
	Ended    func(protocol.Turn) []byte
}

type waiter struct {
	promptID string
	Prompter
}

// SendAfter sends lines to a client once it has had the events up to seq. It is
// the next Publish that does the sending.
func (f *Feed) SendAfter(client Client, seq uint64, lines []byte) {
	if lines == nil {
		return
	} else if sub := f.subscriptionOf(client); sub != nil {
		sub.due = append(sub.due, &due{seq, lines})
	} else {
		client.Send(lines)
	}
}

// Await has a client told when a prompt ends.
func (f *Feed) Await(promptID string, by Prompter) {
	f.waiters = append(f.waiters, waiter{promptID, by})
}

// Awaited reports whether any client waits for a prompt.
func (f *Feed) Awaited() bool { return len(f.waiters) > 0 }

// Answer tells those who wait for a turn's prompts how it ended, as SendAfter does.
// If only is not nil, the rest go on waiting.
func (f *Feed) Answer(turn protocol.Turn, only Client) {
	f.waiters = slices.DeleteFunc(f.waiters, func(w waiter) bool {
		ended := (only == nil || w.Client == only) && (w.promptID == turn.PromptID || slices.Contains(turn.Steers, w.promptID))
		if ended {
			f.SendAfter(w.Client, turn.EndSeq, w.Ended(turn))
		}
		return ended
	})
}

// Interrupt tells all who wait, at once, that they will never learn more.
func (f *Feed) Interrupt(why *protocol.Error) {
	f.InterruptBut(why, func(string) bool { return false })
}

// InterruptBut leaves those waiting whose prompts are spared.
func (f *Feed) InterruptBut(why *protocol.Error, spared func(promptID string) bool) {
	f.waiters = slices.DeleteFunc(f.waiters, func(w waiter) bool {
		if spared(w.promptID) {
			return false
		} else if lines := w.Ended(protocol.Turn{PromptID: w.promptID, Status: protocol.TurnInterrupted, Reason: why.Data.Reason, Error: why.Message}); lines != nil {
			w.Client.Send(lines)
		}
		return true
	})
}
