package allocation

import (
	"slices"
	"time"
)

// watchLease ends or renews the lease of a demand that has been met.
func (e *Engine) watchLease(d *demand) {
	resumed := d.resumed
	d.resumed = false
	if e.now.Before(d.Expires) {
		e.wake(d, d.Expires)
		return
	}

	record := d.Demand
	switch {
	case !d.Repeat:
		record.Expired = true
	case !resumed && e.awaited(d): // A ledger that is an old copy has missed renewals.
		record.Met = false
		record.Expires = time.Time{}
		record.Ticket = e.lastTicket + 1
	default:
		record.Expires = e.now.Add(d.Lease)
		e.putDemand(record)
		return
	}

	e.putDemand(record)
	e.auditDemand(d, "expire", "")
	e.trim(d, d.live, "its lease has ended")
}

// awaited reports whether a demand in the queue would be met if the holder, and
// the others that take turns, gave way. If none would, a wipe gains nothing.
func (e *Engine) awaited(holder *demand) bool {
	e.pass++
	round := e.pass

	for _, d := range e.queue {
		if d == holder || d.Kind != holder.Kind || !d.host.Reachable || !d.host.Host {
			continue
		}
		room, limited := e.room(d.host, d.Kind)
		if limited && room+holder.live*count(d.host == holder.host) < d.least() {
			continue
		}

		var usable, free, rotating int
		var shared bool
		classes := e.stock.matching(d)
		for _, c := range classes {
			usable += c.usable
			if c.claimed != round {
				free, rotating = free+c.free, rotating+c.rotating
				shared = shared || slices.ContainsFunc(holder.entities, func(x *entity) bool { return x.freeList != nil && x.freeList.class == c })
			}
		}
		for _, x := range d.entities { // Its own do not help it.
			rotating -= count(x.rotating && x.grant.live())
		}

		servedAnyway := free >= d.least() && (!limited || room >= d.least())
		switch {
		case servedAnyway:
		case shared && free+rotating >= d.least():
			return true
		case usable >= d.live+d.least(): // As in assess, it keeps these from those behind it.
			claim(classes, round)
		}
	}
	return false
}
