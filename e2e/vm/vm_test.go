//go:build vm

package vm

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/cloud/cloudrig"
	"github.com/acpmux/acpmux/e2e/cloud/suite"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/backend"
	"github.com/acpmux/acpmux/internal/cloud/image"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/protocol"
)

func TestMain(m *testing.M) { cloudrig.Main(m) }

const work = "/home/agent/work"

func TestTheQEMUBackEnd(t *testing.T) {
	c := cloudrig.New(t)
	c.BuildImage()
	suite.Run(t, func() backend.Backend { return c.Emulator() })
}

// service stands for something on the host's loopback, and counts its requests.
func service(t *testing.T) (addr string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprintln(w, "served")
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), requests
}

func TestAPersonalVM(t *testing.T) {
	model, _ := service(t)
	private, reached := service(t)
	c := cloudrig.QEMU(t, "--guest-route", "model.test:80="+model, "--guest-internet") // so that the address itself is judged
	one := c.Account("one")
	vm := one.Create("mine", "")
	link := one.Connect(vm)
	one.OK("new", "-d", "-n", "sh", "--host", "mine", "--cwd", work, "-m", "shell")
	sh := func(command string) string { return one.OK("send", "mine/sh", command) }
	rig.Contains(t, sh("hostname; sudo id -un; git --version; cat /etc/acpmux/vm-kind"), "mine\nroot\ngit version", "owner")

	rig.Equal(t, strings.Count(sh("curl -s http://model.test/; curl -s --proxytunnel http://model.test/"), "served"), 2)
	// A guest's daemon, too, is a port on the host's loopback. QEMU calls that 10.0.2.2.
	_, port, _ := net.SplitHostPort(private)
	rig.Contains(t, sh("curl -s --noproxy '' http://"+private+"/"), "only ports 80 and 443 of public addresses")
	rig.Contains(t, sh("curl -s -m 5 --noproxy '*' http://10.0.2.2:"+port+"/ || echo unreachable"), "unreachable")
	rig.Equal(t, reached.Load(), 0)

	// Memory outlives a stop, and the VM outlives the server.
	sh("echo kept >/dev/shm/note")
	link.Kill()
	c.Restart()
	_, err := one.API.StopVM(t.Context(), vm.ID)
	rig.Check(t, err)
	started := time.Now().Unix()
	_, err = one.API.StartVM(t.Context(), vm.ID)
	rig.Check(t, err)
	link = one.Connect(vm)
	rig.Contains(t, sh(fmt.Sprintf("cat /dev/shm/note; curl -s http://model.test/; test $(date +%%s) -ge %d && echo on-time", started)), "kept\nserved\non-time")

	// The disk outlives the guest's own end.
	sh("echo written >file; sync")
	last := one.Start("send", "mine/sh", "sudo busybox reboot -f")
	b := c.Emulator()
	rig.Eventually(t, "the guest halts", func() bool {
		running, err := b.List(t.Context())
		return err == nil && !running[vm.ID]
	})
	last.Kill()
	link.Kill()
	_, err = one.API.StartVM(t.Context(), vm.ID)
	rig.Check(t, err)
	one.Connect(vm)
	rig.Contains(t, sh("cat file"), "written")
}

func TestATeamVM(t *testing.T) {
	packages, _ := service(t)
	c := cloudrig.QEMU(t, "--guest-route", "packages.test:80="+packages)
	one, two := c.Account("one"), c.Account("two")
	one.Team("crew", "two")
	vm := one.Create("ours", "crew")
	one.Connect(vm)
	two.Connect(vm)
	one.OK("new", "-d", "-n", "sh", "--host", "ours", "--cwd", work, "--allow-host", "packages.test:80", "-m", "shell")
	rig.Equal(t, rig.JSON[protocol.Detail](one.Rig, "session", "info", "ours/sh").Sandboxed, true)
	turn := one.Start("send", "ours/sh", "sudo -n true || echo confined; curl -s http://packages.test/")
	one.OK("wait", "ours/sh", "--until", "permission")
	for _, command := range [][]string{{"allow", "ours/sh"}, {"deny", "ours/sh"}, {"send", "ours/sh", "true"}, {"session", "rm", "ours/sh"}} {
		rig.Contains(t, two.Fails(1, command...), "only their own sessions")
	}
	one.OK("allow", "ours/sh")
	rig.Contains(t, turn.Exits(0).Stdout, "confined", "served")
	rig.Contains(t, two.OK("last", "ours/sh"), "confined")
}

func TestAFailedBootLeavesNothing(t *testing.T) {
	c := cloudrig.QEMU(t)
	img, err := image.Load(filepath.Join(c.Data, "image"))
	rig.Check(t, err)
	img.Root = c.Host.Path("blank")
	c.Host.Write(img.Root, strings.Repeat("\x00", 1<<20))
	rig.Check(t, home.Save(filepath.Join(c.Data, "image", image.Manifest), img))

	_, err = c.Admin.CreateVM(t.Context(), api.NewVM{Name: "broken"})
	rig.Contains(t, fmt.Sprint(err), "did not boot", "mounting /dev/vda")
	vms, err := c.Admin.VMs(t.Context())
	rig.Check(t, err)
	folders, err := os.ReadDir(filepath.Join(c.Data, "vms"))
	rig.Check(t, err)
	rig.Equal(t, len(vms)+len(folders), 0)
}

// BenchmarkStart times the API's calls, and then the link until it is ready.
func BenchmarkStart(b *testing.B) {
	one := cloudrig.QEMU(b).Account("one")
	one.Status()
	took := map[string]time.Duration{}
	timed := func(step string, do func() error) {
		began := time.Now()
		rig.Check(b, do())
		took[step] += time.Since(began)
	}
	for b.Loop() {
		var vm api.VM
		timed("boot", func() error { vm = one.Create("box", ""); return nil })
		timed("link", func() error { one.Connect(vm).Kill(); return nil })
		timed("stop", func() error { _, err := one.API.StopVM(b.Context(), vm.ID); return err })
		timed("resume", func() error { _, err := one.API.StartVM(b.Context(), vm.ID); return err })
		timed("relink", func() error { one.Connect(vm).Kill(); return nil })
		rig.Check(b, one.API.RemoveVM(b.Context(), vm.ID))
	}
	for step, total := range took {
		b.ReportMetric(total.Seconds()/float64(b.N), step+"-s")
	}
}
