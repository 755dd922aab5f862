// Package swap decides which queue-pair contexts a NIC should hold, and
// simulates the NIC so that the decision can be judged. It does no I/O and
// reads no clock.
package swap

import "github.com/rackvane/rackvane/internal/domain/qptrace"

// MaxBatch is the number of contexts that one exchange can carry.
const MaxBatch = 256

// MaxCapacity is the largest cache, in contexts. QP numbers have 24 bits.
const MaxCapacity = 1 << 24

// A QP is a queue pair's number on its NIC.
type QP = uint32

// An Access is one use of a queue pair's context.
type Access = qptrace.Access

// A Swap brings contexts into the NIC in place of others.
type Swap struct {
	// Service names the set that is due. It is empty when the swap only answers
	// one miss, with a better choice of victim than the NIC's own.
	Service string
	Load    []QP
	Evict   []QP
}

// Cost is the traffic between a NIC and host memory.
type Cost struct {
	Exchanges uint64 `json:"exchanges"`
	Moved     uint64 `json:"moved"`
}

// add counts the fetch of some contexts together.
func (c *Cost) add(contexts int) {
	c.Exchanges += uint64(exchanges(contexts))
	c.Moved += uint64(contexts)
}

func exchanges(contexts int) int { return (contexts + MaxBatch - 1) / MaxBatch }
