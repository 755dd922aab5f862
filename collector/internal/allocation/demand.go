package allocation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/internal/bytesize"
	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/yang"
)

type demand struct {
	Demand
	scheduling
	host     *agent
	entities []*entity      // Those granted to it, the oldest first.
	live     int            // How many of them are reserved or active.
	failures map[string]int // By device, the grants given up since one last became active.
	queued   bool
	shortage shortage // Why it is in the queue.
	stale    bool     // Whether its row must be published again.
}

func (d *demand) hostName() string { return cmp.Or(d.host.Name, d.HostName) }

func (d *demand) wanted() int {
	switch {
	case d.Released || d.Expired:
		return 0
	case d.Origin == yang.DemandOriginAdopted: // Nobody knows what was asked for.
		return d.live
	}
	return d.Count - d.Returned
}

func (d *demand) short() int { return d.wanted() - d.live }

func (d *demand) reconcile(e *Engine) {
	if e.demands[d.ID] != d {
		return
	}
	e.view.noteDemand(d)
	if !d.Expires.IsZero() && !d.Expired && !d.Released {
		e.watchLease(d)
	}
	switch {
	case d.short() < 0 && d.Released:
		e.trim(d, d.live, "its request was released")
	case d.short() < 0:
		e.trim(d, -d.short(), "its request has shrunk or expired")
	case len(d.entities) > 0 || d.wanted() > 0:
	case !d.Expired || d.Released:
		e.deleteDemand(d)
	case d.Origin == yang.DemandOriginHost: // Forgetting it would renew its lease.
	case e.now.Before(d.Expires.Add(keepExpired)):
		e.wake(d, d.Expires.Add(keepExpired))
	default:
		e.deleteDemand(d)
	}
}

func (e *Engine) watchLease(d *demand) {
	if e.now.Before(d.Expires) {
		e.wake(d, d.Expires)
		return
	}
	record := d.Demand
	switch {
	case !d.Repeat:
		record.Expired = true
	case slices.ContainsFunc(e.queue, func(w *demand) bool { return w != d && w.Kind == d.Kind && w.host.Reachable }):
		record.Met, record.Expires, record.Ticket = false, time.Time{}, e.lastTicket+1
	default: // Nobody waits, so there is no reason to wipe it.
		record.Expires = e.now.Add(d.Lease)
		e.putDemand(record)
		return
	}
	e.putDemand(record)
	e.auditDemand(d, "expire", "")
	e.trim(d, d.live, "its lease has ended")
}

// trim releases up to n of a demand's entities, the newest first.
func (e *Engine) trim(d *demand, n int, cause string) {
	for _, x := range slices.Backward(d.entities) {
		if n > 0 && x.grant.live() {
			e.release(x, cause)
			n--
		}
	}
}

func (e *Engine) admit(host *agent, need grant.Need, origin yang.DemandOrigin) *demand {
	d := e.putDemand(Demand{Need: need, Host: host.GUID, HostName: host.Name, Origin: origin, Ticket: e.lastTicket + 1})
	e.auditDemand(d, "request", describe(need, need.Count))
	return d
}

// restate changes what a demand asks for, and leaves it the entities that it has.
func (e *Engine) restate(d *demand, need grant.Need, origin yang.DemandOrigin) {
	record := d.Demand
	if need.Lease != d.Lease || need.Repeat != d.Repeat {
		record.Expires, record.Expired = time.Time{}, false
	}
	if record.Need, record.Origin = need, origin; d.live > 0 {
		record = e.met(record)
	} else {
		record.Met = false
	}
	e.putDemand(record)
	e.auditDemand(d, "request", describe(need, need.Count))
}

// met returns a demand that has had its entities, with its lease running.
func (e *Engine) met(record Demand) Demand {
	if record.Met = true; record.Lease > 0 && record.Expires.IsZero() {
		record.Expires = e.now.Add(record.Lease)
	}
	return record
}

func (e *Engine) withdraw(d *demand, detail string) {
	if !d.Released {
		record := d.Demand
		record.Released = true
		e.putDemand(record)
		e.auditDemand(d, "withdraw", detail)
	}
}

func (e *Engine) auditDemand(d *demand, action, detail string) {
	e.audit(Event{Action: action, Request: d.ID, Host: d.hostName(), Detail: detail})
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
		if s.usable += c.usable; c.claimed == round {
			s.claimed += c.free
		} else {
			s.free += c.free
		}
	}
	least, allowed := d.short(), d.short()
	if d.Met {
		least = 1
	}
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
		for _, c := range classes {
			c.claimed = round
		}
	}
	if s != d.shortage {
		d.shortage = s
		e.view.noteDemand(d)
	}
	return 0, nil
}

// A shortage says why a demand cannot be met.
type shortage struct {
	unreachable, overQuota bool
	// usable counts the matching entities, held or not, or else gives the quota.
	usable, free, claimed int
}

func (d *demand) explain() string {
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

// describe returns a phrase such as "2 memory entities of at least 16GiB".
func describe(need grant.Need, n int) string {
	words := []string{fmt.Sprint(n), need.Kind.String(), "entities"}
	if n == 1 {
		words[2] = "entity"
	}
	if need.Model != "" {
		words = append(words, "of model", need.Model)
	}
	if need.MinSize > 0 {
		words = append(words, "of at least", bytesize.Format(need.MinSize))
	}
	return strings.Join(words, " ")
}
