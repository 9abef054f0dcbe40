package catalog

import "github.com/acpmux/acpmux/internal/config"

const (
	shellName = "shell"
	ourselves = "\x00acpmux" // stands for our own executable; no real program has this name
)

// known returns the harnesses that acpmux has been tried with. One without a
// name is not built in, but lends its data to a configured harness that runs it.
func known() []Profile {
	return []Profile{
		{Name: "claude", Kind: config.KindClaude, Argv: []string{"claude"}, Package: "@anthropic-ai/claude-code", AskingModes: []string{"default", "plan"}},
		{Name: "codex", Kind: config.KindACP, Argv: []string{"codex-acp"}, Package: "@agentclientprotocol/codex-acp", Protocol: 2, AskingModes: []string{"read-only"}},
		{Name: "gemini", Kind: config.KindACP, Argv: []string{"gemini", "--acp"}, Package: "@google/gemini-cli", AskingModes: []string{"default", "plan"}},
		{Name: "opencode", Kind: config.KindACP, Argv: []string{"opencode", "acp"}, Package: "opencode-ai"},
		{Name: shellName, Kind: config.KindACP, Argv: []string{ourselves, "shell-agent"}},
	}
}
