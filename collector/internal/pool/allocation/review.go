package allocation

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// review ends a grant that the device, the host or a policy has overtaken. This
// is the only place where a granted entity becomes free, and only the device's
// word, or an operator's for a device that is gone, makes it so.
func (e *Engine) review(x *entity) {
	e.noteExport(x)

	g := x.grant
	switch {
	case x.Ended(g.Generation):
		e.free(x, "")
	case x.overtaken():
		e.free(x, "an earlier manager had granted it")
	case x.vouchedFor() && x.gone():
		e.oweWipe(x)
		e.free(x, "its device is gone")
	case g.live():
		e.reviewLive(x)
	}
}

// reviewLive releases a grant that has been withdrawn, or may be replaced.
func (e *Engine) reviewLive(x *entity) {
	g := x.grant
	switch {
	case x.Ending(g.Generation) || x.atHost().Ending(g.Generation):
		e.release(x, "an earlier manager released it")
	case x.evicted == g.Generation:
		e.release(x, "its device is drained")
	case x.owner != nil && x.Fault != "" && (x.demand.replacesOnFault() || (g.Untried && !g.Exported)):
		e.release(x, "fault: "+x.Fault)
	case g.Token == "": // A backup holds no tokens.
		renewed := *g
		renewed.Token, renewed.State = e.cfg.NewToken(), yang.EntityStateReserved
		e.setGrant(x, &renewed)
	case g.Untried:
		e.giveUp(x)
	}

	if x.grant.live() && x.owner != nil {
		e.endEviction(x.Device)
	}
}

// noteExport keeps in the ledger what a device may forget: that it has admitted
// the host, and to what hardware. That is stored before the host is told.
func (e *Engine) noteExport(x *entity) {
	g, atHost := *x.grant, x.atHost()
	held := x.Generation == g.Generation && x.Phase == grant.Held && x.Host == x.demand.Host
	registered := atHost.Generation == g.Generation && atHost.Phase.Live()

	// Once exported, the site follows only a device that has checked its hardware.
	// A grant of format version 1 has no identity until a device gives one.
	checked := x.Fault == "" && (held || (g.Site.Identity == "" && x.Identity != ""))
	if x.owner != nil && (!g.Exported || checked || g.Site == Site{}) {
		g.Site = x.reportedSite()
	}
	if held {
		g.Handle = x.Handle
	}
	g.Exported = g.Exported || held || registered
	if registered && atHost.Phase != grant.Applying {
		g.Untried = false
	}

	if g != *x.grant {
		e.setGrant(x, new(g))
	}
}

// overtaken reports whether the entity is in the hands of another grant than the
// ledger's, which is then adopted in its place.
func (x *entity) overtaken() bool {
	g := x.grant
	switch {
	case x.Generation == g.Generation:
		return x.Host != x.demand.Host || x.witness(g.Generation) != nil
	case x.Phase != grant.Clear && !g.Exported: // It was reserved on an outdated report.
		return true
	}
	return x.witness(g.Generation) != nil
}

// vouchedFor reports whether an operator's word stands in for the host's. A host
// that can be told is told first, since afterwards nobody might.
func (x *entity) vouchedFor() bool {
	return x.grant.Forced && (!x.demand.host.Reachable || x.atHost().Ending(x.grant.Generation))
}

// gone reports whether no device can be expected to finish the release.
func (x *entity) gone() bool {
	return x.owner == nil || ((x.Fault != "" || x.unlisted()) && x.Ending(x.grant.Generation))
}

// giveUp releases a new grant that keeps failing, if its demand has another
// entity to try. The same step then reserves that, while this one is not yet free.
func (e *Engine) giveUp(x *entity) {
	d, failure := x.demand, x.failure()
	if failure == "" || !d.host.Reachable {
		x.failing = time.Time{}
		return
	}

	x.failing = cmp.Or(x.failing, e.now)
	if deadline := x.failing.Add(giveUpAfter); e.now.Before(deadline) {
		e.wake(x, deadline)
		return
	}

	other := leastUsed(e.stock.matching(d), d.failures)
	if other == nil || d.failures[other.device]+count(other.device == x.Device) >= triesPerDevice {
		e.wake(x, e.now.Add(giveUpAfter))
		return
	}

	if d.failures == nil {
		d.failures = map[string]int{}
	}
	d.failures[x.Device]++
	e.release(x, "it keeps failing: "+failure)
}

// failure returns why the device, or else the host, has not carried out the grant.
func (x *entity) failure() string {
	for _, s := range [...]grant.Status{x.Status, x.atHost()} {
		if s.Generation == x.grant.Generation && s.Phase == grant.Applying && s.Err != "" {
			return s.Err
		}
	}
	return ""
}
