package web

import (
	"net/http"
	"time"
)

// The limits, which docs/limits.md states.
const (
	maxConnections        = 512
	maxConnectionsPerHost = 128
	maxHeaderBytes        = 16 << 10 // With the address; a request has no body.
	maxScrapes            = 4        // At once, of /metrics and of /discovery each.
	maxViews              = 64       // Requests for the page at once.

	requestsPerSecond = 200 // From each host; twice as many in a burst.

	readTimeout  = 10 * time.Second // For the handshake, and for a request.
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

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
