//go:build sandbox && linux

package sandbox

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/e2e/agents"
	"github.com/acpmux/acpmux/e2e/rig"
	"github.com/acpmux/acpmux/internal/config"
	"github.com/acpmux/acpmux/internal/egress"
	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/testmodel"
	"github.com/acpmux/acpmux/protocol"
)

type step = testmodel.Step

// bench is a real agent whose model has a name and TLS, as real ones do. The
// name is known only to a proxy of the test's, which stands for a company's.
type bench struct {
	*agents.Bench
	lab lab
}

const modelURL = "https://model.test"

func newBench(t *testing.T, agent agents.Agent) bench {
	t.Parallel()
	b := bench{Bench: agents.New(t, agent)}
	b.lab = lab{b.Rig}
	id, authority, err := egress.NewIdentity([]egress.Endpoint{{URL: modelURL, Placeholder: "any"}})
	rig.Check(t, err)
	key, err := x509.ParsePKCS8PrivateKey(id.Key)
	rig.Check(t, err)
	model := httptest.NewUnstartedServer(b.Model)
	model.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{id.Certificate}, PrivateKey: key}}}
	model.StartTLS()
	t.Cleanup(func() {
		model.CloseClientConnections()
		model.Close()
	})
	proxy := serve(t, "127.0.0.1", func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "model.test:443" {
			w.WriteHeader(http.StatusForbidden)
		} else if far, err := net.Dial("tcp", model.Listener.Addr().String()); err == nil {
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			frame.Join(conn, far)
		}
	})
	agent.Install(b.Rig, modelURL)
	b.Write(b.Path("ca.pem"), string(authority))
	b.Env["SSL_CERT_FILE"], b.Env["HTTPS_PROXY"] = b.Path("ca.pem"), proxy.URL
	b.Provide("grep")
	return b
}

// send waits longer than the rig would, since real agents are slow to start on a busy machine.
func (b bench) send(args ...string) string {
	b.T.Helper()
	var stderr rig.Output
	cmd := b.Command(append(args, "--timeout", "180", "--on-permission", "fail")...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		b.T.Fatalf("%v: %v: %s%s", args, err, output, &stderr)
	}
	return string(output)
}

// search is a command that prints the agent's environment, and writes "searched"
// if nothing that it can read holds a secret. The brackets keep it from finding itself.
func search(secret string) string {
	pattern := "'[" + secret[:1] + "]" + secret[1:] + "'"
	return "env; grep -rlsa -D skip " + pattern + " /tmp /etc /proc/[0-9]*/environ /proc/[0-9]*/cmdline --exclude-dir=node_modules --exclude-dir=node " +
		"--exclude=acpmux > found; echo searched >> found"
}

func TestRealAgentWorksInside(t *testing.T) {
	for _, agent := range agents.All() {
		t.Run(agent.Name, func(t *testing.T) {
			b := newBench(t, agent)
			const instruction = "Always write tidy code."
			for _, file := range []string{".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"} {
				b.lab.put(b.Path("user", file), instruction)
			}
			cue := b.Model.Script(b.Shell(search(agents.Key)), step{Text: "all done"})
			rig.Equal(t, b.send("run", "-n", "s", "--sandbox", "--policy", "approve-all", cue), "all done\n")
			rig.Equal(t, b.Read("found"), "searched\n")
			request := b.Model.Last(cue)
			rig.Equal(t, request.Key, agents.Key)
			rig.Contains(t, request.Body, instruction)
			rig.Lacks(t, request.Body, agents.Key)
			s := b.Find("s")
			rig.Equal(t, s.Info().Sandboxed, true)
			entries, err := os.ReadDir(b.Work)
			rig.Check(t, err)
			rig.Equal(t, len(entries), 1)

			// A reply that is on its way does not need the daemon.
			hold := make(chan struct{})
			cue = b.Model.Script(step{Text: "first half and ", Hold: hold, Rest: "second half"})
			send := b.Start("send", "s", cue)
			s.AwaitEvent(protocol.KindText, "first")
			calls := len(b.Model.Requests())
			b.KillDaemon()
			close(hold)
			rig.Equal(t, send.Exits(0).Stdout, "first half and second half\n")
			for _, later := range b.Model.Requests()[calls:] {
				rig.Equal(t, later.Cue, "")
			}
			rig.Equal(t, warnings(s), "[]")
		})
	}
}

func TestHelperIsStartedOverMCPFromInside(t *testing.T) {
	for _, agent := range []agents.Agent{agents.Claude(), agents.Codex()} {
		t.Run(agent.Name, func(t *testing.T) {
			b := newBench(t, agent)
			use := func(tool string, input rig.Object) step {
				if agent.Name == "codex" {
					return step{Namespace: "mcp__acpmux", Tool: tool, Input: input}
				}
				return step{Tool: "mcp__acpmux__" + tool, Input: input}
			}
			cue := b.Model.Script(
				use("start_helper", rig.Object{"harness": "shell", "policy": "approve-all", "prompt": "echo under-$(cat /proc/1/comm)"}),
				use("wait_for_helpers", nil))
			b.send("run", "--sandbox", "--policy", "approve-all", cue)
			rig.Contains(t, fmt.Sprint(b.Model.Last(cue).Results), "under-acpmux")
		})
	}
}

