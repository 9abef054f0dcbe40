// Package cloudrig runs the built acpmux-cloud for tests.
//
//	func TestMain(m *testing.M) { cloudrig.Main(m) }
//
//	c := cloudrig.Pretend(t) // or cloudrig.QEMU(t)
//	one := c.Account("one")
//	vm := one.Create("box", "")
//	one.Connect(vm)
//	one.OK("run", "--host", "box", "--cwd", c.Work(vm), "-m", "shell", "hostname")
package cloudrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
)

var binDir string

// Main is rig.Main, for a package that runs the Cloud too.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "acpmux-cloud-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir) //nolint:errcheck // the tests are over
	rig.Main(m)
}

var built = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags=cloudtest", "-o", binDir+"/", "github.com/acpmux/acpmux/cmd/acpmux-cloud")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
})

// Binary returns the path of acpmux-cloud, built with the pretend back end too.
func Binary(t testing.TB) string {
	rig.Check(t, built())
	return filepath.Join(binDir, "acpmux-cloud")
}

// Cloud is a server on a machine of its own. When the test ends its VMs are removed.
type Cloud struct {
	Host   *rig.Rig
	Data   string
	URL    string
	Admin  *api.Client
	Server *rig.Process
	Work   func(api.VM) string // a folder in a guest for sessions

	flags []string
}

// Pretend starts a server whose VMs are daemons on this machine.
func Pretend(t testing.TB, flags ...string) *Cloud {
	c := New(t)
	c.Work = func(vm api.VM) string { return filepath.Join(c.Data, "vms", vm.ID, "work") }
	c.Host.T.Cleanup(func() { RemoveAll(t, c.Pretended()) })
	c.Serve(append([]string{"--backend=pretend"}, flags...)...)
	return c
}

// New makes a machine for a server, and starts nothing.
func New(t testing.TB) *Cloud {
	host := rig.New(t)
	return &Cloud{Host: host, Data: host.Path("d")}
}

// Command starts acpmux-cloud on the server's data.
func (c *Cloud) Command(args ...string) *rig.Process {
	return c.Host.Launch(c.Host.Program(Binary(c.Host.T), append(args, "--data", c.Data)...))
}

// Serve starts the server for the first time.
func (c *Cloud) Serve(flags ...string) {
	c.flags = flags
	c.Server = c.Command(append([]string{"serve", "--listen=127.0.0.1:0"}, flags...)...)
	c.Server.Prints("only this once")
	said := regexp.MustCompile(`acpmux cloud login (\S+)\n.*: (\S+)`).FindStringSubmatch(c.Server.Out.String())
	c.URL = said[1]
	c.Admin = c.Client(said[2])
}

// Restart kills the server and starts it at the same address.
func (c *Cloud) Restart() {
	c.Server.Kill()
	c.Server = c.Command(append([]string{"serve", "--listen", c.URL[len("http://"):]}, c.flags...)...)
	c.Server.Prints("Sign in")
}

// Client signs in with a token.
func (c *Cloud) Client(token string) *api.Client {
	client, err := api.NewClient(c.URL, token)
	rig.Check(c.Host.T, err)
	return client
}

// User is an account, and the machine that its person sits at.
type User struct {
	*rig.Rig
	API   *api.Client
	Token api.Token
}

// Account makes an account with a token.
func (c *Cloud) Account(name string) *User {
	t := c.Host.T
	_, err := c.Admin.CreateAccount(t.Context(), api.NewAccount{Name: name})
	rig.Check(t, err)
	token, err := c.Admin.CreateToken(t.Context(), name, "test")
	rig.Check(t, err)
	return &User{rig.New(t), c.Client(token.Secret), token}
}

// Team makes a team of the user and other accounts.
func (u *User) Team(name string, members ...string) {
	_, err := u.API.CreateTeam(u.T.Context(), name)
	rig.Check(u.T, err)
	for _, member := range members {
		rig.Check(u.T, u.API.SetMember(u.T.Context(), name, member, api.RoleMember))
	}
}

// Create makes a VM, which is personal if team is "".
func (u *User) Create(name, team string) api.VM {
	u.T.Helper()
	vm, err := u.API.CreateVM(u.T.Context(), api.NewVM{Name: name, Team: team})
	rig.Check(u.T, err)
	return vm
}

// Attach gets a route.
func (u *User) Attach(vm api.VM) api.Endpoint {
	u.T.Helper()
	e, err := u.API.Attach(u.T.Context(), vm.ID)
	rig.Check(u.T, err)
	return e
}

// Connect makes a VM a host under its name, by `acpmux remote connect` with the kind that the API gives.
func (u *User) Connect(vm api.VM) *rig.Process {
	u.T.Helper()
	e := u.Attach(vm)
	cmd := u.Command("remote", "connect", vm.Name, e.URL)
	if cmd.Env = append(cmd.Env, "ACPMUX_TOKEN="+e.Token); e.CallerOwnsVM() {
		cmd.Args = append(cmd.Args, "--vm-kind", api.KindOwner)
	}
	link := u.Launch(cmd)
	link.Prints(vm.Name + ": ")
	u.AwaitHost(vm.Name, true)
	return link
}
