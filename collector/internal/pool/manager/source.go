package manager

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A source is one agent, which may be a target at several addresses.
type source struct {
	snapshots map[string]*mib.Snapshot
	believed  string                 // The address whose report counts, and which gets the orders.
	told      *mib.Snapshot          // What the engine knows.
	withheld  allocation.Withholding // Likewise.
}

// A standing is what one address of an agent is good for.
type standing int

const (
	gone     standing = iota // It is no target, or another agent answers there.
	unusable                 // It is silent, or read over a protocol that cannot write.
	usable
)

func (s *source) standing(address string, readOnly map[string]bool) standing {
	switch snapshot := s.snapshots[address]; {
	case snapshot == nil:
		return gone
	case !snapshot.Contact().Fresh || readOnly[address]:
		return unusable
	}
	return usable
}

// advance settles which address is believed, and returns what the engine has yet to be told.
func (s *source) advance(readOnly map[string]bool) mib.Delta {
	// Another address is no stand-in while it may lead to a twin.
	if current := s.standing(s.believed, readOnly); current == gone || (current == unusable && s.twin() == "") {
		for _, address := range slices.Sorted(maps.Keys(s.snapshots)) {
			if s.standing(address, readOnly) == usable || s.standing(s.believed, readOnly) == gone {
				s.believed = address
			}
		}
	}

	delta := mib.Delta{Before: s.told, After: s.snapshots[s.believed]}
	s.told = delta.After
	return delta
}

// twin names an agent at another address that is not the one believed, though it
// has its GUID. Orders that went now to one and now to the other would reach both.
func (s *source) twin() string {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	name := func(s *mib.Snapshot) string { return mib.Get(s, &yang.PoolLocal{}).GetName() }
	node := func(s *mib.Snapshot) string { return mib.Get(s, &yang.ComputeLocal{}).GetChassisId() }

	for _, address := range slices.Sorted(maps.Keys(s.snapshots)) {
		other := s.snapshots[address]
		if differ(name(other), name(s.told)) || differ(node(other), node(s.told)) {
			return name(other) + " at " + address
		}
	}
	return ""
}
