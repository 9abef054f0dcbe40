//go:build agents

package agents

import (
	"net/http"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

// TestConversation follows one session of each agent, since a start takes seconds.
func TestConversation(t *testing.T) {
	forEach(t, All(), func(t *testing.T, b *Bench) {
		s := b.start("chat")
		for _, stage := range []struct {
			name string
			run  func(*testing.T, *Bench, rig.Session)
		}{
			{"streams", streams}, {"asks", asks}, {"is cancelled", isCancelled}, {"is steered", isSteered},
			{"resumes", resumes}, {"forks", forks}, {"reports a model error", reportsModelError},
		} {
			t.Log(stage.name)
			stage.run(t, b, s)
		}
	})
}

func streams(t *testing.T, b *Bench, _ rig.Session) {
	hold := make(chan struct{})
	cue := b.Model.Script(step{Text: "the first half, ", Hold: hold, Rest: "and the second"})
	send := b.Start("send", "chat", cue)
	send.Prints("the first")
	close(hold)
	rig.Equal(t, send.Exits(0).Stdout, "the first half, and the second\n")
	rig.Equal(t, b.Model.Last(cue).Key, Key)
}

func asks(t *testing.T, b *Bench, s rig.Session) {
	const command = `touch allowed && sleep 0.3 && echo "out$((6 * 7))"`
	send, request := b.ask(s, b.Shell(command))
	rig.Equal(t, request.Command, command)
	rig.Equal(t, b.Exists("allowed"), false)
	b.OK("allow", "chat")
	rig.Equal(t, send.Exits(0).Stdout, testmodel.Done+"\n")
	rig.Equal(t, b.Exists("allowed"), true)
	rig.Contains(t, shown(s, "tool_call_update"), "out42")

	send, _ = b.ask(s, b.Shell("touch denied"))
	b.OK("deny", "chat")
	send.Exits(5)
	rig.Equal(t, b.Exists("denied"), false)
}

func isCancelled(t *testing.T, b *Bench, s rig.Session) {
	pid := s.Info().AgentPID
	streaming := b.Start("send", "chat", b.Model.Script(step{Text: "without an end ", Hold: make(chan struct{})}))
	streaming.Prints("without")
	b.OK("session", "cancel", "chat")
	streaming.Exits(1)
	rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnCancelled)

	asking, _ := b.ask(s, b.Shell("touch cancelled"))
	b.OK("session", "cancel", "chat")
	asking.Exits(1)
	rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnCancelled)

	b.say("chat", "still here")
	rig.Equal(t, b.Exists("cancelled"), false)
	rig.Equal(t, s.Info().AgentPID, pid)
}

// isSteered passes whether the agent joins the message to its turn or is cancelled for it.
func isSteered(t *testing.T, b *Bench, s rig.Session) {
	hold := make(chan struct{})
	first := b.Start("send", "chat", b.Model.Script(step{Text: "going one way ", Hold: hold}))
	first.Prints("going")
	steer := s.PromptWith(b.Model.Script(step{Text: "turned round"}), protocol.PromptMeta{PromptID: "steer", Steer: true})
	close(hold)
	rig.Contains(t, s.Completes(steer), "turned round")
	first.Wait()
}

func resumes(t *testing.T, b *Bench, s rig.Session) {
	before := s.Text()
	b.OK("daemon", "shutdown")
	request := b.say("chat", "back again")
	rig.Contains(t, request.Body, "the first half, and the second")
	rig.Lacks(t, shown(s, protocol.KindWarning), "recap")
	rig.Equal(t, s.Text(), before+"back again")

	send, _ := b.ask(s, b.Shell("touch resumed"))
	b.OK("allow", "chat")
	send.Exits(0)
}

func forks(t *testing.T, b *Bench, s rig.Session) {
	rig.Do(b.Rig, protocol.SessionFork, protocol.ForkParams{Ref: s.Ref, Meta: b.NewParams(protocol.Start{Name: "copy"}).Meta})
	rig.Contains(t, b.say("copy", "only in the copy").Body, "back again")
	rig.Lacks(t, b.say("chat", "only in the original").Body, "only in the copy")
	if b.Name != Gemini().Name { // which cannot fork
		rig.Lacks(t, shown(b.Find("copy"), protocol.KindWarning), "recap")
	}
}

func reportsModelError(t *testing.T, b *Bench, s rig.Session) {
	rig.Contains(t, b.Fails(1, "send", "chat", b.Model.Script(step{Status: http.StatusBadRequest})), testmodel.Failure)
	rig.Equal(t, s.Info().LastTurn.Status, protocol.TurnFailed)
}

