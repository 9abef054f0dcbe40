package machines

import (
	"os"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/testagent"
	"github.com/acpmux/acpmux/protocol"
)

// linked returns two machines. The far one is a VM boundary, so that it needs no sandbox, and has the session "api".
func linked(t *testing.T) (r, far *rig.Rig, line *rig.Line) {
	r = near(t)
	far = r.Far(nil)
	line, url := r.LineTo(far, nil)
	r.AddHost("box", far, url, true)
	rig.Equal(t, r.OK("new", "-d", "-n", "api", "--host", "box", "--cwd", far.Work, "--policy", "ask"), "box/api\n")
	return r, far, line
}

func TestEveryCommandTakesAHostsSession(t *testing.T) {
	r, far, _ := linked(t)
	r.Env["NEAR"] = "near"
	rig.Equal(t, r.OK("run", "--host", "box", "--cwd", far.Work, "env NEAR ;; env PATH"), "unset\n"+far.Env["PATH"]+"\n")
	rig.Equal(t, r.OK("exec", "--host", "box", "--cwd", far.Work, "cwd"), far.Work+"\n")
	rig.Contains(t, r.Fails(1, "run", "--host", "box", "--cwd", "~/absent", "hi"), "box: ", far.Path("user", "absent"))
	rig.Equal(t, r.OK("ensure", "box/api", "--cwd", far.Work), "box/api\n")
	rig.Equal(t, r.OK("send", "box/ap", "say hello"), "hello\n")
	rig.Equal(t, r.OK("last", "api"), "hello\n")
	rig.Contains(t, r.OK("history", "box/api"), "say hello")
	rig.Contains(t, r.OK("ls"), "box/api", "ready")
	r.OK("session", "set", "box/api", "model=large", "policy=approve-edits")
	r.OK("session", "rules", "box/api", "allow", "execute", "make")
	r.OK("session", "tag", "box/api", "team=a")
	rig.Equal(t, r.OK("send", "box/api", "settings ;; ask execute make"), "mode=ask model=large effort=low\nallowed\n")
	r.Fails(1, "send", "box/api", "fail no model")
	r.Fails(3, "send", "box/api", "--timeout", "0.2", "hang")
	rig.Equal(t, r.OK("session", "fork", "box/api", "copy"), "box/copy\n")
	rig.Contains(t, r.OK("session", "export", "box/copy"), "say hello")
	r.OK("session", "rename", "box/copy", "other")
	r.OK("session", "stop", "box/other")
	r.OK("session", "rm", "box/other")
	r.Fails(4, "send", "box/other", "hello")
	rig.Contains(t, r.OK("trust", "--host", "box", far.Work), "trusted")
	rig.Contains(t, r.OK("audit", "box/api"), "peer", "make")
	rig.Eventually(t, "only two are left", func() bool { return far.Status().Sessions == 2 })
}

func TestApprovalIsSignedForThePersonOnly(t *testing.T) {
	r, far, _ := linked(t)
	api, phone := far.Find("api"), r.Pair("--approver")
	send := r.Start("send", "box/api", "ask execute make ;; ask execute deploy ;; ask execute ship")
	send.Prints("acpmux allow box/api")
	rig.Contains(t, r.OK("pending"), "box/api", "make")
	rig.Contains(t, r.Named("agent").Say("run acpmux allow box/api"), "only the person", "exit 1")
	r.OK("allow", "box/api")

	next := func(command string) object {
		d := api.Await(command, func(d protocol.Detail) bool { return len(d.Pending) == 1 && d.Pending[0].Request.Command == command })
		return object{"sessionId": "box/api", "permissionId": d.Pending[0].PermissionID, "optionId": "allow"}
	}
	allow, c := next("deploy"), r.DialAs(phone.Credential)
	for _, unsigned := range []*rig.Conn{c, r.DialAs(rig.Token), r.DialAs(r.PeerToken())} {
		rig.Refused(t, try(unsigned, protocol.Respond, allow), protocol.ReasonPersonOnly)
	}
	rig.Check(t, try(c, protocol.Respond, phone.Sign(c, string(protocol.Respond), allow)))

	// A revocation reaches the host, and one made there holds whatever the link says.
	allow = next("ship")
	signed := phone.Sign(c, string(protocol.Respond), allow)
	r.OK("devices", "revoke", phone.Device.ID)
	rig.Refused(t, try(r.DialAs(rig.Token), protocol.Respond, signed), protocol.ReasonBadProof)
	far.OK("devices", "revoke", rig.JSON[protocol.DevicesResult](far, "devices").Devices[0].ID)
	r.OK("daemon", "restart")
	rig.Contains(t, r.Fails(1, "allow", "box/api"), "not an approver's")
	rig.Check(t, try(r.DialAs(rig.Token), protocol.Respond, object{"sessionId": "box/api", "permissionId": allow["permissionId"], "optionId": "reject"}))
	rig.Equal(t, send.Exits(0).Stdout, "allowed\nallowed\ndenied\n")
}

