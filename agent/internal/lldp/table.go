package lldp

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// A Neighbor is what one port of another system last advertised. It is never
// modified: a change makes a new one.
type Neighbor struct {
	Advertisement
	// Index stays the same for as long as the neighbour does.
	Index uint32
	// LocalIndex and LocalName identify the port that hears it.
	LocalIndex int
	LocalName  string
	// Capacity is nil without a valid compute TLV.
	Capacity *compute.Capacity
}

// ChassisText returns the canonical text of the chassis ID.
func (a *Advertisement) ChassisText() string {
	return lldpid.Chassis(int(a.Chassis.Subtype), []byte(a.Chassis.Octets))
}

// PortText returns the canonical text of the port ID.
func (a *Advertisement) PortText() string {
	return lldpid.Port(int(a.Port.Subtype), []byte(a.Port.Octets))
}

// Counters are a port's statistics, as IEEE 802.1AB defines them.
type Counters struct {
	FramesOut, FramesIn uint64
	// FramesDiscarded counts those with errors, and those that found no room.
	FramesDiscarded, FramesInErrors uint64
	TLVsDiscarded, TLVsUnrecognized uint64
	// ComputeInvalid counts compute TLVs that were ignored.
	ComputeInvalid uint64
	// Inserts and Deletes count neighbours. Ageouts are the deletes at the end
	// of a TTL, and Drops the frames that found no room.
	Inserts, Deletes, Ageouts, Drops uint64
}

// A PortStatus is a port with its statistics.
type PortStatus struct {
	hardware.Port
	Counters
	// Own is what the node advertises there, if anything.
	Own Advertisement
}

// A neighborKey is what tells the neighbours of one port apart.
type neighborKey struct{ chassis, port string }

func (a *Advertisement) key() neighborKey { return neighborKey{a.ChassisText(), a.PortText()} }

// A table holds the neighbours of one port.
type table map[neighborKey]*entry

type entry struct {
	*Neighbor
	expires time.Time
}

// age removes the neighbours whose TTL has ended. It returns their number and
// the end of the next TTL, or the zero time.
func (t table) age(now time.Time) (aged uint64, next time.Time) {
	for key, e := range t {
		if e.expires.After(now) {
			next = earliest(next, e.expires)
			continue
		}
		delete(t, key)
		aged++
	}
	return aged, next
}

// earliest returns the earlier of two times, where the zero time is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// A numbering hands out the indexes of neighbours: 1 to 2^31-1, as in LLDP-MIB.
type numbering uint32

func (n *numbering) next() uint32 {
	*n = *n%(1<<31-1) + 1
	return uint32(*n)
}

// inOrder lists the neighbours by index.
func inOrder[K comparable](neighbors map[K]*Neighbor) []*Neighbor {
	return slices.SortedFunc(maps.Values(neighbors), byIndex)
}

func byIndex(a, b *Neighbor) int { return cmp.Compare(a.Index, b.Index) }
