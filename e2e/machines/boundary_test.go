package machines

import (
	"os"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

// spawning are the requests that can start an agent on the host "vm", each with a boundary of the client's own making.
var spawning = map[string]object{
	string(protocol.SessionNew):    {"cwd": "/work", "_meta": object{"acpmux": object{"peer": "vm", "env": object{"KEY": "made-up-key"}}}},
	string(protocol.AgentStart):    {"cwd": "/work", "vm_kind": "owner", "_meta": object{"acpmux": object{"peer": "vm"}}},
	string(protocol.SessionFork):   {"sessionId": "vm/old"},
	string(protocol.SessionPrompt): {"sessionId": "vm/old", "prompt": text("hello")},
}

// marks returns the vmBoundary and via that the host gets with a request, or "refused".
func marks(t *testing.T, c *rig.Conn, vm *rig.StandIn, method string) string {
	t.Helper()
	err := try(c, protocol.Method[any, any](method), rig.WithMeta(spawning[method], object{"vmBoundary": true}))
	sent := vm.Take(method)
	if err != nil {
		rig.Equal(t, len(sent), 0)
		return "refused"
	}
	rig.Equal(t, len(sent), 1)
	rig.Lacks(t, string(sent[0].Line), "made-up-key", `"peer"`)
	return sent[0].Get("params._meta.acpmux.vmBoundary").Raw + sent[0].Get("params._meta.acpmux.via").Str
}

func TestOnlyAnOwnersStartCarriesTheBoundary(t *testing.T) {
	r := near(t)
	claiming := func(c *rig.Conn, claim object) *rig.Conn {
		rig.Check(t, try(c, protocol.Initialize, rig.WithMeta(nil, claim)))
		return c
	}
	callers := []struct {
		conn *rig.Conn
		want string
	}{
		{r.Dial(), "true"}, {r.DialAs(r.Page()), "true"}, {r.DialAs(rig.Token, protocol.PeerTokenHeader, r.PeerToken()), "true"},
		{r.DialAs(rig.Token), "web"}, {claiming(r.DialAs(r.PeerToken()), object{"via": "web"}), "web"},
		{claiming(r.DialAs(rig.Token), object{"via": "device"}), "web"}, {claiming(r.DialAs(r.PeerToken()), object{"via": "agent"}), "agent"},
		{r.DialAs(r.Pair().Credential), "device"}, {r.DialAs(r.Pair("--approver").Credential), "device"},
		{r.DialAs(r.Pair("--read-only").Credential), "refused"},
	}
	for _, capable := range []bool{true, false} {
		for _, boundary := range []any{true, false, nil, "true", 1, "owner"} {
			vm := r.StandIn(protocol.CanStart)
			if capable {
				vm = r.StandIn(rig.Capable...)
			}
			lease(r, "vm", vm.URL, boundary)
			for _, caller := range callers {
				want := caller.want
				if want == "true" && boundary != true {
					want = ""
				} else if want != "true" && !capable {
					want = "refused"
				}
				for method := range spawning {
					if got := marks(t, caller.conn, vm, method); got != want {
						t.Errorf("%s by the caller that has %q, with vmBoundary %#v and capable %v: got %q, want %q", method, caller.want, boundary, capable, got, want)
					}
				}
			}
		}
	}
}

func TestReloadSwitchesASavedBoundaryAndLeavesALeaseAlone(t *testing.T) {
	r := near(t)
	saved, leased := r.StandIn(rig.Capable...), r.StandIn(rig.Capable...)
	lease(r, "other", leased.URL, true)
	c := r.Dial()
	for _, on := range []bool{true, false, true} {
		r.Configure(object{"peers": object{"vm": object{"url": saved.URL, "vmBoundary": on}, "other": object{"url": saved.URL}}})
		r.OK("daemon", "reload")
		for method := range spawning {
			rig.Equal(t, marks(t, c, saved, method) == "true", on)
		}
		r.OK("new", "-d", "--host", "other", "--cwd", "/work")
		rig.Equal(t, leased.Take(string(protocol.SessionNew))[0].Get("params._meta.acpmux.vmBoundary").Raw, "true")
	}
	rig.Equal(t, saved.Connections()+leased.Connections(), 2)
}

func TestAddingAHostNeverMakesABoundary(t *testing.T) {
	r := near(t)
	r.Write(r.Home.Config(), "// mine\n"+r.Read(r.Home.Config()))
	vm, elsewhere, c := r.StandIn(rig.Capable...), r.StandIn(rig.Capable...), r.Dial()
	add := func(to *rig.StandIn) string {
		rig.Check(t, try(c, protocol.PeerAdd, object{"name": "vm", "url": to.URL, "token": "made-up-token", "vmBoundary": true}))
		return marks(t, c, to, string(protocol.SessionNew))
	}
	rig.Equal(t, add(vm), "")
	r.OK("host", "set", "vm", "vmBoundary=true")
	rig.Equal(t, add(vm), "true")
	rig.Equal(t, add(elsewhere), "")
	rig.Refused(t, try(c, protocol.PeerLease, object{"name": "vm", "url": vm.URL, "vmBoundary": true}), protocol.ReasonNameTaken)
	rig.Contains(t, r.Read(r.Home.Config()), "// mine", "made-up-token")
	rig.Lacks(t, r.OK("host", "ls", "--json")+r.OK("daemon", "status", "--json")+r.OK("audit", "--json"), "made-up-token")
	rig.Equal(t, rig.Call(r.DialAs(rig.Token), protocol.Peers, protocol.Empty{}).Peers[0].URL, "")
	for _, url := range (list{"ws://host.test", "http://127.0.0.1", "ssh://-oProxyCommand=x", "ssh://me:secret@box", "box"}) {
		r.Fails(2, "host", "add", "bad", url)
	}
	r.OK("host", "rm", "vm")
	rig.Contains(t, r.Fails(1, "send", "vm/old", "hello"), "no host")
}

func TestLeaseLivesAsLongAsItsConnection(t *testing.T) {
	r := near(t)
	first, second := r.StandIn(rig.Capable...), r.StandIn(rig.Capable...)
	old, current := lease(r, "vm", first.URL, true), lease(r, "vm", second.URL, false)
	marker := rig.Call(old, protocol.PeerLease, protocol.LeaseParams{PeerParams: protocol.PeerParams{Name: "marker", URL: first.URL}})
	old.Close()
	rig.Eventually(t, "the lease "+marker.Name+" ends", func() bool { return len(r.Status().Peers) == 1 })
	rig.Equal(t, marks(t, r.Dial(), second, string(protocol.SessionNew)), "")
	rig.Lacks(t, r.Read(r.Home.Config()), "vm")
	current.Close()
	rig.Eventually(t, "the lease ends", func() bool { return len(r.Status().Peers) == 0 })
	rig.Equal(t, r.Exists(r.Home.Path("peers")), false)
}

func TestOnlyTheExactVMKindAsksForTheBoundary(t *testing.T) {
	r := near(t)
	for _, kind := range (list{"owner", "Owner", "owner ", "team", "", "true"}) {
		vm := r.StandIn(rig.Capable...)
		connect := r.Start("remote", "connect", "vm", vm.URL, "--vm-kind", kind)
		connect.Prints("online")
		rig.Check(t, try(r.Dial(), protocol.AgentStart, spawning[string(protocol.AgentStart)]))
		sent := vm.Take(string(protocol.AgentStart))[0]
		want := ""
		if kind == "owner" {
			want = `true"owner"`
		}
		rig.Equal(t, sent.Get("params._meta.acpmux.vmBoundary").Raw+sent.Get("params.vm_kind").Raw, want)
		rig.Check(t, connect.Process.Signal(os.Interrupt))
		connect.Exits(130)
	}
}

func TestStartNamesThePersonsPolicyAndFolder(t *testing.T) {
	r := near(t)
	vm := r.StandIn(rig.Capable...)
	lease(r, "vm", vm.URL, true)
	sent := func(args ...string) (policyAndCwd string) {
		r.OK(append(list{"new", "-d", "--host", "vm"}, args...)...)
		m := vm.Take(string(protocol.SessionNew))[0]
		return m.Get("params._meta.acpmux.policy").Str + " " + m.Get("params.cwd").Str
	}
	rig.Contains(t, r.Fails(1, "new", "-d", "--host", "vm"), "same path under the home")
	r.Work = r.Mkdir("user", "src", "api")
	rig.Equal(t, sent(), " ~/src/api")
	r.Configure(object{"permissionPolicy": "approve-reads", "presets": object{"review": object{"policy": "deny-all"}}})
	r.OK("daemon", "reload")
	rig.Equal(t, sent("--cwd", "/srv"), "approve-reads /srv")
	rig.Equal(t, sent("-p", "review", "--cwd", "docs"), "deny-all ~/src/api/docs")
}
