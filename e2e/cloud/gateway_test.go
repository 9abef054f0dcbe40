package cloud

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/acpmux/acpmux/e2e/cloud/cloudrig"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/protocol"
)

func dial(t *testing.T, e api.Endpoint) (*websocket.Conn, error) {
	header := http.Header{"Authorization": {"Bearer " + e.Token}, protocol.AccountHeader: {"someone-else"}}
	ws, _, err := websocket.Dial(t.Context(), e.URL, &websocket.DialOptions{HTTPHeader: header})
	if err == nil {
		t.Cleanup(func() { _ = ws.CloseNow() })
	}
	return ws, err
}

// ask sends one request, and returns the reply.
func ask(t *testing.T, ws *websocket.Conn, method, params string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	_ = ws.Write(ctx, websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`)) // the read fails too
	_, reply, err := ws.Read(ctx)
	rig.Check(t, ctx.Err())
	return string(reply), err
}

func TestATurnThroughTheGateway(t *testing.T) {
	c := start(t)
	one := c.Account("one")
	vm := one.Create("box", "")
	one.Connect(vm)
	rig.Contains(t, one.OK("run", "--host", "box", "--cwd", c.Work(vm), "-m", "shell", "echo $HOME"), vm.ID)
}

func TestWithdrawingAccessCutsLinks(t *testing.T) {
	c, ctx := start(t), t.Context()
	boss := c.Account("boss")
	boss.Team("crew")
	vm := boss.Create("ours", "crew")
	kept, err := dial(t, boss.Attach(vm))
	rig.Check(t, err)
	for _, way := range []struct {
		name     string
		withdraw func(name string, u *cloudrig.User) error
	}{
		{"token", func(name string, u *cloudrig.User) error { return u.API.RevokeToken(ctx, name, u.Token.ID) }},
		{"member", func(name string, _ *cloudrig.User) error { return boss.API.RemoveMember(ctx, "crew", name) }},
		{"account", func(name string, _ *cloudrig.User) error { return c.Admin.RemoveAccount(ctx, name) }},
		{"vm", func(string, *cloudrig.User) error { return boss.API.RemoveVM(ctx, vm.ID) }},
	} {
		u := c.Account(way.name)
		rig.Check(t, boss.API.SetMember(ctx, "crew", way.name, api.RoleMember))
		route := u.Attach(vm)
		ws, err := dial(t, route)
		rig.Check(t, err)
		rig.Check(t, errOf(ask(t, ws, "_acpmux/status", "{}")))
		rig.Check(t, errOf(ask(t, kept, "_acpmux/status", "{}")))
		rig.Check(t, way.withdraw(way.name, u))
		rig.Eventually(t, "the link is cut", func() bool { return errOf(ask(t, ws, "_acpmux/status", "{}")) != nil })
		if errOf(dial(t, route)) == nil {
			t.Errorf("%s: the route still works", way.name)
		}
	}
}

func TestARouteIsSignedAndShortLived(t *testing.T) {
	c := start(t, "--route-life=2s")
	one := c.Account("one")
	first, second := one.Create("first", ""), one.Create("second", "")
	route := one.Attach(first)
	ws, err := dial(t, route)
	rig.Check(t, err)
	for _, token := range []string{"", one.Token.Secret, strings.Replace(route.Token, first.ID, second.ID, 1)} {
		status, text := fetch(t, "GET", c.URL+"/gateway", token, "")
		rig.Equal(t, status, 401)
		rig.Contains(t, text, "cloud connect")
	}
	rig.Eventually(t, "the route expires", func() bool {
		status, _ := fetch(t, "GET", c.URL+"/gateway", route.Token, "")
		return status == 401
	})
	rig.Check(t, errOf(ask(t, ws, "_acpmux/status", "{}")))
}

func TestTheGatewayNamesTheMember(t *testing.T) {
	c := start(t)
	one, two := c.Account("one"), c.Account("two")
	one.Team("crew", "two")
	vm := one.Create("ours", "crew")
	one.Connect(vm)
	me, err := one.API.Me(t.Context())
	rig.Check(t, err)
	ws, err := dial(t, two.Attach(vm))
	rig.Check(t, err)
	says := func(method, params string) string {
		reply, err := ask(t, ws, method, params)
		rig.Check(t, err)
		return reply
	}
	rig.Contains(t, says("_acpmux/shutdown", "{}"), "only their own sessions")
	keys := func() string { return c.Host.Read(c.Data + "/vms/" + vm.ID + "/.acpmux/keys.json") }
	machine := strings.SplitN(strings.SplitN(keys(), me.ID+"/", 2)[1], `"`, 2)[0]
	rig.Contains(t, says("_acpmux/enrol", `{"machine":"`+machine+`","keys":[]}`), `"result"`)
	rig.Contains(t, keys(), me.ID+"/"+machine)
}
