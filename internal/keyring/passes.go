package keyring

import (
	"crypto/rand"
	"slices"
	"time"
)

// passes are secrets that work once and not for long. Past a limit the oldest are forgotten.
type passes[T any] []pass[T]

type pass[T any] struct {
	hash    string
	expires time.Time
	value   T
}

const maxPasses = 4096

func (p *passes[T]) issue(value T, life time.Duration) (secret string, expires time.Time) {
	// Without its monotonic reading, a time also passes while a laptop sleeps.
	secret, expires = rand.Text(), time.Now().Add(life).Round(0)
	*p = append((*p)[max(0, len(*p)+1-maxPasses):], pass[T]{hash(secret), expires, value})
	return secret, expires
}

// take removes a pass. Appending it puts it back.
func (p *passes[T]) take(secret string) (found pass[T], ok bool) {
	hashed := hash(secret)
	i := slices.IndexFunc(*p, func(one pass[T]) bool { return one.hash == hashed })
	if i < 0 {
		return found, false
	}
	found = (*p)[i]
	*p = slices.Delete(*p, i, i+1)
	return found, time.Now().Before(found.expires)
}