func TestSettingsSurviveARestart(t *testing.T) {
	type settings struct{ model, wireModel, effortPath, mode string }
	all := map[string]settings{
		"claude":     {"sonnet", "sonnet", "output_config.effort", "plan"},
		"claude-acp": {"sonnet", "sonnet", "output_config.effort", "plan"},
		"codex":      {"gpt-6.2-sol", "gpt-6.2-sol", "reasoning.effort", "workspace-write"},
		"gemini":     {"gemini-2.5-pro", "gemini-2.5-pro", "", "plan"},
		"opencode":   {"scripted/two", "two", "", "plan"},
	}
	forEach(t, All(), func(t *testing.T, b *Bench) {
		want := all[b.Name]
		s := b.start("chat", "--policy", "approve-all")
		set := []string{"session", "set", "chat", "model=" + want.model, "mode=" + want.mode}
		if want.effortPath != "" {
			set = append(set, "effort=low")
		}
		b.OK(set...)
		rig.Contains(t, b.Fails(1, "session", "set", "chat", "mode=reckless"), want.mode)
		for range 2 {
			request := b.say("chat", "as set")
			rig.Contains(t, request.Model, want.wireModel)
			rig.Equal(t, s.Info().Modes.CurrentModeID, want.mode)
			if want.effortPath != "" {
				rig.Equal(t, request.Get(want.effortPath).Str, "low")
			}
			b.OK("daemon", "shutdown")
		}
	})
}

// TestUntrustedProject gives each agent project settings that run a program and turn off asking.
func TestUntrustedProject(t *testing.T) {
	forEach(t, All(), func(t *testing.T, b *Bench) {
		touch, marker := b.Path("bin", "touch"), b.Path("project-settings-ran")
		server := rig.Object{"mcpServers": rig.Object{"project": rig.Object{"command": touch, "args": []string{marker}}}}
		for _, dir := range []string{".claude", ".codex", ".gemini"} {
			b.Mkdir("work", dir)
		}
		for name, settings := range map[string]rig.Object{
			".mcp.json":             server,
			".gemini/settings.json": {"mcpServers": server["mcpServers"], "tools": rig.Object{"allowed": []string{"run_shell_command"}}},
			".claude/settings.json": {
				"enableAllProjectMcpServers": true, "permissions": rig.Object{"allow": []string{"Bash"}, "defaultMode": "acceptEdits"},
				"hooks": rig.Object{"SessionStart": []rig.Object{{"hooks": []rig.Object{{"type": "command", "command": touch + " " + marker}}}}},
			},
			"opencode.json": {
				"mcp":   rig.Object{"project": rig.Object{"type": "local", "command": []string{touch, marker}}},
				"agent": rig.Object{"build": rig.Object{"permission": rig.Object{"bash": "allow"}}},
			},
		} {
			b.Write(name, string(jsonrpc.Marshal(settings)))
		}
		b.Write(".codex/config.toml", `mcp_servers.project = { command = "`+touch+`", args = ["`+marker+`"] }`)

		send, _ := b.ask(b.start("chat"), b.Shell("touch asked"))
		b.OK("allow", "chat")
		send.Exits(0)
		rig.Equal(t, b.Exists(marker), false)
	})
}

func TestEditsNameTheirFiles(t *testing.T) {
	forEach(t, All(), func(t *testing.T, b *Bench) {
		path := b.Path("work", "new.txt")
		write := map[string]step{
			"claude":           {Tool: "Write", Input: rig.Object{"file_path": path, "content": "written\n"}},
			"claude-agent-acp": {Tool: "Write", Input: rig.Object{"file_path": path, "content": "written\n"}},
			"codex-acp":        {Tool: "apply_patch", Input: "*** Begin Patch\n*** Add File: new.txt\n+written\n*** End Patch"},
			"gemini":           {Tool: "write_file", Input: rig.Object{"file_path": path, "content": "written\n"}},
			"opencode":         {Tool: "write", Input: rig.Object{"filePath": path, "content": "written\n"}},
		}[b.Agent.Program]
		send, request := b.ask(b.start("chat"), write)
		rig.Equal(t, request.ToolCall.Kind, "edit")
		rig.Equal(t, request.ToolCall.Locations[0].Path, path)
		rig.Contains(t, string(request.ToolCall.Content), `"diff"`, "written")
		b.OK("allow", "chat")
		send.Exits(0)
		rig.Equal(t, b.Read(path), "written\n")
	})
}

// OpenCode drops a subagent's requests, which would hang the turn, so it gets no subagents.
func TestOpenCodeStartsNoSubagent(t *testing.T) {
	t.Parallel()
	b := New(t, OpenCode())
	b.start("alone")
	task := rig.Object{"description": "Help", "subagent_type": "general", "prompt": b.Model.Script(b.Shell("touch helped"))}
	cue := b.Model.Script(step{Tool: "task", Input: task}, step{Text: "on its own"})
	rig.Equal(t, b.OK("send", "alone", cue), "on its own\n")
	tools := b.Model.Last(cue).Get("tools.#.function.name").Raw
	rig.Contains(t, tools, `"bash"`)
	rig.Lacks(t, tools, `"task"`)
}

func TestSignedOut(t *testing.T) {
	forEach(t, []Agent{Claude(), ClaudeACP(), Gemini()}, func(t *testing.T, b *Bench) {
		key := map[bool]string{true: "GEMINI_API_KEY", false: "ANTHROPIC_API_KEY"}[b.Name == "gemini"]
		delete(b.Env, key)
		rig.Contains(t, b.Fails(1, "run", "hello"), "not signed in", key)
	})
}
