package acp

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
)

// In v2 a whole message replaces its chunks. V1 cannot take text back, so the
// driver follows what it has shown, and shows only what a whole message adds.
const (
	maxShown    = 256 << 10
	maxMessages = 8
)

func (d *Driver) noteShown(message string, update []byte) {
	ids := d.host.Recall(keyMessages)
	if newest, _, _ := strings.Cut(ids, "\n"); newest != message {
		older := strings.Split(ids, "\n")
		if d.shown = nil; slices.Contains(older, message) {
			return // messages interleave, and remembering each switch would cost an event a chunk
		}
		d.host.Remember(keyMessages, message+"\n"+strings.Join(older[:min(len(older), maxMessages)], "\n"))
		d.shown = []byte{}
	}
	if d.shown != nil && len(d.shown)+len(update) < maxShown {
		d.shown = append(append(d.shown, update...), '\n')
	} else {
		d.shown = nil
	}
}

func (d *Driver) wholeMessage(kind string, update gjson.Result) {
	message := update.Get("messageId").Str
	age := slices.Index(strings.Split(d.host.Recall(keyMessages), "\n"), message)
	if message == "" || age > 0 || age == 0 && d.shown == nil {
		return // its chunks are the message, as far as anyone can now tell
	}
	var before strings.Builder
	if age == 0 {
		for _, piece := range gjson.GetBytes(d.shown, "..#.content.text").Array() {
			before.WriteString(piece.Str)
		}
	}
	shown := before.String()
	for _, block := range update.Get("content").Array() {
		content, text := harness.Fields(block), block.Get("text").Str
		if rest, ok := strings.CutPrefix(shown, text); ok && age == 0 {
			shown = rest
			continue
		} else if rest, ok := strings.CutPrefix(text, shown); ok && shown != "" {
			content["text"] = rest
		}
		if shown = ""; isBlock(block) {
			chunk := harness.Object{"sessionUpdate": kind, "messageId": message, "content": content}
			d.showChunk(encode(harness.Update{Kind: kind}, chunk), message)
		}
	}
}