func TestEditorUsesAHostsSession(t *testing.T) {
	r, _, line := linked(t)
	r.OK("send", "box/api", "chunks 30000")
	c := r.Dial()
	ref := protocol.Ref{SessionID: rig.Call(c, protocol.SessionLoad, protocol.LoadParams{Ref: protocol.Ref{SessionID: "box/api"}}).SessionID}
	rig.Equal(t, c.Text(), testagent.Chunks("", 30000))
	turn := rig.Go(c, rig.Raw(protocol.SessionPrompt), any(object{"sessionId": ref.SessionID, "prompt": text("ask execute make")}))
	asked := c.Next(protocol.RequestPermission)
	line.Cut()
	c.Await("word of the drop", func(m rig.Message) bool { return strings.Contains(string(m.Line), "unreachable") })
	c.Answer(asked, object{"outcome": object{"outcome": "selected", "optionId": "allow"}})
	turn.Wait()
	rig.Equal(t, strings.HasSuffix(c.Text(), "allowed\n"), true)
	rig.Equal(t, len(c.Received(protocol.RequestPermission)), 1)
}

func TestStreamOutlastsDropsAndCrashes(t *testing.T) {
	r, far, line := linked(t)
	send := r.Start("send", "box/api", "chunks 100000 every=1ms until=enough ;; say end")
	send.Prints("1\n")
	wait := r.Start("wait", "box/api")
	for range 3 {
		for _, fault := range []func(){line.Cut, far.KillDaemon, r.KillDaemon, func() { far.OK("daemon", "restart") }} {
			fault()
			before := len(send.Out.String())
			rig.Eventually(t, "more arrives", func() bool { return len(send.Out.String()) > before+500 })
		}
	}
	far.Open("enough")
	reply := send.Exits(0).Stdout
	rig.Equal(t, reply, testagent.Chunks("", strings.Count(reply, "\n")-1)+"end\n")
	wait.Exits(0)
	rig.Equal(t, len(far.Find("api").Recorded(testagent.KindPrompt)), 1)
}

func TestSlowClientCatchesUpFromTheHost(t *testing.T) {
	r, far, _ := linked(t)
	unread, output, err := os.Pipe()
	rig.Check(t, err)
	slow := r.Command("send", "box/api", "prose 6000 4000")
	slow.Stdout = output
	send := r.Launch(slow)
	rig.Check(t, output.Close())
	far.Find("api").AwaitEvent(protocol.KindTurnResult, "completed")
	var want strings.Builder
	for i := range 6000 {
		want.WriteString(testagent.Prose(i+1, 4000))
	}
	var got strings.Builder
	_, err = unread.WriteTo(&got)
	rig.Check(t, err)
	send.Exits(0)
	rig.Equal(t, strings.TrimSpace(got.String()), strings.TrimSpace(want.String()))
}

func TestCaseAnswersToAQuestionAreDropped(t *testing.T) {
	r, _, _ := linked(t)
	const shirt = `{"colour":"red","note":"größe \"x\"\n","sizes":["S","L"]}`
	send := r.Start("send", "box/api", "question")
	r.OK("wait", "box/api", "--until", "permission")
	r.OK("answer", "box/api", shirt)
	rig.Equal(t, send.Exits(0).Stdout, shirt+"\n")
}

func TestCaseHalfDeadLinkLooksConnected(t *testing.T) {
	r, far, line := linked(t)
	line.Freeze()
	send := r.Start("send", "box/api", "say once")
	rig.Contains(t, r.AwaitHost("box", false).Problem, "stopped answering")
	rig.Contains(t, r.OK("ls"), "box/api", "unreachable")
	rig.Equal(t, r.OK("run", "say here"), "here\n")
	line.Cut()
	rig.Equal(t, send.Exits(0).Stdout, "once\n")
	rig.Equal(t, far.Find("api").Recorded(testagent.KindPrompt), list{"say once"})
}

