package acp

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// v1Kind returns the nearest ToolKind that v1 has.
func v1Kind(kind string) string {
	switch kind {
	case "", "read", "edit", "delete", "move", "search", "execute", "think", "fetch", "switch_mode":
		return kind
	}
	return "other"
}

// v1Status returns the nearest ToolCallStatus that v1 has.
func v1Status(status string) string {
	switch status {
	case "", "pending", "completed", "failed":
		return status
	case "cancelled":
		return "failed"
	}
	return "in_progress"
}

func isFinal(status string) bool { return status == "completed" || status == "failed" }

func isV1Content(item gjson.Result) bool {
	switch item.Get("type").Str {
	case "content":
		return isBlock(item.Get("content"))
	case "diff":
		return item.Get("path").Type == gjson.String && item.Get("newText").Type == gjson.String
	}
	return false
}

func (d *Driver) isV1Tool(updateKind string, call gjson.Result) bool {
	kind, status := call.Get("kind").Str, call.Get("status").Str
	return !d.is(keyV2) && call.Get("toolCallId").Type == gjson.String &&
		(updateKind == harness.KindToolUpdate || call.Get("title").Type == gjson.String) &&
		kind == v1Kind(kind) && status == v1Status(status) &&
		!slices.ContainsFunc(call.Get("content").Array(), func(item gjson.Result) bool { return !isV1Content(item) }) &&
		!inlineOutput(call).Exists() && (len(d.terminals) == 0 || !isFinal(status))
}

// showTool converts a tool call or an update of one. V2 has only updates, of
// which the first announces the call.
func (d *Driver) showTool(u harness.Update, update gjson.Result) {
	id := update.Get("toolCallId").Str
	if id == "" {
		return
	}
	if d.is(keyV2) {
		d.working()
	}
	if inline := inlineOutput(update); inline.Exists() {
		d.output(inline.Get("terminal_id").Str, inline.Get("data").Str, false)
	}
	earlier, known := d.host.Tool(id)
	title, status := update.Get("title").Str, v1Status(update.Get("status").Str)
	call := harness.Fields(update)
	delete(call, "capabilities")
	if !known && d.is(keyV2) && (title != "" || d.host.TurnOpen()) {
		u.Kind = harness.KindToolCall
	}
	if u.Kind == harness.KindToolCall {
		call["title"] = cmp.Or(title, update.Get("name").Str, update.Get("kind").Str, "Tool call")
	}
	if kind := update.Get("kind").Str; kind != "" {
		call["kind"] = v1Kind(kind)
	}
	if status != "" {
		call["status"] = status
	}
	if content := update.Get("content"); content.Exists() {
		call["content"] = d.v1Content(id, content.Array())
		if paths := diffPaths(content.Array()); len(paths) > 0 {
			call["locations"] = addPaths(firstFull(locations(update.Get("locations")), earlier.Locations), paths)
		}
	}
	call["sessionUpdate"] = u.Kind
	if isFinal(status) {
		d.finishOutput(id) // before the word that the call is over
	}
	d.host.Update(encode(u, call))
}

func encode(u harness.Update, fields harness.Object) harness.Update {
	u.Update = jsonrpc.Marshal(fields)
	return u
}

// addToolContent appends an item. V1 can only replace the whole content.
func (d *Driver) addToolContent(id string, item gjson.Result) {
	if item.Get("content.type").Str == "text" {
		// Streamed text is gathered like a terminal's, or each piece would repeat all before it.
		d.host.Remember(keyTerminal+streamOf+id, id)
		d.output(streamOf+id, item.Get("content.text").Str, false)
		return
	}
	earlier, _ := d.host.Tool(id)
	items := append(gjson.ParseBytes(earlier.Content).Array(), item)
	call := harness.Object{"toolCallId": id, "content": d.v1Content(id, items)}
	if paths := diffPaths(items); len(paths) > 0 {
		call["locations"] = addPaths(earlier.Locations, paths)
	}
	harness.Show(d.host, harness.KindToolUpdate, call)
}

// v1Content converts the content of a tool call.
func (d *Driver) v1Content(id string, items []gjson.Result) []any {
	content := []any{}
	for _, item := range items {
		switch kind := item.Get("type").Str; {
		case isV1Content(item):
			content = append(content, protocol.Raw(item.Raw))
		case kind == "diff":
			content = append(content, v1Diffs(item)...)
		case kind == "terminal":
			content = append(content, d.attach(id, item.Get("terminalId").Str)...)
		}
	}
	return content
}

func locations(list gjson.Result) (all []protocol.Location) {
	for _, entry := range list.Array() {
		location := protocol.Location{Path: entry.Get("path").Str}
		if line := entry.Get("line"); line.Type == gjson.Number {
			location.Line = new(int(line.Int()))
		}
		all = append(all, location)
	}
	return all
}

func addPaths(list []protocol.Location, paths []string) []protocol.Location {
	for _, path := range paths {
		if !slices.ContainsFunc(list, func(l protocol.Location) bool { return l.Path == path }) {
			list = append(slices.Clip(list), protocol.Location{Path: path})
		}
	}
	return list
}

// firstFull returns a, or b if a is empty.
func firstFull[T any](a, b []T) []T {
	if len(a) > 0 {
		return a
	}
	return b
}
