package testagent

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

type conversation struct {
	*agent
	id, cwd string

	state    sync.Mutex
	settings map[string]string
	turns    int
	cancel   context.CancelFunc // of the running turn, if any
}

type setting struct {
	id, category string
	values       []string
}

var settings = []setting{
	{"mode", "mode", []string{"ask", "plan", "yolo"}},
	{"model", "model", []string{"small", "large"}},
	{"effort", "thought_level", []string{"low", "high"}},
}

func (a *agent) open(how string, params gjson.Result) (object, *protocol.Error) {
	a.record(KindOpen, how)
	a.record(KindMCP, params.Get("mcpServers").Raw)
	if a.LoggedOut {
		return nil, refusal(protocol.CodeRefused, "Authentication required")
	}
	c := &conversation{
		agent: a, id: params.Get("sessionId").Str, cwd: params.Get("cwd").Str,
		settings: map[string]string{"mode": a.Mode, "model": "small", "effort": "low"},
	}
	var history []exchange
	if how != "new" {
		var failure *protocol.Error
		if history, failure = a.readHistory(c.id); failure != nil {
			return nil, failure
		}
	}
	c.turns = len(history)
	result := object{"configOptions": c.configOptions()}
	if !a.V2 {
		result["modes"] = c.modes()
	}
	switch {
	case how == "new" || how == "fork":
		c.id = "chat-" + rand.Text()
		result["sessionId"] = c.id
		a.store(c.id)
		for _, turn := range history {
			a.store(c.id, turn)
		}
	case how == "load" || params.Get("replayFrom").IsObject():
		for _, turn := range history {
			c.chunk("user_message_chunk", rand.Text(), turn.Prompt)
			c.chunk(protocol.KindText, rand.Text(), turn.Reply)
		}
	}
	a.conversations[c.id] = c
	return result, nil
}

func (c *conversation) get(id string) string {
	c.state.Lock()
	defer c.state.Unlock()
	return c.settings[id]
}

func (c *conversation) put(id, value string) {
	c.state.Lock()
	defer c.state.Unlock()
	c.settings[id] = value
}

func (c *conversation) set(id, value string) *protocol.Error {
	if !slices.ContainsFunc(settings, func(s setting) bool { return s.id == id && slices.Contains(s.values, value) }) {
		return refusal(protocol.CodeBadParams, "no "+id+" "+value)
	}
	c.put(id, value)
	c.record(KindSetting, id+"="+value)
	return nil
}

func (c *conversation) modes() protocol.Modes {
	modes := protocol.Modes{CurrentModeID: c.get("mode")}
	for _, id := range settings[0].values {
		modes.AvailableModes = append(modes.AvailableModes, protocol.Mode{ID: id, Name: id})
	}
	return modes
}

// configOptions includes the mode only in v2, which has no other place for it.
func (c *conversation) configOptions() []object {
	key, offered := "id", settings[1:]
	if c.V2 {
		key, offered = "configId", settings
	}
	var options []object
	for _, s := range offered {
		var values []object
		for _, value := range s.values {
			values = append(values, object{"value": value, "name": value})
		}
		options = append(options, object{
			key: s.id, "name": s.id, "category": s.category, "type": "select", "currentValue": c.get(s.id), "options": values,
		})
	}
	return options
}

func (c *conversation) update(update any) { c.notify(object{"update": update}) }

func (c *conversation) notify(params object) {
	params["sessionId"] = c.id
	c.write(jsonrpc.AppendRequest(nil, nil, protocol.NotifyUpdate, jsonrpc.Marshal(params)))
}

// chunk builds its line by hand, so that benchmarks do not measure the agent.
func (c *conversation) chunk(kind, messageID, text string) {
	line := c.appendChunkHead(make([]byte, 0, 256+len(text)+len(text)/4), kind, messageID)
	c.write(append(jsonrpc.AppendString(line, text), "}}}}"...))
}

func (c *conversation) appendChunkHead(line []byte, kind, messageID string) []byte {
	line = jsonrpc.AppendString(append(line, protocol.UpdatePrefix+`"sessionId":`...), c.id)
	line = jsonrpc.AppendString(append(line, `,"update":{"sessionUpdate":`...), kind)
	if c.V2 {
		line = jsonrpc.AppendString(append(line, `,"messageId":`...), messageID)
	}
	return append(line, `,"content":{"type":"text","text":`...)
}
