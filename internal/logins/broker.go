package logins

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/acpmux/acpmux/internal/harness/catalog"
	"github.com/acpmux/acpmux/internal/peer"
	"github.com/acpmux/acpmux/protocol"
)

// loan is a host's use of a rotating login. A host cannot call us, so its tokens are pushed.
type loan struct {
	link    *peer.Link
	harness string
}

type renewal struct{ stop context.CancelFunc }

// recheck bounds a wait: the harness may refresh the login itself, and timers stand still while a laptop sleeps.
const recheck = 30 * time.Second

// Connected takes up a host's loans, as its link comes up.
func (c *Cache) Connected(link *peer.Link) {
	url := link.Info().URL
	c.mu.Lock()
	defer c.mu.Unlock()
	for harness, e := range c.entries {
		if e.Login.Rotating != nil && slices.Contains(e.Hosts, url) {
			c.renew(loan{link, harness}, e.Login, "")
		}
	}
}

// renew replaces a loan's renewal, given the token that its host is known to have. It needs the lock.
func (c *Cache) renew(l loan, login catalog.Found, has string) {
	if old := c.renewing[l]; old != nil {
		old.stop()
	}
	ctx, stop := context.WithCancel(context.Background())
	mine := &renewal{stop}
	c.renewing[l] = mine
	go func() {
		defer stop()
		l.serve(ctx, login, has)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.renewing[l] == mine {
			delete(c.renewing, l)
		}
	}()
}

// serve keeps the host's token fresh for as long as its link is up and attested.
func (l loan) serve(ctx context.Context, login catalog.Found, has string) {
	for ctx.Err() == nil && l.link.Info().CallerOwnsVM {
		passed, due, err := current(login)
		if err == nil && passed.Token != has && ctx.Err() == nil {
			err = install(ctx, l.link, l.harness, passed)
		}
		wait := recheck
		if protocol.ReasonOf(err) == protocol.ReasonNotAllowed || protocol.ReasonOf(err) == protocol.ReasonTeamVM {
			return // it has a login of its own now, or may have none of ours
		} else if err != nil && ctx.Err() == nil {
			slog.Warn("renew a host's login", "host", l.link.Name(), "harness", l.harness, "reason", protocol.ReasonOf(err))
		} else if has = passed.Token; time.Until(due) > 0 {
			wait = min(wait, time.Until(due))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
