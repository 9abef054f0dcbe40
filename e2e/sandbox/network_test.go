//go:build sandbox && linux

package sandbox

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/protocol"
)

// site is a test server that counts its visits.
type site struct {
	*httptest.Server
	host   string
	visits atomic.Int32
}

// A sandbox keeps 127.0.0.1 to itself, and sends the rest of the loopback range to the proxy like any address.
const far = "127.0.0.2"

func serve(t *testing.T, address string, handle http.HandlerFunc) *httptest.Server {
	listener, err := net.Listen("tcp", address+":0")
	rig.Check(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handle}}
	server.Start()
	t.Cleanup(server.Close)
	return server
}

func newSite(t *testing.T, address string) *site {
	s := &site{}
	s.Server = serve(t, address, func(w http.ResponseWriter, r *http.Request) {
		s.visits.Add(1)
		fmt.Fprintf(w, "served%s\n", r.Header.Get("Authorization"))
	})
	s.host = s.Listener.Addr().String()
	return s
}

func TestHostBecomesAnApproval(t *testing.T) {
	l := newLab(t)
	server := newSite(t, far)
	l.configure(rig.Object{"privateNetworks": []string{far + "/32"}})
	s := l.start("s")
	// The second goes through CONNECT, as https does.
	fetch := run("curl -sS " + server.URL + " && curl -sS --proxytunnel " + server.URL)
	answer := func(s rig.Session, option string) string {
		before, turn := server.visits.Load(), s.Prompt(fetch)
		asked := s.AwaitPending(1)[0]
		rig.Contains(t, asked.Request.ToolCall.Title, server.host)
		rig.Equal(t, server.visits.Load(), before)
		s.Respond(asked, option)
		return s.Completes(turn)
	}
	const both = "served\nserved\nexit 0\n"
	rig.Contains(t, answer(s, "reject"), "was denied", "403")
	rig.Equal(t, server.visits.Load(), 0)
	rig.Equal(t, answer(s, "allow"), both)
	rig.Equal(t, answer(s, "project"), both)

	rig.Equal(t, l.start("sibling").Say(fetch), both)
	rig.Contains(t, answer(l.start("stranger", "--cwd", l.Mkdir("other")), "reject"), "was denied")
	// Nothing in a turn that the web began is approved unasked.
	held := l.start("held", "--policy", "ask")
	rig.Go(l.Dial(), protocol.Method[rig.Object, protocol.PromptResult](protocol.SessionPrompt),
		rig.Object{"sessionId": "held", "prompt": rig.Blocks(fetch), "_meta": rig.Object{"acpmux": rig.Object{"via": "web"}}})
	held.Respond(held.AwaitPending(1)[0], "reject")

	rig.Contains(t, l.OK("session", "hosts", "s"), server.host, "this project")
	rig.Lacks(t, l.OK("session", "hosts", "s", "rm", server.host), server.host)
	rig.Contains(t, answer(s, "reject"), "was denied")
	rig.Contains(t, l.start("closed", "--policy", "deny-all").Say(fetch), "policy forbids")
}

func TestHostApprovalOutlivesTheDaemonAndIsThePersons(t *testing.T) {
	l := newLab(t)
	server := newSite(t, far)
	l.configure(rig.Object{"privateNetworks": []string{far + "/32"}})
	s := l.start("s")
	s.Prompt("& " + run("curl -sS "+server.URL) + " ;; gate open ;; " + run("acpmux allow @ > said 2>&1; touch tried"))
	asked := s.AwaitPending(1)[0]
	l.KillDaemon()
	l.AwaitDaemon()
	l.Open("open")
	rig.Eventually(t, "the agent has tried", func() bool { return l.Exists("tried") })
	rig.Contains(t, l.Read("said"), "only the person")
	rig.Equal(t, s.AwaitPending(1)[0].PermissionID, asked.PermissionID)
	l.OK("allow", "s")
	s.AwaitEvent(protocol.KindText, "served")
}

