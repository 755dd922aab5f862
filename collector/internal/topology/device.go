package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A device is idle if this percentage of it is unused: one at rest still has a
// little of its memory taken by its driver.
const idlePercent = 95

// readDevice is the reader of /compute.
func readDevice(g *Graph, r *report, d mib.Delta) {
	g.readSelf(r, d)
	for before, after := range mib.Changes[*yang.ComputeRemote](d) {
		g.readNeighbor(r, before, after)
	}

	for before, after := range mib.Changes[*yang.ComputeMember](d) {
		if id := nodeID(before.GetChassisId()); id != "" {
			g.changing(id).claims.retract(fact{report: r, row: before})
		}
		if id := nodeID(after.GetChassisId()); id != "" && id != r.self && (!after.GetStale() || after.StaleSince != nil) {
			g.changing(id).claims.assert(fact{report: r, row: after})
		}
	}

	if changed[*yang.ComputeDevice](d) {
		n := g.changing(r.self)
		n.stock = slices.DeleteFunc(n.stock, func(f fact) bool { return f.report == r })
		for _, row := range inventory(r.self, d.After) {
			n.stock.assert(fact{report: r, row: row})
		}
	}
}

// readSelf claims the node that speaks, even if it tells only of its neighbours.
func (g *Graph) readSelf(r *report, d mib.Delta) {
	speaks := func(s *mib.Snapshot) bool {
		return s.Len(yang.TableFor[*yang.ComputeLocal]())+s.Len(yang.TableFor[*yang.ComputeRemote]()) > 0
	}
	if speaks(d.Before) == speaks(d.After) && !changed[*yang.ComputeLocal](d) {
		return
	}
	n, local := g.changing(r.self), fact{report: r, row: cmp.Or(mib.Get(d.After, &yang.ComputeLocal{}), &yang.ComputeLocal{})}
	n.claims.retract(local)
	if speaks(d.After) {
		n.claims.assert(local)
	}
}

func (g *Graph) readNeighbor(r *report, before, after *yang.ComputeRemote) {
	was, is := r.sighting(before), r.sighting(after)
	if was.to.node != "" {
		g.changing(was.to.node).claims.retract(fact{report: r, row: before})
		g.between(r.self, was.to.node).evidence.retract(fact{report: r, row: before})
	}
	if is.to.node != "" {
		g.changing(is.to.node).claims.assert(fact{report: r, row: after})
		g.between(r.self, is.to.node).evidence.assert(fact{report: r, row: after})
	}

	for _, peer := range []string{was.to.node, is.to.node} {
		if peer != "" && was != is { // More than its load moved.
			g.relinking(r.self, peer)
		}
	}
}

func (r *report) sighting(remote *yang.ComputeRemote) sighting {
	if remote == nil {
		return sighting{}
	}
	return sighting{
		from:          end{node: r.self, port: remote.GetLocalPort(), portID: r.ports.advertised(remote.GetLocalPort())},
		to:            end{node: nodeID(remote.GetChassisId()), port: remote.GetPortId(), portID: remote.GetPortId()},
		toDescription: remote.GetPortDescription(),
		stale:         r.stale,
	}
}

// claim returns what a fact says of the node under which it is filed.
func (f fact) claim(n *node) *yang.TopologyNode {
	r := f.report
	if relayed, ok := f.row.(*yang.TopologyNode); ok {
		return r.relayed(relayed)
	}

	row := &yang.TopologyNode{Id: &n.id, Domain: r.domainLeaf(), Stale: flag(false)}
	switch told := f.row.(type) {
	case *yang.ComputeLocal:
		row.Source, row.Simulated, row.Reason = yang.NodeSourceSelf, onlyIf(told.GetSimulated()), told.Reason
		row.Name = told.Name
		row.Description = told.Description
		row.ManagementAddress = told.ManagementAddress
	case *yang.ComputeRemote:
		row.Source, row.Simulated = yang.NodeSourceNeighbor, onlyIf(told.GetSystemDescription() == compute.SimulatedDescription)
		row.Name = told.SystemName
		row.Description = told.SystemDescription
		row.ManagementAddress = told.ManagementAddress
	case *yang.ComputeMember:
		row.Source, row.Name = yang.NodeSourceGroup, told.Name
		if told.GetStale() {
			row.Stale, row.StaleSince = flag(true), told.StaleSince // Which outranks a neighbour's last frame.
		} else {
			row.MemberOf = new(r.self)
		}
	}

	setCapacity(row, f.row.(withCapacity))
	row.Role = fabric.RoleOf(row, n.position)
	return r.aged(row)
}

// withCapacity is a row that uses the grouping capacity.
type withCapacity interface {
	GetState() yang.ComputeState
	GetGeneralMax() uint32
	GetGeneralRemaining() uint32
	GetGraphicsMax() uint32
	GetGraphicsRemaining() uint32
	GetDedicatedMax() uint32
	GetDedicatedRemaining() uint32
}

func setCapacity(row *yang.TopologyNode, from withCapacity) {
	row.State = from.GetState()
	if row.State == 0 {
		return
	}
	amounts := &[...]uint32{
		from.GetGeneralMax(), from.GetGeneralRemaining(),
		from.GetGraphicsMax(), from.GetGraphicsRemaining(),
		from.GetDedicatedMax(), from.GetDedicatedRemaining(),
	}
	row.GeneralMax, row.GeneralRemaining = &amounts[0], &amounts[1]
	row.GraphicsMax, row.GraphicsRemaining = &amounts[2], &amounts[3]
	row.DedicatedMax, row.DedicatedRemaining = &amounts[4], &amounts[5]
}

// inventory counts a node's healthy GPUs and accelerators by model.
func inventory(id string, snapshot *mib.Snapshot) []*yang.TopologyInventory {
	type product struct {
		class yang.ComputeClass
		model string
	}

	rows := map[product]*yang.TopologyInventory{}
	for device := range mib.All[*yang.ComputeDevice](snapshot) {
		if device.Class != yang.ComputeClassGraphics && device.Class != yang.ComputeClassDedicated || !device.GetHealthy() {
			continue
		}
		k := product{class: device.Class, model: device.GetModel()}
		row := rows[k]
		if row == nil {
			row = &yang.TopologyInventory{
				Node: &id, Id: new(text.Digest(k.class.String(), k.model)), Class: k.class, Model: present(k.model),
				Devices: new(uint32), Idle: new(uint32),
			}
			rows[k] = row
		}
		// A class that the settings state is one row for all its devices.
		whole := device.GetMax() / compute.Unit
		*row.Devices += whole
		*row.Idle += min(whole, (device.GetRemaining()+compute.Unit-idlePercent)/compute.Unit)
	}
	return slices.Collect(maps.Values(rows))
}
