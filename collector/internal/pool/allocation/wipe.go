package allocation

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
)

// oweWipe notes that a grant which is freed by force has left its data behind.
func (e *Engine) oweWipe(x *entity) {
	if g := x.grant; g.exportedIdentity() != "" {
		e.putWipe(Wipe{
			Grant:  grant.Ref{Entity: g.Entity, Generation: g.Generation},
			Demand: g.Demand,
			Host:   x.demand.Host,
			Site:   g.Site,
		})
	}
}

func (e *Engine) putWipe(w Wipe) {
	e.unfileWipe(w)
	e.wipes[w.Site.Identity] = append(e.wipes[w.Site.Identity], w)
	e.wipes[w.Grant.Entity] = append(e.wipes[w.Grant.Entity], w)
	e.write(w, false)
	e.restockNear(w.Site)
}

func (e *Engine) deleteWipe(w Wipe) {
	e.unfileWipe(w)
	e.write(w, true)
	e.restockNear(w.Site)
}

func (e *Engine) unfileWipe(w Wipe) {
	for _, key := range [...]string{w.Site.Identity, w.Grant.Entity} {
		e.wipes[key] = slices.DeleteFunc(e.wipes[key], func(other Wipe) bool { return other.Grant == w.Grant })
		if len(e.wipes[key]) == 0 {
			delete(e.wipes, key)
		}
	}
}

func (e *Engine) restockNear(s Site) {
	for _, x := range e.near(s) {
		e.refile(x)
		e.touch(x)
	}
}

// forced reports whether a grant, or a later one of its entity, was freed by force.
func (e *Engine) forced(g grant.Ref) bool {
	return slices.ContainsFunc(e.wipes[g.Entity], func(w Wipe) bool { return w.Grant.Generation >= g.Generation })
}

// wipeOwedBy returns a wipe that is owed on the hardware that x lists, or nil.
func (e *Engine) wipeOwedBy(x *entity) *Wipe {
	if x.owner == nil || x.Missing {
		return nil
	}
	for _, w := range e.wipes[x.Identity] {
		if w.Site.sameHardware(x.reportedSite()) {
			return new(w)
		}
	}
	return nil
}

// wipeOrders returns the order, if any, that an entity with no grant needs before it
// can be free.
func (e *Engine) wipeOrders(x *entity) []Order {
	if x.heldAsAnother() {
		return nil
	}
	if x.Phase == grant.Suspended {
		return x.order(grant.Device, x.owner, grant.Order{Generation: x.Generation, Host: x.Host, Release: true})
	}
	if w := e.wipeOwedBy(x); w != nil {
		return e.wipe(x, *w)
	}

	// The entity of a forced grant may be back with other hardware, or with none.
	for _, w := range e.wipes[x.GUID] {
		if x.Phase == grant.Clear || (x.Generation > w.Grant.Generation && x.Generation != w.Generation) {
			continue
		}
		order := grant.Order{Generation: x.Generation, Host: x.Host, Release: true}
		if x.Identity != "" && !x.Missing {
			order.Former = w.Grant
		} else if !x.AwaitsRelease(x.Generation) {
			return nil
		}
		return x.order(grant.Device, x.owner, order)
	}
	return nil
}

// wipe has an owed wipe carried out on x, as the release of a generation of its own.
func (e *Engine) wipe(x *entity, w Wipe) []Order {
	if w.Entity != x.GUID {
		if other := e.entities[w.Entity]; other != nil && other.grant == nil && e.wipeOwedBy(other) != nil {
			return nil // It is under way on another entity of that identity.
		}
		w.Entity, w.Generation = x.GUID, e.nextGeneration(x.Generation, w.Grant.Generation)
		e.putWipe(w)
	}

	switch {
	case x.Ended(w.Generation):
		e.audit(Event{
			Action:  "wipe",
			Request: w.Demand,
			Entity:  x.GUID,
			Detail:  "it had been released by force as " + w.Site.String(),
		})
		e.deleteWipe(w)
	case x.AwaitsRelease(w.Generation):
		order := grant.Order{Generation: w.Generation, Host: w.Host, Release: true, Identity: w.Site.Identity, Former: w.Grant}
		return x.order(grant.Device, x.owner, order)
	}
	return nil
}
