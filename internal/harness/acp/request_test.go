package acp

import (
	"testing"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/protocol"
)

func permission(params string) string {
	return `{"id":0,"method":"session/request_permission","params":{"options":[{"optionId":"y","name":"Y","kind":"allow_once"},` +
		`{"optionId":"z","name":"Z","kind":"novel"}],` + params + `}}`
}

func TestCommandOfARequest(t *testing.T) {
	for params, want := range map[string]string{
		`"toolCall":{"toolCallId":"t","kind":"execute","rawInput":{"command":"a && b"}}`:               "a && b",
		`"toolCall":{"toolCallId":"t","kind":"execute","rawInput":{"command":["sh","-c","it's; a"]}}`:  `sh -c 'it'\''s; a'`,
		`"toolCall":{"toolCallId":"t","kind":"execute","rawInput":{"command":"git","args":["a b"]}}`:   "git 'a b'",
		`"toolCall":{"toolCallId":"t","kind":"other","rawInput":{"command":"git status"}}`:             "",
		`"toolCall":{"toolCallId":"t","kind":"execute","title":"git status"}`:                          "",
		`"toolCall":{"toolCallId":"shell_1","kind":"execute","title":"git status"}`:                    "git status",
		`"title":"Run?","subject":{"type":"command","command":"make","cwd":"/w"}`:                      "make",
		`"title":"Run?","subject":{"type":"tool_call","toolCall":{"toolCallId":"told","rawInput":{}}}`: "earlier",
	} {
		h := opened(t, Dialect{TitledCommands: "shell_"}, helloV1, "")
		h.Prompt(hi)
		h.Feed(update(`{"sessionUpdate":"tool_call","toolCallId":"told","title":"T","kind":"execute","rawInput":{"command":"earlier"}}`), permission(params))
		if got := h.Asked[0]; got.Command != want || len(got.Options) != 1 || got.ToolCall.ToolCallID == "" {
			t.Errorf("%s: got %+v", params, got)
		}
	}
}

func TestRequestNamesEveryPath(t *testing.T) {
	h := opened(t, Dialect{}, helloV1, "")
	h.Feed(permission(`"toolCall":{"toolCallId":"t","kind":"edit","locations":[{"path":"/w/a"}],"content":[{"type":"diff","path":"/etc/b","newText":""}]}`))
	h.WantJSON(string(jsonrpc.Marshal(h.Asked[0].ToolCall.Locations)), `[{"path":"/w/a"},{"path":"/etc/b"}]`)
}

func TestAnswersAndOtherRequests(t *testing.T) {
	h := opened(t, Dialect{}, helloV1, "")
	h.Feed(permission(`"toolCall":{"toolCallId":"t"}`), `{"method":"$/cancel_request","params":{"requestId":0}}`)
	h.Want(h.Withdrawn, h.Asked[0].Key)
	h.Restart()
	h.Driver.Answer(h.Asked[0].Ref, harness.Answer{})
	h.WantJSON(h.Last().Raw, `{"jsonrpc":"2.0","id":0,"result":{"outcome":{"outcome":"cancelled"}}}`)
	h.Driver.Answer(h.Asked[0].Ref, harness.Answer{Option: h.Asked[0].Options[0]})
	h.WantJSON(h.Last().Get("result").Raw, `{"outcome":{"outcome":"selected","optionId":"y"}}`)

	h.Feed(`{"id":1,"method":"fs/read_text_file","params":{}}`, `{"id":"x","method":"fs/erase"}`)
	h.Want(h.Served, "fs/read_text_file")
	h.WantJSON(h.Last().Get("[id,error.code]").Raw, `["x",-32601]`)
}

func TestFormWithOtherBoxes(t *testing.T) {
	h := opened(t, Dialect{OtherSuffix: "_custom"}, helloV1, "")
	h.Feed(`{"id":5,"method":"elicitation/create","params":{"mode":"form","message":"M","requestedSchema":{"required":["n"],"properties":{` +
		`"c":{"type":"string","oneOf":[{"const":"red","title":"Red"}]},"c_custom":{"type":"string"},` +
		`"s":{"type":"array","items":{"enum":["S","L"]}},"s_custom":{"type":"string"},"n":{"type":"integer"},"odd":{"type":"colour"}}}}}`)
	asked := h.Asked[0]
	h.WantJSON(string(jsonrpc.Marshal(asked.Question)), `{"message":"M","fields":[
		{"key":"c","type":"string","choices":[{"value":"red","title":"Red"}],"allowOther":true},
		{"key":"s","type":"array","choices":[{"value":"S"},{"value":"L"}],"allowOther":true},{"key":"n","type":"integer","required":true}]}`)
	h.Driver.Answer(asked.Ref, harness.Answer{Option: asked.Options[0], Answers: protocol.Raw(`{"c":"teal","s":["S","XXL"],"n":3}`)})
	h.WantJSON(h.Last().Get("result").Raw, `{"action":"accept","content":{"c_custom":"teal","s":["S"],"s_custom":"XXL","n":3}}`)
	h.Driver.Answer(asked.Ref, harness.Answer{Option: asked.Options[1]})
	h.WantJSON(h.Last().Get("result").Raw, `{"action":"decline"}`)
}
