package rig

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

// StandInCloud is a Cloud API with one VM, "vm".
type StandInCloud struct {
	mu                      sync.Mutex
	url, token, kind, state string
	calls                   []string
}

// StandInCloud starts one, and signs the rig in to it. Its VM is running, and is the daemon at a URL with a token.
func (r *Rig) StandInCloud(url, token string) *StandInCloud {
	r.T.Helper()
	c := &StandInCloud{url: url, token: token, kind: `"owner"`, state: "running"}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	r.T.Cleanup(server.Close)
	login := r.Command("cloud", "login", server.URL)
	login.Stdin = strings.NewReader("made-up-cloud-token\r\n")
	r.Launch(login).Exits(0)
	return c
}

// Set changes the JSON of vmKind, with "" for none, and the VM's state.
func (c *StandInCloud) Set(kind, state string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kind, c.state = kind, state
}

// Changes lists what has been done to the VM: "create", "start", "stop" and "remove".
func (c *StandInCloud) Changes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls
}

func (c *StandInCloud) serve(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	vm := func() string { return fmt.Sprintf(`{"id":"id1","name":"vm","state":%q}`, c.state) }
	change := func(call, state string) {
		c.calls, c.state = append(c.calls, call), state
		fmt.Fprint(w, vm())
	}
	switch route := r.Method + " " + r.URL.Path; {
	case r.Header.Get("Authorization") != "Bearer made-up-cloud-token":
		w.WriteHeader(http.StatusUnauthorized)
	case route == "GET /api/me":
		fmt.Fprint(w, `{"id":"a1","name":"tester"}`)
	case route == "GET /api/vm" && c.state == "":
		fmt.Fprint(w, "[]")
	case route == "GET /api/vm":
		fmt.Fprint(w, "["+vm()+"]")
	case route == "POST /api/vm":
		change("create", "running")
	case route == "POST /api/vm/id1/start":
		change("start", "running")
	case route == "POST /api/vm/id1/stop":
		change("stop", "stopped")
	case route == "DELETE /api/vm/id1":
		change("remove", "")
	case c.state != "running":
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"detail":"the VM is stopped"}`)
	case c.kind == "":
		fmt.Fprintf(w, `{"url":%q,"token":%q}`, c.url, c.token)
	default:
		fmt.Fprintf(w, `{"url":%q,"token":%q,"vmKind":%s}`, c.url, c.token, c.kind)
	}
}
