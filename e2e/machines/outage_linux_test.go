package machines

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestPromptCancelledOnAHalfDeadLinkNeverRuns(t *testing.T) {
	r, far, line := linked(t)
	c, id := r.Dial(), object{"promptId": "mine"}
	line.Freeze()
	turn := rig.Go(c, rig.Raw(protocol.SessionPrompt), any(rig.WithMeta(object{"sessionId": "box/api", "prompt": text("say given up")}, id)))
	rig.Go(c, rig.Raw(protocol.SessionCancel), any(rig.WithMeta(object{"sessionId": "box/api"}, id)))
	rig.Call(c, protocol.Peers, protocol.Empty{}) // both have been taken
	line.Cut()
	rig.Contains(t, string(turn.Wait()), `"stopReason":"cancelled"`)
	r.OK("send", "box/api", "say next")
	rig.Equal(t, far.Find("api").Recorded(testagent.KindPrompt), list{"say next"})
}

func TestSavedPromptGoesOnlyToTheMachineWithItsSession(t *testing.T) {
	r, far, _ := linked(t)
	far.OK("daemon", "shutdown")
	r.AwaitHost("box", false)
	r.OK("send", "box/api", "--no-wait", "say private")
	r.OK("host", "rm", "box")
	other := r.StandIn(rig.Capable...)
	rig.Do(r, protocol.PeerAdd, protocol.PeerParams{Name: "box", URL: other.URL, Token: "made-up", Wait: true})
	rig.Eventually(t, "the outbox is empty", func() bool { return r.Status().Peers[0].Queued == 0 })
	rig.Equal(t, len(other.Take(string(protocol.SessionPrompt))), 0)
}

func TestWaitWithNoNamesCountsAHostThatIsDown(t *testing.T) {
	r, far, _ := linked(t)
	r.OK("send", "box/api", "--no-wait", "hang")
	rig.Eventually(t, "it is seen to run", func() bool {
		return rig.JSON[protocol.SessionsResult](r, "ls").Sessions[0].Status == protocol.StatusRunning
	})
	far.OK("daemon", "shutdown", "--keep-agents")
	r.AwaitHost("box", false)
	r.Fails(3, "wait", "--timeout", "0.1")
}
