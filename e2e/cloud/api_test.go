package cloud

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acpmux/acpmux/e2e/cloud/cloudrig"
	"github.com/acpmux/acpmux/e2e/cloud/suite"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
)

func TestMain(m *testing.M) { cloudrig.Main(m) }

func start(t *testing.T, flags ...string) *cloudrig.Cloud {
	t.Parallel()
	return cloudrig.Pretend(t, flags...)
}

func errOf[T any](_ T, err error) error { return err }

func refused(t *testing.T, err error, status int, parts ...string) {
	t.Helper()
	if api.Status(err) != status {
		t.Fatalf("got %d (%v), want %d", api.Status(err), err, status)
	}
	rig.Contains(t, err.Error(), parts...)
}

func fetch(t *testing.T, method, url, token, body string) (int, string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	rig.Check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	rig.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	rig.Check(t, err)
	return response.StatusCode, string(text)
}

func TestThePretendBackEnd(t *testing.T) {
	t.Parallel()
	suite.Run(t, cloudrig.New(t).Pretended)
}

func TestVMKindIsComputedForTheCaller(t *testing.T) {
	c, ctx := start(t), t.Context()
	one, two, stranger := c.Account("one"), c.Account("two"), c.Account("stranger")
	one.Team("crew", "two")
	mine, ours := two.Create("mine", ""), one.Create("ours", "crew")
	rig.Equal(t, *two.Attach(mine).VMKind, "owner")
	rig.Equal(t, *one.Attach(ours).VMKind, "team")
	rig.Equal(t, *two.Attach(ours).VMKind, "team")
	refused(t, errOf(one.API.Attach(ctx, mine.ID)), 404)
	refused(t, errOf(two.API.StopVM(ctx, ours.ID)), 403, "creator")
	for _, outsider := range []*api.Client{stranger.API, c.Admin} {
		for _, id := range []string{mine.ID, ours.ID, "vm-none"} {
			for _, err := range []error{errOf(outsider.Attach(ctx, id)), errOf(outsider.VM(ctx, id)), errOf(outsider.StartVM(ctx, id)), errOf(outsider.StopVM(ctx, id)), outsider.RemoveVM(ctx, id)} {
				refused(t, err, 404, "no such VM")
			}
		}
		vms, err := outsider.VMs(ctx)
		rig.Check(t, err)
		rig.Equal(t, len(vms), 0)
	}

	rig.Check(t, c.Admin.RemoveAccount(ctx, "two"))
	refused(t, errOf(c.Account("two").API.Attach(ctx, mine.ID)), 404)
	orphan, err := c.Admin.Attach(ctx, mine.ID)
	rig.Check(t, err)
	rig.Equal(t, orphan.VMKind, nil)
}

func TestBadRequestsNameTheCause(t *testing.T) {
	c, ctx := start(t, "--max-vms=2", "--max-running=2"), t.Context()
	one, two := c.Account("one"), c.Account("two")
	one.Team("crew", "two")
	create := func(u *cloudrig.User, name, team string) error {
		return errOf(u.API.CreateVM(ctx, api.NewVM{Name: name, Team: team}))
	}
	refused(t, errOf(c.Client("made-up").Me(ctx)), 401, "cloud login")
	refused(t, create(one, "a b", ""), 422, "body.name")
	refused(t, create(one, "box", "none"), 404, "no team named none")
	refused(t, errOf(one.API.CreateAccount(ctx, api.NewAccount{Name: "x"})), 403, "admin")
	refused(t, errOf(one.API.SetQuota(ctx, "one", 9)), 403, "admin")
	refused(t, errOf(one.API.CreateToken(ctx, "two", "x")), 403, "admin")
	refused(t, one.API.RevokeToken(ctx, "one", two.Token.ID), 404, "no token")
	refused(t, two.API.SetMember(ctx, "crew", "two", api.RoleAdmin), 403, "admin")
	refused(t, one.API.RemoveMember(ctx, "crew", "one"), 409, "only admin")
	for body, want := range map[string]int{`{`: 400, `{"name":"a","vmKind":"owner"}`: 422, strings.Repeat(" ", 1<<15): 413} {
		status, _ := fetch(t, "POST", c.URL+"/api/vm", one.Token.Secret, body)
		rig.Equal(t, status, want)
	}

	box := one.Create("box", "crew")
	refused(t, create(two, "box", "crew"), 409, "already a VM named box")
	refused(t, one.API.RemoveTeam(ctx, "crew"), 409, "still has VMs")
	one.Create("box", "")
	refused(t, create(two, "more", ""), 503, "--max-running")
	rig.Check(t, errOf(one.API.StopVM(ctx, box.ID)))
	refused(t, errOf(one.API.Attach(ctx, box.ID)), 409, "cloud start box")
	refused(t, create(one, "more", ""), 403, "may have 2 VMs")
	rig.Check(t, errOf(c.Admin.SetQuota(ctx, "one", 3)))
	one.Create("more", "")
}

func TestOperating(t *testing.T) {
	c := start(t)
	one := c.Account("one")
	one.Create("box", "")
	for path, want := range map[string]string{
		"/healthz": "ok", "/metrics": `acpmux_cloud_vms{state="running"} 1`, "/openapi.json": "/api/vm/{id}/attach-endpoint",
	} {
		status, text := fetch(t, "GET", c.URL+path, "", "")
		rig.Equal(t, status, 200)
		rig.Contains(t, text, want)
	}
	files, _ := filepath.Glob(filepath.Join(c.Data, "cloud.db*"))
	for _, file := range files {
		rig.Lacks(t, c.Host.Read(file), one.Token.Secret)
		info, err := os.Stat(file)
		rig.Check(t, err)
		rig.Equal(t, info.Mode().Perm(), 0o600)
	}
	me, err := c.Client(strings.TrimSpace(c.Command("token", "one").Exits(0).Stdout)).Me(t.Context())
	rig.Check(t, err)
	rig.Equal(t, me.Name, "one")
	rig.Contains(t, c.Command("serve", "--backend=pretend", "--listen=127.0.0.1:0").Exits(1).Stderr, "another server")
	c.Server.Kill()
	rig.Contains(t, c.Command("serve", "--backend=pretend", "--listen=:0").Exits(1).Stderr, "https --url")
}
