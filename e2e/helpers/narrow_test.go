package helpers

import (
	"os"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestNarrowingReachesPastARemovedHelper(t *testing.T) {
	r := parallel(t)
	lead := r.Create(protocol.Start{Name: "lead", Policy: protocol.PolicyApproveAll})
	rig.Contains(t, lead.Say("run acpmux new -d -n middle --policy approve-all"), "exit 0")
	rig.Contains(t, r.Find("middle").Say("run acpmux new -d -n leaf --policy approve-all"), "exit 0")
	rig.Contains(t, lead.Say("run acpmux session rm middle"), "exit 0")
	r.OK("session", "set", "lead", "policy=deny-all")
	rig.Equal(t, r.Find("leaf").Info().Policy, protocol.PolicyDenyAll)
}

func TestNarrowingReachesAHelperThatIsBeingMade(t *testing.T) {
	r := parallel(t)
	lead := r.Create(protocol.Start{Name: "lead", Policy: protocol.PolicyApproveAll})
	lead.Completes(lead.Prompt("chunks 100000")) // so that a fork takes a while
	narrower := r.Dial()
	forking := lead.Prompt("run acpmux session fork @ -n copy --policy approve-all")
	rig.Eventually(t, "the fork has its rights", func() bool {
		folders, _ := os.ReadDir(r.Home.Path("sessions"))
		return len(folders) == 2
	})
	rig.Call(narrower, protocol.SetPolicy, protocol.SetPolicyParams{Ref: lead.Ref, Policy: protocol.PolicyAsk})
	rig.Contains(t, lead.Completes(forking), "exit 0")
	rig.Equal(t, r.Find("copy").Info().Policy, protocol.PolicyAsk)
}
