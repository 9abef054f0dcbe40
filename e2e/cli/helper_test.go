package cli

import (
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestAHelpersRequestIsAskedInline(t *testing.T) {
	r := parallel(t)
	r.Named("lead")
	r.Write("task", "ask execute make test\nask execute make deploy")
	term := atTerminal(t, r, "send", "lead", "run acpmux run -n aide - <task 2>/dev/null")
	term.shows("aide asks for permission", "$ make test", "Allow?")
	r.KillDaemon()
	r.OK("deny", "aide")
	term.shows("no answer needed: it was denied", "$ make deploy", "Allow?")
	term.types("y\n")
	term.Exits(0)
	rig.Equal(t, r.Find("aide").Text(), "denied\nallowed\n")
	rig.Equal(t, strings.Count(term.screen.String(), "Allow?"), 2)
}

func TestEditorKeepsAHelpersRequestThroughACrash(t *testing.T) {
	r := parallel(t)
	c, _ := editor(t, r)
	turn := prompt(c, open(r, c), "run acpmux run -n aide ask execute make 2>/dev/null")
	request := c.Next(protocol.RequestPermission)
	r.KillDaemon()
	rig.Call(c, protocol.SessionList, protocol.ListParams{}) // it has connected again
	allow(c, request)
	turn.Wait()
	rig.Equal(t, c.Text(), "allowed\nexit 0\n")
	rig.Equal(t, len(c.Received(protocol.RequestPermission)), 1)
	rig.Equal(t, len(c.Received(string(protocol.CancelRequest))), 0)
}