// talker says numbered things, and requires the model to be told all the earlier ones.
func (b bench) talker() func(args ...string) {
	delete(b.Env, "HTTPS_PROXY")
	b.Install(b.Rig, b.Model.URL)
	var said []string
	return func(args ...string) {
		b.T.Helper()
		text := fmt.Sprint("reply-number-", len(said))
		cue := b.Model.Script(step{Text: text})
		rig.Equal(b.T, b.send(append(args, cue)...), text+"\n")
		rig.Contains(b.T, b.Model.Last(cue).Body, said...)
		said = append(said, text)
	}
}

func TestConversationFollowsItsSession(t *testing.T) {
	for _, agent := range []agents.Agent{agents.Claude(), agents.Codex(), agents.OpenCode()} {
		t.Run(agent.Name, func(t *testing.T) {
			b := newBench(t, agent)
			say := b.talker()
			say("run", "-n", "first")
			fork := func(from, name string, flags ...string) {
				b.OK("session", "stop", from)
				output, err := b.Command(append([]string{"session", "fork", from, "-n", name}, flags...)...).CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %s", err, output)
				}
				say("send", name)
				rig.Equal(t, b.Find(name).Info().Sandboxed, len(flags) > 0)
			}
			fork("first", "inside", "--sandbox")
			b.OK("session", "stop", "inside")
			say("send", "inside")
			fork("inside", "outside")
			rig.Equal(t, warnings(b.Find("outside")), "[]") // so there was no recap
		})
	}
}

// Gemini cannot fork, so its conversation is copied across and back by the test.
func TestGeminiConversationSurvivesTheCrossing(t *testing.T) {
	b := newBench(t, agents.Gemini())
	say := b.talker()
	say("run", "-n", "s", "--sandbox")
	s := b.Find("s")
	b.OK("session", "stop", "s")
	profile, err := catalog.Lookup(&config.Config{}, "gemini")
	rig.Check(t, err)
	home := b.Home.Path("sessions", s.SessionID, "home")
	id := gjson.GetBytes(s.Events(protocol.KindStarted)[0].Msg, "agentSessionId").Str
	rig.Check(t, profile.Carry(t.Context(), catalog.Move{ID: id, Cwd: b.Work, Env: b.Env, From: home}))
	rig.Check(t, os.RemoveAll(home))
	rig.Check(t, profile.Carry(t.Context(), catalog.Move{ID: id, Cwd: b.Work, Env: b.Env, To: home}))
	say("send", "s")
	rig.Equal(t, warnings(s), "[]")
}

func TestSubscriptionLoginStaysOutside(t *testing.T) {
	const secret = "made-up-subscription"
	t.Run("claude", func(t *testing.T) {
		b := newBench(t, agents.Claude())
		delete(b.Env, "ANTHROPIC_API_KEY")
		b.lab.put(b.Path("user", ".claude", ".credentials.json"), fmt.Sprintf(
			`{"claudeAiOauth":{"accessToken":"%s-access","refreshToken":"%[1]s-refresh","expiresAt":%d,"subscriptionType":"max"}}`, secret, time.Now().Add(time.Hour).UnixMilli()))
		cue := b.Model.Script(b.Shell(search(secret)), step{Text: "done"})
		b.send("run", "--sandbox", "--policy", "approve-all", cue)
		rig.Equal(t, b.Model.Last(cue).Key, secret+"-access")
		rig.Equal(t, b.Read("found"), "searched\n")
	})
	t.Run("codex, expired", func(t *testing.T) {
		b := newBench(t, agents.Codex())
		jwt := func(expires time.Time) string {
			claims := fmt.Appendf(nil, `{"exp":%d,"email":"tester@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"one"}}`, expires.Unix())
			return "e30." + base64.RawURLEncoding.EncodeToString(claims) + "." + secret
		}
		old, fresh := jwt(time.Now().Add(-time.Hour)), jwt(time.Now().Add(time.Hour))
		tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"%s-second"}`, fresh, secret)
		}))
		t.Cleanup(tokens.Close)
		b.Env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = tokens.URL
		login := b.Path("user", ".codex", "auth.json")
		b.Write(login, fmt.Sprintf(`{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"%s-first","account_id":"one"}}`, old, secret))
		b.Write(b.Path("user", ".codex", "config.toml"), fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
chatgpt_base_url = "%s/backend-api/"
model_providers.scripted = { name = "scripted", base_url = "%[1]s/v1", requires_openai_auth = true, wire_api = "responses" }`, modelURL))

		cue := b.Model.Script(b.Shell(search(secret)), step{Text: "done"})
		b.send("run", "--sandbox", "--policy", "approve-all", cue)
		rig.Equal(t, b.Model.Last(cue).Key, fresh)
		rig.Equal(t, b.Read("found"), "searched\n")
		rig.Contains(t, b.Read(login), secret+"-second")
	})
}

func TestHarnessLogin(t *testing.T) {
	l := newLab(t)
	rig.Contains(t, l.Fails(1, "harness", "login", "codex"), "not found")
	rig.Contains(t, l.Run("harness", "login", "shell").Stderr, "no way to sign in")
	// Only the adapter is on PATH. Its engine stores the key that it is given.
	agents.Codex().Install(l.Rig, "http://127.0.0.1:1")
	cmd := l.Command("harness", "login", "codex", "--", "--with-api-key")
	cmd.Stdin = strings.NewReader(agents.Key)
	l.Launch(cmd).Exits(0)
	rig.Contains(t, l.Read(l.Path("user", ".codex", "auth.json")), agents.Key)
	rig.Contains(t, l.start("s").Say(run("acpmux harness login codex")), "only the person")
}
