package egress

import (
	"bytes"
	"github.com/acpmux/acpmux/internal/hostname"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// keyHeaders are the only places that get a key. In any other, a server might
// quote it back as a value that it does not understand.
var keyHeaders = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key"}

// toModel sends requests to a model endpoint, with the real key in place of its placeholder.
type toModel struct {
	gate   *gate
	target hostname.Target
}

func (k toModel) RoundTrip(r *http.Request) (*http.Response, error) {
	for _, e := range k.gate.endpoints[k.target] {
		for _, name := range keyHeaders {
			if e.keyed() && strings.TrimPrefix(r.Header.Get(name), "Bearer ") == e.Placeholder && e.covers(r) {
				return k.send(r, e)
			}
		}
	}
	if !slices.ContainsFunc(k.gate.endpoints[k.target], endpoint.keyed) {
		return k.gate.models.RoundTrip(r)
	}
	return k.gate.models.RoundTrip(anonymous(r))
}

func (e endpoint) keyed() bool { return e.Placeholder != "" }

// anonymous returns a request without its credentials. With those of another
// account at the same service, an agent could store the project there.
func anonymous(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	for _, name := range append([]string{"Cookie"}, keyHeaders...) {
		r.Header.Del(name)
	}
	if query := r.URL.Query(); query.Has("key") || query.Has("access_token") {
		query.Del("key")
		query.Del("access_token")
		r.URL.RawQuery = query.Encode()
	}
	return r
}

// covers keeps a key to the model's own paths. Elsewhere on the same host, it may mint another key.
func (e endpoint) covers(r *http.Request) bool {
	asked := r.URL.Path
	plain := path.Clean(asked) == strings.TrimSuffix(asked, "/") && !strings.ContainsAny(asked, `\%;`)
	return plain && r.Method != http.MethodTrace && r.URL.Scheme == e.url.Scheme && below(asked, e.url)
}

func below(asked string, base *url.URL) bool {
	rest, ok := strings.CutPrefix(asked, strings.TrimSuffix(base.Path, "/"))
	return ok && (rest == "" || rest[0] == '/' || rest[0] == ':')
}

func (k toModel) send(r *http.Request, e endpoint) (_ *http.Response, err error) {
	key := e.Key
	if e.Login != nil {
		if key, err = e.Login.token(k.gate); err != nil {
			return nil, err
		}
	}
	given := r.Header
	r = anonymous(r)
	for _, name := range keyHeaders {
		if value := given.Get(name); strings.TrimPrefix(value, "Bearer ") == e.Placeholder {
			r.Header.Set(name, strings.Replace(value, e.Placeholder, key, 1))
		}
	}
	r.Header.Del("Accept-Encoding") // so that an error can be read below
	response, err := k.gate.models.RoundTrip(r)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	// An error about a key often quotes it.
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err != nil {
		return nil, err
	}
	body = bytes.ReplaceAll(body, []byte(key), []byte(e.Placeholder))
	clean := *response
	clean.Body, clean.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	clean.Header.Del("Content-Length")
	return &clean, nil
}
