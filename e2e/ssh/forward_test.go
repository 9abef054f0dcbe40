//go:build ssh && linux

package ssh

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
)

func connect(t *testing.T, forward *rig.Process) *net.TCPConn {
	t.Helper()
	forward.Prints("127.0.0.1:")
	conn, err := net.Dial("tcp", strings.TrimSpace(forward.Out.String()))
	rig.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return conn.(*net.TCPConn)
}

func requireEcho(t *testing.T, conn *net.TCPConn) {
	t.Helper()
	sent := make([]byte, 3<<20)
	_, _ = rand.Read(sent)
	go func() {
		_, _ = conn.Write(sent) // a failure shows in what comes back
		_ = conn.CloseWrite()
	}()
	got, err := io.ReadAll(conn)
	rig.Check(t, err)
	rig.Equal(t, bytes.Equal(got, sent), true)
}

func TestForwardReachesASandboxOnAHost(t *testing.T) {
	r, b := newBox(t)
	b.Configure(nil)
	b.Install(agents.Claude(), "") // for its node
	r.OK("host", "setup", "box")
	b.Write("work/echo.js", `require("net").createServer({allowHalfOpen: true}, c => c.on("error", () => {}).pipe(c)).listen(3000, "127.0.0.1", () => require("fs").writeFileSync("up", ""))`)
	r.OK("run", "-n", "web", "--host", "box", "--cwd", b.Work, "spawn OPENSSL_CONF=/dev/null node echo.js ;; gate up")
	forward := r.Start("forward", "box/web", "0:3000")
	idle := connect(t, forward)
	requireEcho(t, connect(t, forward))

	b.line.Cut()
	_, err := io.ReadAll(idle)
	rig.Equal(t, err != nil, true)
	r.AwaitHost("box", true)
	requireEcho(t, connect(t, forward))
}

func TestForwardReachesTheHostOnlyWithoutASandbox(t *testing.T) {
	r, b := readyBox(t)
	server, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	defer server.Close()
	go func() {
		if conn, err := server.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}
	}()
	port := strconv.Itoa(server.Addr().(*net.TCPAddr).Port)
	r.OK("new", "-d", "-n", "confined", "--host", "box", "--cwd", b.Work)
	refused := r.Start("forward", "box/confined", "0:"+port)
	connect(t, refused)
	refused.Prints("port " + port + " took no connection")

	r.OK("host", "set", "box", "vmBoundary=true")
	r.OK("new", "-d", "-n", "free", "--host", "box", "--cwd", b.Work)
	requireEcho(t, connect(t, r.Start("forward", "box/free", "0:"+port)))
}
