package lldp

import (
	"cmp"
	"iter"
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

// tables holds the neighbours of one port. Each group address is an LLDP agent of
// its own, so what is sent to one neither renews nor ends what was sent to another.
type tables [len(groups)]map[neighborKey]*entry

type entry struct {
	*Neighbor
	expires time.Time
	// tagged says that its last frame was within a VLAN.
	tagged bool
}

func (t *tables) put(group int, key neighborKey, e *entry) {
	if t[group] == nil {
		t[group] = map[neighborKey]*entry{}
	}
	t[group][key] = e
}

// nearest returns a neighbour's entry at the group address that reaches least far, or nil.
func (t *tables) nearest(key neighborKey) *entry {
	for _, table := range t {
		if e := table[key]; e != nil {
			return e
		}
	}
	return nil
}

func (t *tables) len() (entries int) {
	for _, table := range t {
		entries += len(table)
	}
	return entries
}

func (t *tables) all() iter.Seq2[neighborKey, *entry] {
	return func(yield func(neighborKey, *entry) bool) {
		for _, table := range t {
			for key, e := range table {
				if !yield(key, e) {
					return
				}
			}
		}
	}
}

// appendNeighbors adds each neighbour once, however many groups it speaks to.
func (t *tables) appendNeighbors(neighbors []*Neighbor) []*Neighbor {
	for key, e := range t.all() {
		if t.nearest(key) == e {
			neighbors = append(neighbors, e.Neighbor)
		}
	}
	return neighbors
}

// remove deletes the entries that are gone, and returns their number.
func (t *tables) remove(gone func(*entry) bool) uint64 {
	before := t.len()
	for _, table := range t {
		maps.DeleteFunc(table, func(_ neighborKey, e *entry) bool { return gone(e) })
	}
	return uint64(before - t.len())
}

// hearsUntagged reports whether a neighbour speaks outside any VLAN. Tagged and
// untagged entries are never held together, so any one tells.
func (t *tables) hearsUntagged() bool {
	for _, e := range t.all() {
		return !e.tagged
	}
	return false
}

// age removes the entries whose TTL has ended. It returns their number and
// the end of the next TTL, or the zero time.
func (t *tables) age(now time.Time) (aged uint64, next time.Time) {
	aged = t.remove(func(e *entry) bool { return !e.expires.After(now) })
	for _, e := range t.all() {
		next = earliest(next, e.expires)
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
