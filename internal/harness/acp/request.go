package acp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

// request handles a request from the agent. Requests for other sessions come
// from its subagents, and need the person's answer just as much.
func (d *Driver) request(m jsonrpc.Message) {
	params := gjson.ParseBytes(m.Params)
	switch m.Method {
	case protocol.RequestPermission:
		d.askPermission(m.ID, params)
	case protocol.RequestElicit:
		d.askForm(m.ID, params)
	case "terminal/output":
		d.host.Remember(keyReading+string(m.ID), params.Get("terminalId").Str)
		d.host.Serve(m.ID, m.Method, m.Params)
	case "fs/read_text_file", "fs/write_text_file", "terminal/create", "terminal/wait_for_exit", "terminal/kill", "terminal/release":
		d.host.Serve(m.ID, m.Method, m.Params)
	default:
		d.Reply(m.ID, nil, protocol.Errorf(protocol.ReasonNoMethod, "acpmux has no method %s", m.Method))
	}
}

// Reply answers a request of the agent's.
func (d *Driver) Reply(id, result protocol.Raw, failure *protocol.Error) {
	if terminal := d.host.Recall(keyReading + string(id)); terminal != "" {
		d.host.Remember(keyReading+string(id), "")
		if failure == nil {
			d.output(terminal, gjson.GetBytes(result, "output").Str, true)
		}
	}
	if failure != nil {
		d.host.Send("response", jsonrpc.AppendError(nil, id, failure), nil)
	} else {
		d.host.Send("response", jsonrpc.AppendResult(nil, id, result), nil)
	}
}

// asked is what Answer needs to know of a request.
type asked struct {
	ID    protocol.Raw     `json:"id"`
	Form  bool             `json:"form,omitzero"`
	Other []protocol.Field `json:"other,omitzero"` // fields whose free text goes under another key
}

// Answer replies to a permission request or a form.
func (d *Driver) Answer(ref protocol.Raw, answer harness.Answer) {
	var request asked
	if err := jsonrpc.Unmarshal(ref, &request); err != nil {
		d.host.Warn("an answer did not reach the agent, because its request is damaged in the journal: " + err.Error())
		return
	}
	result := harness.Object{"outcome": harness.Object{"outcome": "cancelled"}}
	if request.Form {
		answer.Answers = d.splitOther(answer.Answers, request.Other)
		result = harness.FormResult(answer)
	} else if answer.Option.Kind != "" {
		result["outcome"] = harness.Object{"outcome": "selected", "optionId": answer.Option.OptionID}
	}
	d.Reply(request.ID, jsonrpc.Marshal(result), nil)
}

func (d *Driver) askPermission(id protocol.Raw, params gjson.Result) {
	var request protocol.PermissionRequest
	for _, o := range params.Get("options").Array() {
		option := protocol.PermissionOption{OptionID: o.Get("optionId").Str, Name: o.Get("name").Str, Kind: o.Get("kind").Str}
		if option.Declines() || option.Kind == protocol.AllowOnce || option.Kind == protocol.AllowAlways {
			request.Options = append(request.Options, option)
		}
	}
	if len(request.Options) == 0 {
		d.Reply(id, nil, protocol.Errorf(protocol.ReasonBadParams, "the permission request has no option of a kind that ACP defines"))
		return
	}
	request.ToolCall = d.subject(params)
	request.ToolCall.ToolCallID = cmp.Or(request.ToolCall.ToolCallID, "request-"+strings.Trim(string(id), `"`))
	request.Command = d.command(request.ToolCall)
	d.host.Ask(string(id), jsonrpc.Marshal(asked{ID: id}), request)
}

// subject describes what a request is for. Agents leave out, or send empty, what
// an earlier update has said.
func (d *Driver) subject(params gjson.Result) protocol.ToolCall {
	given := params.Get("[toolCall,subject.toolCall,subject].0")
	call, _ := d.host.Tool(given.Get("toolCallId").Str)
	call.ToolCallID = given.Get("toolCallId").Str
	if given.Get("type").Str == "command" {
		call.Kind, call.Title = "execute", given.Get("command").Str
		call.RawInput = protocol.Raw(given.Get("{command,cwd}").Raw)
	}
	call.Title = cmp.Or(given.Get("title").Str, call.Title, params.Get("title").Str)
	call.Name = cmp.Or(given.Get("name").Str, call.Name)
	call.Kind = cmp.Or(v1Kind(given.Get("kind").Str), call.Kind)
	call.Status = cmp.Or(v1Status(given.Get("status").Str), call.Status)
	if input := given.Get("rawInput"); input.Type != gjson.Null && input.Raw != "{}" {
		call.RawInput = harness.Raw(input)
	}
	if meta := given.Get("_meta"); meta.IsObject() {
		call.Meta = harness.Raw(meta)
	}
	items := firstFull(given.Get("content").Array(), gjson.ParseBytes(call.Content).Array())
	call.Locations = addPaths(firstFull(locations(given.Get("locations")), call.Locations), diffPaths(items))
	content := d.v1Content(call.ToolCallID, items)
	if why := params.Get("description").Str; why != "" {
		content = append(content, harness.ToolText(why))
	}
	if call.Content = nil; len(content) > 0 {
		call.Content = jsonrpc.Marshal(content)
	}
	return call
}

// command returns the shell command that a call runs, or "" if that is not certain.
func (d *Driver) command(call protocol.ToolCall) string {
	input := gjson.ParseBytes(call.RawInput)
	command, args := input.Get("command"), input.Get("args").Array()
	switch {
	case call.Kind != "execute":
		return ""
	case d.dialect.TitledCommands != "" && strings.HasPrefix(call.ToolCallID, d.dialect.TitledCommands) && !command.Exists():
		return call.Title
	case command.Type == gjson.String && len(args) == 0:
		return command.Str
	case !command.Exists():
		return ""
	}
	var words []string
	for _, word := range slices.Concat(command.Array(), args) {
		if word.Type != gjson.String {
			return ""
		}
		words = append(words, shellWord(word.Str))
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
