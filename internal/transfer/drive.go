package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/session"
	"github.com/acpmux/acpmux/protocol"
)

// Order is a move that the person asked for.
type Order struct {
	protocol.MoveParams
	SessionID string
	From      string // the host that the session is on, or ""
	Receiver         // for when the target is this machine
	Progress  func(text string)
}

// Move carries out an order. Whatever ends it, the chat is left at one end only.
func (m *Mover) Move(ctx context.Context, o Order) (protocol.MoveResult, error) {
	d := &drive{Ref: protocol.Ref{SessionID: o.SessionID}, From: o.From, To: o.To}
	if d.To == protocol.Here {
		d.To = ""
	} else if _, err := m.links.Get(d.To); err != nil {
		return protocol.MoveResult{}, err
	}
	if d.From == d.To {
		return protocol.MoveResult{}, protocol.Errorf(protocol.ReasonBadParams, "%s is on that machine already; a chat on a host is named HOST/NAME", o.Name)
	}
	defer m.enter("drive " + d.SessionID)()
	for _, earlier := range m.unsettled() {
		if earlier.SessionID == d.SessionID && (earlier.Finishing || earlier.To == d.To) {
			_, _ = m.settle(ctx, earlier) // if it still holds the chat, the source says so next
		}
	}
	chat, err := atSource(ctx, m, d, protocol.TransferDescribe, d.Ref, func(s *session.Session) (protocol.Leaving, error) { return m.Describe(ctx, s) })
	if err != nil {
		return protocol.MoveResult{}, err
	} else if d.TransferID = chat.MovedBy; d.TransferID != "" {
		return m.recall(ctx, d, chat)
	}

	d.TransferID = rand.Text()
	if err := home.Save(m.record(d), d); err != nil {
		return protocol.MoveResult{}, err
	}
	result, err := m.send(ctx, d, o, chat)
	arrived, unsettled := result.Session, error(nil)
	if after := context.WithoutCancel(ctx); err == nil {
		unsettled = m.close(after, d, protocol.MoveDone)
	} else {
		arrived, unsettled = m.settle(after, d)
	}
	if unsettled != nil {
		go m.pursue(d)
	}
	switch result.Session = arrived; {
	case arrived != nil && unsettled != nil:
		result.Notes = append(result.Notes, "the old session takes no prompts, and closes when its machine can be reached")
	case arrived == nil && unsettled != nil && d.Finishing:
		return result, protocol.Errorf(protocol.ReasonMoving, "%v. The chat takes no prompt at its source until both machines can be reached; the move is then finished or undone by itself", err)
	case arrived == nil:
		return result, err
	}
	return result, nil
}

// recall answers a move that is run again after it has finished.
func (m *Mover) recall(ctx context.Context, d *drive, chat protocol.Leaving) (protocol.MoveResult, error) {
	result, err := m.finish(ctx, d, Receiver{}, protocol.FinishParams{Abort: true})
	if err == nil && (result.Session == nil || (result.Session.Status == protocol.StatusClosed && result.Session.Problem != "")) {
		err = session.Departure{TransferID: chat.MovedBy, To: chat.MovedTo, Done: true}.Refusal()
	}
	result.Notes = []string{"it had been moved already"}
	return result, err
}

func (m *Mover) send(ctx context.Context, d *drive, o Order, chat protocol.Leaving) (result protocol.MoveResult, err error) {
	chat.Name = cmp.Or(o.Start.Name, chat.Name)
	landing, err := m.receive(ctx, d, o.Receiver, protocol.ReceiveParams{Chat: &chat, Cwd: o.Cwd, Own: d.From == ""})
	if err != nil {
		return result, err
	}
	o.Progress(fmt.Sprintf("packing %s for %s on %s", o.Name, landing.Folder, cmp.Or(d.To, "this machine")))
	pack := protocol.PackParams{Ref: d.Ref, Transfer: d.Transfer, Have: landing.Have, Interrupt: o.Interrupt}
	parcel, err := atSource(ctx, m, d, protocol.TransferPack, pack, func(s *session.Session) (protocol.Parcel, error) { return m.Pack(ctx, s, pack) })
	if err != nil {
		return result, err
	}
	for _, note := range parcel.Notes {
		o.Progress(note)
	}
	if err := m.copy(ctx, d, o, parcel.Size); err != nil {
		return result, err
	}

	to := d.To + "/" + chat.Name
	if d.To == "" {
		name, _ := os.Hostname() // it is only a hint
		to = chat.Name + " on " + cmp.Or(name, "the machine that moved it")
	}
	if err := m.tell(ctx, d, protocol.MoveHeld, to); err != nil {
		return result, err
	}
	d.Finishing = true
	if err := home.Save(m.record(d), d); err != nil {
		return result, err
	}
	o.Progress("unpacking")
	result, err = m.finish(ctx, d, o.Receiver, protocol.FinishParams{SHA256: parcel.SHA256, AutoRun: o.AutoRun, Policy: o.Start.Policy, Sandbox: o.Start.Sandbox})
	if err == nil && result.Session == nil {
		err = invalidf("%s made no session of it", d.To)
	}
	return result, err
}

