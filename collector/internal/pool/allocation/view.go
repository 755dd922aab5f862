package allocation

import (
	"fmt"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A view is what has changed since the model last showed it.
type view struct {
	writes   []Write
	entities []*entity
	demands  []*demand
}

func (v *view) noteEntity(x *entity) {
	if !x.stale {
		x.stale = true
		v.entities = append(v.entities, x)
	}
}

func (v *view) noteDemand(d *demand) {
	if !d.stale {
		d.stale = true
		v.demands = append(v.demands, d)
	}
}

// Preview is Publish before the first step, which a full disk may keep from
// ever counting.
func (e *Engine) Preview(txn *mib.Txn) {
	for _, t := range e.work {
		switch t := t.(type) {
		case *entity:
			e.view.noteEntity(t)
		case *demand:
			e.view.noteDemand(t)
		}
	}
	e.Publish(txn)
}

// Publish writes the rows that have changed since the last call. It must not
// follow a step whose writes are not in the ledger.
func (e *Engine) Publish(txn *mib.Txn) {
	for _, w := range e.view.writes {
		e.publishRecord(txn, w)
	}

	for _, x := range e.view.entities {
		x.stale = false
		if known := e.entities[x.GUID]; known != nil && (known.owner != nil || known.grant != nil) {
			txn.Put(e.entityRow(known))
		} else {
			txn.Delete(&yang.PoolEntity{Guid: &x.GUID})
		}
	}

	for _, d := range e.view.demands {
		d.stale = false
		if e.demands[d.ID] == d {
			txn.Put(e.demandRow(d))
		}
	}
	e.view = view{}
}

func (e *Engine) publishRecord(txn *mib.Txn, w Write) {
	show := func(row yang.Row, present bool) {
		if present && !w.Delete {
			txn.Put(row)
		} else {
			txn.Delete(row)
		}
	}

	switch r := w.Record.(type) {
	case Demand:
		show(r.Row(r.HostName), !r.Released)
		if w.Delete {
			txn.Delete(&yang.PoolDemand{Key: new(text.Digest(r.ID))})
		}
	case Grant:
		d := e.demands[r.Demand]
		show(r.row(d), d != nil)
		show(&yang.PoolRelease{Request: new(r.Demand), Entity: new(r.Entity), Force: new(r.Forced)}, r.Returned)
	case Wipe:
		show(r.row(), true)
	case Drain:
		show(&yang.PoolDrain{Device: &r.Device, Evict: &r.Evict}, true)
	case Quota:
		show(&yang.PoolQuota{Host: &r.Host, Kind: r.Kind, Limit: new(uint32(r.Limit))}, true)
	case Address:
		show(r.Row(), true)
	case Event:
		show(&yang.PoolAudit{
			Sequence: &r.Sequence, Time: timestamp(r.Time), User: textLeaf(r.User), Action: &r.Action,
			Request: textLeaf(r.Request), Entity: textLeaf(r.Entity), Host: textLeaf(r.Host), Detail: textLeaf(r.Detail),
		}, true)
	}
}

// Row returns the address as it is written to an agent.
func (a Address) Row() *yang.PoolAddress {
	return &yang.PoolAddress{Agent: &a.Agent, Port: &a.Port, Address: new(a.Address.String())}
}

func (e *Engine) entityRow(x *entity) *yang.PoolEntity {
	state, reason := e.standing(x)
	row := &yang.PoolEntity{
		Guid: new(x.GUID), Name: textLeaf(x.Name), Device: textLeaf(x.DeviceName), DeviceGuid: yang.Optional(x.Device),
		Kind: x.Kind, Size: yang.Optional(x.Size), Model: textLeaf(x.Model), Fault: textLeaf(x.Fault),
		State: state, Reason: textLeaf(reason), Generation: yang.Optional(x.Generation),
		Domain: textLeaf(e.cfg.Domain), Stale: new(x.owner == nil || !x.owner.Reachable),
	}

	if x.owner != nil {
		row.Node = textLeaf(x.owner.Name)
		row.Simulated = new(x.Simulated)
		row.SameMachine = new(x.SameMachine)
		row.CutsOff = new(x.CutsOff)
	} else if x.site != (Site{}) {
		row.Node, row.Device, row.Name = textLeaf(x.site.Node), textLeaf(x.site.Device), textLeaf(x.site.Name)
	}
	if g, d := x.grant, x.demand; g != nil {
		row.Kind, row.Host, row.HostGuid = d.Kind, textLeaf(d.hostName()), new(d.Host)
		row.Request = &g.Demand
		row.Generation = &g.Generation
		row.EntityId = &g.EntityID
		if atHost := x.atHost(); atHost.Generation == g.Generation {
			row.LocalDevice = textLeaf(atHost.LocalDevice)
		}
	} else if w := e.wipeOwedBy(x); w != nil && w.Grant.Entity != x.GUID {
		row.Request = yang.Optional(w.Demand) // Whoever has released that waits for this.
	}
	return row
}

// standing returns an entity's state, and what stands in its way.
func (e *Engine) standing(x *entity) (yang.EntityState, string) {
	state := yang.EntityStateUnavailable
	switch {
	case x.grant != nil:
		state = x.grant.State
	case x.stocked && x.owner.Withheld != 0:
		return yang.EntityStateUnavailable, "its lender " + x.owner.Withheld.String()
	case x.stocked:
		return yang.EntityStateFree, ""
	case x.Phase == grant.Clearing || x.Phase == grant.Suspended || e.wipeOwedBy(x) != nil:
		state = yang.EntityStateReleasing
	case x.owner != nil && e.doubt(x) != "":
		return yang.EntityStateQuarantined, e.doubt(x)
	}

	_, drained := e.drains[x.Device]
	switch {
	case x.forgotten(), state == yang.EntityStateQuarantined && x.owner != nil && (!x.demand.host.Reachable || x.cannotWipe()):
		return state, x.hazard()
	case x.owner == nil:
		return state, "no device reports it"
	case !x.owner.Reachable:
		return state, "its device " + x.owner.silence()
	case x.grant != nil && e.regranted(x):
		return state, "its agent runs on an old state-dir, and the hardware has been granted since; put the later state-dir back, or release both"
	case len(x.sent) > 0 && e.agents[x.sent[0].Agent].refusal != "":
		return state, e.agents[x.sent[0].Agent].refusal
	case x.Err != "":
		return state, "device: " + x.Err
	case x.grant != nil && !x.demand.host.Reachable:
		return state, "its host " + x.demand.host.silence()
	case x.grant != nil && x.atHost().Err != "":
		return state, "host: " + x.atHost().Err
	case x.Fault != "":
		return state, "fault: " + x.Fault
	case x.grant == nil && x.Busy != "":
		return state, "busy: " + x.Busy
	case x.grant.live() && x.demand.trouble() != "":
		return state, x.demand.trouble()
	case drained:
		return state, grant.Drained
	}
	return state, ""
}

func (e *Engine) demandRow(d *demand) *yang.PoolDemand {
	active := 0
	for _, x := range d.entities {
		active += count(x.grant.State == yang.EntityStateActive)
	}

	row := &yang.PoolDemand{
		Key: new(text.Digest(d.ID)), Id: new(d.ID), Host: textLeaf(d.hostName()), HostGuid: new(d.Host), Kind: d.Kind, Origin: d.Origin,
		Wanted: new(uint32(d.wanted())), Active: new(uint32(active)), Returned: yang.Optional(uint32(d.Returned)),
		Ticket: new(d.Ticket), Expires: timestamp(d.Expires), Domain: textLeaf(e.cfg.Domain), Stale: new(!d.host.Reachable),
	}

	switch {
	case d.Expired && !d.Released:
		row.State = yang.DemandStateExpired
	case d.wanted() == 0:
		row.State = yang.DemandStateReleasing
	case d.queued:
		row.State, row.Reason = yang.DemandStateWaiting, textLeaf(d.explain())
		row.Unmeetable = new(d.shortage.tooFew || d.shortage.overQuota)
	case active < d.wanted():
		row.State = yang.DemandStateRegistering
	default:
		row.State, row.Reason = yang.DemandStateActive, textLeaf(d.trouble())
	}
	return row
}

// trouble says why a demand holds entities that only their data keeps it from losing.
func (d *demand) trouble() string {
	switch {
	case d.disowned != "":
		return d.disowned + "; put the demand back, or release it"
	case d.surplus() > 0:
		return fmt.Sprintf("the host now asks for %d of its %d entities; release the others singly", d.Count, d.live)
	case d.overQuota:
		return "the host is over its quota; raise that, or release some entities"
	}
	return ""
}

func textLeaf(s string) *string { return yang.Optional(text.Truncate(s, yang.MaxText)) }

func timestamp(t time.Time) *uint32 {
	if t.IsZero() {
		return nil
	}
	return new(uint32(t.Unix()))
}
