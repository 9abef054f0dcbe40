package helpers

import (
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

func editorOf(r *rig.Rig, s rig.Session) *rig.Conn {
	r.T.Helper()
	params := protocol.InitializeParams{ProtocolVersion: 1}
	params.ClientCapabilities.Elicitation.Form = &protocol.Empty{}
	c := r.Dial()
	rig.Call(c, protocol.Initialize, params)
	rig.Call(c, protocol.SessionLoad, protocol.LoadParams{Ref: s.Ref})
	return c
}

func TestEditorOfTheParentAnswersForAHelper(t *testing.T) {
	r := parallel(t)
	lead := r.Named("lead")
	editor := editorOf(r, lead)
	aide := helperOf(r, lead, "aide", "ask execute first\nask execute second\nquestion")

	first := editor.Next(protocol.RequestPermission)
	rig.Equal(t, first.Get("params.sessionId").Str, lead.SessionID)
	rig.Contains(t, first.Get("params.toolCall.title").Str, "[helper aide]", "first")
	editor.Answer(first, object{"outcome": object{"outcome": "selected", "optionId": "allow"}})
	editor.Await("the end of its tool call", func(m rig.Message) bool {
		return m.Get("params.update.toolCallId").Str == first.Get("params.toolCall.toolCallId").Str && m.Get("params.update.status").Str == "completed"
	})

	second := editor.Next(protocol.RequestPermission)
	r.OK("deny", "aide")
	rig.Equal(t, editor.Next(string(protocol.CancelRequest)).Get("params.requestId").Raw, string(second.ID))

	// An editor that comes after a restart gets what is still open, and only that.
	editor.Next(protocol.RequestElicit)
	r.OK("daemon", "restart")
	late := editorOf(r, lead)
	question := late.Next(protocol.RequestElicit)
	rig.Contains(t, question.Get("params.message").Str, "[helper aide]")
	rig.Equal(t, len(late.Received(protocol.RequestPermission)), 0)
	late.Answer(question, object{"action": "decline"})
	aide.AwaitStatus(protocol.StatusReady)
	rig.Equal(t, aide.Text(), "allowed\ndenied\ndecline\n")
	awaitCopies(lead, 0)
	rig.Contains(t, r.OK("history", "lead"), "Helper asked: `aide: first`", "Answer to the helper: `denied")
}

func TestRequestsShowInEveryChatAbove(t *testing.T) {
	r := parallel(t)
	lead := r.Named("lead")
	attach := r.Start("attach", "lead")
	middle := helperOf(r, lead, "middle", "say ready")
	// They run alike, so their requests have the same id.
	helperOf(r, middle, "left", "ask execute on-the-left")
	right := helperOf(r, middle, "right", "ask execute on-the-right")
	open := awaitCopies(lead, 2)
	awaitCopies(middle, 2)
	attach.Prints("left asks for permission")
	attach.Prints("right asks for permission")

	rig.Contains(t, r.OK("pending", "lead"), "on-the-left", "acpmux allow right --id")
	rig.Contains(t, r.OK("wait", "lead", "--until", "permission"), "a helper asks")
	rig.Equal(t, len(rig.JSON[protocol.PendingResult](r, "pending").Pending), 2)
	rig.Contains(t, r.Fails(2, "allow", "lead"), "left --id", "right --id")
	rig.Contains(t, r.Fails(1, "allow", "lead", "--id", open[0].PermissionID), "no open request")

	r.OK("session", "rm", "left")
	rig.Equal(t, awaitCopies(lead, 1)[0].SessionID, right.SessionID)
	rig.Contains(t, lead.Say("run acpmux allow @"), "only the person", "exit 1")
	r.OK("allow", "lead")
	right.AwaitEvent(protocol.KindText, "allowed")
	awaitCopies(lead, 0)
	awaitCopies(middle, 0)
}

func TestAHelpersRequestOutlastsItsParentsTurn(t *testing.T) {
	r := parallel(t)
	lead := r.Named("lead")
	aide := helperOf(r, lead, "aide", "ask execute make")
	awaitCopies(lead, 1)
	r.OK("session", "stop", "lead")
	rig.Equal(t, len(lead.Info().HelperPending), 1)
	r.OK("session", "fork", "lead", "-n", "copy")
	rig.Equal(t, len(r.Find("copy").Info().HelperPending), 0)
	r.OK("session", "rm", "lead")
	r.OK("allow", "aide")
	aide.AwaitEvent(protocol.KindText, "allowed")
}

func TestOnPermissionCoversHelpers(t *testing.T) {
	r := parallel(t)
	r.Named("lead")
	reply := r.OK("send", "lead", "--on-permission", "deny", "run acpmux run -n aide ask execute make")
	rig.Contains(t, reply, "denied\n", "exit 5")
}

func TestAnAgentsMessagesAreLabelled(t *testing.T) {
	r := parallel(t)
	aide := helperOf(r, r.Named("lead"), "aide", "say from above")
	aide.Say("say from the person")
	r.OK("session", "rm", "lead")
	const label = "[from an agent: lead]"
	rig.Contains(t, r.OK("history", "aide"), "## "+label+", ", "## You, ")
	attach := r.Start("attach", "aide")
	attach.Prints("> " + label + " say from above")
	attach.Prints("> say from the person")
	rig.Contains(t, editorOf(r, aide).Next(protocol.NotifyUpdate).Get("params.update.content.text").Str, label)
}
