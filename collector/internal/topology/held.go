package topology

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/yang"
)

// Hold takes what schedulers now hold on some nodes, by their IDs.
func (g *Graph) Hold(changed map[string]compute.Held) {
	for id, held := range changed {
		if n := g.nodes[id]; n != nil && held != g.held[id] {
			g.pending.merge.Add(n)
		}

		g.held[id] = held
		if held == (compute.Held{}) {
			delete(g.held, id)
		}
	}
}

// lessHeld returns a node's row and stock with no more free than schedulers have left.
// What a job holds and uses is in both figures, so the lesser counts, and not their sum.
func lessHeld(row *yang.TopologyNode, stock []*yang.TopologyInventory, held compute.Held) (*yang.TopologyNode, []*yang.TopologyInventory) {
	if held == (compute.Held{}) || row.State == 0 {
		return row, stock
	}

	left := func(free, all uint32, taken uint64) *uint32 {
		if held.Drained || taken >= uint64(all) {
			return new(uint32)
		}
		return new(min(free, all-uint32(taken)))
	}

	row = new(*row)
	row.GeneralRemaining = left(row.GetGeneralRemaining(), row.GetGeneralMax(), held.CPUs*compute.Unit)
	row.GraphicsRemaining = left(row.GetGraphicsRemaining(), row.GetGraphicsMax(), held.GPUs*compute.Unit)
	row.DedicatedRemaining = left(row.GetDedicatedRemaining(), row.GetDedicatedMax(), 0)

	// Which model a job holds is not told, so it may be any.
	stock = slices.Clone(stock)
	for i, model := range stock {
		var taken uint64
		if model.Class == yang.ComputeClassGraphics {
			taken = held.GPUs
		}

		stock[i] = new(*model)
		stock[i].Idle = left(model.GetIdle(), model.GetDevices(), taken)
	}
	return row, stock
}
