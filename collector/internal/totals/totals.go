// Package totals keeps the model's grouping "totals" over a changing set of nodes.
package totals

import (
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/yang"
)

var leaves = [...]string{
	"nodes", "compute-nodes", "stale-nodes", "fault-nodes",
	"general-max", "general-free", "graphics-max", "graphics-free", "dedicated-max", "dedicated-free", "idle-gpus",
}

// Sums holds a number for each of the grouping's leaves.
type Sums [len(leaves)]uint64

func of(row *yang.TopologyNode) Sums {
	if row == nil {
		return Sums{}
	}
	counts, offers := compute.Counts(row), compute.Offers(row)
	return Sums{
		1, when(compute.IsComputeNode(row), 1), when(row.GetStale(), 1), when(row.State == yang.ComputeStateFault, 1),
		when(counts, row.GetGeneralMax()), when(offers, row.GetGeneralRemaining()),
		when(counts, row.GetGraphicsMax()), when(offers, row.GetGraphicsRemaining()),
		when(counts, row.GetDedicatedMax()), when(offers, row.GetDedicatedRemaining()),
		when(offers, compute.IdleGPUs(row)),
	}
}

func when(applies bool, n uint32) uint64 {
	if applies {
		return uint64(n)
	}
	return 0
}

// Replace counts a node as it is in place of as it was. Either may be nil.
func (s *Sums) Replace(was, is *yang.TopologyNode) {
	leaving, coming := of(was), of(is)
	for i := range s {
		s[i] += coming[i] - leaving[i]
	}
}

// Empty reports whether no node is counted.
func (s *Sums) Empty() bool { return s[0] == 0 }

// Fill sets the grouping's leaves in a row, and returns it.
func (s *Sums) Fill(row yang.Row) yang.Row {
	table := yang.TableOf(row)
	for i, name := range leaves {
		table.Column(name).Set(row, yang.Value{Number: s[i]})
	}
	return row
}
