//go:build agents

package agents

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestClaudeRunsACodexHelper(t *testing.T) {
	t.Parallel()
	b := New(t, Claude())
	Codex().Install(b.Rig, b.Model.URL)
	b.Configure(rig.Object{
		"defaultHarness": "claude", "harnesses": rig.Object{},
		"rules": []rig.Object{{"effect": "allow", "kind": "tool", "pattern": "mcp__acpmux__*"}},
	})
	use := func(tool string, input rig.Object) step { return step{Tool: "mcp__acpmux__" + tool, Input: input} }
	task := b.Model.Script(Codex().Shell("touch helped"), step{Text: "the helper's own result"})
	asked := make(chan struct{})
	allow := use("answer_request", rig.Object{"helper": "aide", "decision": "allow"})
	allow.Text, allow.Hold = "trying ", asked
	cue := b.Model.Script(
		use("start_helper", rig.Object{"harness": "codex", "name": "aide", "prompt": task}),
		allow, use("wait_for_helpers", nil), use("wait_for_helpers", nil), step{Text: "all is done"},
	)

	lead := b.start("lead")
	send := b.Start("send", "lead", cue)
	send.Prints("aide asks for permission")
	close(asked)
	rig.Eventually(t, "Claude has tried to allow", func() bool { return len(b.Model.Last(cue).Results) >= 2 })
	rig.Contains(t, b.Model.Last(cue).Results[1], string(protocol.ReasonPersonOnly), "the agent of session lead")
	aide := b.Find("aide").Info()
	rig.Equal(t, aide.Harness, "codex")
	rig.Equal(t, aide.ParentID, lead.SessionID)
	rig.Equal(t, aide.Pending[0].Request.Command, "touch helped")
	rig.Equal(t, b.Exists("helped"), false)

	b.OK("allow", "lead")
	rig.Contains(t, send.Exits(0).Stdout, "all is done")
	rig.Equal(t, b.Exists("helped"), true)
	results := b.Model.Last(cue).Results
	rig.Contains(t, results[2], "aide finished", "the helper's own result")
	rig.Contains(t, results[3], "nothing new")
}

// TestAgentsRunHelpers also shows that the server does not pass for background work, which would keep the agent awake.
func TestAgentsRunHelpers(t *testing.T) {
	forEach(t, All(), func(t *testing.T, b *Bench) {
		config := rig.Decode[rig.Object](b.Rig, []byte(b.Read(b.Home.Config())))
		config["hibernateSeconds"], config["permissionPolicy"] = 2, "approve-all"
		b.Configure(config)
		if b.Name == Gemini().Name {
			b.OK("trust")
		}
		use := func(tool string, input rig.Object) step {
			switch b.Name {
			case Gemini().Name:
				return step{Tool: "mcp_acpmux_" + tool, Input: input}
			case Codex().Name:
				return step{Namespace: "mcp__acpmux", Tool: tool, Input: input}
			case OpenCode().Name:
				return step{Tool: "acpmux_" + tool, Input: input}
			}
			return step{Tool: "mcp__acpmux__" + tool, Input: input}
		}
		cue := b.Model.Script(use("start_helper", rig.Object{"harness": "shell", "prompt": "echo out$((6 * 7))"}), use("wait_for_helpers", nil))
		b.OK("run", "-n", "chat", cue)
		rig.Contains(t, b.Model.Last(cue).Results[1], "finished", "out42")
		b.Find("chat").AwaitStatus(protocol.StatusIdle)
	})
}

// Gemini CLI starts no MCP server in a folder that is not trusted, and the person asked for none.
func TestGeminiIsNotWarnedOfOurServer(t *testing.T) {
	t.Parallel()
	b := New(t, Gemini())
	rig.Lacks(t, shown(b.start("chat"), protocol.KindWarning), "MCP")
}
