package web

import (
	"net/http"
	"time"

	"github.com/rackvane/rackvane/northbound/internal/ration"
)

// The limits, which docs/limits.md states.
const (
	maxStrangers        = 512 // Connections on which nobody has logged in.
	maxStrangersPerHost = 128
	maxHeaderBytes      = 16 << 10 // With the address; a request has no body.

	// For each user. Without a login, everyone is one user.
	maxConnectionsPerUser = 512
	maxScrapes            = 4  // At once, of /metrics and of /discovery each.
	maxViews              = 64 // Requests for the page at once.

	requestsPerSecond = 200 // From each user at each host; twice as many in a burst.

	readTimeout  = 10 * time.Second // For the handshake, and for a request.
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

// atMost refuses a request while limit others of its user's are being answered.
func atMost(limit int64, next http.Handler) http.Handler {
	quota := ration.NewQuota(limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		release, ok := quota.Take(visitorOf(r).user)
		if !ok {
			tooMany(w, "too many such requests are being answered; try again shortly")
			return
		}
		defer release()
		next.ServeHTTP(w, r)
	})
}

func tooMany(w http.ResponseWriter, message string) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, message, http.StatusTooManyRequests)
}
