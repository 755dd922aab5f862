package ration

import (
	"net/netip"
	"sync"

	"golang.org/x/time/rate"
)

const (
	maxMeteredHosts = 4096

	// GuessBurst wrong passwords in a row slow a host to one a second.
	GuessBurst = 20
)

// A Meter keeps a rate for each host.
type Meter struct {
	limit rate.Limit
	burst int

	mu    sync.Mutex
	hosts map[netip.Addr]*rate.Limiter
}

// NewMeter returns a meter that allows each host limit events a second.
func NewMeter(limit rate.Limit, burst int) *Meter {
	return &Meter{limit: limit, burst: burst, hosts: map[netip.Addr]*rate.Limiter{}}
}

// NewGuessMeter returns the meter of wrong passwords.
func NewGuessMeter() *Meter { return NewMeter(1, GuessBurst) }

// Allow counts an event from HOST:PORT, and reports whether it is within the rate.
func (m *Meter) Allow(address string) bool { return m.Try(address, func() bool { return false }) }

// Try makes an attempt, unless the host has failed too many, and reports whether
// it did. Attempts run one at a time, so that those made at once count too.
func (m *Meter) Try(address string, attempt func() (succeeded bool)) bool {
	host := hostOf(address)
	m.mu.Lock()
	defer m.mu.Unlock()
	failures := m.hosts[host]
	if failures != nil && failures.Tokens() < 1 {
		return false
	}
	if attempt() {
		return true
	}
	if failures == nil {
		if len(m.hosts) >= maxMeteredHosts {
			clear(m.hosts)
		}
		failures = rate.NewLimiter(m.limit, m.burst)
		m.hosts[host] = failures
	}
	return failures.Allow()
}
