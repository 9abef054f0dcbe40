package rig

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Posing returns a config in which the scripted agent also stands for Gemini and Codex, and so takes their logins.
func (r *Rig) Posing() Object {
	posing := r.Harness()
	posing["protocol"] = 1
	return Object{"harnesses": Object{"test": r.Harness(), "gemini": posing, "codex": posing}}
}

// VM makes a machine the rig's own Cloud VM, "vm".
func (r *Rig) VM(far *Rig) *StandInCloud {
	r.T.Helper()
	return r.StandInCloud("ws://"+far.Status().Listen, far.PeerToken())
}

// RefreshToken begins each refresh token of a TokenServer.
const RefreshToken = "made-up-refresh"

// TokenServer renews a Codex subscription login. Each refresh token works once.
type TokenServer struct {
	URL string

	mu             sync.Mutex
	life, age      time.Duration
	issued         []string
	refusedRefresh int
}

// CodexLogin signs the rig's Codex in, with a token that has expired. Later ones last for life.
func (r *Rig) CodexLogin(life time.Duration) *TokenServer {
	s := &TokenServer{life: life}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	r.T.Cleanup(server.Close)
	s.URL, r.Env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = server.URL, server.URL
	r.Write(r.Mkdir("user", ".codex")+"/auth.json", fmt.Sprintf(
		`{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"%s-0","account_id":"one"}}`, s.token(time.Now().Add(-2*life)), RefreshToken))
	return s
}

func (s *TokenServer) token(issued time.Time) string {
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d,"email":"tester@example.com","https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_user_id":"tester","chatgpt_account_id":"one"}}`,
		issued.Unix(), issued.Add(s.life).Unix())
	return fmt.Sprintf("e30.%s.signed%d", base64.RawURLEncoding.EncodeToString(claims), len(s.issued))
}

func (s *TokenServer) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if gjson.GetBytes(body, "refresh_token").Str != fmt.Sprint(RefreshToken, "-", len(s.issued)) {
		s.refusedRefresh++
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.issued = append(s.issued, s.token(time.Now().Add(-s.age)))
	s.age = 0
	fmt.Fprintf(w, `{"access_token":%q,"refresh_token":"%s-%d"}`, s.issued[len(s.issued)-1], RefreshToken, len(s.issued))
}

// Issued returns the access tokens so far, and counts the refreshes that it refused.
func (s *TokenServer) Issued() (tokens []string, refused int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issued, s.refusedRefresh
}

// Backdate makes the next token so old when it is issued.
func (s *TokenServer) Backdate(age time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.age = age
}

// CodexToken returns the access token that the rig's Codex has.
func (r *Rig) CodexToken() string {
	return gjson.Get(r.Read(r.Path("user", ".codex", "auth.json")), "tokens.access_token").Str
}
