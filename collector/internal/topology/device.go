package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/compute"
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
			g.retractClaim(id, r.origin(before))
		}
		if id := nodeID(after.GetChassisId()); id != "" && id != r.self && !after.GetStale() {
			row := r.claim(id, yang.NodeSourceGroup, after)
			row.Name, row.MemberOf = after.Name, new(r.self)
			g.assertClaim(r.origin(after), row)
		}
	}
	if changed[*yang.ComputeDevice](d) {
		from := origin{report: r}
		g.retractStock(r.self, from)
		for _, row := range inventory(r.self, d.After) {
			g.assertStock(from, row)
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
	from := origin{report: r}
	g.retractClaim(r.self, from)
	if speaks(d.After) {
		local := cmp.Or(mib.Get(d.After, &yang.ComputeLocal{}), &yang.ComputeLocal{})
		row := r.claim(r.self, yang.NodeSourceSelf, local)
		row.Name, row.Description, row.ManagementAddress = local.Name, local.Description, local.ManagementAddress
		row.Simulated, row.Reason = present(local.GetSimulated()), local.Reason
		g.assertClaim(from, row)
	}
}

func (g *Graph) readNeighbor(r *report, before, after *yang.ComputeRemote) {
	was, is := r.sighting(before), r.sighting(after)
	if was.to.node != "" {
		g.retractClaim(was.to.node, was.origin)
	}
	if is.to.node != "" {
		row := r.claim(is.to.node, yang.NodeSourceNeighbor, after)
		row.Name, row.Description, row.ManagementAddress = after.SystemName, after.SystemDescription, after.ManagementAddress
		row.Simulated = present(after.GetSystemDescription() == compute.SimulatedDescription)
		g.assertClaim(is.origin, row)
	}
	if was == is {
		return // Only its load moved.
	}
	if was.to.node != "" {
		g.retractSighting(was)
	}
	if is.to.node != "" {
		g.assertSighting(is)
	}
}

func (r *report) sighting(remote *yang.ComputeRemote) sighting {
	if remote == nil {
		return sighting{}
	}
	return sighting{
		origin:        r.origin(remote),
		from:          end{r.self, remote.GetLocalPort(), r.ports.advertised(remote.GetLocalPort())},
		to:            end{nodeID(remote.GetChassisId()), remote.GetPortId(), remote.GetPortId()},
		toDescription: remote.GetPortDescription(),
		stale:         r.stale,
	}
}

// claim starts what the report says of a node, with the capacity in a row.
func (r *report) claim(id string, source yang.NodeSource, capacity withCapacity) *yang.TopologyNode {
	row := &yang.TopologyNode{Id: &id, Domain: present(r.domain), Source: source, Stale: new(false)}
	setCapacity(row, capacity)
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
	if row.State = from.GetState(); row.State == 0 {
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
	type kind struct {
		class yang.ComputeClass
		model string
	}
	rows := map[kind]*yang.TopologyInventory{}
	for device := range mib.All[*yang.ComputeDevice](snapshot) {
		if device.Class != yang.ComputeClassGraphics && device.Class != yang.ComputeClassDedicated || !device.GetHealthy() {
			continue
		}
		k := kind{device.Class, device.GetModel()}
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
