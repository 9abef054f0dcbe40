package machines

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func TestAnswersAreCarriedOrRefused(t *testing.T) {
	r := near(t)
	current, older := r.StandIn(rig.Capable...), r.StandIn(protocol.CanVia, protocol.CanAttach)
	lease(r, "new", current.URL, false)
	lease(r, "old", older.URL, false)
	respond := func(host, answers string) error {
		params := object{"sessionId": host + "/old", "permissionId": "7", "optionId": "allow"}
		if answers != "" {
			params["answers"] = protocol.Raw(answers)
		}
		return try(r.Dial(), protocol.Respond, params)
	}
	for _, answers := range (list{`["a"]`, `"a"`, `null`, `{"a":"` + strings.Repeat("x", protocol.MaxAnswers) + `"}`}) {
		rig.Refused(t, respond("new", answers), protocol.ReasonBadAnswers)
	}
	const answers = `{"z":["b","a"],"n":12345678901234567890,"Größe?":"\"x\"\n"}`
	rig.Refused(t, respond("old", answers), protocol.ReasonAnswersUnsupported, "old")
	rig.Equal(t, len(current.Take(string(protocol.Respond)))+len(older.Take(string(protocol.Respond))), 0)

	rig.Check(t, respond("new", answers))
	rig.Equal(t, current.Take(string(protocol.Respond))[0].Get("params.answers").Raw, answers)
	rig.Check(t, respond("old", ""))
	rig.Lacks(t, string(older.Take(string(protocol.Respond))[0].Line), "answers")
}

func TestBadWordFromAHostEndsOnlyItsLink(t *testing.T) {
	r := near(t)
	own := r.Named("own")
	own.Prompt("ask execute deploy")
	card := own.AwaitPending(1)[0]
	event := func(dir, kind, msg string) string {
		return fmt.Sprintf(`%sold-id","seq":5,"at":1,"dir":%q,"kind":%q,"msg":%s}}`, protocol.EventPrefix, dir, kind, msg)
	}
	chunk := func(more string) string {
		return event("in", protocol.KindText, protocol.UpdatePrefix+`"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"forged"}}`+more+`}}`)
	}
	for name, frame := range map[string]string{
		"not JSON":          "hello",
		"oversize":          strings.Repeat("x", protocol.MaxMessage+protocol.MaxEnvelope+2),
		"too deep":          `{"method":"x","params":` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}",
		"our session's id":  `{"method":"_acpmux/session_changed","params":{"session":{"sessionId":"` + own.SessionID + `","name":"x"}}}`,
		"an id with quotes": `{"method":"_acpmux/session_changed","params":{"session":{"sessionId":"a\",\"b","name":"x"}}}`,
		"update for ours":   chunk(`,"sessionId":"` + own.SessionID + `"`),
		"place of its own":  chunk(`,"_meta":{"acpmux":{"seq":1}}`),
		"kind with quotes":  event("in", `a","b`, "{}"),
		"our request":       event("mux", protocol.KindHelperRequest, `{"sessionId":"`+own.SessionID+`","permissionId":"`+card.PermissionID+`","request":{"command":"ls"}}`),
	} {
		t.Log(name)
		vm := r.StandIn(rig.Capable...)
		lease(r, "vm", vm.URL, false)
		c := r.Dial()
		rig.Check(t, try(c, protocol.SessionPrompt, spawning[string(protocol.SessionPrompt)]))
		vm.On(string(protocol.Initialize), func(rig.Message) string { return "" })
		vm.Say(frame)
		r.AwaitHost("vm", false)
		for _, m := range c.Received("") {
			rig.Lacks(t, string(m.Line), "forged", `"sessionId":"`+own.SessionID)
		}
		rig.Equal(t, len(own.Info().Pending), 1)
	}
}

func TestHostCanCallNothingAndAnswerForNoOther(t *testing.T) {
	r := near(t)
	own, vm := r.Named("own"), r.StandIn(rig.Capable...)
	own.Prompt("ask execute deploy")
	card := own.AwaitPending(1)[0]
	lease(r, "vm", vm.URL, true)
	vm.Say(`{"id":1,"method":"_acpmux/kill","params":{"sessionId":"own","purge":true}}`)
	vm.Say(`{"id":2,"method":"_acpmux/status"}`)
	vm.Answer(string(protocol.Info), `{"sessionId":"`+own.SessionID+`","pending":[{"permissionId":"`+card.PermissionID+`","request":{"options":[{"optionId":"allow","kind":"allow_once"}]}}]}`)
	rig.Contains(t, r.Fails(1, "allow", "vm/old"), "vm sent something")
	rig.Equal(t, len(own.Info().Pending), 1)
	rig.Equal(t, vm.Take(""), nil)
}

func TestStartIsNotSentAgainAfterADrop(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	lease(r, "vm", vm.URL, true)
	vm.On(string(protocol.AgentStart), func(rig.Message) string { return "" })
	rig.Refused(t, try(r.Dial(), protocol.AgentStart, spawning[string(protocol.AgentStart)]), protocol.ReasonLost)
	rig.Eventually(t, "it connects again", func() bool { return vm.Connections() == 2 && r.Status().Peers[0].Connected })
	rig.Equal(t, len(vm.Take(string(protocol.AgentStart))), 1)
}

func TestOpenRequestsOfAHostAreBoundedInEveryField(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	vm.Answer(string(protocol.Events), `{"session":{"sessionId":"old-id","name":"old"}}`)
	lease(r, "vm", vm.URL, false)
	rig.Check(t, try(r.Dial(), protocol.Attach, object{"sessionId": "vm/old", "limit": 0, "kinds": list{"status"}, "eventStream": true}))
	rig.Eventually(t, "the link follows it", func() bool { return len(vm.Take(string(protocol.Attach))) > 0 })
	vm.On(string(protocol.Initialize), func(rig.Message) string { return "" })
	title := strings.Repeat("x", 30<<20)
	for seq := 1; seq <= 9; seq++ {
		vm.Say(fmt.Sprintf(`%sold-id","seq":%d,"at":1,"dir":"mux","kind":%q,"msg":{"permissionId":"%[2]d","request":{"toolCall":{"title":"%[4]s"}}}}}`,
			protocol.EventPrefix, seq, protocol.KindPermission, title))
	}
	r.AwaitHost("vm", false)
	rig.Contains(t, r.Read(r.Home.Log()), "more open requests")
}

// Each {} is three bytes on the wire, and a hundred times that once it is decoded.
func TestReplyOfEmptyValuesDoesNotSwell(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	lease(r, "vm", vm.URL, false)
	vm.Answer(string(protocol.Info), `{"sessionId":"old-id","pending":[`+strings.Repeat("{},", 1_000_000)+`{}]}`)
	rig.Refused(t, try(r.Dial(), protocol.Info, object{"sessionId": "vm/old"}), protocol.ReasonPeerFault, "values")
}
