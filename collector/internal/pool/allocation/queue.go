package allocation

import (
	"cmp"
	"fmt"
	"slices"
)

// requeue keeps a demand in the queue for exactly as long as it is short.
func (e *Engine) requeue(d *demand) {
	if d.short() <= 0 {
		e.dequeue(d)
	} else if !d.queued {
		at, _ := slices.BinarySearchFunc(e.queue, d, byTicket)
		e.queue = slices.Insert(e.queue, at, d)
		d.queued = true
		e.mayServe = true
	}
}

func (e *Engine) dequeue(d *demand) {
	if d.queued {
		at, _ := slices.BinarySearchFunc(e.queue, d, byTicket)
		e.queue = slices.Delete(e.queue, at, at+1)
		d.queued = false
		e.mayServe = true
	}
}

func byTicket(a, b *demand) int {
	return cmp.Or(cmp.Compare(a.Ticket, b.Ticket), cmp.Compare(a.ID, b.ID))
}

// serveQueue meets the demands that can be met, first come, first served.
func (e *Engine) serveQueue() {
	e.pass++
	round := e.pass
	e.mayServe = false
	for _, d := range slices.Clone(e.queue) {
		if e.full() {
			e.mayServe = true
			return
		}
		if n, classes := e.assess(d, round); n > 0 {
			e.place(d, n, classes)
		}
	}
}

// assess returns how many entities a demand gets in this round, and from which
// classes. One that must wait claims the classes that could one day meet it, so
// that nobody behind it takes them.
func (e *Engine) assess(d *demand, round uint64) (int, []*class) {
	var s shortage
	classes := e.stock.matching(d)
	for _, c := range classes {
		s.usable += c.usable
		if c.claimed == round {
			s.claimed += c.free
		} else {
			s.free += c.free
		}
	}

	least, allowed := d.least(), d.short()
	if room, limited := e.room(d.host, d.Kind); limited {
		allowed = min(allowed, room)
	}

	switch {
	case !d.host.Reachable || !d.host.Host:
		s = shortage{unreachable: true}
	case allowed < least:
		s = shortage{overQuota: true, usable: allowed + d.host.held[d.Kind]}
	case s.free >= least:
		return min(allowed, s.free), slices.DeleteFunc(classes, func(c *class) bool { return c.claimed == round })
	case s.usable >= d.live+least:
		claim(classes, round)
	default:
		s.tooFew = true
	}

	if !s.unreachable && !s.overQuota {
		s.withheld = e.stock.withheldFrom(d)
	}
	if s != d.shortage {
		d.shortage = s
		e.view.noteDemand(d)
	}
	return 0, nil
}

// least returns the fewest entities that a waiting demand takes at once.
func (d *demand) least() int {
	if d.Met {
		return 1
	}
	return d.short()
}

func claim(classes []*class, round uint64) {
	for _, c := range classes {
		c.claimed = round
	}
}

// A shortage says why a demand cannot be met.
type shortage struct {
	unreachable, overQuota, tooFew bool
	// usable counts the matching entities, held or not, or else gives the quota.
	usable, free, claimed int
	withheld              string
}

func (d *demand) explain() string { return d.explainLack() + d.shortage.withheld }

func (d *demand) explainLack() string {
	s, need := d.shortage, describe(d.Need, d.short())
	switch {
	case s.unreachable:
		return fmt.Sprintf("host %s %s", d.hostName(), d.host.silence())
	case s.overQuota:
		return fmt.Sprintf("%s needs %s, but holds %d and has a quota of %d", d.hostName(), need, d.host.held[d.Kind], s.usable)
	case s.usable == 0:
		return fmt.Sprintf("%s needs %s, but no device in use within its reach has any: %d short", d.hostName(), need, d.short())
	case s.claimed > 0:
		return fmt.Sprintf("%s needs %s, but %d of the %d free within its reach are kept for requests ahead in the queue",
			d.hostName(), need, s.claimed, s.claimed+s.free)
	}
	return fmt.Sprintf("%s needs %s, but only %d of the %d within its reach are free: %d short", d.hostName(), need, s.free, s.usable, d.short()-s.free)
}
