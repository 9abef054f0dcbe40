//go:build sandbox && linux

package machines

import (
	"os"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

// guest returns two machines. The far one has bubblewrap, and the given kind in its daemon's environment.
func guest(t *testing.T, kind string, boundary bool, config object) (r, far *rig.Rig) {
	r = near(t)
	far = r.Far(nil)
	far.OK("daemon", "shutdown")
	far.Provide("bwrap")
	if far.Env[protocol.EnvHostKind] = kind; config == nil {
		config = object{}
	}
	config["websocket"], config["webRoots"], config["sandbox"] = rig.Listening(), list{far.Work}, object{"write": list{far.Path("agent")}}
	far.Configure(config)
	r.AddHost("vm", far, far.URL(), boundary)
	return r, far
}

// escapes reports whether a write outside the working folder lands, when the caller on c prompts a session.
func escapes(c *rig.Conn, far *rig.Rig, session string) bool {
	far.T.Helper()
	outside := far.Path("user", "outside")
	rig.Check(far.T, os.RemoveAll(outside))
	rig.Check(far.T, try(c, protocol.SessionPrompt, object{"sessionId": session, "prompt": text("run touch " + outside)}))
	return far.Exists(outside)
}

func TestGuestsTable(t *testing.T) {
	for name, row := range map[string]struct {
		kind           string
		boundary, web  bool
		config         object
		named, policy  protocol.Policy
		sandbox, lands bool
	}{
		"an owner's boundary":         {boundary: true, policy: "approve-all", lands: true},
		"on a Cloud VM":               {boundary: true, kind: "cloud", policy: "approve-all", lands: true},
		"with a policy":               {boundary: true, named: "ask", policy: "ask", lands: true},
		"with --sandbox":              {boundary: true, sandbox: true, policy: "ask"},
		"vetoed":                      {boundary: true, config: object{"vmHost": false}, policy: "ask"},
		"an owner on an ssh host":     {named: "approve-all", policy: "approve-all"},
		"whatever the host's default": {config: object{"permissionPolicy": "approve-all"}, policy: "ask"},
		"a Cloud VM with no boundary": {kind: "cloud", named: "approve-all", policy: "ask"},
		"a team's VM":                 {boundary: true, kind: "team", named: "approve-all", policy: "ask"},
		"a kind that is not known":    {boundary: true, kind: "Cloud", policy: "ask"},
		"the web, through a boundary": {boundary: true, web: true, policy: "ask"},
	} {
		t.Run(name, func(t *testing.T) {
			r, far := guest(t, row.kind, row.boundary, row.config)
			c := r.Dial()
			if row.web {
				c = r.DialAs(rig.Token)
			}
			start := protocol.Start{Peer: "vm", Name: "a", Policy: row.named, Sandbox: row.sandbox}
			rig.Call(c, protocol.SessionNew, protocol.NewParams{Cwd: far.Work, Meta: protocol.Meta[protocol.Start]{Acpmux: start}})
			// A later spawn, at the person's own prompt, gives the same.
			for _, c := range []*rig.Conn{c, r.Dial()} {
				rig.Equal(t, escapes(c, far, "vm/a"), row.lands)
				info := far.Find("a").Info()
				rig.Equal(t, [2]any{info.Policy, info.Sandboxed}, [2]any{row.policy, !row.lands})
				r.OK("session", "stop", "vm/a")
			}
		})
	}
}

func TestGuestWithABrokenSandboxStartsNothing(t *testing.T) {
	r, far := guest(t, "", false, nil)
	rig.Check(t, os.Remove(far.Path("bin", "bwrap")))
	rig.Check(t, os.WriteFile(far.Path("bin", "bwrap"), []byte("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"), 0o700))
	rig.Contains(t, r.Fails(1, "run", "--host", "vm", "--cwd", far.Work, "touch ran"), "Permission denied")
	rig.Equal(t, len(far.Record()), 0)
}

func TestBoundaryIsDecidedAgainAtEachSpawn(t *testing.T) {
	r, far := guest(t, "cloud", true, nil)
	c, phone := r.Dial(), r.Pair("--approver")
	r.OK("run", "-n", "a", "--host", "vm", "--cwd", far.Work, "run acpmux new -d -n helper")
	rig.Equal(t, [2]bool{escapes(c, far, "vm/a"), escapes(c, far, "vm/helper")}, [2]bool{true, true})

	device, prompt := r.DialAs(phone.Credential), object{"sessionId": "vm/a", "prompt": text("say hi")}
	rig.Refused(t, try(device, protocol.SessionPrompt, prompt), protocol.ReasonUnsandboxed)
	rig.Refused(t, try(far.DialAs(rig.Token), protocol.SessionPrompt, object{"sessionId": "a", "prompt": text("say hi")}), protocol.ReasonUnsandboxed)
	rig.Check(t, try(device, protocol.SessionPrompt, phone.Sign(device, string(protocol.SessionPrompt), prompt)))
	rig.Check(t, try(device, protocol.SessionCancel, object{"sessionId": "vm/a"}))

	r.OK("host", "set", "vm", "vmBoundary=false")
	rig.Equal(t, escapes(c, far, "vm/a"), false)
	helper := far.Find("helper").Await("the sandbox", func(d protocol.Detail) bool { return d.Sandboxed })
	rig.Equal(t, [2]protocol.Policy{helper.Policy, far.Find("a").Info().Policy}, [2]protocol.Policy{"ask", "ask"})

	r.OK("host", "set", "vm", "vmBoundary=true")
	r.OK("session", "stop", "vm/a")
	rig.Equal(t, escapes(c, far, "vm/a"), true)
	agent := far.Find("a").Info().AgentPID
	r.OK("host", "set", "vm", "vmHost=false")
	far.AwaitGone(agent)
	rig.Equal(t, escapes(c, far, "vm/a"), false)
	rig.Equal(t, r.OK("send", "vm/a", "history"), "6 turns\n")
}

func TestBoundaryThatIsTakenBackIsGoneForPromptsQueuedThere(t *testing.T) {
	r, far := guest(t, "", true, nil)
	other := rig.New(t)
	other.AddHost("vm", far, far.URL(), true)
	other.OK("new", "-d", "-n", "theirs", "--host", "vm", "--cwd", far.Work)
	r.OK("new", "-d", "-n", "a", "--host", "vm", "--cwd", far.Work)
	outside := far.Path("user", "outside")
	r.OK("send", "vm/a", "--no-wait", "hang")
	r.OK("send", "vm/a", "--no-wait", "run touch "+outside+" ;; say tried")
	r.OK("host", "set", "vm", "vmBoundary=false")
	far.Find("a").AwaitEvent(protocol.KindText, "tried")
	rig.Equal(t, [2]bool{far.Exists(outside), far.Find("theirs").Info().Sandboxed}, [2]bool{false, false})
}
