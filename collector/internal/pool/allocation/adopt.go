package allocation

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// witness returns a host that holds a generation of the entity which is later
// than the given one, and which the device has no record of.
func (x *entity) witness(generation uint64) (witness *agent) {
	if x.owner == nil {
		return nil
	}
	latest := max(generation, x.Generation)
	for _, host := range x.attached {
		if s := host.attachments[x.GUID]; s.Phase.Live() && s.Generation > latest {
			witness, latest = host, s.Generation
		}
	}
	return witness
}

// adopt records, with a new token, a grant that a host or a device has and the ledger lacks.
func (e *Engine) adopt(x *entity) {
	found, finder := x.Status, "device"
	witness := x.witness(0)
	if witness != nil {
		found, finder = witness.attachments[x.GUID], "host"
		found.Host = witness.GUID
	}
	if !found.Phase.Live() || e.forced(grant.Ref{Entity: x.GUID, Generation: found.Generation}) {
		return
	}

	host := e.agent(found.Host)
	e.setGrant(x, &Grant{
		Entity:     x.GUID,
		Site:       x.reportedSite(),
		Demand:     e.demandFor(found.Request, host, x.Kind).ID,
		State:      yang.EntityStateReserved,
		Generation: found.Generation,
		EntityID:   e.entityID(found.EntityID),
		Token:      e.cfg.NewToken(),
		Exported:   witness != nil || found.Phase == grant.Held,
		Adopted:    true,
	})
	e.auditEntity(x, "adopt", "the "+finder+" has this grant, and the ledger lacked it")
	e.touch(host)
}

// demandFor returns the demand that takes in an adopted grant. What the ledger
// has under its ID is older than the grant, so any terms that could end it are dropped.
func (e *Engine) demandFor(id string, host *agent, kind yang.PoolKind) *demand {
	d := e.demands[id]
	for id == "" || (d != nil && (d.host != host || d.Kind != kind)) {
		id = "adopted-" + text.Digest(id, host.GUID)[:8]
		d = e.demands[id]
	}

	record := Demand{
		Need:     grant.Need{ID: id, Kind: kind},
		Host:     host.GUID,
		HostName: cmp.Or(host.Name, host.GUID),
		Origin:   yang.DemandOriginAdopted,
		Ticket:   e.lastTicket + 1,
	}
	switch {
	case d == nil:
	case d.short() > 0 && d.Lease == 0 && !d.ReplaceOnFault:
		record = d.Demand
	case d.Released || d.Expired:
		e.trim(d, d.live, "its request has ended")
		fallthrough
	default:
		record.HostName, record.Ticket = d.hostName(), d.Ticket
	}
	return e.putDemand(e.met(record))
}
