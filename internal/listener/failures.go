package listener

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// An address may fail this often at once, and then once in each interval.
const (
	failureBurst    = 30
	failureInterval = 2 * time.Second
	maxAddresses    = 4096 // past this, new addresses share one allowance
)

// failures counts failed attempts by address.
type failures struct {
	mu        sync.Mutex
	allowance map[netip.Prefix]*rate.Limiter
}

// of needs the lock.
func (f *failures) of(host string) *rate.Limiter {
	addr, _ := netip.ParseAddr(host)
	key, _ := addr.Prefix(min(addr.BitLen(), 64)) // one IPv6 user has a whole /64
	if f.allowance == nil {
		f.allowance = map[netip.Prefix]*rate.Limiter{}
	}
	if f.allowance[key] == nil && len(f.allowance) >= maxAddresses {
		for other, limiter := range f.allowance {
			if limiter.Tokens() >= failureBurst {
				delete(f.allowance, other)
			}
		}
		if len(f.allowance) >= maxAddresses {
			key = netip.Prefix{}
		}
	}
	if f.allowance[key] == nil {
		f.allowance[key] = rate.NewLimiter(rate.Every(failureInterval), failureBurst)
	}
	return f.allowance[key]
}

// add counts a failure, and reports whether the address had any left.
func (f *failures) add(host string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.of(host).Allow()
}

func (f *failures) spent(host string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.of(host).Tokens() < 1
}
