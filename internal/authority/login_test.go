package authority

import (
	"testing"

	"github.com/acpmux/acpmux/protocol"
)

func TestLoginTable(t *testing.T) {
	type facts = LoginFacts
	for _, row := range []struct {
		name   string
		change func(*facts)
		step   LoginStep
		reason protocol.LoginReason
	}{
		{"none, and nothing else is read", func(f *facts) { *f = facts{Asked: "none"} }, LoginSkip, "chose-none"},
		{"stored none", func(f *facts) { f.Stored, f.Cached = "none", true }, LoginSkip, "chose-none"},
		{"an odd choice", func(f *facts) { f.Asked, f.Cached = "Pass", true }, LoginSkip, "chose-none"},
		{"nothing known", func(f *facts) { *f = facts{} }, LoginSkip, "no-transfer-for-harness"},
		{"not the owner", func(f *facts) { *f = facts{Passable: true, Cached: true} }, LoginSkip, "caller-not-owner"},
		{"team evidence", func(f *facts) { f.Personal, f.MachineLogin = false, true }, LoginSkip, "guest-not-owner"},
		{"its own login", func(f *facts) { f.MachineLogin, f.Asked, f.Cached = true, "pass", true }, LoginSkip, "machine-login-kept"},
		{"machine, with one", func(f *facts) { f.MachineLogin, f.Asked = true, "machine" }, LoginSkip, "machine-login-kept"},
		{"machine, without", func(f *facts) { f.Asked, f.Stored, f.Cached = "machine", "pass", true }, LoginRefuse, "machine-login-missing"},
		{"cached", func(f *facts) { f.Cached, f.Person = true, false }, LoginInstall, "install-cached"},
		{"cached, and chosen", func(f *facts) { f.Cached, f.Asked = true, "pass" }, LoginInstall, "install-cached"},
		{"the person's pass", func(f *facts) { f.Asked, f.Stored = "pass", "none" }, LoginInstall, "install-chosen"},
		{"stored pass", func(f *facts) { f.Stored, f.Person = "pass", false }, LoginInstall, "install-chosen"},
		{"headless", func(f *facts) { f.Terminal = false }, LoginRefuse, "needs-login-choice"},
		{"at a terminal", func(*facts) {}, LoginConfirm, "confirm-first"},
		{"an agent's pass", func(f *facts) { f.Person, f.Asked = false, "pass" }, LoginRefuse, "needs-login-choice"},
		{"an agent's pass over none", func(f *facts) { f.Person, f.Asked, f.Stored, f.Cached = false, "pass", "none", true }, LoginSkip, "chose-none"},
		{"an agent's pass over machine", func(f *facts) { f.Person, f.Asked, f.Stored, f.Cached = false, "pass", "machine", true }, LoginRefuse, "machine-login-missing"},
		{"an agent's none over machine", func(f *facts) { f.Person, f.Asked, f.Stored = false, "none", "machine" }, LoginRefuse, "machine-login-missing"},
		{"an agent's none over pass", func(f *facts) { f.Person, f.Asked, f.Stored = false, "none", "pass" }, LoginSkip, "chose-none"},
	} {
		f := facts{Person: true, Terminal: true, Passable: true, Owner: true, Personal: true}
		row.change(&f)
		if step, reason := Login(f); step != row.step || reason != row.reason {
			t.Errorf("%s: got %s, %s; want %s, %s", row.name, step, reason, row.step, row.reason)
		}
	}
}

func TestOwnsHost(t *testing.T) {
	for i, host := range []protocol.PeerInfo{{Cloud: true}, {Leased: true}, {}, {Cloud: true, CallerOwnsVM: true}, {Leased: true, CallerOwnsVM: true}} {
		if want := i >= 2; OwnsHost(host) != want {
			t.Errorf("%+v: want %v", host, want)
		}
	}
}
