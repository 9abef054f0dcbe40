package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

type readArgs struct {
	Helper string `json:"helper" jsonschema:"Its name."`
	Before uint64 `json:"before,omitempty" jsonschema:"For an earlier part: the number that the last result gave."`
}

func read(ctx context.Context, c call, in readArgs) (string, error) {
	helper, err := client.Call(ctx, c.Client, protocol.Info, ref(in.Helper))
	if err != nil {
		return "", err
	}
	text, err := c.excerpt(ctx, span{session: helper.Summary, before: in.Before, limit: maxText, prompts: true})
	return helper.Name + " " + state(helper.Summary) + ".\n" + text, err
}

// span is a stretch of a session's conversation.
type span struct {
	session       protocol.Summary
	after, before uint64 // 0 for no bound
	limit         int
	prompts       bool
}

// excerpt returns as much of the end of a span as fits its limit, since an agent's answer comes last.
func (c call) excerpt(ctx context.Context, s span) (string, error) {
	params := protocol.EventsParams{Ref: ref(s.session.SessionID), BeforeSeq: s.before, Limit: new(2000), Kinds: []string{
		protocol.KindText, kindToolCall, protocol.KindDecision, protocol.KindTurnResult,
	}}
	if s.prompts {
		params.Kinds = append(params.Kinds, protocol.KindUserMessage)
	}
	var events []protocol.Event // newest first
	size, note := 0, ""
	for more := true; more; {
		page, err := client.Call(ctx, c.Client, protocol.Events, params)
		if err != nil {
			return "", err
		}
		more = page.HasMore
		for _, event := range slices.Backward(page.Events) {
			if event.Seq <= s.after {
				more = false
				break
			}
			// One event may be larger than the limit. It is taken, and cut, rather than return next to nothing.
			before := size
			if size += len(render(new(client.Reply), event)); size > s.limit && before > s.limit/2 {
				more, note = false, fmt.Sprintf("For what came earlier, call read_helper with before=%d.\n", params.BeforeSeq)
				break
			}
			events, params.BeforeSeq = append(events, event), event.Seq
		}
	}
	var reply client.Reply
	var text strings.Builder
	for _, event := range slices.Backward(events) {
		text.WriteString(render(&reply, event))
	}
	said := strings.TrimSpace(text.String())
	if extra := len(said) - s.limit; extra > 0 {
		said = strings.ToValidUTF8(said[extra:], "")
		note += fmt.Sprintf("%d bytes were cut from the start; `acpmux history %s` prints everything.\n", extra, s.session.Name)
	}
	return note + "<helper_output>\n" + strings.ReplaceAll(said, "</helper_output", `<\/helper_output`) + "\n</helper_output>", nil
}

const kindToolCall = "tool_call"

func render(reply *client.Reply, event protocol.Event) string {
	field := func(path string) string { return gjson.GetBytes(event.Msg, path).Str }
	switch event.Kind {
	case kindToolCall:
		return "\n[tool: " + line(field("params.update.title")) + "]\n"
	case protocol.KindDecision:
		return "\n[its request was " + line(field("outcome")) + "]\n"
	case protocol.KindUserMessage:
		return "\n[prompt: " + line(field(`prompt.#(type=="text").text`)) + "]\n"
	case protocol.KindTurnResult:
		var turn protocol.Turn
		_ = jsonrpc.Unmarshal(event.Msg, &turn) // an imported event may hold anything
		return "\n[turn " + line(outcome(turn)) + "]\n"
	}
	return reply.Text(event)
}
