//go:build agents

package agents

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { rig.Main(m) }

type step = testmodel.Step

func forEach(t *testing.T, agents []Agent, test func(*testing.T, *Bench)) {
	for _, agent := range agents {
		t.Run(agent.Name, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, agent))
		})
	}
}

// start makes a session, whose updates, approvals and messages to the agent must be valid ACP when the test ends.
func (b *Bench) start(name string, flags ...string) rig.Session {
	b.T.Helper()
	b.OK(append([]string{"new", "-d", "-n", name}, flags...)...)
	s := b.Find(name)
	b.T.Cleanup(func() { b.checkSchema(s) })
	return s
}

// The definitions of what acpmux sends to an ACP agent, by method.
var (
	sentParams = map[string]string{
		"initialize": "InitializeRequest", "session/new": "NewSessionRequest", "session/load": "LoadSessionRequest",
		"session/resume": "ResumeSessionRequest", "session/prompt": "PromptRequest", "session/cancel": "CancelNotification",
		"session/set_mode": "SetSessionModeRequest", "session/set_config_option": "SetSessionConfigOptionRequest",
	}
	sentResults = map[string]string{
		"session/request_permission": "RequestPermissionResponse", "elicitation/create": "CreateElicitationResponse",
		"fs/read_text_file": "ReadTextFileResponse", "fs/write_text_file": "WriteTextFileResponse",
	}
)

func (b *Bench) checkSchema(s rig.Session) {
	checkUpdate, checkCall := Schema(b.T, "SessionUpdate"), Schema(b.T, "ToolCallUpdate")
	version, results := "v1", map[string]string{}
	if b.Name == Codex().Name {
		version = "v2"
	}
	for _, event := range s.Events(protocol.KindsAll) {
		switch msg := gjson.ParseBytes(event.Msg); {
		case event.Dir == protocol.DirOut && sentParams[event.Kind] != "":
			definition, params := sentParams[event.Kind], msg.Get("params").Raw
			if version == "v2" && event.Kind == "session/cancel" {
				definition = "CancelSessionNotification"
			}
			if servers := msg.Get("params.mcpServers"); servers.Exists() { // the journal has only their names
				params = strings.Replace(params, servers.Raw, "[]", 1)
			}
			schemaOf(b.T, version, definition)([]byte(params))
		case event.Dir == protocol.DirIn && sentResults[event.Kind] != "":
			results[msg.Get("id").Raw] = sentResults[event.Kind]
		case event.Dir == protocol.DirOut && msg.Get("result").Exists():
			schemaOf(b.T, version, results[msg.Get("id").Raw])([]byte(msg.Get("result").Raw))
		case protocol.IsUpdate(event.Dir, event.Kind, event.Msg):
			checkUpdate([]byte(msg.Get("params.update").Raw))
		case event.Kind == protocol.KindPermission:
			checkCall([]byte(msg.Get("request.toolCall").Raw))
		}
		if b.T.Failed() && testing.Verbose() {
			b.T.Logf("%s %s %.400s", event.Dir, event.Kind, event.Msg)
		}
	}
	info := s.Info()
	Schema(b.T, "ResumeSessionResponse")(jsonrpc.Marshal(rig.Object{"modes": info.Modes, "configOptions": info.ConfigOptions}))
}

// say has the agent reply with text, and returns the request that the model got for it.
func (b *Bench) say(name, text string) testmodel.Request {
	b.T.Helper()
	cue := b.Model.Script(step{Text: text})
	rig.Equal(b.T, b.OK("send", name, cue), text+"\n")
	return b.Model.Last(cue)
}

// ask plays steps until the agent asks, and returns the waiting command and the request.
func (b *Bench) ask(s rig.Session, steps ...step) (*rig.Process, protocol.PermissionRequest) {
	b.T.Helper()
	send := b.Start("send", s.SessionID, b.Model.Script(steps...))
	pending := s.Await("it asks", func(d protocol.Detail) bool { return len(d.Pending) > 0 || !send.Running() }).Pending
	if len(pending) != 1 {
		b.T.Fatalf("%d requests are open; send gave %+v", len(pending), send.Wait())
	}
	return send, pending[0].Request
}

// shown joins the session's updates of the given kinds.
func shown(s rig.Session, kinds ...string) string {
	return string(jsonrpc.Marshal(s.Events(kinds...)))
}
