package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acpmux/acpmux/internal/frame"
	"github.com/acpmux/acpmux/internal/hostname"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bench is a gate whose daemon gives one answer, and on which every name leads to loopback.
type bench struct {
	t       *testing.T
	client  *http.Client
	lookups atomic.Int32
}

func newBench(t *testing.T, spec Spec, answer Answer) *bench {
	dir, err := os.MkdirTemp("", "gate") // short enough for a socket
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	spec.Socket, spec.Ask = filepath.Join(dir, "proxy"), filepath.Join(dir, "ask")
	daemon, err := frame.Listen(spec.Ask)
	check(t, err)
	t.Cleanup(func() { _ = daemon.Close() })
	go frame.Serve(daemon, func(conn net.Conn) {
		if frame.Read(conn, &Question{}) == nil {
			_ = frame.Write(conn, answer)
		}
	})
	b := &bench{t: t}
	g, err := newGate(spec, func(context.Context, string, string) ([]netip.Addr, error) {
		b.lookups.Add(1)
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	})
	check(t, err)
	t.Cleanup(g.close)
	b.client = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Host: "proxy"}),
		Dial: func(string, string) (net.Conn, error) {
			conn, err := net.Dial("unix", spec.Socket)
			if err == nil {
				err = frame.Write(conn, Greeting{})
			}
			return conn, err
		},
	}}
	return b
}

// do returns the status and the body.
func (b *bench) do(method, url string, header ...string) string {
	request, _ := http.NewRequest(method, url, nil)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := b.client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (b *bench) want(got, prefix string) {
	b.t.Helper()
	if !strings.HasPrefix(got, prefix) {
		b.t.Errorf("got %q, want %q", got, prefix)
	}
}

func server(t *testing.T, handle http.HandlerFunc) string {
	s := httptest.NewServer(handle)
	t.Cleanup(s.Close)
	return s.URL
}

func TestNamesAreResolvedOnceAndOnlyWhenAllowed(t *testing.T) {
	named := strings.Replace(server(t, func(http.ResponseWriter, *http.Request) {}), "127.0.0.1", "site.test", 1)
	for _, c := range []struct {
		answer  Answer
		want    string
		lookups int32
	}{
		{Answer{Why: "no"}, "403 acpmux sandbox: no", 0},
		{Answer{Allowed: true}, "403 acpmux sandbox: site.test:", 1},
		{Answer{Allowed: true, Private: hostname.Networks{netip.MustParsePrefix("127.0.0.1/32")}}, "200", 1},
	} {
		b := newBench(t, Spec{}, c.answer)
		if b.want(b.do("GET", named), c.want); b.lookups.Load() != c.lookups {
			t.Errorf("%+v: %d lookups", c.answer, b.lookups.Load())
		}
	}
}

func TestKeyReplacesOnlyItsPlaceholder(t *testing.T) {
	model := server(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/wrong" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, "[%s|%s|%s|%s]", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("X-Note"), r.URL.RawQuery)
	})
	b := newBench(t, Spec{Endpoints: []Endpoint{{URL: model + "/v1", Placeholder: "stand", Key: "made-up"}}}, Answer{})
	b.want(b.do("POST", model+"/v1/chat", "Authorization", "Bearer stand", "X-Note", "stand"), "200 [Bearer made-up||stand|]")
	b.want(b.do("POST", model+"/v1/chat", "X-Api-Key", "stand", "Authorization", "Bearer another's"), "200 [|made-up||]")
	b.want(b.do("POST", model+"/v1/chat?key=another&alt=sse", "X-Api-Key", "another's"), "200 [|||alt=sse]")
	b.want(b.do("POST", model+"/v1/wrong", "X-Api-Key", "stand"), "401 [|stand||]")
	b.want(b.do("TRACE", model+"/v1/chat", "X-Api-Key", "stand"), "200 [|||]")
	for _, path := range []string{"/keys", "/v1beta", "/v1/../keys", "/v1/%2e%2e/keys", "/v1/%252e%252e/keys"} {
		b.want(b.do("POST", model+path, "X-Api-Key", "stand"), "200 [|||]")
	}
}

func TestLoginIsRefreshedOnce(t *testing.T) {
	var refreshes atomic.Int32
	tokens := server(t, func(w http.ResponseWriter, r *http.Request) {
		if refreshes.Add(1) > 1 || r.FormValue("refresh_token") != "first" || r.FormValue("client_secret") != "public" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, `{"access_token":"fresh","refresh_token":"second","expires_in":3600}`)
	})
	model := server(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) })
	file, script := filepath.Join(t.TempDir(), "login.json"), filepath.Join(t.TempDir(), "harness.js")
	expired := []byte(`{"other":1,"login":{"access":"old","refresh":"first","expires":1}}`)
	check(t, os.WriteFile(file, expired, 0o600))
	check(t, os.WriteFile(script, []byte(`var OAUTH_CLIENT_ID = "id"; var OAUTH_CLIENT_SECRET = "public";`), 0o600))
	b := newBench(t, Spec{Endpoints: []Endpoint{{URL: model, Placeholder: "stand", Login: &Login{
		File: file, Access: "login.access", Refresh: "login.refresh", Expires: "login.expires",
		TokenURL: tokens, ClientIn: script, Form: true, Remedy: "sign in again",
	}}}}, Answer{})

	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { b.want(b.do("GET", model+"/chat", "Authorization", "Bearer stand"), "200 Bearer fresh") })
	}
	calls.Wait()
	stored, err := os.ReadFile(file)
	check(t, err)
	if kept := gjson.GetBytes(stored, "[other,login.refresh]").Raw; kept != `[1,"second"]` || gjson.GetBytes(stored, "login.expires").Int() < time.Now().UnixMilli() {
		t.Errorf("the file is now %s", stored)
	}

	check(t, os.WriteFile(file, expired, 0o600))
	if got := b.do("GET", model+"/chat", "Authorization", "Bearer stand"); !strings.Contains(got, "sign in again") {
		t.Errorf("a spent token gave %q", got)
	}
}

func TestThePersonsOwnProxyIsUsed(t *testing.T) {
	model := server(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.Header.Get("X-Api-Key")) })
	upstream := server(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "model.test:80" || r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", strings.TrimPrefix(model, "http://"))
		if err != nil {
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		frame.Join(conn, far)
	})
	b := newBench(t, Spec{
		Upstream:  Upstream{URL: strings.Replace(upstream, "//", "//me:pw@", 1)},
		Endpoints: []Endpoint{{URL: "http://model.test", Placeholder: "stand", Key: "made-up"}},
	}, Answer{})
	b.want(b.do("GET", "http://model.test/chat", "X-Api-Key", "stand"), "200 model.test made-up")
}
