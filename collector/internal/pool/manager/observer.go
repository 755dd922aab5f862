package manager

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	hosts    = yang.TableFor[*yang.PoolHost]()
	devices  = yang.TableFor[*yang.PoolDevice]()
	ports    = yang.TableFor[*yang.PoolPort]()
	entities = yang.TableFor[*yang.PoolEntity]()
	demands  = yang.TableFor[*yang.PoolDemand]()
)

// An observer enumerates the domain: it tells the engine what the agents and the
// topology say.
type observer struct {
	domain           string
	engine           *allocation.Engine
	agents, topology *mib.Watcher

	guids    map[string]string // Who answers at each address.
	readOnly map[string]bool   // The addresses that are read over SNMP.
	sources  map[string]*source
}

// A source is one agent, which may be a target at several addresses.
type source struct {
	snapshots map[string]*mib.Snapshot
	address   string        // The one that is believed, and gets the orders.
	told      *mib.Snapshot // What the engine knows.
}

func newObserver(env Env, domain string, engine *allocation.Engine) *observer {
	return &observer{
		domain: domain, engine: engine,
		agents: env.Targets.Watch(mib.Others,
			yang.TableFor[*yang.PoolLocal](), yang.TableFor[*yang.PoolAttachment](), hosts, devices, ports, entities, requests),
		topology: env.Served.Watch(mib.Self, yang.TableFor[*yang.TopologyLink](), yang.TableFor[*yang.TopologyTarget]()),
		guids:    map[string]string{}, readOnly: map[string]bool{}, sources: map[string]*source{},
	}
}

func (o *observer) close() {
	o.agents.Close()
	o.topology.Close()
}

func (o *observer) addressOf(guid string) string {
	if s := o.sources[guid]; s != nil {
		return s.address
	}
	return ""
}

// catchUp takes what has changed, and copies to txn the rows that the engine
// has no word on.
func (o *observer) catchUp(txn *mib.Txn) {
	for _, delta := range o.topology.Take() {
		o.followTopology(txn, delta)
	}
	for _, delta := range o.agents.Take() {
		address, guid := delta.Target, mib.Get(delta.After, &yang.PoolLocal{}).GetGuid()
		if was := o.guids[address]; was != "" && was != guid {
			delete(o.guids, address)
			delete(o.sources[was].snapshots, address)
			o.follow(txn, was)
		}
		if guid != "" {
			if o.sources[guid] == nil {
				o.sources[guid] = &source{snapshots: map[string]*mib.Snapshot{}}
			}
			o.guids[address], o.sources[guid].snapshots[address] = guid, delta.After
			o.follow(txn, guid)
		}
	}
}

func (o *observer) followTopology(txn *mib.Txn, delta mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyLink](delta) {
		if before != nil && !before.GetStale() {
			o.engine.RemoveLink(before.GetANode(), before.GetBNode())
		}
		if after != nil && !after.GetStale() {
			o.engine.AddLink(after.GetANode(), after.GetBNode())
		}
	}
	for before, after := range mib.Changes[*yang.TopologyTarget](delta) {
		address, readOnly := cmp.Or(after, before).GetAddress(), after.GetProtocol() == yang.TargetProtocolSnmp
		if readOnly == o.readOnly[address] {
			continue
		}
		if delete(o.readOnly, address); readOnly {
			o.readOnly[address] = true
		}
		if guid := o.guids[address]; guid != "" {
			o.follow(txn, guid)
		}
	}
}

// follow brings the engine up to date with one agent.
func (o *observer) follow(txn *mib.Txn, guid string) {
	s := o.sources[guid]
	reachable := func(address string) bool { return s.snapshots[address].Contact().Fresh && !o.readOnly[address] }
	if !reachable(s.address) && (s.snapshots[s.address] == nil || s.twin() == "") {
		for _, address := range slices.Sorted(maps.Keys(s.snapshots)) {
			if reachable(address) || s.snapshots[s.address] == nil {
				s.address = address
			}
		}
	}
	delta := mib.Delta{Before: s.told, After: s.snapshots[s.address]}
	if s.told = delta.After; s.told == nil {
		delete(o.sources, guid)
	}

	agent := agentOf(guid, s.told)
	agent.Twin = s.twin()
	agent.Reachable = reachable(s.address) && agent.Twin == ""
	o.engine.SetAgent(agent)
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
	for _, table := range []*yang.Table{hosts, devices, ports} {
		for before, after := range delta.Rows(table) {
			if after == nil {
				txn.Delete(before)
			}
		}
		for _, row := range s.told.Rows(table) {
			txn.Put(stamp(row, o.domain, !agent.Reachable))
		}
	}
}

// twin names an agent at another address that is not the one believed, though it
// has its GUID. Orders that went now to one and now to the other would reach both.
func (s *source) twin() string {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	name := func(s *mib.Snapshot) string { return mib.Get(s, &yang.PoolLocal{}).GetName() }
	node := func(s *mib.Snapshot) string { return mib.Get(s, &yang.ComputeLocal{}).GetChassisId() }
	for _, address := range slices.Sorted(maps.Keys(s.snapshots)) {
		if other := s.snapshots[address]; differ(name(other), name(s.told)) || differ(node(other), node(s.told)) {
			return name(other) + " at " + address
		}
	}
	return ""
}

// stamp returns a target's row with its provenance, where it does not have it yet.
func stamp(row yang.Row, domain string, stale bool) yang.Row {
	table := yang.TableOf(row)
	row = table.Clone(row)
	if _, has := table.Column("domain").Get(row); !has && domain != "" {
		table.Column("domain").Set(row, yang.Value{Text: domain})
	}
	v, _ := table.Column("stale").Get(row)
	if stale {
		v.Number = 1
	}
	table.Column("stale").Set(row, v)
	return row
}

func agentOf(guid string, s *mib.Snapshot) allocation.Agent {
	local := mib.Get(s, &yang.PoolLocal{})
	a := allocation.Agent{
		GUID: guid, Name: local.GetName(), Machine: local.GetMachine(), Epoch: local.GetEpoch(),
		Node: mib.Get(s, &yang.ComputeLocal{}).GetChassisId(), Host: s.Len(hosts) > 0,
	}
	for row := range mib.All[*yang.PoolRequest](s) {
		a.Needs = append(a.Needs, grant.NeedOf(row))
	}
	for row := range mib.All[*yang.PoolPort](s) {
		a.Ports = append(a.Ports, allocation.Port{Name: row.GetName(), Address: row.GetAddress()})
	}
	return a
}

func reportOf(row *yang.PoolEntity) allocation.Report {
	return allocation.Report{
		GUID: row.GetGuid(), Name: row.GetName(), Device: row.GetDeviceGuid(), DeviceName: row.GetDevice(),
		Kind: row.Kind, Size: row.GetSize(), Model: row.GetModel(), Fault: row.GetFault(),
		Simulated: row.GetSimulated(), SameMachine: row.GetSameMachine(), CutsOff: row.GetCutsOff(),
		Identity: row.GetIdentity(), Unique: row.GetUnique(), Missing: row.GetMissing(),
		Status: grant.StatusOf(row),
	}
}
