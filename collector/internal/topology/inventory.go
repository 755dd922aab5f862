package topology

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A device is idle if this percentage of it is unused: one at rest still has a
// little of its memory taken by its driver.
const idlePercent = 95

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

// stockAs returns a speaker's inventory as that of its node.
func (s *speaker) stockAs(n *node) []*yang.TopologyInventory {
	rows := slices.Clone(s.stock)
	for i, row := range rows {
		if row.GetNode() != n.id {
			rows[i] = new(*row)
			rows[i].Node = &n.id
		}
	}
	return rows
}
