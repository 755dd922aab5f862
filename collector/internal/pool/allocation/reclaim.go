package allocation

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// reclaim returns the next orders that lead to a free entity: first the host's,
// then the device's. A device that cannot cut the host off is told nothing until
// the host has let go, so that a device's "clear" always means unused.
func (e *Engine) reclaim(x *entity) (orders []Order) {
	g, host, atHost := x.grant, x.demand.host, x.atHost()
	if atHost.AwaitsRelease(g.Generation) {
		orders = x.order(grant.Host, host, grant.Order{Generation: g.Generation, Host: host.GUID, Release: true, Handle: g.Handle})
	}

	// A device that is already wiping was told so when that was safe.
	letGo := x.vouchedFor() || atHost.Ended(g.Generation) || x.Ending(g.Generation)
	lost := !letGo && e.hostIsLost(x)

	hazard := x.forgotten() || x.cannotWipe() || (lost && x.owner != nil && !x.CutsOff)
	switch quarantined := g.State == yang.EntityStateQuarantined; {
	case hazard && !quarantined:
		e.advance(x, yang.EntityStateQuarantined, "quarantine", x.hazard())
	case !hazard && quarantined && letGo:
		e.advance(x, yang.EntityStateReleasing, "release", "the quarantine is over")
	}

	if (letGo || (lost && x.CutsOff)) && x.AwaitsRelease(g.Generation) && !e.regranted(x) && !x.cannotWipe() {
		order := grant.Order{Generation: g.Generation, Host: host.GUID, Release: true, Identity: g.exportedIdentity()}
		orders = append(orders, x.order(grant.Device, x.owner, order)...)
	}
	return orders
}

// cannotWipe reports whether the device would take a release for that of a grant
// which never came: it has lost its record, and no identity can stand in for that.
func (x *entity) cannotWipe() bool {
	g := x.grant
	unknown := x.owner != nil && x.Generation < g.Generation
	return unknown && g.Exported && g.Site.Identity == "" && !g.Forced && grant.HoldsData(x.demand.Kind)
}

// hazard says why an entity cannot be freed, and what the operator can do.
func (x *entity) hazard() string {
	switch {
	case x.cannotWipe():
		return "its agent has no record of the grant, and cannot wipe it; upgrade that agent and have it list the entity, " +
			"or wipe the entity by hand and release it by force"
	case !x.forgotten():
		return "host " + x.demand.hostName() + " is unreachable, and the device cannot cut it off; " +
			"bring its agent back, or power the host off and release it by force"
	case !x.recognised():
		return "its agent has lost its state or its settings, and cannot revoke it; put them back, or wipe the entity by hand and release it by force"
	}
	return "its agent has lost its state, and lists it under another GUID; restore that state-dir, or release it by force, which wipes it there"
}

// hostIsLost reports whether the host has been unreachable for as long as a release waits.
func (e *Engine) hostIsLost(x *entity) bool {
	if x.demand.host.Reachable {
		x.hostLost = time.Time{}
		return false
	}

	x.hostLost = cmp.Or(x.hostLost, e.now)
	if deadline := x.hostLost.Add(e.cfg.HostTimeout); e.now.Before(deadline) {
		e.wake(x, deadline)
		return false
	}
	return true
}
