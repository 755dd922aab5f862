package manager

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	hosts    = yang.TableFor[*yang.PoolHost]()
	devices  = yang.TableFor[*yang.PoolDevice]()
	ports    = yang.TableFor[*yang.PoolPort]()
	entities = yang.TableFor[*yang.PoolEntity]()
	demands  = yang.TableFor[*yang.PoolDemand]()

	// reported are the tables in which an agent tells of its pool.
	reported = []*yang.Table{yang.TableFor[*yang.PoolLocal](), yang.TableFor[*yang.PoolAttachment](), hosts, devices, ports, entities, requests}
	// observed are all that is read of an agent.
	observed = slices.Concat(reported, []*yang.Table{yang.TableFor[*yang.ComputeLocal]()})
)

// An observer enumerates the domain: it tells the engine what the agents and the
// topology say.
type observer struct {
	domain           string
	engine           *allocation.Engine
	agents, topology *mib.Watcher

	fabric *mib.Snapshot // The last that topology gave.

	sources  map[string]*source // By GUID.
	guids    map[string]string  // Who answers at each address.
	readOnly map[string]bool    // The addresses that are read over SNMP.
}

func newObserver(env Env, domain string, engine *allocation.Engine) *observer {
	agents := env.Targets.Watch(mib.Others, observed...)
	agents.Overlook(compute.Load()...)

	return &observer{
		domain:   domain,
		engine:   engine,
		agents:   agents,
		topology: env.Served.Watch(mib.Self, slices.Concat(fabric.DistanceTables(), withholdingTables, []*yang.Table{yang.TableFor[*yang.TopologyTarget]()})...),
		sources:  map[string]*source{},
		guids:    map[string]string{},
		readOnly: map[string]bool{},
	}
}

func (o *observer) close() {
	o.agents.Close()
	o.topology.Close()
}

// addressOf returns where an agent's orders go, or "".
func (o *observer) addressOf(guid string) string {
	if s := o.sources[guid]; s != nil {
		return s.believed
	}
	return ""
}

// catchUp takes what has changed, and copies to txn the rows that the engine
// has no word on.
func (o *observer) catchUp(txn *mib.Txn) {
	for _, delta := range o.topology.Take() {
		o.fabric = delta.After
		o.engine.FollowTopology(delta)
		o.followProtocols(txn, delta)
		o.followWithholding(txn, delta)
	}
	for _, delta := range o.agents.Take() {
		o.followTarget(txn, delta.Target, delta.After.Narrowed(observed))
	}
}

// followProtocols notes the addresses that can no longer take orders, or now can.
func (o *observer) followProtocols(txn *mib.Txn, delta mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyTarget](delta) {
		address := cmp.Or(after, before).GetAddress()
		readOnly := after.GetProtocol() == yang.TargetProtocolSnmp
		if readOnly == o.readOnly[address] {
			continue
		}

		if readOnly {
			o.readOnly[address] = true
		} else {
			delete(o.readOnly, address)
		}
		if guid := o.guids[address]; guid != "" {
			o.followAgent(txn, guid)
		}
	}
}

// followTarget files a target's snapshot under the agent that now answers there, if any.
func (o *observer) followTarget(txn *mib.Txn, address string, snapshot *mib.Snapshot) {
	guid := mib.Get(snapshot, &yang.PoolLocal{}).GetGuid()
	if former := o.guids[address]; former != "" && former != guid {
		delete(o.guids, address)
		delete(o.sources[former].snapshots, address)
		o.followAgent(txn, former)
	}
	if guid == "" {
		return
	}

	if o.sources[guid] == nil {
		o.sources[guid] = &source{snapshots: map[string]*mib.Snapshot{}}
	}
	o.sources[guid].snapshots[address] = snapshot
	o.guids[address] = guid
	o.followAgent(txn, guid)
}

// followAgent brings the engine, and the rows that are copied, up to date with one agent.
func (o *observer) followAgent(txn *mib.Txn, guid string) {
	s := o.sources[guid]
	delta := s.advance(o.readOnly)
	if delta.After == nil {
		delete(o.sources, guid)
	}

	agent := agentOf(guid, delta.After)
	s.withheld = o.withholding(s)
	agent.Twin, agent.Withheld = s.twin(), s.withheld
	agent.Reachable = s.standing(s.believed, o.readOnly) == usable && agent.Twin == ""
	o.engine.SetAgent(agent)

	o.followEntities(guid, delta)
	o.copyRows(txn, delta, !agent.Reachable)
}

func (o *observer) followEntities(guid string, delta mib.Delta) {
	for before, after := range mib.Changes[*yang.PoolEntity](delta) {
		if after == nil {
			o.engine.ForgetEntity(guid, before.GetGuid())
		} else {
			o.engine.SetEntity(guid, reportOf(after))
		}
	}

	for before, after := range mib.Changes[*yang.PoolAttachment](delta) {
		var status grant.Status
		if after != nil {
			status = grant.StatusOf(after)
		}
		o.engine.SetAttachment(guid, cmp.Or(after, before).GetGuid(), status)
	}
}

// copyRows puts even the rows that have not changed, since their staleness may have.
func (o *observer) copyRows(txn *mib.Txn, delta mib.Delta, stale bool) {
	for _, table := range []*yang.Table{hosts, devices, ports} {
		for before, after := range delta.Rows(table) {
			if after == nil {
				txn.Delete(before)
			}
		}
		for _, row := range delta.After.Rows(table) {
			txn.Put(stamp(row, o.domain, stale))
		}
	}
}
