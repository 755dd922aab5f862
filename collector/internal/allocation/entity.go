package allocation

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// An entity joins what the ledger intends with what the device and hosts say.
type entity struct {
	scheduling
	Report          // Its Status is zero while there is no owner.
	owner    *agent // Nil while no device reports the entity.
	attached []*agent
	site     Site
	aliases  []*entity // The others at its site.

	grant  *Grant
	demand *demand

	shelf   *shelf // Nil unless the entity is usable, free or not.
	stocked bool   // Whether it is among its shelf's free entities.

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

// vouchedFor reports whether an operator's word stands in for the host's. A host
// that can be told is told first, since afterwards nobody might.
func (x *entity) vouchedFor() bool {
	return x.grant.Forced && (!x.demand.host.Reachable || x.atHost().Ending(x.grant.Generation))
}

func (x *entity) reconcile(e *Engine) {
	if e.entities[x.GUID] != x {
		return
	}
	if x.grant != nil {
		e.review(x)
	}
	if x.grant == nil && (x.Phase == grant.Applying || x.Phase == grant.Held) {
		e.adopt(x)
	}
	orders := x.strays()
	switch {
	case x.grant.live():
		orders = append(orders, e.register(x)...)
	case x.grant != nil:
		orders = append(orders, e.reclaim(x)...)
	case x.owner == nil && len(x.attached) == 0:
		delete(e.entities, x.GUID)
	}
	e.send(x, orders)
	e.view.noteEntity(x)
}

// review ends a grant that the device, the host or a policy has overtaken. This
// is the only place where a granted entity becomes free, and only the device's
// word, or an operator's for a device that is gone, makes it so.
func (e *Engine) review(x *entity) {
	if moved := *x.grant; moved.Site != x.site {
		moved.Site = x.site
		e.setGrant(x, &moved)
	}
	g := x.grant
	switch {
	case x.Ended(g.Generation):
		e.free(x, "")
	case x.Generation == g.Generation && x.Host != x.demand.Host:
		e.free(x, "an earlier manager granted it to another host")
	case x.vouchedFor() && (x.owner == nil || (x.Fault != "" && x.Ending(g.Generation))):
		e.free(x, "its device is gone")
	case !g.live():
	case x.Ending(g.Generation) || x.atHost().Ending(g.Generation):
		e.release(x, "an earlier manager released it")
	case x.owner != nil && x.Fault != "":
		e.release(x, "fault: "+x.Fault)
	case x.owner != nil && e.drains[x.Device].Evict:
		e.release(x, "its device is drained")
	case g.Token == "": // A backup holds no tokens.
		renewed := *g
		renewed.Token, renewed.State = e.cfg.NewToken(), yang.EntityStateReserved
		e.setGrant(x, &renewed)
	case g.Untried:
		e.giveUp(x)
	}
}

// giveUp releases a new grant that keeps failing, if its demand has another
// entity to try. The same step then reserves that, while this one is not yet free.
func (e *Engine) giveUp(x *entity) {
	d, failure := x.demand, ""
	for _, s := range [...]grant.Status{x.atHost(), x.Status} {
		if s.Generation == x.grant.Generation && s.Phase == grant.Applying {
			failure = cmp.Or(s.Err, failure)
		}
	}
	switch {
	case failure == "" || !d.host.Reachable:
		x.failing = time.Time{}
	case x.failing.IsZero():
		x.failing = e.now
		fallthrough
	case e.now.Before(x.failing.Add(giveUpAfter)):
		e.wake(x, x.failing.Add(giveUpAfter))
	default:
		if s := leastUsed(e.stock.matching(d), d.failures); s == nil || d.failures[s.device]+count(s.device == x.Device) >= triesPerDevice {
			e.wake(x, e.now.Add(giveUpAfter))
			return
		}
		if d.failures == nil {
			d.failures = map[string]int{}
		}
		d.failures[x.Device]++
		e.release(x, "it keeps failing: "+failure)
	}
}

// register returns the next order that leads to an active grant: first the
// device's, then the host's.
func (e *Engine) register(x *entity) []Order {
	g, host := x.grant, x.demand.host
	order := grant.Order{Generation: g.Generation, Host: host.GUID, Token: g.Token, EntityID: g.EntityID, Request: g.Demand}
	digest := g.Token.Digest()
	taken := func(s grant.Status) bool {
		return s.Generation == g.Generation && s.TokenDigest == digest && s.EntityID == g.EntityID && s.Phase != grant.Unconfirmed
	}
	switch atHost := x.atHost(); {
	case !taken(x.Status) || x.Request != g.Demand:
		return x.order(grant.Device, x.owner, order)
	case x.Phase != grant.Held:
	case !taken(atHost) || atHost.Handle != x.Handle:
		order.Handle = x.Handle
		return x.order(grant.Host, host, order)
	case atHost.Phase == grant.Held && g.State != yang.EntityStateActive:
		x.demand.failures = nil
		e.advance(x, yang.EntityStateActive, "activate", atHost.LocalDevice)
	}
	return nil
}

// reclaim returns the next orders that lead to a free entity: first the host's,
// then the device's. A device that cannot cut the host off is told nothing until
// the host has let go, so that a device's "clear" always means unused.
func (e *Engine) reclaim(x *entity) (orders []Order) {
	g, host, atHost := x.grant, x.demand.host, x.atHost()
	order := grant.Order{Generation: g.Generation, Host: host.GUID, Release: true}
	if !atHost.Ending(g.Generation) {
		orders = x.order(grant.Host, host, order)
	}
	letGo := x.vouchedFor() || atHost.Ended(g.Generation)
	lost := !letGo && e.hostIsLost(x)
	quarantine := x.forgotten() || (lost && x.owner != nil && !x.CutsOff)
	if quarantined := g.State == yang.EntityStateQuarantined; quarantine && !quarantined {
		e.advance(x, yang.EntityStateQuarantined, "quarantine", x.hazard())
	} else if letGo && quarantined && !quarantine {
		e.advance(x, yang.EntityStateReleasing, "release", "the quarantine is over")
	}
	if (letGo || (lost && x.CutsOff)) && !x.Ending(g.Generation) {
		orders = append(orders, x.order(grant.Device, x.owner, order)...)
	}
	return orders
}

// hazard says why an entity cannot be freed, and what the operator can do.
func (x *entity) hazard() string {
	if x.forgotten() {
		return "its agent has lost its state, and cannot revoke it; restore that state-dir, or wipe the entity by hand and release it with --force"
	}
	return "host " + x.demand.hostName() + " is unreachable, and the device cannot cut it off; " +
		"bring its agent back, or power the host off and release it with --force"
}

func (e *Engine) hostIsLost(x *entity) bool {
	if x.demand.host.Reachable {
		x.hostLost = time.Time{}
		return false
	}
	if x.hostLost.IsZero() {
		x.hostLost = e.now
	}
	if deadline := x.hostLost.Add(e.cfg.HostTimeout); e.now.Before(deadline) {
		e.wake(x, deadline)
		return false
	}
	return true
}

// strays returns the orders that end generations known to be over, such as the
// one of a host that was cut off and has come back.
func (x *entity) strays() (orders []Order) {
	superseded := func(generation uint64) bool { return x.grant != nil && generation < x.grant.Generation }
	for _, host := range x.attached {
		if s := host.attachments[x.GUID]; s.Phase != grant.Clearing && (x.Ended(s.Generation) || superseded(s.Generation)) {
			orders = append(orders, x.order(grant.Host, host, grant.Order{Generation: s.Generation, Host: host.GUID, Release: true})...)
		}
	}
	if !x.Ending(x.Generation) && superseded(x.Generation) {
		orders = append(orders, x.order(grant.Device, x.owner, grant.Order{Generation: x.Generation, Host: x.Host, Release: true})...)
	}
	return orders
}

// order addresses an order, or returns none if the agent cannot be reached.
func (x *entity) order(side grant.Side, to *agent, order grant.Order) []Order {
	if to == nil || !to.Reachable {
		return nil
	}
	order.Key = grant.Key{Side: side, Entity: x.GUID}
	return []Order{{to.GUID, order}}
}

// send passes on the first order for each agent and side, unless it has only
// just been sent, and sees that it is repeated until it has had its effect.
func (e *Engine) send(x *entity, orders []Order) {
	var sent []Order
	repeat := !e.now.Before(x.retry)
	for _, o := range orders {
		if slices.ContainsFunc(sent, func(s Order) bool { return s.Agent == o.Agent && s.Side == o.Side }) {
			continue
		}
		if sent = append(sent, o); repeat || !slices.Contains(x.sent, o) {
			e.decision.Orders = append(e.decision.Orders, o)
			e.agents[o.Agent].ordered, x.retry = true, e.now.Add(retryAfter)
		}
	}
	if x.sent = sent; len(sent) > 0 {
		e.wake(x, x.retry)
	}
}

func (e *Engine) reserve(x *entity, d *demand) {
	e.setGrant(x, &Grant{
		Entity: x.GUID, Site: x.site, Demand: d.ID, State: yang.EntityStateReserved,
		Generation: max(x.Generation, d.host.attachments[x.GUID].Generation) + 1,
		EntityID:   e.entityID(0), Token: e.cfg.NewToken(), Untried: true,
	})
	e.auditEntity(x, "reserve", "")
}

// adopt records, with a new token, a grant that a device has and the ledger lacks.
func (e *Engine) adopt(x *entity) {
	host := e.agent(x.Host)
	suits := func(d *demand) bool {
		return d == nil || (d.host == host && d.Kind == x.Kind && !d.Released && (d.Origin == yang.DemandOriginAdopted || d.short() > 0))
	}
	id := x.Request
	for id == "" || !suits(e.demands[id]) {
		id = "adopted-" + text.Digest(id, x.Host)[:8]
	}
	record := Demand{Need: grant.Need{ID: id, Kind: x.Kind}, Host: x.Host, HostName: cmp.Or(host.Name, x.Host), Origin: yang.DemandOriginAdopted}
	if d := e.demands[id]; d != nil {
		record = d.Demand
	} else {
		record.Ticket = e.lastTicket + 1
	}
	e.putDemand(e.met(record))
	e.setGrant(x, &Grant{
		Entity: x.GUID, Site: x.site, Demand: id, State: yang.EntityStateReserved,
		Generation: x.Generation, EntityID: e.entityID(x.EntityID), Token: e.cfg.NewToken(),
	})
	e.auditEntity(x, "adopt", "the device has this grant, and the ledger lacked it")
	e.touch(host)
}

func (e *Engine) release(x *entity, cause string) {
	e.advance(x, yang.EntityStateReleasing, "release", cause)
}

func (e *Engine) advance(x *entity, state yang.EntityState, action, detail string) {
	g := *x.grant
	if g.State, g.Untried = state, false; !g.live() {
		g.Token = ""
	}
	e.setGrant(x, &g)
	e.auditEntity(x, action, detail)
}

func (e *Engine) free(x *entity, detail string) {
	e.auditEntity(x, "free", detail)
	e.setGrant(x, nil)
}

func (e *Engine) auditEntity(x *entity, action, detail string) {
	e.audit(Event{Action: action, Request: x.demand.ID, Entity: x.GUID, Host: x.demand.hostName(), Detail: detail})
}
