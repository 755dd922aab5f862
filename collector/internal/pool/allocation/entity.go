package allocation

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// An entity joins what the ledger intends with what the device and hosts say.
//
// Its grant goes through these states, and a free entity has none:
//
//	state        left by    for           when
//	reserved     register   active        the device and then the host have it
//	             review     releasing     it is withdrawn, or keeps failing
//	active       review     releasing     it is withdrawn
//	releasing    reclaim    quarantined   its host or its hardware is out of reach
//	quarantined  reclaim    releasing     that is over
//	any          review     free          the device says that it has ended
type entity struct {
	scheduling
	Report          // Its Status is zero while there is no owner.
	owner    *agent // Nil while no device reports the entity.
	attached []*agent
	site     Site
	aliases  []*entity // The others that may be the same hardware.
	inDoubt  bool      // Whether it was unlisted or out of reach when it was last restocked.
	seen     uint64    // The pass in which a search last found it.

	grant    *Grant
	demand   *demand
	evicted  uint64 // The generation that an operator has evicted.
	unplaced bool   // Whether it is counted in Engine.unplaced.

	freeList *freeList // Nil unless the entity is usable, free or not.
	stocked  bool      // Whether it is among its free list's free entities.
	rotating bool      // Whether its class counts it as such.

	hostLost time.Time // When a release first found the host unreachable.
	failing  time.Time // Since when a new grant has failed.
	sent     []Order
	retry    time.Time
	stale    bool // Whether its row must be published again.
}

func (e *Engine) entity(guid string) *entity {
	x := e.entities[guid]
	if x == nil {
		x = &entity{Report: Report{GUID: guid}}
		e.entities[guid] = x
	}
	return x
}

// atHost returns what the host of the entity's grant says of it.
func (x *entity) atHost() grant.Status { return x.demand.host.attachments[x.GUID] }

func (x *entity) reconcile(e *Engine) {
	if e.entities[x.GUID] != x {
		return
	}

	if x.grant != nil {
		e.review(x)
	}
	if x.grant == nil {
		e.adopt(x)
	}

	orders := e.strays(x)
	switch {
	case x.grant.live():
		orders = append(orders, e.register(x)...)
	case x.grant != nil:
		orders = append(orders, e.reclaim(x)...)
	case x.owner != nil:
		orders = append(orders, e.wipeOrders(x)...)
	case len(x.attached) == 0:
		delete(e.entities, x.GUID)
	}
	e.send(x, orders)
	e.view.noteEntity(x)
}

// strays returns the orders that end, on hosts, generations known to be over,
// such as the one of a host that was cut off and has come back.
func (e *Engine) strays(x *entity) (orders []Order) {
	for _, host := range x.attached {
		s := host.attachments[x.GUID]
		superseded := x.grant != nil && x.grant.Exported && s.Generation < x.grant.Generation
		forced := x.grant == nil && e.forced(grant.Ref{Entity: x.GUID, Generation: s.Generation})
		if s.Phase.Live() && (x.Ended(s.Generation) || superseded || forced) {
			orders = append(orders, x.order(grant.Host, host, grant.Order{
				Generation: s.Generation,
				Host:       host.GUID,
				Release:    true,
			})...)
		}
	}
	return orders
}

// order addresses an order, or returns none if the agent cannot be reached.
func (x *entity) order(side grant.Side, to *agent, order grant.Order) []Order {
	if to == nil || !to.Reachable {
		return nil
	}
	order.Key = grant.Key{Side: side, Entity: x.GUID}
	return []Order{{Agent: to.GUID, Order: order}}
}

// send passes on the first order for each agent and side, unless it has only
// just been sent, and sees that it is repeated until it has had its effect.
func (e *Engine) send(x *entity, orders []Order) {
	sent := orders[:0]
	repeat := !e.now.Before(x.retry)
	for _, o := range orders {
		if slices.ContainsFunc(sent, func(s Order) bool { return s.Agent == o.Agent && s.Side == o.Side }) {
			continue
		}
		sent = append(sent, o)
		if repeat || !slices.Contains(x.sent, o) {
			e.decision.Orders = append(e.decision.Orders, o)
			e.agents[o.Agent].ordered = true
			x.retry = e.now.Add(retryAfter)
		}
	}

	x.sent = sent
	if len(sent) > 0 {
		e.wake(x, x.retry)
	}
}

// nextGeneration returns one above those given. It follows the clock, so that a
// ledger or a state folder that has gone back in time does not bring an old number round again.
func (e *Engine) nextGeneration(used ...uint64) uint64 {
	return max(slices.Max(used)+1, uint64(max(e.now.Unix(), 0)))
}

// advance moves a grant to another state, and says why in the audit trail.
func (e *Engine) advance(x *entity, state yang.EntityState, action, detail string) {
	g := *x.grant
	g.State, g.Untried = state, false
	if !g.live() {
		g.Token = ""
	}
	e.setGrant(x, &g)
	e.auditEntity(x, action, detail)
}

// release has an entity taken from its host, and wiped.
func (e *Engine) release(x *entity, cause string) {
	e.advance(x, yang.EntityStateReleasing, "release", cause)
}

func (e *Engine) free(x *entity, detail string) {
	e.auditEntity(x, "free", detail)
	e.setGrant(x, nil)
}

func (e *Engine) auditEntity(x *entity, action, detail string) {
	e.audit(Event{Action: action, Request: x.demand.ID, Entity: x.GUID, Host: x.demand.hostName(), Detail: detail})
}
