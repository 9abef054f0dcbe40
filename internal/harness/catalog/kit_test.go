package catalog

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/internal/config"
)

// Every secret in these starts with "hush".
func TestKitKeepsSecretsOutside(t *testing.T) {
	for name, c := range map[string]struct {
		harness    string
		env, files map[string]string
		endpoints  []string // each "URL key", or "URL login"
		kept       string
	}{
		"claude's settings": {"claude", map[string]string{"OPENAI_API_KEY": "hush-unrelated", "ANTHROPIC_CUSTOM_HEADERS": "hush"}, map[string]string{
			".claude/settings.json": `{"model":"opus","apiKeyHelper":"echo hush","statusLine":{"command":"show hush-token"},
				"env":{"ANTHROPIC_AUTH_TOKEN":"hush-token","ANTHROPIC_BASE_URL":"https://gate.test/a/","DSN":"hush"}}`,
		}, []string{"https://gate.test/a/v1 hush-token"}, `"opus"`},
		"claude's console key": {"claude", nil, map[string]string{".claude.json": `{"primaryApiKey":"hush-key"}`}, []string{"https://api.anthropic.com/v1 hush-key"}, ""},
		"codex's provider": {"codex", nil, map[string]string{".codex/config.toml": `model_provider = "p"
			model_providers.p = { base_url = "https://p.test/v1", experimental_bearer_token = "hush-token", http_headers = { a = "hush" } }
			mcp_servers = { plain = { command = "plain-server" }, one = { args = ["--token", "hush"] }, two = { env = { A = "hush" } } }
			shell_environment_policy.set.A = "hush"`}, []string{"https://p.test/v1 hush-token"}, "plain-server"},
		"codex's login": {"codex", nil, map[string]string{".codex/auth.json": `{"tokens":{"id_token":"e30.e30.hush","access_token":"hush","refresh_token":"hush","account_id":"mine"}}`},
			[]string{chatGPTURL + " login"}, "mine"},
		"gemini's .env": {"gemini", nil, map[string]string{".gemini/.env": "export GEMINI_API_KEY='hush-key'\nOTHER=hush\n"}, []string{geminiURL + " hush-key"}, ""},
		"gemini's login": {"gemini", nil, map[string]string{".gemini/settings.json": `{"security":{"auth":{"selectedType":"oauth-personal"}}} // note`},
			[]string{"https://cloudcode-pa.googleapis.com login", "https://www.googleapis.com/oauth2/v2/userinfo login"}, "oauth-personal"},
		"opencode": {"opencode", map[string]string{"MINE": "hush-mine"}, map[string]string{
			".config/opencode/opencode.jsonc": `{"permission":{"read":{"*.key":"deny"}},"provider":{"p":{"options":{"baseURL":"https://p.test","apiKey":"{env:MINE}"}}}}`,
			".local/share/opencode/auth.json": `{"groq":{"type":"api","key":"hush-groq"},"openai":{"type":"oauth","access":"hush"},"odd":{"type":"oauth","access":"hush"}}`,
		}, []string{"https://api.groq.com/openai/v1 hush-groq", chatGPTURL + " login", "https://p.test hush-mine"}, `"*.key":"deny"`},
		"unknown": {"mine", map[string]string{"OPENAI_API_KEY": "hush-key", "OPENAI_BASE_URL": "https://gate.test"}, nil, []string{"https://gate.test hush-key"}, "LEVEL:3"},
		"shell":   {"shell", map[string]string{"OPENAI_API_KEY": "hush-key"}, nil, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := map[string]string{"HOME": t.TempDir()}
			for name, value := range c.env {
				env[name] = value
			}
			for name, content := range c.files {
				path := filepath.Join(env["HOME"], name)
				if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			mine := config.Harness{Argv: []string{"mine"}, Env: map[string]string{"LEVEL": "3", "OTHER_TOKEN": "hush"}}
			profile, _ := Lookup(&config.Config{Harnesses: map[string]config.Harness{"mine": mine}}, c.harness)
			kit, notes, err := profile.Kit(env, config.Sandbox{})
			if err != nil {
				t.Fatal(err)
			}
			inside := fmt.Sprintf("%s %s %s %s", kit.Env, kit.Files, notes, profile.Env)
			if strings.Contains(inside, "hush") || !strings.Contains(inside, c.kept) {
				t.Errorf("the sandbox gets %s", inside)
			}
			var endpoints []string
			for _, e := range kit.Endpoints {
				if endpoints = append(endpoints, e.URL+" "+cmp.Or(e.Key, "login")); e.Placeholder == "" || !strings.Contains(inside, e.Placeholder) {
					t.Errorf("the sandbox has no placeholder for %s", e.URL)
				}
			}
			if !slices.Equal(endpoints, c.endpoints) {
				t.Errorf("the endpoints are %q", endpoints)
			}
		})
	}
}

func TestCarryTakesOneConversationAndFollowsNoLinkOut(t *testing.T) {
	const id = "0123456789"
	own, box, other := t.TempDir(), t.TempDir(), t.TempDir()
	dir := filepath.Join(box, ".claude/projects/p")
	if err := cmp.Or(os.MkdirAll(dir+"/"+id+"/sub", 0o700), os.WriteFile(dir+"/"+id+".jsonl", []byte("chat"), 0o600), os.WriteFile(dir+"/more.jsonl", nil, 0o600),
		os.WriteFile(other+"/private", nil, 0o600), os.Symlink(other+"/private", dir+"/"+id+"/sub/link")); err != nil {
		t.Fatal(err)
	}
	profile, _ := Lookup(&config.Config{}, "claude")
	move := Move{ID: id, Env: map[string]string{"CLAUDE_CONFIG_DIR": own}, From: box}
	err := profile.Carry(t.Context(), move)
	if copied, _ := filepath.Glob(own + "/projects/p/*"); err != nil || len(copied) != 1 || filepath.Base(copied[0]) != id+".jsonl" {
		t.Errorf("copied %q, %v", copied, err)
	}
	if move.ID = "????????*"; profile.Carry(t.Context(), move) == nil {
		t.Error("a pattern passed for an id")
	}
	shell, _ := Lookup(&config.Config{}, "shell")
	if err := shell.Carry(t.Context(), Move{ID: id, To: box}); err != nil {
		t.Errorf("a harness that stores nothing: %v", err)
	}
}
