package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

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
				Node: &id, Id: yang.TextLeaf(text.Digest(k.class.String(), k.model)), Class: k.class, Model: yang.Optional(k.model),
				Devices: new(uint32), Idle: new(uint32), NvlinkDomain: nvlinkDomainOf(device),
			}
			rows[k] = row
		}
		row.NvlinkDomain = agreed(row.NvlinkDomain, nvlinkDomainOf(device))
		*row.Devices += device.GetMax() / compute.Unit
		*row.Idle += compute.IdleUnits(device)
	}
	return slices.Collect(maps.Values(rows))
}

// withStock returns a node's row with the idle GPUs and the NVLink domain of its stock. The row
// that it is given may be in a snapshot, and stays as it is.
func withStock(row *yang.TopologyNode, stock []*yang.TopologyInventory) *yang.TopologyNode {
	idle, domain := idleGPUs(stock), nvlinkDomain(stock)
	if yang.SameLeaf(idle, row.IdleGpus) && yang.SameLeaf(domain, row.NvlinkDomain) {
		return row
	}

	row = new(*row)
	row.IdleGpus, row.NvlinkDomain = idle, domain
	return row
}

// nvlinkDomainOf is written as NVIDIA's label gpu.clique is.
func nvlinkDomainOf(device *yang.ComputeDevice) *string {
	if device.GetNvlinkCluster() == "" {
		return nil
	}
	return new(text.Shorten(fmt.Sprintf("%s.%d", device.GetNvlinkCluster(), device.GetNvlinkClique()), yang.MaxText))
}

// agreed returns a leaf if another has the same value, and else nil.
func agreed(a, b *string) *string {
	if !yang.SameLeaf(a, b) {
		return nil
	}
	return a
}

// nvlinkDomain returns the one that all GPUs of some stock are in, or nil.
func nvlinkDomain(stock []*yang.TopologyInventory) (domain *string) {
	isFirst := true
	for _, row := range stock {
		if row.Class != yang.ComputeClassGraphics {
			continue
		}
		if isFirst {
			domain, isFirst = row.NvlinkDomain, false
		}
		domain = agreed(domain, row.NvlinkDomain)
	}
	return domain
}

// idleGPUs returns the leaf of a node that has some stock.
func idleGPUs(stock []*yang.TopologyInventory) (idle *uint32) {
	for _, row := range stock {
		if row.Class == yang.ComputeClassGraphics {
			idle = cmp.Or(idle, new(uint32))
			*idle += row.GetIdle()
		}
	}
	return idle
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
