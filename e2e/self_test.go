package e2e

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestAgentCannotWaitForItsOwnTurn(t *testing.T) {
	r := parallel(t)
	s := r.Create(protocol.Start{Name: "a"})
	for command, next := range map[string]string{
		"send @ hello": "--no-wait", "send a hello": "--no-wait", "wait @": "end the turn", "wait a": "end the turn",
	} {
		rig.Contains(t, s.Say("run "+r.Acpmux+" "+command+" --timeout 2 2>&1"), next, "exit 2")
	}
	rig.Contains(t, s.Say("run "+r.Acpmux+" send @ --no-wait hello"), "exit 0")
}
