//go:build ssh && linux

package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/version"
	"github.com/acpmux/acpmux/protocol"
)

// asRoot prepares a script in the box's mount namespace.
func (b *box) asRoot(script string) *exec.Cmd {
	return b.near.Program("/usr/bin/nsenter", "--target", strconv.Itoa(b.sshd), "--mount", "/bin/sh", "-euc", "PATH=/usr/bin:/bin\n"+script)
}

// bootSystemd runs a real user manager, in a cgroup of its own below the test's. There is no logind.
func (b *box) bootSystemd() {
	r := b.near
	_, own, _ := strings.Cut(r.Read("/proc/self/cgroup"), "0::")
	variables := fmt.Sprintf("uid=%d group=/sys/fs/cgroup%s/acpmux-test-%d home=%s\n", farUID, strings.TrimSpace(own), b.sshd, b.Home)
	r.Launch(b.asRoot(variables + `
		mount -t cgroup2 none /sys/fs/cgroup
		mkdir -p /run/systemd/system /run/user/$uid $group && chown -R $uid /run/user/$uid $group`)).Exits(0)
	r.T.Cleanup(func() {
		r.Launch(b.asRoot(variables + `echo 1 > $group/cgroup.kill
			until find $group -depth -type d -delete 2>/dev/null; do sleep 0.05; done`)).Exits(0)
	})
	manager := r.Launch(b.asRoot(variables + `echo $$ > $group/cgroup.procs
		exec setpriv --reuid $uid --regid $uid --clear-groups env -i HOME=$home USER=` + farUser + ` SHELL=/bin/bash XDG_RUNTIME_DIR=/run/user/$uid \
			/usr/lib/systemd/systemd --user --log-target=console --unit=paths.target`))
	rig.Eventually(r.T, "systemd answers", func() bool { return !manager.Running() || b.Start(systemctl+"show-environment").Wait().Code == 0 })
	rig.Equal(r.T, manager.Running(), true)
}

const systemctl = "XDG_RUNTIME_DIR=/run/user/$UID systemctl --user "

func (b *box) status() protocol.DaemonInfo {
	b.near.T.Helper()
	return rig.Decode[protocol.DaemonInfo](b.near, []byte(b.Sh("acpmux daemon status --json")))
}

// logOut ends the process group of the link's login.
func (b *box) logOut() {
	t, ended := b.near.T, 0
	for pid, command := range b.tree.Processes() {
		if strings.HasSuffix(command, "acpmux remote serve") {
			group, err := syscall.Getpgid(pid)
			rig.Check(t, err)
			rig.Check(t, syscall.Kill(-group, syscall.SIGKILL))
			ended++
		}
	}
	rig.Equal(t, ended, 1)
}

func TestCaseLogoutKillsTheSessions(t *testing.T) {
	t.Run("with no service manager", func(t *testing.T) {
		r, b := readyBox(t)
		before := b.status().PID
		b.Sh("acpmux daemon shutdown")
		rig.Eventually(t, "the link has started a daemon", func() bool { return !rig.Alive(before) && r.Run("harness", "ls", "--host", "box").Code == 0 })
		flows, finish := stream(r, b)
		before = b.status().PID
		b.logOut()
		flows()
		rig.Equal(t, b.status().PID, before)
		finish()
	})
	t.Run("with systemd", func(t *testing.T) {
		r, b := newBox(t)
		b.Configure(nil)
		b.bootSystemd()
		rig.Contains(t, r.OK("host", "setup", "box"), "sudo loginctl enable-linger "+farUser)
		r.Launch(b.asRoot("mkdir -p /var/lib/systemd/linger && touch /var/lib/systemd/linger/" + farUser)).Exits(0)
		rig.Contains(t, r.OK("host", "setup", "box"), "acpmux.service, with lingering")
		rig.Equal(t, b.Sh(systemctl+"is-enabled acpmux"), "enabled\n")

		flows, finish := stream(r, b)
		agent := r.Find("box/api").Info().AgentPID
		r.Write("bad", "#!/bin/sh\n[ $1 = --version ] && echo '{\"version\":\"9.0.0\"}'\n")
		for _, event := range []func(){
			b.logOut,
			func() { b.Sh(systemctl + "restart acpmux") },
			func() { b.Sh("acpmux daemon restart") },
			func() { r.OK("host", "update", "box") },
			func() {
				rig.Contains(t, r.Fails(1, "host", "update", "box", "--from", "bad"), "rolled back to "+version.Version)
			},
		} {
			event()
			flows()
			requireInUnit(b, agent)
		}
		finish()

		// With no link, only the keeper can bring the daemon back, and nothing does after a shutdown.
		r.OK("host", "rm", "box")
		b.tree.Kill(b.status().PID)
		rig.Eventually(t, "it is restarted", func() bool { return b.Start("acpmux daemon status").Wait().Code == 0 })
		requireInUnit(b, agent)
		b.Sh("acpmux daemon shutdown")
		b.tree.AwaitGone(agent)
		rig.Eventually(t, "the unit is inactive", func() bool { return b.Start(systemctl+"is-active acpmux").Wait().Stdout == "inactive\n" })
	})
}

// requireInUnit fails unless the daemon is the unit's main process, and the keeper and an agent are in no login's cgroup either.
func requireInUnit(b *box, agent int) {
	t, daemon := b.near.T, b.status()
	t.Helper()
	rig.Equal(t, b.Sh(systemctl+"show --value -p MainPID acpmux"), fmt.Sprintln(daemon.PID))
	for _, pid := range []int{daemon.KeeperPID, agent} {
		groups, err := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
		rig.Check(t, err)
		rig.Contains(t, string(groups), "/acpmux.service\n")
	}
}
