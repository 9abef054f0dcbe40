package authority

import (
	"fmt"
	"testing"

	"github.com/acpmux/acpmux/protocol"
)

var (
	local   = OnSocket(Process{})
	agent   = OnSocket(Process{Session: "self"})
	stray   = OnSocket(Process{Marked: true})
	page    = OnListener(Credentials{App: true, Loopback: true})
	peer    = OnListener(Credentials{PeerToken: true, Private: true})
	web     = OnListener(Credentials{Token: true})
	device  = OnListener(Credentials{Device: "d"})
	reader  = OnListener(Credentials{Device: "d", ReadOnly: true})
	callers = []Caller{{}, local, agent, stray, InSandbox("self"), page, peer, web, device, reader}
	rights  = []Right{"", "Owner", Read, Decline, Prompt, Start, Offer, Delete, Owner, Person, Lasting, Present, Admin}
	laptop  = Machine{Linux: true, VMHost: true, Personal: true}
)

func via(c Caller, word string) Caller { return c.Narrow(Claims{Via: &word}) }

func same[T comparable](t *testing.T, what any, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%+v: got %v, want %v", what, got, want)
	}
}

func TestDoors(t *testing.T) {
	for p, want := range map[Process]Kind{{}: Local, {Marked: true}: Agent, {BelowKeeper: true}: Agent, {Session: "s"}: Agent} {
		same(t, p, OnSocket(p).Kind(), want)
	}
	for c, want := range map[Credentials]Kind{
		{}: "", {Loopback: true, Private: true}: "", {App: true, Private: true}: "", {PeerToken: true}: "",
		{PeerToken: true, Token: true}: Web, {PeerToken: true, Token: true, Private: true}: Peer, {App: true, Loopback: true}: LocalApp,
		{Device: "d", PeerToken: true, Private: true}: Device, {Device: "d", ReadOnly: true}: ReadOnlyDevice,
	} {
		same(t, c, OnListener(c).Kind(), want)
	}
}

func TestNothingUnknownIsGranted(t *testing.T) {
	for _, c := range callers {
		for _, right := range rights {
			if err := Decide(c, Act{Right: right, Target: &Standing{ID: "self"}, Signed: true}); err == nil && (c.kind == "" || right == "" || right == "Owner") {
				t.Errorf("%+v has the right %q", c, right)
			}
		}
	}
}

// Whatever two claims a caller makes, it can then do nothing that it could not before.
func TestClaimsOnlyNarrow(t *testing.T) {
	var claims []Claims
	for _, word := range []string{"", Odd, "agent", "web", "device", "local", "local-app", "peer", "mcp", "cli", "self"} {
		claims = append(claims, Claims{Via: &word}, Claims{Origin: &word}, Claims{Caller: &word})
	}
	self := &Standing{ID: "self", Cwd: "/a", Policy: protocol.PolicyApproveAll}
	targets := []*Standing{self, {ID: "asks", Policy: protocol.PolicyAsk}, {ID: "helper", Policy: protocol.PolicyApproveEdits, Above: []string{"self"}}}
	abilities := func(c Caller) (can []bool) {
		var own *Standing
		if c.session == "self" {
			own = self
		}
		for _, right := range rights {
			for _, target := range targets {
				can = append(can, Decide(c, Act{Right: right, Target: target, Self: own}) == nil)
			}
		}
		g, err := GrantStart(c, own, Wish{Cwd: "/a", Default: protocol.PolicyAsk}, laptop)
		return append(can, err == nil, err == nil && !g.Sandbox, g.OwnEnv, !c.Actor("").Held)
	}
	for _, c := range callers {
		before := abilities(c)
		for _, first := range claims {
			for _, second := range claims {
				after := c.Narrow(first).Narrow(second)
				for i, can := range abilities(after) {
					if can && !before[i] {
						t.Fatalf("%+v gained ability %d by becoming %+v", c, i, after)
					}
				}
			}
		}
	}
}

