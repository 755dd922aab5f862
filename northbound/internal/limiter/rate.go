package limiter

import (
	"errors"
	"hash/maphash"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/process/auth"
)

const (
	maxSources = 4096

	// FailureBurst wrong passwords in a row slow a host to one a second, for that name.
	FailureBurst = 20
	// namesPerHost is for how many names a host may do so at once.
	namesPerHost = 10
)

// ErrTooManyFailures refuses a password without looking at it.
var ErrTooManyFailures = errors.New("too many wrong passwords from this address; wait a few seconds")

// A Rate keeps a rate for each name at each host. The empty name is for those who have not logged in.
type Rate struct {
	limit rate.Limit
	burst int
	seed  maphash.Seed

	mu    sync.Mutex
	rates map[source]*rate.Limiter
}

type source struct {
	host netip.Addr
	name uint64 // A hash, since the client chooses its length.
}

// NewRate returns a Rate that allows each source limit events a second.
func NewRate(limit rate.Limit, burst int) *Rate {
	return &Rate{limit: limit, burst: burst, seed: maphash.MakeSeed(), rates: map[source]*rate.Limiter{}}
}

// Allow counts an event from HOST:PORT, and reports whether it is within the rate.
func (r *Rate) Allow(address, name string) bool {
	from := r.source(address, name)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rates[from] == nil {
		if len(r.rates) >= maxSources {
			clear(r.rates)
		}
		r.rates[from] = rate.NewLimiter(r.limit, r.burst)
	}
	return r.rates[from].Allow()
}

// Spent reports whether Allow would refuse.
func (r *Rate) Spent(address, name string) bool {
	from := r.source(address, name)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rates[from] != nil && r.rates[from].Tokens() < 1
}

func (r *Rate) source(address, name string) source {
	return source{host: hostOf(address), name: maphash.String(r.seed, name)}
}

// Logins slows down the guessing of passwords. It counts by name too, so that a
// client with an outdated password keeps out no other user of its host.
type Logins struct {
	mu             sync.Mutex // One guess at a time, so that those made at once count too.
	byName, byHost *Rate
}

// NewLogins returns a count with no wrong password in it.
func NewLogins() *Logins {
	return &Logins{byName: NewRate(1, FailureBurst), byHost: NewRate(namesPerHost, namesPerHost*FailureBurst)}
}

// Try judges a login by password from HOST:PORT, or returns ErrTooManyFailures.
func (l *Logins) Try(address, name string, login auth.Login) (auth.Identity, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName.Spent(address, name) || l.byHost.Spent(address, "") {
		return auth.Identity{}, ErrTooManyFailures
	}

	user, err := login.Identity()
	if err != nil {
		l.byName.Allow(address, name)
		l.byHost.Allow(address, "")
	}
	return user, err
}
