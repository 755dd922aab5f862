package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// readDevice takes a change of a device's /compute.
func (g *Graph) readDevice(r *report, d mib.Delta) {
	// A device speaks even if it tells only of others.
	speaks := d.After.Len(yang.TableFor[*yang.ComputeLocal]())+d.After.Len(yang.TableFor[*yang.ComputeRemote]())+
		d.After.Len(yang.TableFor[*yang.ComputeMember]()) > 0

	if speaks {
		g.readSelf(r, d)
	}
	for before, after := range mib.Changes[*yang.ComputeRemote](d) {
		g.readNeighbor(r, before, after)
	}
	for before, after := range mib.Changes[*yang.ComputeMember](d) {
		g.readMember(r, before, after)
	}

	if !speaks && r.self != nil {
		g.dismiss(r.self)
		r.self = nil
	}
}

func (g *Graph) readSelf(r *report, d mib.Delta) {
	local, isNew := mib.Only[*yang.ComputeLocal](d.After), r.self == nil
	if local == nil {
		local = new(yang.ComputeLocal)
	}
	if isNew {
		r.self, d.Before = &speaker{fact: fact{report: r, row: local}}, nil
	}

	if isNew || changed[*yang.ComputeLocal](d) {
		if isNew || !sameSigns(r.self.row, local) {
			g.signAround(r.self)
		}
		g.restate(r.self, local)
	}

	if isNew || renamesPorts(d) {
		r.listPorts()
		g.pending.sign.Add(r.self)
		g.reconsider(r.self)
	}
	g.readSpeeds(r, d)

	if changed[*yang.ComputeDevice](d) {
		r.self.stock = inventory(r.self.nodeID(), d.After)
		g.restate(r.self, local)
	}
}

// readSpeeds has the cables read again whose ports have changed their speed.
func (g *Graph) readSpeeds(r *report, d mib.Delta) {
	changed := set[uint32]{}
	for before, after := range mib.Changes[*yang.ComputePort](d) {
		if before.GetSpeed() != after.GetSpeed() {
			changed.add(cmp.Or(after, before).GetIndex())
		}
	}
	if len(changed) == 0 {
		return
	}

	for key, s := range r.neighbors {
		if changed.has(key.port) && s.hearings[0].pair != nil {
			g.pending.read.Add(s.hearings[0].pair)
		}
	}
}

// renamesPorts tells a change of the ports' names from one of their state.
func renamesPorts(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.ComputePort](d) {
		if !ports.SameNames(before, after) {
			return true
		}
	}
	return false
}

func (r *report) listPorts() {
	rows := slices.Collect(mib.All[*yang.ComputePort](r.snapshot))

	var macs []string
	for _, row := range rows {
		macs = appendMACs(macs, row.GetMac(), row.GetPermanentMac(), row.GetPortId())
	}
	slices.Sort(macs)

	r.ports, r.macs = ports.NewList(rows), slices.Clone(slices.Compact(macs))
	r.guids = guidsOf(rows)
}

func (g *Graph) readNeighbor(r *report, before, after *yang.ComputeRemote) {
	either := cmp.Or(after, before)
	key := neighborKey{port: either.GetLocalPortIndex(), index: either.GetIndex()}

	s := r.neighbors[key]
	if s != nil && after != nil && sameSigns(before, after) && samePorts(before, after) { // As when only its load has moved.
		s.hearings[0].row = after
		g.restate(s, after)
		return
	}

	if s != nil {
		g.dropHearing(s.hearings[0])
		g.dismiss(s)
		delete(r.neighbors, key)
	}
	if after != nil {
		r.neighbors[key] = &speaker{fact: fact{report: r, row: after}}
		g.addHearing(&hearing{fact: fact{report: r, row: after}, from: r.self, to: r.neighbors[key]})
	}
}

func samePorts(a, b *yang.ComputeRemote) bool {
	return a.GetLocalPort() == b.GetLocalPort() && a.GetPortId() == b.GetPortId() &&
		a.GetPortIdSubtype() == b.GetPortIdSubtype() && a.GetPortDescription() == b.GetPortDescription()
}

func (g *Graph) readMember(r *report, before, after *yang.ComputeMember) {
	address := cmp.Or(after, before).GetAddress()
	counts := after.GetChassisId() != "" && (!after.GetStale() || after.StaleSince != nil)

	s := r.others[address]
	if s != nil && counts && sameSigns(before, after) {
		g.restate(s, after)
		return
	}

	if s != nil {
		g.dismiss(s)
		delete(r.others, address)
	}
	if counts {
		r.others[address] = &speaker{fact: fact{report: r, row: after}}
		g.pending.sign.Add(r.others[address])
	}
	g.pending.sign.Add(r.self) // Whether it has members is one of its signs.
}
