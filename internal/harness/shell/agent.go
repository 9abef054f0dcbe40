// Package shell is a small ACP v1 agent with no model: each prompt is a shell
// command, which it runs once the client allows it.
package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/version"
	"github.com/acpmux/acpmux/protocol"
)

type object = map[string]any

type agent struct {
	turns sync.WaitGroup

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	folders map[string]string             // by session
	cancels map[string]context.CancelFunc // of running turns, by session
	asks    map[string]chan bool          // open permission requests, by id
}

// Serve is the agent. When in ends it ends the commands that still run, and returns.
func Serve(in io.Reader, out io.Writer) error {
	a := &agent{out: out, folders: map[string]string{}, cancels: map[string]context.CancelFunc{}, asks: map[string]chan bool{}}
	ctx, stop := context.WithCancel(context.Background())
	defer a.turns.Wait()
	defer stop()
	for lines := jsonrpc.NewReader(in, protocol.MaxMessage+protocol.MaxEnvelope); ; {
		line, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, jsonrpc.ErrTooLong):
			a.fail(nil, protocol.Errorf(protocol.ReasonTooLarge, "%v", err))
		case err != nil:
			return err
		default:
			a.handle(ctx, line)
		}
	}
}

func (a *agent) handle(ctx context.Context, line []byte) {
	m, err := jsonrpc.Parse(line)
	if err != nil {
		a.fail(m.ID, protocol.Errorf(protocol.ReasonMalformed, "%v", err))
		return
	}
	params := gjson.ParseBytes(m.Params)
	session := params.Get("sessionId").Str
	a.mu.Lock()
	defer a.mu.Unlock()
	switch m.Method {
	case "":
		if answer, ok := a.asks[jsonrpc.String(m.ID)]; ok {
			delete(a.asks, jsonrpc.String(m.ID))
			answer <- gjson.GetBytes(m.Result, "outcome.optionId").Str == optionRun
		}
	case string(protocol.Initialize):
		a.reply(m.ID, object{
			"protocolVersion":   1,
			"agentInfo":         protocol.Implementation{Name: "acpmux-shell", Version: version.Version},
			"agentCapabilities": object{"sessionCapabilities": object{"resume": object{}, "fork": object{}}},
		})
	case string(protocol.SessionNew), string(protocol.SessionFork):
		session = rand.Text()
		fallthrough
	case string(protocol.SessionResume): // a session has no state but its folder
		a.folders[session] = params.Get("cwd").Str
		a.reply(m.ID, protocol.Ref{SessionID: session})
	case string(protocol.SessionPrompt):
		a.prompt(ctx, m.ID.Clone(), session, params.Get("prompt"))
	case string(protocol.SessionCancel):
		if cancel, ok := a.cancels[session]; ok {
			cancel()
		}
	default:
		if m.ID != nil {
			a.fail(m.ID, protocol.Errorf(protocol.ReasonNoMethod, "the shell agent has no method %s", m.Method))
		}
	}
}

// prompt starts a turn. The caller holds a.mu.
func (a *agent) prompt(ctx context.Context, id protocol.Raw, session string, blocks gjson.Result) {
	var lines []string
	for _, block := range blocks.Array() {
		if block.Get("_meta.acpmux.recap").Bool() {
			continue // earlier commands and their output, which must not run
		} else if block.Get("type").Str != "text" {
			a.fail(id, protocol.Errorf(protocol.ReasonBadParams, "the shell harness takes only text, not a block of type %q", block.Get("type").Str))
			return
		}
		lines = append(lines, block.Get("text").Str)
	}
	folder, open := a.folders[session]
	if !open {
		a.fail(id, protocol.Errorf(protocol.ReasonNoSession, "no session %q is open", session))
		return
	}
	if _, busy := a.cancels[session]; busy {
		a.fail(id, &protocol.Error{Code: protocol.CodeInvalidRequest, Message: "a command is still running in this session"})
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	t := &turn{agent: a, id: rand.Text(), session: session, folder: folder, command: strings.Join(lines, "\n")}
	allowed := make(chan bool, 1)
	a.cancels[session], a.asks[t.id] = cancel, allowed
	a.turns.Go(func() {
		defer cancel()
		stop, err := t.play(ctx, allowed)
		a.mu.Lock()
		delete(a.cancels, session)
		delete(a.asks, t.id)
		a.mu.Unlock()
		if err != nil {
			a.fail(id, protocol.AsError(err, protocol.ReasonAgentError))
		} else {
			a.reply(id, object{"stopReason": stop})
		}
	})
}

func (a *agent) reply(id protocol.Raw, result any) {
	a.write(jsonrpc.AppendResult(nil, id, jsonrpc.Marshal(result)))
}

func (a *agent) fail(id protocol.Raw, failure *protocol.Error) {
	a.write(jsonrpc.AppendError(nil, id, failure))
}

func (a *agent) write(msg []byte) {
	a.writing.Lock()
	defer a.writing.Unlock()
	_, _ = a.out.Write(append(msg, '\n')) // a client that has gone also closes our input
}