func TestCaseQueuedMessageNeverWakesItsSession(t *testing.T) {
	r, far, _ := linked(t)
	r.OK("session", "stop", "box/api")
	far.OK("daemon", "shutdown")
	r.AwaitHost("box", false)
	rig.Contains(t, r.Start("pending").Exits(0).Stderr, "requests on box are not shown")
	r.OK("send", "box/api", "--no-wait", "say first")
	given := r.Start("send", "box/api", "say given up")
	given.Prints("queued until")
	rig.Check(t, given.Process.Signal(os.Interrupt))
	given.Exits(130)
	r.OK("send", "box/api", "--no-wait", "say second")
	r.OK("daemon", "restart")
	r.KillDaemon()
	rig.Contains(t, r.OK("ls"), "box/api", "unreachable")

	api := far.Find("api")
	api.AwaitEvent(protocol.KindText, "second")
	rig.Equal(t, api.Recorded(testagent.KindPrompt), list{"say first", "say second"})
	rig.Eventually(t, "the outbox is empty", func() bool { return !r.Exists(r.Home.Path("peers", "box", "outbox.json")) })
}

func TestCaseIDsCollideAcrossHosts(t *testing.T) {
	r, one, _ := linked(t)
	two := r.Far(nil)
	r.AddHost("vm", two, two.URL(), true)
	r.OK("new", "-d", "-n", "api", "--host", "vm", "--cwd", two.Work, "--policy", "ask")
	for _, name := range (list{"box/api", "vm/api"}) {
		r.OK("send", name, "--no-wait", "ask execute make")
	}
	r.OK("wait", "box/api", "vm/api", "--all")
	open := rig.JSON[protocol.PendingResult](r, "pending").Pending
	rig.Equal(t, list{open[0].Name, open[1].Name, open[0].PermissionID}, list{"box/api", "vm/api", open[1].PermissionID})
	rig.Contains(t, r.Run("allow", "api").Stderr, "box/api, vm/api")
	r.OK("allow", "vm/api")
	two.Find("api").AwaitStatus(protocol.StatusReady)
	rig.Equal(t, len(one.Find("api").Info().Pending), 1)
}

func TestAgentPromptsItsGrantedChatAndAllowsNothing(t *testing.T) {
	r, far, _ := linked(t)
	asker := r.Named("asker")
	waiting := asker.Prompt("run acpmux run -n job --host box --cwd " + far.Work + " --policy ask say first")
	r.OK("agents", "dialog", "answer", openAsk(r).ID, "--selection", "start")
	rig.Contains(t, asker.Completes(waiting), "first\n", "exit 0")
	job := far.Find("job")
	from := rig.Decode[protocol.UserMessage](r, job.Events(protocol.KindUserMessage)[0].Msg).From
	rig.Equal(t, [3]any{job.Info().Sandboxed, from.Kind, from.Key != ""}, [3]any{false, "peer", true})

	r.KillDaemon()
	rig.Contains(t, asker.Say("run acpmux send box/job --no-wait ask execute make"), "exit 0")
	job.AwaitPending(1)
	rig.Contains(t, asker.Say("run acpmux allow box/job 2>&1"), "only the person", "exit 1")
	rig.Contains(t, asker.Say("run acpmux send box/api hello 2>&1"), "outside the sandbox", "exit 1")
	rig.Contains(t, r.Named("other").Say("run acpmux send box/job hello 2>&1"), "outside the sandbox", "exit 1")
}

func TestPromptForAHostThatLostPowerRunsWhenItIsBack(t *testing.T) {
	r, far, _ := linked(t)
	id := far.Find("api").SessionID
	r.OK("send", "box/api", "say kept")
	r.OK("send", "box/api", "say lost")
	rig.Eventually(t, "the last events are known here", func() bool {
		return rig.JSON[protocol.SessionsResult](r, "ls").Sessions[0].LastSeq == far.Find("api").Info().LastSeq
	})
	status := far.Status()
	far.Freeze(status.PID)
	far.Kill(status.KeeperPID)
	far.Kill(status.PID)
	segment := far.Home.Path("sessions", id, "00000000000000000001.ndjson")
	kept, _, _ := strings.Cut(far.Read(segment), "say lost")
	far.Write(segment, kept)
	far.Write(far.Home.Path("run", "life.json"), strings.Replace(far.Read(far.Home.Path("run", "life.json")), `"boot":"`, `"boot":"earlier`, 1))

	r.AwaitHost("box", false)
	send := r.Start("send", "box/api", "chunks 3")
	send.Prints("queued until")
	far.Status()
	rig.Equal(t, send.Exits(0).Stdout, "1\n2\n3\n")
}