func (m *Mover) copy(ctx context.Context, d *drive, o Order, size int64) error {
	if size > maxParcel {
		return errTooLarge
	}
	var told time.Time
	for offset := int64(0); offset < size; offset += partSize {
		if ctx.Err() != nil {
			return protocol.Errorf(protocol.ReasonCancelled, "the move was given up")
		} else if time.Since(told) > time.Second {
			told = time.Now()
			o.Progress(fmt.Sprintf("sending %.1f MiB: %d%%", float64(size)/(1<<20), offset*100/size))
		}
		read := protocol.ReadParcelParams{Ref: d.Ref, Transfer: d.Transfer, Offset: offset}
		part, err := atSource(ctx, m, d, protocol.TransferRead, read, func(*session.Session) (protocol.ParcelPart, error) { return m.Read(read) })
		if err != nil {
			return err
		} else if len(part.Data) != base64.StdEncoding.EncodedLen(int(min(partSize, size-offset))) {
			return invalidf("a part has the wrong size")
		} else if _, err := m.receive(ctx, d, o.Receiver, protocol.ReceiveParams{Offset: offset, ParcelPart: part}); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mover) record(d *drive) string { return m.dir.Path("moves", driven, d.TransferID+".json") }

func (m *Mover) unsettled() (all []*drive) {
	entries, _ := os.ReadDir(m.dir.Path("moves", driven)) // there is none before the first move
	for _, entry := range entries {
		d := new(drive)
		if err := home.Load(m.dir.Path("moves", driven, entry.Name()), d); err != nil {
			slog.Error("read a move's record", "error", err)
		} else if plainID(d.TransferID) {
			all = append(all, d)
		}
	}
	return all
}

// settle ends a move that was cut short, and returns the chat's new session if it did arrive.
func (m *Mover) settle(ctx context.Context, d *drive) (*protocol.Summary, error) {
	if !d.Finishing {
		_ = m.tell(ctx, d, protocol.MoveKept, "") // this need not wait for the target; close reports a failure
	}
	result, err := m.finish(ctx, d, Receiver{}, protocol.FinishParams{Abort: true})
	switch reason := protocol.ReasonOf(err); {
	case err != nil && (d.Finishing || reason == protocol.ReasonUnreachable || reason == protocol.ReasonLost):
		return nil, err
	case d.Finishing && result.Session != nil:
		return result.Session, m.close(ctx, d, protocol.MoveDone)
	}
	return nil, m.close(ctx, d, protocol.MoveKept)
}

// close tells the source the outcome, and forgets the move.
func (m *Mover) close(ctx context.Context, d *drive, state string) error {
	if err := m.tell(ctx, d, state, ""); err != nil && protocol.ReasonOf(err) != protocol.ReasonNoSession {
		return err
	}
	return os.RemoveAll(m.record(d))
}

// pursue tries to settle a move until its record is gone.
func (m *Mover) pursue(d *drive) {
	for wait := 100 * time.Millisecond; ; wait = min(wait*3/2, 30*time.Second) {
		leave := m.enter("drive " + d.SessionID)
		_, err := os.Stat(m.record(d))
		settled := err != nil
		if !settled {
			_, err = m.settle(context.Background(), d)
		}
		if leave(); settled || err == nil {
			return
		}
		time.Sleep(wait)
	}
}
