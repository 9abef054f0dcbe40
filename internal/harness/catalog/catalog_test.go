package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/harness"
	"github.com/acpmux/acpmux/protocol"
)

func pathWith(t *testing.T, programs ...string) map[string]string {
	dir := t.TempDir()
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return map[string]string{"PATH": dir}
}

func lookup(t *testing.T, name string, custom *config.Harness) *Profile {
	cfg := &config.Config{}
	if custom != nil {
		cfg.Harnesses = map[string]config.Harness{name: *custom}
	}
	p, err := Lookup(cfg, name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestDefault(t *testing.T) {
	if name, err := Default(&config.Config{}, pathWith(t, "opencode", "codex-acp")); name != "codex" {
		t.Fatal(name, err)
	}
	if name, err := Default(&config.Config{}, pathWith(t)); protocol.ReasonOf(err) != protocol.ReasonNoHarness {
		t.Fatal(name, err)
	}
}

func TestUnknownName(t *testing.T) {
	for _, name := range []string{"", "nope"} {
		_, err := Lookup(&config.Config{Harnesses: map[string]config.Harness{"mine": {}}}, name)
		if err == nil || !strings.Contains(err.Error(), "claude, codex, gemini, mine, opencode, shell") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestConfiguredHarnessInherits(t *testing.T) {
	for _, c := range []struct {
		name   string
		custom config.Harness
		kind   string
		asking string
	}{
		{"mine", config.Harness{Argv: []string{"/opt/codex-acp"}}, config.KindACP, "read-only"},
		{"mine", config.Harness{Argv: []string{"npx", "-y", "@agentclientprotocol/codex-acp@2"}}, config.KindACP, "read-only"},
		{"mine", config.Harness{Argv: []string{"other", "--provider", "gemini"}}, config.KindACP, ""},
		{"mine", config.Harness{Argv: []string{"wrapper"}, Kind: config.KindClaude}, config.KindClaude, "default plan"},
		{"claude", config.Harness{Argv: []string{"claude-agent-acp"}}, config.KindACP, "default plan"},
		{"claude", config.Harness{Argv: []string{"wrapper"}}, config.KindClaude, "default plan"},
		{"codex", config.Harness{AskingModes: []string{"workspace-write"}}, config.KindACP, "workspace-write"},
	} {
		if p := lookup(t, c.name, &c.custom); p.Kind != c.kind || strings.Join(p.AskingModes, " ") != c.asking {
			t.Errorf("%+v: got %+v", c, p)
		}
	}
}

func TestFindIgnoresRelativeFolders(t *testing.T) {
	t.Chdir(pathWith(t, "gemini")["PATH"])
	empty := t.TempDir()
	_, err := lookup(t, "gemini", nil).Find(map[string]string{"PATH": ".::" + empty})
	if err == nil || !strings.Contains(err.Error(), empty) || !strings.Contains(err.Error(), "npm install -g @google/gemini-cli") {
		t.Fatal(err)
	}
}

func TestCommand(t *testing.T) {
	argv, _, err := lookup(t, "shell", nil).Command(harness.Launch{}, "/self")
	if !slices.Equal(argv, []string{"/self", "shell-agent"}) {
		t.Fatal(argv, err)
	}

	launch := harness.Launch{Cwd: t.TempDir(), Env: pathWith(t, "codex-acp")}
	codex := lookup(t, "codex", &config.Harness{Env: map[string]string{"CODEX_CONFIG": `{"model":"mine"}`}})
	_, env, err := codex.Command(launch, "")
	settings := gjson.Parse(env["CODEX_CONFIG"])
	if settings.Get("model").Str != "mine" || settings.Get("projects").Map()[launch.Cwd].Get("trust_level").Str != "untrusted" || len(launch.Env) != 1 {
		t.Fatal(env, launch.Env, err)
	}
	codex.Env["CODEX_CONFIG"] = "[]"
	if _, _, err := codex.Command(launch, ""); err == nil || !strings.Contains(err.Error(), "CODEX_CONFIG") {
		t.Fatal(err)
	}
}
