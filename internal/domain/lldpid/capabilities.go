package lldpid

// The system capabilities that tell what a node is, as bits of IEEE 802.1AB.
const (
	Bridge    = 1 << 2
	Router    = 1 << 4
	Telephone = 1 << 5
	Station   = 1 << 7
)

// Forwards reports whether a node's enabled capabilities are those of a switch or a router.
func Forwards(enabled uint32) bool { return enabled&(Bridge|Router) != 0 }

// IsStation reports whether they say that the node passes nothing on.
func IsStation(enabled uint32) bool { return enabled&Station != 0 && !Forwards(enabled) }
