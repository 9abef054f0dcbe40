//go:build vm

package vm

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/cloud/cloudrig"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testmodel"
)

func TestClaudeCodeInAGuest(t *testing.T) {
	model := testmodel.Start(t)
	c := cloudrig.QEMU(t, "--guest-route", "model.test:80="+strings.TrimPrefix(model.URL, "http://"))
	root, err := rig.ModuleRoot()
	rig.Check(t, err)
	pinned := gjson.Get(c.Host.Read(filepath.Join(root, "e2e", "agents", "package.json")), "dependencies").Map()
	c.BuildImage("--harness", "claude@"+pinned["@anthropic-ai/claude-code"].Str)

	one := c.Account("one")
	one.Connect(one.Create("mine", ""))
	const settings = `{"env": {"ANTHROPIC_BASE_URL": "http://model.test", "ANTHROPIC_API_KEY": "made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}`
	one.OK("run", "--host", "mine", "--cwd", work, "-m", "shell", "mkdir ~/.claude; echo '"+settings+"' >~/.claude/settings.json")
	// Emulated, it can take longer than the rig waits.
	prompt := model.Script(testmodel.Step{Text: "hello from the model"})
	reply, err := one.Command("run", "--host", "mine", "--cwd", work, "-m", "claude", "--timeout", "180", prompt).CombinedOutput()
	rig.Contains(t, string(reply), "hello from the model")
	rig.Check(t, err)
}
