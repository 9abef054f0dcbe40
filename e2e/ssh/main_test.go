//go:build ssh && linux

package ssh

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/jsonrpc"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The second user exists only in the mount namespace of a box's sshd, and goes with it.
const (
	farUser = "far"
	farUID  = 54322
)

// box is another machine, which the rig's ssh config calls "box".
type box struct {
	near  *rig.Rig
	tree  *rig.Rig  // only its Root is set, to find the files and processes under it
	sshd  int       // the pid
	line  *rig.Line // the network between the two
	Home  string
	Work  string // a folder in Home
	Agent string // the scripted agent
}

// newBox returns a machine, and a box on which the user has nothing but a login.
func newBox(t *testing.T) (*rig.Rig, *box) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Fatal("sshd needs root to log a second user in")
	}
	root, err := os.MkdirTemp("", "box")
	rig.Check(t, err)
	b := &box{tree: &rig.Rig{T: t, Root: root}}
	t.Cleanup(b.remove) // after the rig has gone, whose link would start the daemon again
	r := rig.New(t)
	b.near, b.Home, b.Work, b.Agent = r, b.tree.Path("home"), b.tree.Mkdir("home", "work"), b.tree.Path("testagent")
	b.tree.Mkdir("cache")
	rig.Check(t, os.Chmod(root, 0o755))
	rig.Check(t, os.Link(r.Agent, b.Agent))
	for _, key := range []string{r.Path("key"), b.tree.Path("host_key")} {
		r.Launch(r.Program("/usr/bin/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)).Exits(0)
	}
	b.Write(".ssh/authorized_keys", r.Read(r.Path("key.pub")))
	b.Write(".profile", ". ~/.bashrc\n")
	b.Write(".bashrc", "")
	address := b.listen()
	b.line = r.Line(address)

	port := func(address string) string { return address[strings.LastIndex(address, ":")+1:] }
	r.Write(r.Path("known_hosts"), "box "+r.Read(b.tree.Path("host_key.pub")))
	r.Write(r.Path("ssh_config"), fmt.Sprintf(`
Host box
	Port %s
Host inner
	ProxyJump box
Host *
	HostName 127.0.0.1
	Port %s
	User %s
	HostKeyAlias box
	IdentityFile %s
	IdentitiesOnly yes
	IdentityAgent none
	UserKnownHostsFile %s
	GlobalKnownHostsFile /dev/null
`, port(b.line.Addr), port(address), farUser, r.Path("key"), r.Path("known_hosts")))
	// ssh finds its config through the password file, not $HOME.
	rig.Check(t, os.WriteFile(r.Path("bin", "ssh"), []byte("#!/bin/sh\nexec /usr/bin/ssh -F "+r.Path("ssh_config")+` "$@"`+"\n"), 0o700))
	return r, b
}

// listen starts sshd with its own users and /run, and without this machine's programs and start-up files.
func (b *box) listen() (address string) {
	r, t := b.near, b.near.T
	free, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	address = free.Addr().String()
	rig.Check(t, free.Close())
	for name, content := range map[string]string{
		"passwd": fmt.Sprintf("root:*:0:0::/root:/bin/false\nsshd:*:101:65534::/run/sshd:/bin/false\n%s:*:%d:%[2]d::%s:/bin/bash\n", farUser, farUID, b.Home),
		"group":  fmt.Sprintf("root:x:0:\ntty:x:5:\n%s:x:%d:\n", farUser, farUID),
		"sshd_config": "ListenAddress " + address + "\nHostKey " + b.tree.Path("host_key") + "\nAllowUsers " + farUser +
			"\nPermitOpen " + address + "\nUsePAM no\nStrictModes no\nPidFile none\nAuthenticationMethods publickey\nPrintLastLog no\nSetEnv OPENSSL_CONF=/dev/null\n",
	} {
		rig.Check(t, os.WriteFile(b.tree.Path(name), []byte(content), 0o644))
	}
	cmd := r.Program("/bin/sh", "-euc", `
		PATH=/usr/bin:/bin
		mount --bind passwd /etc/passwd && mount --bind group /etc/group && mount --bind -o ro "$1" cache
		for dir in /run /root /usr/local /etc/profile.d /var/lib /var/log; do mount -t tmpfs -o mode=755 none $dir; done
		mkdir /run/sshd
		exec /usr/sbin/sshd -D -e -f "$PWD/sshd_config"`, "sh", agents.Installed(t))
	cmd.Dir, cmd.SysProcAttr = b.tree.Root, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	// A file, since logins that outlast sshd would hold a pipe open.
	log, err := os.Create(b.tree.Path("sshd.log"))
	rig.Check(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	sshd := r.Launch(cmd)
	rig.Eventually(t, "sshd listens", func() bool { return !sshd.Running() || r.Read(log.Name()) != "" })
	rig.Contains(t, r.Read(log.Name()), "Server listening")
	b.sshd = sshd.Process.Pid
	return address
}

// readyBox is newBox after `host setup`, with the scripted agent as the box's default harness.
func readyBox(t *testing.T) (*rig.Rig, *box) {
	r, b := newBox(t)
	b.Configure(nil)
	r.OK("host", "setup", "box")
	return r, b
}

// Configure writes the box's config.json: the given keys over the default ones.
func (b *box) Configure(keys rig.Object) {
	config := rig.Object{"defaultHarness": "test", "harnesses": rig.Object{"test": rig.Object{"argv": []string{b.Agent}, "askingModes": []string{"ask", "plan"}}}}
	maps.Copy(config, keys)
	b.Write(".acpmux/config.json", string(jsonrpc.Marshal(config)))
}

// Install gives the user a real agent, pointed at the model at url. Call it before `host setup`, as a daemon keeps the environment for a while.
func (b *box) Install(agent agents.Agent, url string) {
	env, files := agent.Setup(url)
	profile := "export OPENSSL_CONF=/dev/null PATH=" + b.tree.Path("cache", "node", "bin") + ":" + b.tree.Path("cache", "agents", "node_modules", ".bin") + ":$PATH\n"
	for _, name := range slices.Sorted(maps.Keys(env)) {
		profile += "export " + name + "='" + env[name] + "'\n"
	}
	for name, content := range files {
		b.Write(name, content)
	}
	b.Write(".profile", b.near.Read(b.Path(".profile"))+profile)
}

// Path joins names onto the user's home.
func (b *box) Path(names ...string) string {
	return filepath.Join(append([]string{b.Home}, names...)...)
}

// Write writes a file of the user's, at a path in their home.
func (b *box) Write(path, content string) {
	t := b.near.T
	t.Helper()
	rig.Check(t, os.MkdirAll(filepath.Dir(b.Path(path)), 0o700))
	rig.Check(t, os.WriteFile(b.Path(path), []byte(content), 0o700))
	rig.Check(t, os.Chown(b.Work, farUID, farUID))
	for ; path != "."; path = filepath.Dir(path) {
		rig.Check(t, os.Chown(b.Path(path), farUID, farUID))
	}
	rig.Check(t, os.Chown(b.Home, farUID, farUID))
}

// Start runs a script there as the user, in the background.
func (b *box) Start(script string) *rig.Process {
	return b.near.Launch(b.near.Program(b.near.Path("bin", "ssh"), "-T", "direct", "PATH=~/.acpmux/bin:$PATH; "+script))
}

// Sh runs a script there as the user, requires exit code 0 and returns its stdout.
func (b *box) Sh(script string) string {
	b.near.T.Helper()
	return b.Start(script).Exits(0).Stdout
}

func (b *box) remove() {
	t := b.tree.T
	if log, _ := os.ReadFile(b.Path(".acpmux", "daemon.log")); t.Failed() || strings.Contains(string(log), "\ngoroutine ") {
		t.Errorf("the box's daemon.log:\n%s", log[max(0, len(log)-4000):])
	}
	rig.Eventually(t, "the box's processes end", func() bool {
		left := b.tree.Processes()
		for pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
		}
		return len(left) == 0
	})
	rig.Check(t, os.RemoveAll(b.tree.Root))
}
