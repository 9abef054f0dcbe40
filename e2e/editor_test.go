package e2e

import (
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

func TestStockClientCompletesATurn(t *testing.T) {
	r := parallel(t)
	c := acpClient(r, true)
	s := r.Find(rig.Call(c, protocol.SessionNew, protocol.NewParams{Cwd: r.Work}).SessionID)
	turn := rig.Go(c, protocol.SessionPrompt, s.Params("chunks 3 ;; ask execute make ;; question", protocol.PromptMeta{}))
	approval := c.Next(protocol.RequestPermission)
	rig.Equal(t, approval.Get("params.sessionId").Str, s.SessionID)
	rig.Equal(t, approval.Get("params.toolCall.rawInput.command").Str, "make")
	rig.Equal(t, c.Text(), testagent.Chunks("", 3))
	c.Answer(approval, selected("allow"))

	question := c.Next(protocol.RequestElicit)
	rig.Equal(t, question.Get("params.message").Str, testagent.FormMessage)
	rig.Equal(t, question.Get("params.requestedSchema.properties.@keys").Raw, `["colour","sizes","note"]`)
	c.Answer(question, object{"action": "accept", "content": protocol.Raw(shirt)})
	rig.Equal(t, turn.Wait().StopReason, protocol.StopEndTurn)
	rig.Equal(t, c.Text(), "1\n2\n3\nallowed\n"+shirt+"\n")
	for _, m := range c.Received("") {
		rig.Lacks(t, m.Method, "_acpmux")
	}
}

func TestRequestIsWithdrawnWhenAnotherAnswers(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	quick, slow := joinedClient(r, s), joinedClient(r, s)
	p := s.Prompt("ask execute make")
	shown := slow.Next(protocol.RequestPermission)
	quick.Answer(quick.Next(protocol.RequestPermission), selected("reject"))
	rig.Equal(t, slow.Next(string(protocol.CancelRequest)).Get("params.requestId").Raw, string(shown.ID))
	s.Completes(p)

	// A late answer to the old request must not land on the next one.
	s.Prompt("ask execute deploy")
	slow.Next(protocol.RequestPermission)
	slow.Answer(shown, selected("allow"))
	rig.Equal(t, len(rig.Call(slow, protocol.Info, s.Ref).Pending), 1)
	rig.Equal(t, answers(s), list{"make: reject"})
}

func TestClientErrorIsNotAnAnswer(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	c := joinedClient(r, s)
	p := s.Prompt("ask execute make")
	c.Send(`{"jsonrpc":"2.0","id":` + string(c.Next(protocol.RequestPermission).ID) + `,"error":{"code":-32601,"message":"no such method"}}`)
	s.Respond(rig.Call(c, protocol.Info, s.Ref).Pending[0], "allow")
	rig.Equal(t, s.Completes(p), "allowed\n")
}

func TestQuestionIsTextForAClientWithoutForms(t *testing.T) {
	r := parallel(t)
	s := r.Named("shop")
	c := acpClient(r, false)
	rig.Call(c, protocol.SessionLoad, protocol.LoadParams{Ref: s.Ref})
	turn := rig.Go(c, protocol.SessionPrompt, s.Params("question", protocol.PromptMeta{}))
	rig.Contains(t, string(awaitText(c, testagent.FormMessage).Line), "colour", "blue", "acpmux answer shop")
	r.OK("answer", "shop", shirt)
	turn.Wait()
	rig.Equal(t, len(c.Received(protocol.RequestElicit)), 0)
}

func TestLoadReplaysTheJournal(t *testing.T) {
	r := parallel(t)
	s := r.Named("a")
	s.Say("say one")
	s.Say("say two")
	stop(r, s)
	c := joinedClient(r, s)
	var said list
	for _, m := range c.Received(protocol.NotifyUpdate) {
		if speaker, ok := strings.CutSuffix(m.Get("params.update.sessionUpdate").Str, "_message_chunk"); ok {
			said = append(said, speaker+": "+m.Get("params.update.content.text").Str)
		}
	}
	rig.Equal(t, said, list{"user: say one", "agent: one", "user: say two", "agent: two"})
	rig.Equal(t, opens(s), list{"new"})

	resumed := acpClient(r, true)
	rig.Call(resumed, protocol.SessionResume, protocol.LoadParams{Ref: s.Ref})
	s.Say("say three")
	awaitText(resumed, "say three")
	awaitText(resumed, "three")
	rig.Equal(t, resumed.Text(), "three")
}