func TestForwardingKeepsTheNarrowestVia(t *testing.T) {
	for _, row := range []struct {
		caller Caller
		want   string
	}{
		{local, ""}, {page, ""}, {peer, ""}, {agent, "agent"}, {web, "web"}, {device, "device"}, {reader, "device"},
		{via(peer, "device"), "device"}, {via(device, "web"), "web"}, {via(web, "device"), "web"}, {via(web, "agent"), Odd}, {via(peer, Odd), Odd},
	} {
		same(t, row.caller, row.caller.Via(), row.want)
	}
}

func TestWhoMayPrompt(t *testing.T) {
	allow, deny := protocol.Rule{Effect: "allow", Pattern: "a"}, protocol.Rule{Effect: "deny", Pattern: "b"}
	at := func(policy protocol.Policy, cwd string, rules ...protocol.Rule) *Standing {
		return &Standing{ID: "t", Policy: policy, Cwd: cwd, Rules: rules, Above: []string{"self"}}
	}
	released, boxed := &Standing{ID: "t", Policy: "ask", Linked: true}, &Standing{ID: "self", Policy: "ask", Cwd: "/a", Sandboxed: true}
	for i, row := range []struct {
		caller       Caller
		self, target *Standing
		signed       bool
		want         protocol.Reason
	}{
		{agent, at("approve-edits", "/a"), at("approve-edits", "/a"), false, ""},
		{agent, at("approve-edits", "/a"), at("approve-edits", "/b"), false, protocol.ReasonNotAllowed},
		{agent, at("approve-reads", "/a"), at("approve-edits", "/a"), true, protocol.ReasonNotAllowed},
		{agent, at("ask", "/a"), at("ask", "/a", allow), false, protocol.ReasonNotAllowed},
		{agent, at("ask", "/a", deny), at("ask", "/a"), false, protocol.ReasonNotAllowed},
		{agent, boxed, at("ask", "/a"), false, protocol.ReasonNotAllowed},
		{stray, nil, at("ask", "/a"), false, ""},
		{stray, nil, at("approve-reads", "/a"), false, protocol.ReasonNotAllowed},
		{web, nil, at("ask", "/a"), false, ""},
		{web, nil, at("Ask", "/a"), false, protocol.ReasonNotAllowed},
		{device, nil, at("approve-all", "/a"), true, ""},
		{device, nil, released, false, protocol.ReasonUnsandboxed},
		{stray, nil, released, false, protocol.ReasonUnsandboxed},
		{device, nil, released, true, ""},
		{peer, nil, released, false, ""},
	} {
		same(t, i, protocol.ReasonOf(Decide(row.caller, Act{Right: Prompt, Self: row.self, Target: row.target, Signed: row.signed})), row.want)
	}
}

func TestStarts(t *testing.T) {
	self := &Standing{ID: "self", Cwd: "/a", Policy: "approve-reads", Sandboxed: true}
	for i, row := range []struct {
		caller Caller
		self   *Standing
		wish   Wish
		want   string
	}{
		{local, nil, Wish{Default: "approve-all"}, "approve-all sandbox=false env=true"},
		{page, nil, Wish{Policy: "ask", Sandbox: true}, "ask sandbox=true env=true"},
		{stray, nil, Wish{Default: "approve-all"}, "ask sandbox=false env=false"},
		{agent, self, Wish{Cwd: "/a/b", Default: "approve-all"}, "approve-reads sandbox=true env=false"},
		{agent, self, Wish{Cwd: "/a", Policy: "approve-edits"}, "permission.person_required"},
		{agent, self, Wish{Cwd: "/a/../b", Default: "ask"}, "permission.denied"},
		{agent, self, Wish{Cwd: "/a", Default: "ask", AllowHosts: []string{"x"}}, "permission.person_required"},
		{agent, nil, Wish{Cwd: "/a", Default: "ask"}, "permission.denied"},
		{web, nil, Wish{Default: "approve-all", Trusted: true, Boundary: true}, "ask sandbox=true env=false"},
		{device, nil, Wish{Policy: "deny-all"}, "agent_session.untrusted_folder"},
		{reader, nil, Wish{Default: "ask", Trusted: true}, "permission.denied"},
		{via(peer, "agent"), nil, Wish{Policy: "approve-all", Boundary: true}, "ask sandbox=true env=false"},
		{peer, nil, Wish{Default: "deny-all", Boundary: true}, "approve-all sandbox=false env=true"},
	} {
		g, err := GrantStart(row.caller, row.self, row.wish, laptop)
		got := string(protocol.ReasonOf(err))
		if err == nil {
			got = fmt.Sprintf("%s sandbox=%v env=%v", g.Policy, g.Sandbox, g.OwnEnv)
		}
		same(t, i, got, row.want)
	}
}

