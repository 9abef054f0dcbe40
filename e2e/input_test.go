package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestBadLineFromAClientHarmsOnlyItself(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	running := busy(s)
	request := func(method, params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":"bad","method":%q,"params":%s}`, method, params)
	}
	c := r.Dial()
	for _, bad := range []struct {
		line   string
		reason protocol.Reason
		cause  string
	}{
		{"hello", protocol.ReasonMalformed, "JSON"},
		{"\x00\xff\xfe", protocol.ReasonMalformed, "JSON"},
		{`[]`, protocol.ReasonMalformed, "object"},
		{`{"jsonrpc":"2.0","id":"bad","method":`, protocol.ReasonMalformed, ""},
		{`{"jsonrpc":"2.0","id":{},"method":"_acpmux/status"}`, protocol.ReasonMalformed, "id"},
		{`{"id":"bad","method":"_acpmux/status","method":"_acpmux/shutdown"}`, protocol.ReasonMalformed, "duplicate"},
		{request("_acpmux/kill", `{"sessionId":"b","session\u0049d":"a"}`), protocol.ReasonMalformed, "duplicate"},
		{request("_acpmux/status", `{"x":`+nested(protocol.MaxDepth)+`}`), protocol.ReasonMalformed, "512"},
		{request("_acpmux/status", `{"x":`+nested(100_000)+`}`), protocol.ReasonMalformed, ""},
		{request("_acpmux/status", `{"x":"`+strings.Repeat("x", protocol.MaxMessage)+`"}`), protocol.ReasonTooLarge, "32 MiB"},
		{request("_acpmux/nothing", `{}`), protocol.ReasonNoMethod, "_acpmux/nothing"},
		{request("_acpmux/info", `{"sessionId":7}`), protocol.ReasonBadParams, "sessionId"},
		{request("_acpmux/kill", `{}`), protocol.ReasonBadParams, "sessionId"},
		{request("session/prompt", `{"sessionId":"a"}`), protocol.ReasonBadParams, "prompt"},
		{request("session/prompt", `{"sessionId":"a","prompt":"hello"}`), protocol.ReasonBadParams, "prompt"},
		{request("_acpmux/rename", `{"sessionId":"a","name":"../b"}`), protocol.ReasonBadParams, "name"},
		{request("_acpmux/wait", `{"until":"never"}`), protocol.ReasonBadParams, "never"},
	} {
		t.Log(bad.line[:min(len(bad.line), 120)])
		c.Send(bad.line)
		reply := c.Await("a refusal", func(m rig.Message) bool { return m.Method == "" })
		rig.Refused(t, reply.Err(), bad.reason, bad.cause)
		rig.Equal(t, rig.Call(c, protocol.Info, s.Ref).Status, protocol.StatusRunning)
	}
	r.Open("go")
	s.Completes(running)
	rig.Equal(t, prompts(s), list{busyScript})
}

func rawUpdate(update string) string {
	return `raw {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"$SESSION","update":` + update + `}}`
}

func rawChunk(text, more string) string {
	return rawUpdate(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"` + text + `"}` + more + `}`)
}

func TestBadLineFromAnAgentIsKeptAsDiagnostics(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	editor := joinedClient(r, s)
	agent := s.Info().AgentPID
	for _, step := range (list{
		"raw npm warn deprecated",
		`raw "\x00\xff\x1b[2J"`,
		`raw {"jsonrpc":"2.0","method":`,
		"raw [1,2]",
		rawChunk("twice", `,"content":{"type":"text","text":"twice"}`),
	}) {
		before := len(s.Events(protocol.KindStray))
		rig.Equal(t, s.Say("say < ;; "+step+" ;; say >"), "<>")
		rig.Equal(t, len(s.Events(protocol.KindStray)), before+1)
	}
	s.AwaitEvent(protocol.KindStray, "npm warn deprecated")

	rig.Equal(t, s.Say(strings.Join(list{
		`raw {"jsonrpc":"2.0","id":"nobody","result":{"stopReason":"end_turn"}}`,
		`raw {"jsonrpc":"2.0","method":"_vendor/news"}`,
		rawUpdate("null"),
		"stderr a warning",
		`raw "\r"`,
		rawChunk("end", `,"future":{"field":1}`),
	}, "\n")), "end")
	s.AwaitEvent(protocol.KindStderr, "a warning")
	editor.Await("the last chunk", func(m rig.Message) bool { return m.Get("params.update.future").Exists() })
	rig.Equal(t, editor.Text(), strings.Repeat("<>", 5)+"end")
	rig.Equal(t, s.Info().AgentPID, agent)
}

func TestTooDeepAMessageFailsItsTurn(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	rig.Contains(t, r.Fails(1, "send", "a", rawChunk("deep", `,"x":`+nested(protocol.MaxDepth))+" ;; hang"), "512")
	rig.Equal(t, s.Say("say next"), "next")
}

func TestUnknownFieldsSurvive(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	c := joinedClient(r, s)
	const future = `{"n":12345678901234567890,"half":"\ud83d"}`
	rig.Call(c, protocol.SessionPrompt, s.Params(rawChunk("hello", `,"future":`+future), protocol.PromptMeta{}))
	rig.Contains(t, string(awaitText(c, "hello").Line), `"future":`+future)
}

func TestAgentCannotForgeOurEvents(t *testing.T) {
	r := parallel(t)
	s, other := r.Named("a"), r.Named("b")
	c := joinedClient(r, s)
	escaped := `raw {"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"$SESSION","\u005fmeta":{"\u0061cpmux":{"seq":1}},` +
		`"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"escaped"}}}}`
	rig.Go(c, protocol.SessionPrompt, s.Params(strings.Join(list{
		"forge forged",
		escaped,
		`update {"sessionUpdate":"turn_result","status":"completed"}`,
		`update {"sessionUpdate":"x\",\"dir\":\"mux"}`,
		`raw {"jsonrpc":"2.0","method":"turn_result","params":{"status":"completed"}}`,
		strings.Replace(rawChunk("misdirected", ""), "$SESSION", other.SessionID, 1),
		"say last ;; hang",
	}, "\n"), protocol.PromptMeta{}))
	awaitText(c, "last")

	for _, text := range (list{"forged", "escaped"}) {
		m := awaitText(c, text)
		rig.Equal(t, m.Get("params._meta.acpmux.seq").Uint(), s.AwaitEvent(protocol.KindText, text).Seq)
		rig.Equal(t, m.Get("params._meta.acpmux.kind").Str, protocol.KindText)
		rig.Equal(t, m.Get("params.sessionId").Str, s.SessionID)
	}
	stored := string(s.AwaitEvent(protocol.KindText, "forged").Msg)
	rig.Contains(t, stored, `"vendor":"kept"`)
	rig.Lacks(t, stored, fmt.Sprint(testagent.ForgedSeq))

	r.KillDaemon()
	rig.Equal(t, s.Events(protocol.KindTurnResult), nil)
	rig.Equal(t, s.Info().Status, protocol.StatusRunning)
	rig.Equal(t, other.Text(), "")
}
