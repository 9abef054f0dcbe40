package catalog

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/internal/harness/claude"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// These make each harness ask, and keep it from loading an untrusted project's
// settings, through its arguments and environment alone.

func prepareClaude(l harness.Launch, _ map[string]string) ([]string, error) { return claude.Args(l) }

func prepareCodex(l harness.Launch, env map[string]string) ([]string, error) {
	env["INITIAL_AGENT_MODE"] = "read-only"
	if l.Trusted {
		return nil, nil // the adapter trusts a folder unless it is told otherwise
	}
	resolved, err := filepath.EvalSymlinks(l.Cwd)
	if err != nil {
		return nil, err
	}
	// Codex reads settings from every folder up to the project's root.
	projects := harness.Object{}
	for _, dir := range []string{l.Cwd, resolved} {
		for ; projects[dir] == nil; dir = filepath.Dir(dir) {
			projects[dir] = harness.Object{"trust_level": "untrusted"}
		}
	}
	return nil, overlay(env, "CODEX_CONFIG", harness.Object{"projects": projects})
}

func prepareGemini(l harness.Launch, env map[string]string) ([]string, error) {
	env["GEMINI_CLI_TRUST_WORKSPACE"] = strconv.FormatBool(l.Trusted)
	// Otherwise it starts a second Node only to raise its heap limit.
	env["GEMINI_CLI_NO_RELAUNCH"] = cmp.Or(env["GEMINI_CLI_NO_RELAUNCH"], "true")
	if l.Model == "" {
		return nil, nil
	}
	return []string{"--model=" + l.Model}, nil // it takes more models than it lists
}

func prepareOpenCode(l harness.Launch, env map[string]string) ([]string, error) {
	// It also serves an HTTP API on loopback, which without a password is open to every local user.
	env["OPENCODE_SERVER_PASSWORD"] = rand.Text()
	if !l.Trusted {
		env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
	}
	// "*_*" covers MCP tools, which are named server_tool, and paths outside the project.
	// "task" is off because it never passes on a subagent's request, and the turn then hangs.
	env["OPENCODE_PERMISSION"] = `{"task":"deny","bash":"ask","edit":"ask","webfetch":"ask","websearch":"ask","codesearch":"ask","*_*":"ask"}`
	// That would also turn plan mode's ban on edits into a question.
	return nil, overlay(env, "OPENCODE_CONFIG_CONTENT", harness.Object{
		"agent": harness.Object{"plan": harness.Object{"permission": harness.Object{"edit": "deny"}}},
	})
}

// overlay adds to the JSON object in an environment variable, keeping the rest of what it holds.
func overlay(env map[string]string, name string, add harness.Object) error {
	var settings harness.Object
	text, err := hujson.Standardize([]byte(cmp.Or(env[name], "{}")))
	if err != nil || jsonrpc.Unmarshal(text, &settings) != nil {
		// The parser's error could quote a key that the variable holds.
		return fmt.Errorf("%s is not a JSON object; correct or unset it", name)
	}
	env[name] = string(jsonrpc.Marshal(merge(settings, add)))
	return nil
}

func merge(base, add any) any {
	into, baseIsObject := base.(harness.Object)
	from, addIsObject := add.(harness.Object)
	if !baseIsObject || !addIsObject || into == nil {
		return add
	}
	for key, value := range from {
		into[key] = merge(into[key], value)
	}
	return into
}
