package bridge

import (
	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/client"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// amend adds our choices to a start, and the id that makes a start or a prompt
// safe to repeat. What the client chose itself stands.
func (b *bridge) amend(c *call) *call {
	start := b.defaults.Start
	switch c.Method {
	case string(protocol.SessionPrompt):
		c.setParams(withMeta(c.Params, protocol.PromptMeta{PromptID: client.NewID()}))
		return c
	case string(protocol.SessionNew):
		start.Ensure = start.Name != ""
	case string(protocol.SessionFork):
		start.Name = ""
	default:
		return c
	}
	start.StartID = client.NewID()
	params := withMeta(c.Params, start)
	if b.defaults.Cwd != "" {
		params = set(params, "cwd", jsonrpc.Marshal(b.defaults.Cwd))
	}
	c.setParams(params)
	return c
}

func (c *call) setParams(params []byte) {
	c.Params, c.line = params, jsonrpc.AppendRequest(nil, c.ID, c.Method, params)
}

func (c *call) param(path string) string { return gjson.GetBytes(c.Params, path).Str }

// withMeta fills in the members of _meta.acpmux that params lacks.
func withMeta(params []byte, defaults any) []byte {
	return edit(params, "_meta", func(meta []byte) []byte {
		return edit(meta, "acpmux", func(chosen []byte) []byte {
			merged := jsonrpc.Marshal(defaults)
			if chosen == nil {
				return merged
			}
			if jsonrpc.Members(chosen, func(key, value []byte) { merged = set(merged, string(key), value) }) != nil {
				return chosen
			}
			return merged
		})
	})
}

func set(object []byte, name string, value []byte) []byte {
	return edit(object, name, func([]byte) []byte { return value })
}

// edit replaces a member of an object, given nil if it is missing or null. What is
// not an object is returned as it is, for the daemon to refuse.
func edit(object []byte, name string, change func(old []byte) []byte) []byte {
	edited := append(make([]byte, 0, len(object)+128), '{')
	var old []byte
	if object != nil && jsonrpc.Members(object, func(key, value []byte) {
		if string(key) != name {
			edited = append(append(append(jsonrpc.AppendString(edited, string(key)), ':'), value...), ',')
		} else if value[0] != 'n' {
			old = value
		}
	}) != nil {
		return object
	}
	return append(append(append(jsonrpc.AppendString(edited, name), ':'), change(old)...), '}')
}
