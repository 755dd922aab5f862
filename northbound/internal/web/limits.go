package web

import (
	"context"
	"net/http"
	"time"

	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// The limits, which docs/limits.md states.
const (
	maxAnonymous        = 512 // Connections on which nobody has logged in.
	maxAnonymousPerHost = 128
	maxHeaderBytes      = 16 << 10 // With the address.

	// For each user. Without a login, everyone is one user.
	maxConnectionsPerUser = 512
	maxScrapes            = 4  // At once, of /metrics and of /discovery each.
	maxViews              = 64 // Requests for the page and the API at once.
	maxAnswers            = 4  // Those for the API that are being made or sent; the others wait.

	requestsPerSecond = 200 // From each user at each host; twice as many in a burst.

	readTimeout   = 10 * time.Second // For the handshake, and for a request.
	answerTimeout = 45 * time.Second // For an answer's turn and for what it waits for.
	writeTimeout  = time.Minute
	idleTimeout   = 2 * time.Minute
)

// atMost refuses a request while limit others of its user's are being answered.
func atMost(limit int64, next http.Handler) http.Handler {
	quota := limiter.NewQuota(limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		release, ok := quota.Take(visitorOf(r).user)
		if !ok {
			tooMany(w, r, "too many such requests are being answered; try again shortly")
			return
		}
		defer release()
		next.ServeHTTP(w, r)
	})
}

// inTurns answers limit requests of a user at once, and has the others wait. An answer is
// held whole until it has been sent, so the turns bound the memory of all answers.
func inTurns(limit int64, next http.Handler) http.Handler {
	turns := limiter.NewQuota(limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()

		release, ok := turns.Await(ctx, visitorOf(r).user)
		if !ok {
			tooMany(w, r, "this user's earlier requests are still being answered; try again shortly")
			return
		}
		defer release()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}
