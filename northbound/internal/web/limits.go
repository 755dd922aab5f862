package web

import (
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The limits, which docs/web.md states.
const (
	maxConnections        = 512
	maxConnectionsPerHost = 128
	maxHeaderBytes        = 16 << 10 // With the address; a request has no body.
	maxScrapes            = 4        // At once, of /metrics and of /discovery each.
	maxViews              = 64       // Requests for the page at once.

	requestsPerSecond = 200 // From each host; twice as many in a burst.
	guessesPerSecond  = 1   // Wrong passwords from each host.
	guessBurst        = 20
	maxMeteredHosts   = 4096

	readTimeout  = 10 * time.Second // For the handshake, and for a request.
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

func hostOf(address string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(address)
	return parsed.Addr().Unmap()
}

// A census counts connections, and closes those beyond the limits as they arrive.
type census struct {
	mu     sync.Mutex
	open   int
	byHost map[netip.Addr]int
}

func (c *census) note(conn net.Conn, state http.ConnState) {
	host := hostOf(conn.RemoteAddr().String())
	c.mu.Lock()
	defer c.mu.Unlock()
	switch state {
	case http.StateNew:
		if c.byHost == nil {
			c.byHost = map[netip.Addr]int{}
		}
		c.open++
		if c.byHost[host]++; c.open > maxConnections || c.byHost[host] > maxConnectionsPerHost {
			_ = conn.Close()
		}
	case http.StateClosed:
		c.open--
		if c.byHost[host]--; c.byHost[host] == 0 {
			delete(c.byHost, host)
		}
	}
}

// A meter keeps a rate for each host.
type meter struct {
	limit rate.Limit
	burst int

	mu    sync.Mutex
	hosts map[netip.Addr]*rate.Limiter
}

func (m *meter) of(r *http.Request) *rate.Limiter {
	host := hostOf(r.RemoteAddr)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hosts[host] == nil {
		if m.hosts == nil || len(m.hosts) >= maxMeteredHosts {
			m.hosts = map[netip.Addr]*rate.Limiter{}
		}
		m.hosts[host] = rate.NewLimiter(m.limit, m.burst)
	}
	return m.hosts[host]
}

// atMost refuses a request while limit others are being answered.
func atMost(limit int, next http.Handler) http.Handler {
	turns := make(chan struct{}, limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
			next.ServeHTTP(w, r)
		default:
			tooMany(w, "too many such requests are being answered; try again shortly")
		}
	})
}

func tooMany(w http.ResponseWriter, message string) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, message, http.StatusTooManyRequests)
}