func TestGuestsTable(t *testing.T) {
	on := func(change func(*Evidence)) Machine {
		e := Evidence{Linux: true, NoRecord: true}
		change(&e)
		return MachineOf(e)
	}
	record := func(text string) Machine {
		return on(func(e *Evidence) { e.NoRecord, e.Readable, e.Record = false, true, text })
	}
	const released, named, asks = "released", "named", "asks"
	for name, row := range map[string]struct {
		machine       Machine
		with, without string // a boundary
	}{
		"an ssh host":      {laptop, released, named},
		"macOS":            {on(func(e *Evidence) { e.Linux = false }), named, named},
		"vetoed":           {on(func(e *Evidence) { e.VMHost = new(false) }), named, named},
		"cloud by its env": {on(func(e *Evidence) { e.HostKind = "cloud" }), released, asks},
		"team by its env":  {on(func(e *Evidence) { e.HostKind = "team" }), asks, asks},
		"an odd env":       {on(func(e *Evidence) { e.HostKind = "laptop" }), asks, asks},
		"owner on record":  {record("owner"), released, asks},
		"team on record":   {record("Team\n"), asks, asks},
		"unreadable":       {on(func(e *Evidence) { e.NoRecord = false }), asks, asks},
		"nothing known":    {Machine{}, asks, asks},
	} {
		placed := func(c Caller, boundary bool) string {
			sandbox, policy := Place(c, boundary, protocol.PolicyApproveEdits, row.machine)
			return map[string]string{"false approve-edits": released, "true approve-edits": named, "true ask": asks}[fmt.Sprint(sandbox, " ", policy)]
		}
		same(t, name, placed(peer, true), row.with)
		same(t, name, placed(peer, false), row.without)
		for _, other := range []Caller{{}, local, web, device, via(peer, "agent"), via(peer, "web")} {
			same(t, name, placed(other, true), asks)
		}
	}
}

func TestHostGate(t *testing.T) {
	const unverified, blocked = protocol.ReasonHostUnverified, protocol.ReasonTeamVM
	for m, want := range map[Machine][3]protocol.Reason{
		laptop: {"", "", unverified}, {Cloud: true, Personal: true}: {unverified, "", unverified}, {}: {blocked, blocked, blocked},
	} {
		same(t, m, protocol.ReasonOf(Gate(m, nil)), want[0])
		same(t, m, protocol.ReasonOf(Gate(m, []byte(`"owner"`))), want[1])
		for _, word := range []string{`"team"`, `"Owner"`, `"owner "`, `""`, `null`, `true`, `1`} {
			same(t, word, protocol.ReasonOf(Gate(m, []byte(word))), want[2])
		}
	}
}

func TestAskTable(t *testing.T) {
	may := func(c Caller, self *Standing, selection string, delegated bool) bool {
		return Decide(c, Act{Right: ToAnswerAsk(c, self, selection, delegated), Self: self}) == nil
	}
	for _, row := range []struct {
		caller                   Caller
		self                     *Standing
		delegated, notNow, start bool
	}{
		{local, nil, false, true, true}, {page, nil, false, true, true}, {stray, nil, true, true, true}, {stray, nil, false, true, false},
		{agent, &Standing{Sandboxed: true}, true, false, false}, {web, nil, true, true, false}, {via(web, "agent"), nil, true, true, false},
		{via(peer, "agent"), nil, true, true, false}, {peer, nil, true, true, false}, {reader, nil, true, false, false},
	} {
		same(t, row, may(row.caller, row.self, protocol.SelectNotNow, row.delegated), row.notNow)
		same(t, row, may(row.caller, row.self, protocol.SelectStart, row.delegated), row.start)
	}
	same(t, "Start", may(stray, nil, "Start", true), false)
}
