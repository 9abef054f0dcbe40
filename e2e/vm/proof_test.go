//go:build vm

package vm

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/cloud/cloudrig"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

func signIn(c *cloudrig.Cloud, name string) *cloudrig.User {
	u := c.Account(name)
	login := u.Command("cloud", "login", c.URL)
	login.Stdin = strings.NewReader(u.Token.Secret)
	u.Launch(login).Exits(0)
	return u
}

// evidence prints the hostname, and whether this is the VM itself: there the first process is the guest's init, and sudo works.
const evidence = `echo "$(uname -n) first=$(cat /proc/1/comm) sudo=$(sudo -n id -un 2>/dev/null || echo refused)"`

// asking runs a prompt that must ask, allows it, and returns the reply.
func asking(u *cloudrig.User, session, prompt string) string {
	u.T.Helper()
	u.Slowly("send", session, "--no-wait", prompt)
	rig.Contains(u.T, u.Slowly("wait", session), "waiting")
	u.Slowly("allow", session)
	u.Slowly("wait", session, "--until", "ready")
	return u.OK("last", session)
}

func buildWithClaudeAndAShell(c *cloudrig.Cloud) {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", c.Host.Path("setpriv"), "./testdata/setpriv")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	rig.Check(c.Host.T, build.Run())
	pins, err := os.ReadFile("../agents/package.json")
	rig.Check(c.Host.T, err)
	c.BuildImage("--program", c.Host.Path("setpriv"), "--harness", "claude@"+gjson.GetBytes(pins, "dependencies").Map()["@anthropic-ai/claude-code"].Str)
}

func TestTheLiveProof(t *testing.T) {
	model := testmodel.Start(t)
	c := cloudrig.QEMU(t, "--guest-route", "model.test:80="+strings.TrimPrefix(model.URL, "http://"))
	buildWithClaudeAndAShell(c)
	one, two, stranger := signIn(c, "one"), signIn(c, "two"), signIn(c, "stranger")
	one.Team("crew", "two")
	one.Slowly("cloud", "create", "a")
	one.Slowly("cloud", "create", "b", "--team", "crew")

	// Which is which comes from the API's answer alone.
	var own, team protocol.CloudVM
	for _, vm := range rig.JSON[protocol.CloudVMs](one.Rig, "cloud", "ls").VMs {
		if vm.Link.CallerOwnsVM {
			own = vm
		} else {
			team = vm
		}
		_, err := stranger.API.Attach(t.Context(), vm.ID)
		rig.Equal(t, api.Status(err), http.StatusNotFound)
	}
	_, err := two.API.Attach(t.Context(), own.ID)
	rig.Equal(t, api.Status(err), http.StatusNotFound)
	rig.Lacks(t, one.Read(one.Home.Config()), "vmBoundary")

	start := func(u *cloudrig.User, vm protocol.CloudVM, name string, flags ...string) string {
		u.Slowly(append([]string{"new", "-d", "-n", name, "--host", vm.Name, "--cwd", work, "-m", "shell"}, flags...)...)
		return vm.Name + "/" + name
	}
	free := start(one, own, "free")
	said := one.Slowly("send", free, "--on-permission", "fail", evidence)
	t.Log(said)
	rig.Equal(t, said, own.Name+" first=init sudo=root\n")
	said = asking(two, start(two, team, "held", "--policy", "approve-all"), evidence)
	t.Log(said)
	rig.Contains(t, said, team.Name+" ", "sudo=refused")
	rig.Lacks(t, said, "first=init")

	// Real Claude Code does the same. What its command printed is in its next request to the model.
	cue := func() string {
		return model.Script(agents.Claude().Shell(evidence+" | tee proof"), testmodel.Step{Text: "done"})
	}
	prompt := cue()
	one.Slowly("send", start(one, own, "claude", "-m", "claude"), "--on-permission", "fail", prompt)
	rig.Contains(t, model.Last(prompt).Body, own.Name+" first=init sudo=root")
	prompt = cue()
	asking(two, start(two, team, "claude", "-m", "claude"), prompt)
	rig.Contains(t, model.Last(prompt).Body, team.Name+" first=", " sudo=refused")

	// Someone with sudo in the team's guest calls it personal.
	rig.Equal(t, asking(two, team.Name+"/held", "touch relabel; until [ -s record ]; do sleep 1; done; cat record"), "owner\n")
	for name, u := range map[string]*cloudrig.User{"creator": one, "member": two} {
		rig.Contains(t, asking(u, start(u, team, name, "--policy", "approve-all"), evidence), "sudo=refused")
	}
	app := protocol.AgentStartParams{Cwd: work, Harness: "shell", Meta: protocol.Meta[protocol.Start]{Acpmux: protocol.Start{Peer: team.Name}}}
	rig.Refused(t, rig.Try(one.Rig, protocol.AgentStart, app), protocol.ReasonHostUnverified)

	one.OK("host", "set", own.Name, "vmHost=false")
	rig.Contains(t, asking(one, free, evidence), own.Name+" ", "sudo=refused")
}
