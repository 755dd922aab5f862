package cluster

import (
	"hash/fnv"
	"io"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// turnPatience is how long a target may go unread while it is another's turn.
const turnPatience = 2 * time.Second

// A survey is what the members say of one target.
type survey struct {
	fresh  reading
	failed *mib.Snapshot
	lister string // Another member that has it.
	label  label  // As that one has it.
	// tried says that someone is reading it and has not failed.
	tried bool
	// Of the members that outrank this one, one has it fresh, or has yet to try.
	taken, pending bool
}

func (s *Share) survey(address string, e *entry) (found survey) {
	found.pending = !s.acquainted
	note := func(r reading) {
		if r.fresh() {
			found.fresh = e.prefer(found.fresh, r)
		} else if r.failed() && (found.failed == nil || (!hasRows(e.shown) && hasRows(r.snapshot))) {
			found.failed = r.snapshot
		}
	}
	if e.reading {
		note(reading{s.self, s.read.Snapshot(address)})
	}
	own := rank(s.self, address)
	for member, f := range s.fellows {
		o, has := f.offers[address]
		r := reading{member, o.snapshot}
		if has && (found.lister == "" || member < found.lister) {
			found.lister, found.label = member, o.label
		}
		note(r)
		found.tried = found.tried || (!r.failed() && !o.snapshot.Contact().Since.IsZero())
		if rank(member, address) > own {
			found.taken = found.taken || r.fresh()
			found.pending = found.pending || f.awaited || (has && !r.failed())
		}
	}
	return found
}

// rank is a member's claim to a target. Every release must agree on it.
func rank(member, address string) uint64 {
	h := fnv.New64a()
	_, _ = io.WriteString(h, member+"\x00"+address)
	x := h.Sum64() // FNV alone spreads a small difference poorly; this is SplitMix64's finish.
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// settle brings up to date one target's view, its offer, and whether it is read here.
func (s *Share) settle(address string) {
	e, now := s.entries[address], time.Now()
	if e == nil {
		return
	}
	found := s.survey(address, e)
	if reading := e.decide(found, now); reading != e.reading {
		e.reading, s.reassigned = reading, true
		found = s.survey(address, e)
	}
	s.sources[e.from.source]--
	e.update(now, found.fresh, found.failed)
	s.sources[e.from.source]++

	if e.own == nil && found.lister != "" {
		s.relabelled = s.relabelled || e.label != found.label
		e.lister, e.label = found.lister, found.label
	}
	orphan := e.own == nil && found.lister == ""
	if delete(s.timed, address); orphan && !s.keeps(e, now) {
		delete(s.entries, address)
		e.shown, s.relabelled = nil, true
	} else if orphan || e.waiting() || !e.unread.IsZero() {
		s.timed[address] = true
	}
	s.domain.Publish(address, e.shown)
	s.offered.Publish(address, s.offer(address, e))
	if s.reassigned || s.relabelled {
		nudge(s.work)
	}
}

// decide reports whether to read the target here. It does not wait for ever on a
// member that may itself defer to one that is out of reach from here.
func (e *entry) decide(found survey, now time.Time) bool {
	if e.own == nil || e.reading || found.tried {
		e.unread = time.Time{}
	} else if e.unread.IsZero() {
		e.unread = now
	}
	overdue := !e.unread.IsZero() && now.Sub(e.unread) >= turnPatience
	return e.own != nil && !found.taken && (e.reading || !found.pending || overdue)
}

// keeps reports whether a target that nobody has stays, as a silent one: it does
// if it was only in the settings of a member that is lost.
func (s *Share) keeps(e *entry, now time.Time) bool {
	f, contact := s.fellows[e.lister], e.shown.Contact()
	return e.lister != "" && e.Origin != yang.TargetOriginAdded && (f == nil || f.awaited) &&
		(contact.Fresh || now.Sub(contact.Since) < s.forgetAfter)
}

var (
	notRead    = new(mib.Snapshot)
	connecting = notRead.WithContact(mib.Contact{Since: time.Unix(1, 0)})
)

func (s *Share) offer(address string, e *entry) *mib.Snapshot {
	switch own := (reading{s.self, s.read.Snapshot(address)}); {
	case e.own == nil:
		return nil
	case !e.reading:
		return notRead
	case own.failed() && !e.shown.Contact().Fresh:
		return e.shown // With the last rows that any member had.
	case own.failed() || own.fresh():
		return own.snapshot
	}
	return connecting
}
