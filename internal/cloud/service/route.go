package service

import (
	"context"
	"crypto/hmac"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/acpmux/acpmux/internal/cloud/api"
	"github.com/acpmux/acpmux/internal/cloud/records"
)

// route lets one account into one VM. It is signed and not stored, and grants nothing that the records no longer do.
type route struct {
	vm, account string
	token       string // the id of the one that the account signed in with
	expiresAt   int64
}

func (s *Service) seal(r route) string {
	text := fmt.Sprintf("%s.%s.%s.%d", r.vm, r.account, r.token, r.expiresAt)
	return text + "." + s.DB.Sign("route", text)
}

var errNoRoute = huma.Error401Unauthorized("the route is wrong, expired or revoked; run `acpmux cloud connect` for another")

func (s *Service) unseal(sealed string) (route, error) {
	if parts := strings.Split(sealed, "."); len(parts) == 5 {
		expiresAt, _ := strconv.ParseInt(parts[3], 10, 64)
		if r := (route{parts[0], parts[1], parts[2], expiresAt}); hmac.Equal([]byte(sealed), []byte(s.seal(r))) && time.Now().UnixMilli() < expiresAt {
			return r, nil
		}
	}
	return route{}, errNoRoute
}

// follow returns the VM that a route leads to, if the records still allow it.
func (s *Service) follow(ctx context.Context, r route) (records.VM, error) {
	c, err := s.DB.Holder(ctx, r.token)
	if err != nil {
		return records.VM{}, when(err, records.ErrNotFound, errNoRoute)
	}
	vm, _, err := s.vm(ctx, c, r.vm)
	if err == nil && vm.State != api.Running {
		err = notRunning(vm)
	}
	return vm, err
}

const maxLinks = 64 // for each account

type link struct {
	route
	cut func()
}

// links are the connections through the gateway.
type links struct {
	mu   sync.Mutex
	open map[*link]bool
	held map[string]int // by account
}

func (l *links) add(k *link) (remove func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open, l.held = map[*link]bool{}, map[string]int{}
	} else if l.held[k.account] >= maxLinks {
		return nil, false
	}
	l.open[k] = true
	l.held[k.account]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, k)
		l.held[k.account]--
	}, true
}

func (l *links) all() (open []*link) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for k := range l.open {
		open = append(open, k)
	}
	return open
}

// Recheck cuts every link that the records do not surely allow.
func (s *Service) Recheck(ctx context.Context) {
	for _, k := range s.links.all() {
		if _, err := s.follow(ctx, k.route); err != nil {
			k.cut()
		}
	}
}