func TestLocalAddressesNeedConfiguring(t *testing.T) {
	l := newLab(t)
	near, other := newSite(t, "127.0.0.1"), newSite(t, far)
	s := l.start("s")
	rig.Contains(t, s.Say(run("curl -sS "+other.URL)), "sandbox.privateNetworks")
	rig.Contains(t, s.Say(run("curl -sS --noproxy '' "+near.URL)), "sandbox.privateNetworks")
	l.fails(s, "curl -sS "+near.URL, "curl -sS --noproxy '*' "+other.URL)
	rig.Equal(t, near.visits.Load()+other.visits.Load(), 0)

	named := l.start("named", "--allow-host", near.host, "--allow-host", far)
	rig.Equal(t, l.works(named, "curl -sS "+near.URL+" "+other.URL), "served\nserved\n")

	l.OK("session", "rules", "named", "deny", "fetch", "https://"+far+"/*")
	rig.Contains(t, named.Say(run("curl -sS "+other.URL)), "rule forbids")

	// A proxy that dies is replaced.
	for pid, command := range l.Processes() {
		if strings.HasSuffix(command, "acpmux egress") {
			l.Kill(pid)
		}
	}
	rig.Equal(t, l.works(named, "curl -sS "+near.URL), "served\n")
}

func TestKeyGoesOnlyToItsEndpoint(t *testing.T) {
	l := newLab(t)
	other := newSite(t, far)
	var got atomic.Value
	model := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got.Store(r.Header.Get("Authorization")) }))
	t.Cleanup(model.Close)
	l.put(l.Path("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw})))
	l.Env["MY_KEY"], l.Env["SSL_CERT_FILE"] = agents.Key, l.Path("ca.pem")
	l.configure(rig.Object{"keys": rig.Object{"MY_KEY": model.URL + "/v1"}, "allowHosts": []string{other.host}})
	s := l.start("s")

	call := `curl -sS -H "Authorization: Bearer $MY_KEY" `
	l.works(s, call+model.URL+"/v1/chat")
	rig.Equal(t, got.Load(), any("Bearer "+agents.Key))
	l.works(s, call+model.URL+"/account/keys")
	rig.Equal(t, got.Load(), any(""))
	rig.Contains(t, l.works(s, call+other.URL), "servedBearer acpmux-placeholder-")
}

func TestPackagesInstallFromAnAllowedHost(t *testing.T) {
	l := newLab(t)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zip)
	rig.Check(t, errors.Join(archive.AddFS(fstest.MapFS{
		"package/package.json": {Data: []byte(`{"name":"made-up","version":"1.0.0"}`)},
		"package/index.js":     {Data: []byte(`console.log("installed")`)},
		"package/.envrc":       {Data: []byte("# packages do ship these")},
	}), archive.Close(), zip.Close()))
	registry := serve(t, far, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) })
	l.Env["PATH"] += ":" + agents.Installed(t, "node", "bin")
	l.Env["npm_config_registry"] = registry.URL
	l.put("package.json", "{}")
	s := l.start("s", "--allow-host", far)
	rig.Contains(t, l.works(s, "npm install --no-audit --no-update-notifier "+registry.URL+`/made-up.tgz && node -e 'require("made-up")'`), "installed")
	rig.Equal(t, warnings(s), "[]")
}

func TestForward(t *testing.T) {
	l := newLab(t)
	rig.Check(t, os.Symlink(agents.Installed(t, "node", "bin", "node"), l.Path("bin", "node")))
	l.put("server.js", `require("http").createServer((_, reply) => reply.end("from inside")).listen(5173, "localhost", () => require("fs").writeFileSync("up", ""))`)
	s := l.start("web")
	s.Say("spawn node server.js ;; gate up")
	rig.Equal(t, l.works(s, "curl -sS http://localhost:5173"), "from inside")

	forward := l.Start("forward", "web", "0:5173")
	forward.Prints("\n")
	get := func() (string, error) {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		response, err := client.Get("http://" + strings.TrimSpace(forward.Out.String()))
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	for range 2 {
		body, err := get()
		rig.Check(t, err)
		rig.Equal(t, body, "from inside")
		l.KillDaemon()
		l.AwaitDaemon()
	}
	l.OK("session", "stop", "web")
	if _, err := get(); err == nil {
		t.Error("the server outlived its session")
	}
	forward.Prints("no running agent")

	l.Named("plain")
	rig.Contains(t, l.Run("forward", "plain", "5173").Stderr, "not in a sandbox")
	rig.Contains(t, l.Fails(2, "forward", "web", "70000"), "not a port")
}
