// Package logins passes the person's harness logins to their hosts. It keeps
// those that they have agreed to pass, and renews the short-lived ones.
package logins

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/home"
	"github.com/acpmux/acpmux/internal/jsonrpc"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

// Cache holds the logins for passing.
type Cache struct {
	file string

	mu       sync.Mutex
	entries  map[string]entry // by harness
	problem  error            // why the file cannot be read
	renewing map[loan]*renewal
}

type entry struct {
	Login catalog.Found `json:"login"`
	Hosts []string      `json:"hosts,omitzero"` // the URLs of those that hold its access tokens
}

// Open reads the cache.
func Open(dir home.Dir) *Cache {
	c := &Cache{file: dir.Path("logins.json"), entries: map[string]entry{}, renewing: map[loan]*renewal{}}
	c.problem = home.Load(c.file, &c.entries)
	return c
}

// Get returns a harness's cached login, if it has one.
func (c *Cache) Get(harness string) (catalog.Found, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[harness].Login, c.problem
}

// Pass installs a login on a host, and caches it.
func (c *Cache) Pass(ctx context.Context, link *peer.Link, harness string, login catalog.Found) error {
	passed, _, err := current(login)
	if err == nil {
		err = install(ctx, link, harness, passed)
	}
	if err != nil {
		return err
	}
	url := link.Info().URL
	c.mu.Lock()
	defer c.mu.Unlock()
	e := entry{Login: login, Hosts: c.entries[harness].Hosts}
	if login.Rotating != nil && !slices.Contains(e.Hosts, url) {
		e.Hosts = append(slices.Clip(e.Hosts), url)
	}
	entries := map[string]entry{}
	maps.Copy(entries, c.entries)
	entries[harness] = e
	if err := home.Save(c.file, entries); err != nil {
		return err
	}
	if c.entries = entries; login.Rotating != nil {
		c.renew(loan{link, harness}, login, passed.Token)
	}
	return nil
}

// Forget empties the cache and ends all renewals. It returns the harnesses that had a login in it.
func (c *Cache) Forget() ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	had := slices.Sorted(maps.Keys(c.entries))
	if err := home.Save(c.file, protocol.Empty{}); err != nil {
		return nil, err
	}
	for _, r := range c.renewing {
		r.stop()
	}
	c.entries, c.problem = nil, nil
	clear(c.renewing)
	return had, nil
}

// current returns what a host may have of a login now, and when that is due to be replaced.
func current(login catalog.Found) (_ protocol.PassedLogin, due time.Time, _ error) {
	if login.Rotating == nil {
		return login.Key, due, nil
	}
	stored, due, err := login.Rotating.Ahead()
	if err != nil {
		return protocol.PassedLogin{}, due, protocol.AsError(err, protocol.ReasonAgentLogin)
	}
	return catalog.Lend(stored), due, nil
}

func install(ctx context.Context, link *peer.Link, harness string, login protocol.PassedLogin) error {
	return link.Call(ctx, peer.Request{
		Method: string(protocol.LoginInstall), Params: jsonrpc.Marshal(protocol.LoginInstallParams{Harness: harness, PassedLogin: login}),
		Needs: protocol.CanLogins, Gated: true, Owned: login.Variable == "" || link.Info().Leased,
	}, new(protocol.Empty))
}
