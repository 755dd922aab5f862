package ration

import (
	"errors"
	"hash/maphash"
	"net/netip"
	"sync"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/internal/process/auth"
)

const (
	maxMetered = 4096

	// GuessBurst wrong passwords in a row slow a host to one a second, for that name.
	GuessBurst = 20
	// guessedNames is for how many names a host may do so at once.
	guessedNames = 10
)

// ErrGuessing refuses a password without looking at it.
var ErrGuessing = errors.New("too many wrong passwords from this address; wait a few seconds")

// A Meter keeps a rate for each name at each host. The empty name is for strangers.
type Meter struct {
	limit rate.Limit
	burst int
	seed  maphash.Seed

	mu    sync.Mutex
	rates map[source]*rate.Limiter
}

type source struct {
	host netip.Addr
	name uint64 // A hash, since a stranger chooses its length.
}

// NewMeter returns a meter that allows each source limit events a second.
func NewMeter(limit rate.Limit, burst int) *Meter {
	return &Meter{limit: limit, burst: burst, seed: maphash.MakeSeed(), rates: map[source]*rate.Limiter{}}
}

// Allow counts an event from HOST:PORT, and reports whether it is within the rate.
func (m *Meter) Allow(address, name string) bool {
	from := m.source(address, name)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rates[from] == nil {
		if len(m.rates) >= maxMetered {
			clear(m.rates)
		}
		m.rates[from] = rate.NewLimiter(m.limit, m.burst)
	}
	return m.rates[from].Allow()
}

// spent reports whether Allow would refuse.
func (m *Meter) spent(address, name string) bool {
	from := m.source(address, name)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rates[from] != nil && m.rates[from].Tokens() < 1
}

func (m *Meter) source(address, name string) source {
	return source{host: hostOf(address), name: maphash.String(m.seed, name)}
}

// Guesses slows down the guessing of passwords. It counts by name too, so that a
// client with an outdated password keeps out no other user of its host.
type Guesses struct {
	mu             sync.Mutex // One guess at a time, so that those made at once count too.
	byName, byHost *Meter
}

// NewGuesses returns a count with no wrong password in it.
func NewGuesses() *Guesses {
	return &Guesses{byName: NewMeter(1, GuessBurst), byHost: NewMeter(guessedNames, guessedNames*GuessBurst)}
}

// Try judges a login by password from HOST:PORT, or returns ErrGuessing.
func (g *Guesses) Try(address, name string, login auth.Login) (auth.Identity, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byName.spent(address, name) || g.byHost.spent(address, "") {
		return auth.Identity{}, ErrGuessing
	}

	user, err := login.Identity()
	if err != nil {
		g.byName.Allow(address, name)
		g.byHost.Allow(address, "")
	}
	return user, err
}
