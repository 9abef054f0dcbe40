//go:build ssh && linux

package ssh

import (
	"fmt"
	"testing"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

// The chat goes from outside any sandbox into the box's, and back, twice.
func TestRealChatMovedThereAndBackKnowsItsHistory(t *testing.T) {
	for _, agent := range []agents.Agent{agents.Claude(), agents.Codex()} {
		t.Run(agent.Name, func(t *testing.T) {
			model := testmodel.Start(t)
			r, b := newBox(t)
			agent.Install(r, model.URL)
			b.Install(agent, model.URL)
			b.Write(".acpmux/bin/acpmux", r.Read(r.Acpmux))
			r.OK("host", "add", "box", "ssh://box")
			r.Provide("git")
			r.Work = r.Mkdir("user", "src", "my.api")
			r.Launch(r.Program("/bin/sh", "-ec", `git init -q; echo one > a; git add a; git -c user.name=t -c user.email=t@example.com commit -qm first; echo two > b`)).Exits(0)

			var said []string
			say := func(args ...string) {
				t.Helper()
				text := fmt.Sprint("reply-number-", len(said))
				cue := model.Script(testmodel.Step{Text: text})
				// Real agents can take longer to start than the rig would wait.
				output, err := r.Command(append(args, cue, "--timeout", "180")...).CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %v: %s", args, err, output)
				}
				rig.Contains(t, string(output), text)
				rig.Contains(t, model.Last(cue).Body, said...)
				said = append(said, text)
			}
			say("run", "-m", agent.Name, "-n", "api")
			conversation := r.Find("api").Info().AgentSessionID
			for range 2 {
				r.OK("move", "api", "--to", "box")
				say("send", "box/api")
				there := r.Find("box/api").Info()
				rig.Equal(t, []any{there.Sandboxed, there.AgentSessionID}, []any{true, conversation})
				b.Sh("cd src/my.api; echo far >> b")

				r.OK("move", "box/api", "--to", "local")
				say("send", "api")
				here := r.Find("api").Info()
				rig.Equal(t, []any{here.Sandboxed, here.AgentSessionID}, []any{false, conversation})
			}
			rig.Equal(t, r.Read("b"), "two\nfar\nfar\n")
			rig.Lacks(t, string(r.Find("api").Events(protocol.KindResumed)[0].Msg), "recap")
		})
	}
}
