package gnmi

import (
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/northbound/internal/limiter"
)

// The limits, which docs/limits.md states. Those on messages and paths that both
// sides keep are in gnmiwire.
const (
	maxAnonymous        = 1024 // Connections on which nobody has logged in.
	maxAnonymousPerHost = 256

	maxConnectionsPerUser   = 1024
	maxSubscriptionsPerUser = 256
	maxGetsPerUser          = 512 // Most of which wait for a turn.
	getTurnsPerUser         = 4

	maxCallsPerConnection = 512
	maxHeaderBytes        = 16 << 10
	maxPaths              = 1024
	maxViewPaths          = 8  // Each costs the whole view.
	maxSchedules          = 16 // Different modes and intervals in one subscription.
	minInterval           = 50 * time.Millisecond

	callsPerSecond = 2000 // For each user; twice as many in a burst.

	refusedJoinsPerSecond = 5 // For each host.
	refusedJoinsBurst     = 20

	handshakeTimeout = 10 * time.Second
	idleTimeout      = 5 * time.Minute // For a connection without a call.
	pingAfter        = 30 * time.Second
	pingTimeout      = 20 * time.Second
	replyTimeout     = time.Minute     // For a Get's turn.
	lingerTimeout    = 5 * time.Second // For a client to take the refusal that ends its call.
)

func overQuota(share int, what string) error {
	return status.Errorf(codes.ResourceExhausted,
		"a user may have %d %s open, and all readers together %d; close one", share, what, limiter.ReaderShares*share)
}
