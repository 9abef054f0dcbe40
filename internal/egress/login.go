package egress

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/acpmux/acpmux/internal/jsonrpc"
)

// Login is a subscription login in a harness's own JSON file. The file is read
// for each request and written after each refresh, so the harness can go on
// using it outside the sandbox.
type Login struct {
	File string `json:"file"`
	// These are paths in the file, as gjson reads them.
	Access    string `json:"access"`
	Refresh   string `json:"refresh"`
	Expires   string `json:"expires,omitzero"`   // Unix milliseconds; without it, the access token is a JWT that says
	ID        string `json:"id,omitzero"`        // the OpenID token
	Refreshed string `json:"refreshed,omitzero"` // when, as RFC 3339

	TokenURL string `json:"tokenUrl"`
	ClientID string `json:"clientId,omitzero"`
	// ClientIn matches the harness's own scripts, if they hold its client id and secret.
	ClientIn string `json:"clientIn,omitzero"`
	Form     bool   `json:"form,omitzero"` // the server takes a form, not JSON
	Remedy   string `json:"remedy"`
}

// How long before its end a token is replaced.
const (
	margin = 2 * time.Minute
	// lead is for one that another machine holds, or half its life if that is less.
	lead = 15 * time.Minute
)

func (l *Login) token(g *gate) (string, error) {
	stored, err := l.renew(func(stored []byte) time.Time { return l.before(stored, margin) }, func() *http.Transport {
		return &http.Transport{DisableKeepAlives: true, TLSClientConfig: g.trust(""), Proxy: func(r *http.Request) (*url.URL, error) {
			return g.spec.Upstream.proxyFor(r.URL.Host)
		}}
	})
	return gjson.GetBytes(stored, l.Access).Str, err
}

// Ahead returns the file with an access token that will last a while, and when to ask again.
func (l *Login) Ahead() (stored []byte, due time.Time, err error) {
	when := func(stored []byte) time.Time {
		claims := gjson.ParseBytes(Claims(gjson.GetBytes(stored, l.Access).Str))
		return l.before(stored, min(lead, time.Duration(claims.Get("exp").Int()-claims.Get("iat").Int())*time.Second/2))
	}
	stored, err = l.renew(when, func() *http.Transport {
		return &http.Transport{DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment}
	})
	return stored, when(stored), err
}

// Usable reports whether the file has a token that is good, or the means to get one.
func (l *Login) Usable() bool {
	stored, _ := os.ReadFile(l.File) // a missing one has neither
	return gjson.GetBytes(stored, l.Refresh).Str != "" || time.Now().Before(l.before(stored, 0))
}

// before returns the time so long before the end of a file's access token.
func (l *Login) before(stored []byte, by time.Duration) time.Time {
	token := gjson.GetBytes(stored, l.Access).Str
	expires := gjson.GetBytes(Claims(token), "exp").Int() * 1000
	if l.Expires != "" {
		expires = gjson.GetBytes(stored, l.Expires).Int()
	}
	switch {
	case token == "":
		return time.Time{}
	case expires == 0:
		return time.Now().AddDate(1, 0, 0) // it names no end
	}
	return time.UnixMilli(expires).Add(-by)
}

// renew returns the file, refreshed first if that is due.
func (l *Login) renew(due func(stored []byte) time.Time, transport func() *http.Transport) ([]byte, error) {
	read := func() (stored []byte, good bool, err error) {
		stored, err = os.ReadFile(l.File)
		return stored, err == nil && time.Now().Before(due(stored)), err
	}
	stored, good, err := read()
	if err == nil && !good {
		err = l.alone(func() (err error) {
			if stored, good, err = read(); err != nil || good {
				return err
			}
			err = l.refresh(transport(), stored)
			if stored, good, _ = read(); good {
				return nil // even if it was the harness itself that refreshed
			}
			return err
		})
	}
	if err != nil {
		return nil, refusal(fmt.Sprintf("the login could not be renewed: %v; %s", err, l.Remedy))
	}
	return stored, nil
}

// alone keeps every other process of ours out meanwhile, since a refresh token may
// work only once. The lock is on the folder, as the file gets replaced.
func (l *Login) alone(work func() error) error {
	file, err := filepath.EvalSymlinks(l.File)
	if err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return work()
}

// Claims returns the JSON of a JWT's claims, unverified, or nil.
func Claims(token string) []byte {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(payload)
	return claims
}

func (l *Login) refresh(transport *http.Transport, stored []byte) error {
	fields := map[string]string{"grant_type": "refresh_token", "refresh_token": gjson.GetBytes(stored, l.Refresh).Str, "client_id": l.ClientID}
	if fields["refresh_token"] == "" {
		return errors.New("it has no refresh token; if it was passed from another machine, that one must be connected")
	} else if l.ClientIn != "" {
		if fields["client_id"], fields["client_secret"] = clientIn(l.ClientIn); fields["client_id"] == "" {
			return errors.New("the harness's client id was not found")
		}
	}
	reply, err := l.post(transport, fields)
	if err != nil {
		return err
	}
	token := reply.Get("access_token").Str
	if token == "" {
		return errors.New("the reply has no token")
	}
	var errs []error
	set := func(path string, value any) {
		if path != "" && value != "" {
			stored, err = sjson.SetBytes(stored, path, value)
			errs = append(errs, err)
		}
	}
	set(l.Access, token)
	set(l.Refresh, reply.Get("refresh_token").Str)
	set(l.ID, reply.Get("id_token").Str)
	set(l.Expires, time.Now().UnixMilli()+1000*reply.Get("expires_in").Int())
	set(l.Refreshed, time.Now().UTC().Format(time.RFC3339))
	file, err := filepath.EvalSymlinks(l.File)
	if err = errors.Join(append(errs, err)...); err != nil {
		return err
	}
	return renameio.WriteFile(file, stored, 0o600)
}

// post does not end with the request that caused it: the new token must be kept once the old one is spent.
func (l *Login) post(transport *http.Transport, fields map[string]string) (gjson.Result, error) {
	body, kind := jsonrpc.Marshal(fields), "application/json"
	if l.Form {
		form := url.Values{}
		for name, value := range fields {
			form.Set(name, value)
		}
		body, kind = []byte(form.Encode()), "application/x-www-form-urlencoded"
	}
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.TokenURL, bytes.NewReader(body))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Content-Type", kind)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return gjson.Result{}, fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	body, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return gjson.ParseBytes(body), err
}

// clientIn finds the OAuth client that a harness was built with. Such a client
// is public, but it is its maker's to change.
func clientIn(pattern string) (id, secret string) {
	scripts, _ := filepath.Glob(pattern)
	for _, script := range scripts {
		text, _ := os.ReadFile(script)
		id := regexp.MustCompile(`OAUTH_CLIENT_ID = "([^"]+)"`).FindSubmatch(text)
		secret := regexp.MustCompile(`OAUTH_CLIENT_SECRET = "([^"]+)"`).FindSubmatch(text)
		if id != nil && secret != nil {
			return string(id[1]), string(secret[1])
		}
	}
	return "", ""
}
