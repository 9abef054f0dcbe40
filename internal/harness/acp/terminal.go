package acp

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/protocol"
)

// Clients cannot read an agent's terminals, so their output is shown as text in
// the tool calls that name them.
const (
	keyTerminal = "terminal:" // + a terminal's id: its tool call, if that has another id
	keyReading  = "reading:"  // + the id of a terminal/output request: its terminal
	streamOf    = "stream:"   // + a tool call's id: stands for the terminal of its streamed text

	maxOutput = 64 << 10 // the end of a terminal's output that is shown; the journal has it all
	omitted   = "[…]\n"
)

// terminal is a cache of one terminal's output.
type terminal struct {
	output string
	unseen int  // bytes since it was last shown
	open   bool // a v2 terminal that has not exited, and may outlive its tool call
}

func (d *Driver) toolOf(terminalID string) string {
	if tool := d.host.Recall(keyTerminal + terminalID); tool != "" {
		return tool
	}
	return terminalID
}

func (d *Driver) terminal(id string) *terminal {
	t := d.terminals[id]
	if t == nil {
		t = &terminal{}
		// A new daemon starts from what the last one showed.
		call, _ := d.host.Tool(d.toolOf(id))
		for _, item := range gjson.ParseBytes(call.Content).Array() {
			if item.Get("_meta.terminalId").Str == id {
				t.output = item.Get("content.text").Str + omitted
			}
		}
		d.terminals[id] = t
	}
	return t
}

func (t *terminal) content(id string) harness.Object {
	item := harness.ToolText(strings.ReplaceAll(strings.ToValidUTF8(t.output, "\uFFFD"), "\r\n", "\n"))
	item["_meta"] = harness.Object{"terminalId": id}
	return item
}

// attach ties a terminal to a tool call, and returns its output so far as content.
func (d *Driver) attach(tool, id string) []any {
	if id != tool {
		d.host.Remember(keyTerminal+id, tool)
	}
	if t := d.terminal(id); t.output != "" {
		t.unseen = 0
		return []any{t.content(id)}
	}
	return nil
}

// output adds to a terminal's output, or replaces it. Each showing repeats the
// whole text, so it waits until a third is new, which keeps the total linear.
func (d *Driver) output(id, text string, replace bool) {
	t := d.terminal(id)
	if replace {
		if text == t.output {
			return
		}
		t.output = ""
	}
	t.output, t.unseen = t.output+text, t.unseen+len(text)
	if extra := len(t.output) - maxOutput; extra > maxOutput/4 {
		t.output = omitted + t.output[extra:]
	}
	if 3*t.unseen >= len(t.output) {
		d.flush(id, t)
	}
}

// flush shows a terminal's output in its tool call, beside that call's other content.
func (d *Driver) flush(id string, t *terminal) {
	tool := d.toolOf(id)
	call, known := d.host.Tool(tool)
	if t.unseen == 0 || !known {
		return
	}
	t.unseen = 0
	var content []any
	for _, item := range gjson.ParseBytes(call.Content).Array() {
		if item.Get("_meta.terminalId").Str != id {
			content = append(content, protocol.Raw(item.Raw))
		}
	}
	harness.Show(d.host, harness.KindToolUpdate, harness.Object{"toolCallId": tool, "content": append(content, t.content(id))})
}

func (d *Driver) closeTerminal(id string, t *terminal) {
	d.flush(id, t)
	delete(d.terminals, id)
	d.host.Remember(keyTerminal+id, "")
}

// terminalUpdate follows v2's terminal_update and terminal_output_chunk.
func (d *Driver) terminalUpdate(update gjson.Result) {
	id := update.Get("terminalId").Str
	t := d.terminal(id)
	for i, data := range []gjson.Result{update.Get("output.data"), update.Get("data")} {
		if text, err := base64.StdEncoding.DecodeString(data.Str); err == nil && data.Exists() {
			d.output(id, string(text), i == 0)
		}
	}
	if t.open = !update.Get("exitStatus").IsObject(); t.open {
		return
	}
	switch call, known := d.host.Tool(d.toolOf(id)); {
	case !known && t.unseen > 0 && !d.host.TurnOpen():
		// A background job has ended, and the session no longer holds its call.
		harness.Show(d.host, harness.KindToolUpdate, harness.Object{"toolCallId": d.toolOf(id), "content": []any{t.content(id)}})
		fallthrough
	case isFinal(call.Status) || !d.host.TurnOpen():
		d.closeTerminal(id, t)
	default:
		d.flush(id, t)
	}
}

// inlineOutput is the output that some v1 agents put in a tool call's _meta.
func inlineOutput(call gjson.Result) gjson.Result {
	return call.Get("_meta.[terminal_output_delta,terminal_output].0")
}

// finishOutput shows the rest of the output of a tool call that is over.
func (d *Driver) finishOutput(tool string) {
	var ids []string
	for id := range d.terminals {
		if d.toolOf(id) == tool {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	for _, id := range ids {
		if t := d.terminals[id]; t.open {
			d.flush(id, t)
		} else {
			d.closeTerminal(id, t)
		}
	}
}
