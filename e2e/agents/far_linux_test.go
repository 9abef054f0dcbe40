//go:build agents

package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
)

func TestClaudeOnAHostGetsTheAnswersGivenHere(t *testing.T) {
	far, here := claude(t), rig.New(t)
	var profile strings.Builder // a start over a link gets the login shell's environment
	for name, value := range far.Env {
		fmt.Fprintf(&profile, "export %s='%s'\n", name, value)
	}
	far.Write(far.Path("user", ".profile"), profile.String())
	far.Configure(rig.Object{"defaultHarness": far.Name, "websocket": rig.Listening()})
	here.AddHost("box", far.Rig, far.URL(), true)

	options := []rig.Object{{"label": "Small", "description": "S"}, {"label": "Large", "description": "L"}}
	cue := far.Model.Script(step{Tool: "AskUserQuestion", Input: rig.Object{"questions": []rig.Object{
		{"question": "Which one?", "header": "One", "multiSelect": false, "options": options},
		{"question": "Which sizes?", "header": "Sizes", "multiSelect": true, "options": options},
		{"question": "Which name?", "header": "Name", "multiSelect": false, "options": options},
	}}}, step{Text: "noted"})
	here.OK("new", "-d", "-n", "chat", "--host", "box", "--cwd", far.Work)
	send := here.Start("send", "box/chat", cue)
	here.OK("wait", "box/chat", "--until", "permission")
	here.OK("answer", "box/chat", `{"Which one?":"Large","Which sizes?":["Small","Large"],"Which name?":"größer als beide"}`)
	send.Exits(0)
	rig.Contains(t, far.Model.Last(cue).Body, `Which one?\"=\"Large`, "Small, Large", "größer als beide")
}
