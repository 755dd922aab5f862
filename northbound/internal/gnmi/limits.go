package gnmi

import "time"

// The limits, which docs/limits.md states. Those on messages and paths that both
// sides keep are in gnmiwire.
const (
	maxConnections        = 1024
	maxConnectionsPerHost = 256
	maxCallsPerConnection = 512
	maxSubscriptions      = 256
	maxHeaderBytes        = 16 << 10
	maxPaths              = 1024
	maxViewPaths          = 8  // Each costs the whole view.
	maxSchedules          = 16 // Different modes and intervals in one subscription.
	minInterval           = 50 * time.Millisecond

	callsPerSecond = 2000 // For each user; twice as many in a burst.

	handshakeTimeout = 10 * time.Second
	idleTimeout      = 5 * time.Minute // For a connection without a call.
	pingAfter        = 30 * time.Second
	pingTimeout      = 20 * time.Second
)
