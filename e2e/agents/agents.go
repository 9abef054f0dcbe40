// Package agents sets real coding agents up in a rig, against a scripted model
// and with a made-up key. scripts/install-agents.sh installs them.
package agents

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/testmodel"
)

// Key is the API key that every agent is given.
const Key = "made-up-key"

// Installed returns a path inside the folder that the install script fills.
func Installed(t testing.TB, names ...string) string {
	t.Helper()
	cache := cmp.Or(os.Getenv("ACPMUX_TEST_CACHE"), filepath.Join(os.Getenv("HOME"), ".cache", "acpmux-test"))
	path := filepath.Join(append([]string{cache}, names...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; run scripts/install-agents.sh", err)
	}
	return path
}

// Agent is one real agent. Nothing in its set-up bears on permissions.
type Agent struct {
	Name    string // of its harness
	Program string
	// Shell is the model's call of the tool that runs a command.
	Shell func(command string) testmodel.Step
	// Setup returns the environment, and the files under HOME, that point it at a model.
	Setup func(url string) (env, files map[string]string)
}

// Bench is a rig with one real agent as its default harness, and that agent's model.
type Bench struct {
	*rig.Rig
	Agent
	Model *testmodel.Model
}

// New makes a Bench.
func New(t testing.TB, agent Agent) *Bench {
	t.Helper()
	model := testmodel.Start(t) // first, so that it outlasts the agents
	b := &Bench{Rig: rig.New(t), Agent: agent, Model: model}
	agent.Install(b.Rig, model.URL)
	config := rig.Object{"defaultHarness": agent.Name, "harnesses": rig.Object{}}
	if agent.Name == ClaudeACP().Name { // the one that is not built in
		config["harnesses"] = rig.Object{agent.Name: rig.Object{"argv": []string{agent.Program}}}
	}
	b.Configure(config)
	return b
}

// Install puts the agent on a rig's PATH and points it at the model at url.
func (a Agent) Install(r *rig.Rig, url string) {
	r.T.Helper()
	for name, path := range map[string]string{
		"node":    Installed(r.T, "node", "bin", "node"),
		a.Program: Installed(r.T, "agents", "node_modules", ".bin", a.Program),
	} {
		if !r.Exists(r.Path("bin", name)) {
			rig.Check(r.T, os.Symlink(path, r.Path("bin", name)))
		}
	}
	env, files := a.Setup(url)
	maps.Copy(r.Env, env)
	r.Env["SHELL"] = r.Path("bin", "bash")
	r.Env["OPENSSL_CONF"] = os.DevNull // Node looks in the folder it was installed to, which another user may not read
	for name, content := range files {
		r.Mkdir("user", filepath.Dir(name))
		r.Write(r.Path("user", name), content)
	}
}

// All returns the four built-in agents, and Claude through its ACP adapter.
func All() []Agent { return []Agent{Claude(), Codex(), Gemini(), OpenCode(), ClaudeACP()} }

func shell(tool, key string, more rig.Object) func(string) testmodel.Step {
	return func(command string) testmodel.Step {
		input := rig.Object{key: command}
		maps.Copy(input, more)
		return testmodel.Step{Tool: tool, Input: input}
	}
}

// Claude is Claude Code.
func Claude() Agent {
	return Agent{"claude", "claude", shell("Bash", "command", nil), func(url string) (env, files map[string]string) {
		return map[string]string{
			"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": Key,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1",
			"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1",
		}, nil
	}}
}

// ClaudeACP is Claude Code through its ACP adapter, which needs an entry in config.json.
func ClaudeACP() Agent {
	agent := Claude()
	agent.Name, agent.Program = "claude-acp", "claude-agent-acp"
	return agent
}

// Codex is Codex through its ACP adapter. It runs a command in its own read-only
// sandbox unless the model asks for more, which Shell therefore does.
func Codex() Agent {
	escalate := rig.Object{"sandbox_permissions": "require_escalated", "justification": "It writes a file."}
	return Agent{"codex", "codex-acp", shell("exec_command", "cmd", escalate), func(url string) (env, files map[string]string) {
		// Newer models are given other tools.
		return map[string]string{"SCRIPTED_KEY": Key, "NO_BROWSER": "1"}, map[string]string{".codex/config.toml": `
model = "gpt-5.5"
model_provider = "scripted"
model_providers.scripted = { name = "scripted", base_url = "` + url + `/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
`}
	}}
}

// Gemini is Gemini CLI.
func Gemini() Agent {
	return Agent{"gemini", "gemini", shell("run_shell_command", "command", nil), func(url string) (env, files map[string]string) {
		return map[string]string{"GEMINI_API_KEY": Key, "GOOGLE_GEMINI_BASE_URL": url},
			map[string]string{".gemini/settings.json": string(jsonrpc.Marshal(rig.Object{
				"model":     rig.Object{"name": "gemini-2.5-flash"},
				"security":  rig.Object{"auth": rig.Object{"selectedType": "gemini-api-key"}},
				"general":   rig.Object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
				"privacy":   rig.Object{"usageStatisticsEnabled": false},
				"telemetry": rig.Object{"enabled": false},
			}))}
	}}
}

// OpenCode is OpenCode, with the models "scripted/one" and "scripted/two".
func OpenCode() Agent {
	describe := rig.Object{"description": "Runs a command"}
	return Agent{"opencode", "opencode", shell("bash", "command", describe), func(url string) (env, files map[string]string) {
		env = map[string]string{"npm_config_offline": "true"}
		for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
			env["OPENCODE_DISABLE_"+feature] = "1"
		}
		return env, map[string]string{".config/opencode/opencode.json": string(jsonrpc.Marshal(rig.Object{
			"model": "scripted/one", "small_model": "scripted/one", "enabled_providers": []string{"scripted"}, "share": "disabled",
			"provider": rig.Object{"scripted": rig.Object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": rig.Object{"baseURL": url + "/v1", "apiKey": Key},
				"models":  rig.Object{"one": rig.Object{}, "two": rig.Object{}},
			}},
		}))}
	}}
}
