package cluster

import (
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// turnTimeout is how long a target may go unread while it is another's turn. That
// one may itself defer to a member that is out of reach from here.
const turnTimeout = 2 * time.Second

// A duty is what this member does about one target.
//
//	When                                         Duty
//	The target is not among its own              foreign
//	A member of higher rank has it fresh         standby
//	One of higher rank has yet to try, and this
//	  one is neither reading nor past its wait   deferring
//	Otherwise                                    active
type duty int

const (
	foreign   duty = iota // It only shows what others read.
	standby               // It would read the target if the reader failed.
	deferring             // It leaves the first try to another.
	active                // It reads the target.
)

// settle brings up to date one target's duty, its view and its offer.
func (s *Share) settle(address string) {
	e, now := s.entries[address], time.Now()
	if e == nil {
		return
	}

	found := s.poll(address, e)
	wasActive := e.duty == active
	e.decide(found, now)
	if wasActive != (e.duty == active) {
		s.reassigned = true
		found = s.poll(address, e) // This member's own reading has begun, or ceased, to count.
	}

	s.sources[e.from.source]--
	e.update(now, found.fresh, found.failed)
	s.sources[e.from.source]++

	s.retain(address, e, found, now)
	s.domain.Publish(address, e.shown)
	s.offered.Publish(address, s.offer(address, e))

	if s.reassigned || s.relabelled {
		wake(s.work)
	}
}

// decide moves an entry to its next duty.
func (e *entry) decide(found targetStatus, now time.Time) {
	switch {
	case e.own == nil || e.duty == active || found.beingRead:
		e.unread = time.Time{}
	case e.unread.IsZero():
		e.unread = now
	}
	overdue := !e.unread.IsZero() && now.Sub(e.unread) >= turnTimeout

	switch {
	case e.own == nil:
		e.duty = foreign
	case found.seniorHasIt:
		e.duty = standby
	case found.seniorMayTry && e.duty != active && !overdue:
		e.duty = deferring
	default:
		e.duty = active
	}
}

// retain gives a foreign target the label that its owner has for it, drops one that
// no member has any more, and notes whether time alone may change the entry.
func (s *Share) retain(address string, e *entry, found targetStatus, now time.Time) {
	orphan := e.duty == foreign && found.owner == ""
	if e.duty == foreign && !orphan {
		s.relabelled = s.relabelled || e.label != found.label
		e.owner, e.label = found.owner, found.label
	}

	switch {
	case orphan && !s.outlivesOwner(e, now):
		delete(s.entries, address)
		delete(s.timed, address)
		e.shown = nil
		s.relabelled = true
	case orphan || e.waiting() || !e.unread.IsZero():
		s.timed[address] = true
	default:
		delete(s.timed, address)
	}
}

// outlivesOwner reports whether a target that nobody has stays, as a silent one:
// it does if it was only in the settings of a member that is lost.
func (s *Share) outlivesOwner(e *entry, now time.Time) bool {
	if e.owner == "" || e.Origin == yang.TargetOriginAdded || e.Origin == yang.TargetOriginJoined {
		return false
	}

	owner, contact := s.peers[e.owner], e.shown.Contact()
	ownerIsLost := owner == nil || owner.awaited
	return ownerIsLost && (contact.Fresh || now.Sub(contact.Since) < s.forgetAfter)
}

// What is offered of a target that has no rows here.
var (
	notRead    = new(mib.Snapshot)
	connecting = notRead.WithContact(mib.Contact{Since: time.Unix(1, 0)})
)

// offer returns what the other members are told of a target.
func (s *Share) offer(address string, e *entry) *mib.Snapshot {
	switch e.duty {
	case foreign:
		return nil
	case standby, deferring:
		return notRead
	}

	switch own := s.ownReading(address); {
	case own.failed() && !e.shown.Contact().Fresh:
		return e.shown // With the last rows that any member had.
	case own.failed() || own.fresh():
		return own.snapshot
	}
	return connecting
}

func (s *Share) ownReading(address string) reading {
	return reading{source: s.self, snapshot: s.read.Snapshot(address)}
}
