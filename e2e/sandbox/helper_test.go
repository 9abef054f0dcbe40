//go:build sandbox

package sandbox

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

func TestMCPServerWorksFromInside(t *testing.T) {
	t.Parallel()
	b := agents.New(t, agents.Claude())
	b.Provide("bwrap")
	b.OK("new", "-d", "-n", "outside", "-m", "shell")
	use := func(tool string, input rig.Object) testmodel.Step {
		return testmodel.Step{Tool: "mcp__acpmux__" + tool, Input: input}
	}
	cue := b.Model.Script(
		use("start_helper", rig.Object{"harness": "shell", "name": "aide", "policy": "approve-all", "prompt": "echo out$((6 * 7))"}),
		use("wait_for_helpers", nil),
		use("read_helper", rig.Object{"helper": "outside"}),
		use("offer_task", rig.Object{"title": "A task", "prompt": "true", "harness": "shell"}),
	)
	b.OK("run", "--sandbox", "--policy", "approve-all", "-n", "lead", cue)
	results := b.Model.Last(cue).Results
	rig.Contains(t, results[1], "aide finished", "out42")
	rig.Contains(t, results[2], string(protocol.ReasonNoSession))
	rig.Equal(t, b.Find("aide").Info().Sandboxed, true)

	b.OK("offer", "start", "lead", "-n", "offered")
	rig.Equal(t, b.Find("offered").Info().Sandboxed, true)
}
