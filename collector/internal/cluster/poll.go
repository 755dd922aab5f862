package cluster

import (
	"hash/fnv"
	"io"

	"github.com/rackvane/rackvane/mib"
)

// A targetStatus is what all the members say of one target.
type targetStatus struct {
	fresh  reading       // The best of those that are.
	failed *mib.Snapshot // One that shows the target to be silent.

	owner string // Another member that has the target among its own.
	label label  // As that one has it.

	// beingRead says that another member is reading it, and has not failed.
	beingRead bool
	// Of the members that outrank this one, one has it fresh, or has yet to try.
	seniorHasIt, seniorMayTry bool
}

// poll gathers a target's status from this member's reading and the others' offers.
func (s *Share) poll(address string, e *entry) targetStatus {
	found := targetStatus{seniorMayTry: !s.membersKnown}
	if e.duty == active {
		found.note(e, s.ownReading(address))
	}

	ownRank := rank(s.self, address)
	for member, p := range s.peers {
		o, has := p.offers[address]
		if has && (found.owner == "" || member < found.owner) {
			found.owner, found.label = member, o.label
		}

		r := reading{source: member, snapshot: o.snapshot}
		found.note(e, r)
		if hasBegun := !o.snapshot.Contact().Since.IsZero(); hasBegun && !r.failed() {
			found.beingRead = true
		}

		if rank(member, address) > ownRank {
			found.seniorHasIt = found.seniorHasIt || r.fresh()
			found.seniorMayTry = found.seniorMayTry || p.awaited || (has && !r.failed())
		}
	}
	return found
}

// note takes one reading. Of failed ones it prefers one with rows, if none are shown.
func (found *targetStatus) note(e *entry, r reading) {
	switch {
	case r.fresh():
		found.fresh = e.prefer(found.fresh, r)
	case r.failed() && (found.failed == nil || (!hasRows(e.shown) && hasRows(r.snapshot))):
		found.failed = r.snapshot
	}
}

// rank is a member's claim to a target. Every release must agree on it.
func rank(member, address string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, member+"\x00"+address)

	// FNV alone spreads a small difference poorly; this is SplitMix64's finish.
	x := h.Sum64()
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
