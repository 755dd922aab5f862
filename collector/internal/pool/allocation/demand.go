package allocation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/rackvane/rackvane/internal/domain/grant"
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

	resumed   bool   // Whether it came from the ledger, and its lease has not been looked at.
	disowned  string // Why its host's settings no longer have it, if they do not.
	overQuota bool   // Whether its host holds more of its kind than it may.
}

func (d *demand) hostName() string { return cmp.Or(d.host.Name, d.HostName) }

func (d *demand) wanted() int {
	switch {
	case d.Released || d.Expired:
		return 0
	case d.Origin == yang.DemandOriginAdopted || d.disowned != "": // Nobody asks for more.
		return d.live
	case grant.HoldsData(d.Kind): // Asking for fewer does not say which may be wiped.
		return max(d.Count-d.Returned, d.live)
	}
	return d.Count - d.Returned
}

// termsInDoubt reports whether the host may have changed the demand's terms
// since the ledger, which may be an old copy, stored them.
func (d *demand) termsInDoubt() bool {
	return d.Origin == yang.DemandOriginHost && !d.host.heard && grant.HoldsData(d.Kind)
}

func (d *demand) replacesOnFault() bool {
	return !grant.HoldsData(d.Kind) || (d.ReplaceOnFault && d.disowned == "" && !d.termsInDoubt())
}

// surplus returns how many more entities a host's own demand holds than it asks for.
func (d *demand) surplus() int {
	switch {
	case d.Origin != yang.DemandOriginHost:
		return 0
	case d.disowned != "":
		return d.live
	}
	return max(d.live-d.Count, 0)
}

func (d *demand) short() int { return d.wanted() - d.live }

func (d *demand) reconcile(e *Engine) {
	if e.demands[d.ID] != d {
		return
	}
	e.view.noteDemand(d)
	if !d.Expires.IsZero() && !d.Expired && !d.Released && !d.termsInDoubt() {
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

// touchAll has a demand and its entities reconciled.
func (e *Engine) touchAll(d *demand) {
	e.touch(d)
	for _, x := range d.entities {
		e.touch(x)
	}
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

	record.Need, record.Origin = need, origin
	if d.live > 0 {
		record = e.met(record)
	} else {
		record.Met = false
	}

	e.putDemand(record)
	e.touchAll(d)
	e.auditDemand(d, "request", describe(need, need.Count))
}

// met returns a demand that has had its entities, with its lease running.
func (e *Engine) met(record Demand) Demand {
	record.Met = true
	if record.Lease > 0 && record.Expires.IsZero() {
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

// describe returns a phrase such as "2 memory entities of at least 16 GiB".
func describe(need grant.Need, n int) string {
	words := []string{fmt.Sprint(n), need.Kind.String(), "entities"}
	if n == 1 {
		words[2] = "entity"
	}
	if need.Model != "" {
		words = append(words, "of model", need.Model)
	}
	if need.MinSize > 0 {
		words = append(words, "of at least", humanize.IBytes(need.MinSize))
	}
	return strings.Join(words, " ")
}
