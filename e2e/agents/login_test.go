//go:build agents

package agents

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acpmux/acpmux/e2e/rig"
)

// vm gives the bench a Cloud VM that has its agent and settings, and no key.
func (b *Bench) vm(more map[string]string) *rig.Rig {
	far := b.Far(nil)
	b.Install(far, b.Model.URL)
	env, _ := b.Setup(b.Model.URL)
	profile := "export PATH=" + far.Env["PATH"] + " OPENSSL_CONF=/dev/null\n"
	for _, variables := range []map[string]string{env, more} {
		for name, value := range variables {
			if value != Key {
				profile += fmt.Sprintf("export %s=%s\n", name, value)
			}
		}
	}
	far.Write(far.Path("user", ".profile"), profile)
	b.VM(far)
	return far
}

// signsIn has the Codex of each machine use its login at a URL.
func signsIn(url string, machines ...*rig.Rig) {
	for _, r := range machines {
		file := r.Path("user", ".codex", "config.toml")
		config := strings.Replace(r.Read(file), `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true", 1)
		before, rest, _ := strings.Cut(config, `base_url = "`)
		_, after, _ := strings.Cut(rest, `"`)
		r.Write(file, fmt.Sprintf("chatgpt_base_url = \"%s/backend-api/\"\n%sbase_url = \"%[1]s/v1\"%[3]s", url, before, after))
	}
}

func TestPassedKey(t *testing.T) {
	forEach(t, []Agent{Claude(), Codex(), Gemini()}, func(t *testing.T, b *Bench) {
		far := b.vm(nil)
		if b.Name == Codex().Name {
			signsIn(b.Model.URL, b.Rig, far)
			b.Write(b.Path("user", ".codex", "auth.json"), `{"OPENAI_API_KEY":"`+Key+`"}`)
		}
		started := b.Start("new", "-d", "-n", "chat", "--host", "vm", "--cwd", far.Work, "-m", b.Name, "--login", "pass").Exits(0)
		rig.Contains(t, started.Stderr, "install-chosen")
		rig.Equal(t, b.say("vm/chat", "hello").Key, Key)
	})
}

func TestCodexOnABrokeredToken(t *testing.T) {
	t.Parallel()
	b := New(t, Codex())
	tokens := b.CodexLogin(time.Hour)
	tokens.Backdate(45*time.Minute - 8*time.Second) // so the first renewal is soon due
	var expired atomic.Value
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if expired.Load() == r.Header.Get("Authorization") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		b.Model.ServeHTTP(w, r)
	}))
	t.Cleanup(model.Close)
	far := b.vm(map[string]string{"CODEX_REFRESH_TOKEN_URL_OVERRIDE": tokens.URL})
	signsIn(model.URL, b.Rig, far)

	b.OK("new", "-d", "-n", "chat", "--host", "vm", "--cwd", far.Work, "-m", b.Name, "--login", "pass")
	first := b.say("vm/chat", "before").Key
	pid := far.Find("chat").Info().AgentPID
	rig.Eventually(t, "the token is renewed", func() bool { return far.CodexToken() != first })
	expired.Store("Bearer " + first)
	second := b.say("vm/chat", "after").Key

	issued, _ := tokens.Issued()
	if i := slices.Index(issued, first); i < 0 || slices.Index(issued, second) <= i {
		t.Errorf("the model got %q and then %q, of %q", first, second, issued)
	}
	rig.Equal(t, far.Find("chat").Info().AgentPID, pid)
	rig.Lacks(t, far.Read(far.Path("user", ".codex", "auth.json")), rig.RefreshToken)
}
