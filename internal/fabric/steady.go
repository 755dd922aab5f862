package fabric

import (
	"slices"
	"sync"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var nodeTable = yang.TableFor[*yang.TopologyNode]()

// steadyColumns are those of a node that its load leaves alone.
var steadyColumns = slices.DeleteFunc(slices.Clone(nodeTable.Columns), func(c *yang.Column) bool {
	return slices.Contains([]string{"general-remaining", "graphics-remaining", "dedicated-remaining", "idle-gpus"}, c.Name)
})

// A spell is a run of snapshots that differ, in KnownTables, only by the nodes' load.
type spell struct {
	mu          sync.Mutex
	first, last *mib.Snapshot
}

var spells = mib.NewView(func(*mib.Snapshot) *spell { return new(spell) },
	slices.DeleteFunc(KnownTables(), func(t *yang.Table) bool { return t == nodeTable || t == yang.TableFor[*yang.TopologyTotals]() })...)

// Steady returns a snapshot whose Read, Known and Working are those of s in all but the nodes'
// remaining capacity. That changes all the time, and these graphs outlast it. Loaded has it.
func Steady(s *mib.Snapshot) *mib.Snapshot {
	current := spells.Of(s)
	current.mu.Lock()
	defer current.mu.Unlock()

	if current.first == nil || !differInLoadAlone(current.last, s) {
		current.first = s
	}
	current.last = s
	return current.first
}

func differInLoadAlone(a, b *mib.Snapshot) bool {
	for before, after := range (mib.Delta{Before: a, After: b}).Rows(nodeTable) {
		if before == nil || after == nil || slices.ContainsFunc(steadyColumns, func(c *yang.Column) bool { return c.Differs(before, after) }) {
			return false
		}
	}
	return true
}

// Loaded returns a copy of each node of a graph of Steady(s), at its Index, with the
// capacity that it has in s. The links still lead to the graph's own nodes.
func (f *Fabric) Loaded(s *mib.Snapshot) []*Node {
	copies, nodes := make([]Node, len(f.Nodes)), make([]*Node, len(f.Nodes))
	for i, n := range f.Nodes {
		copies[i], nodes[i] = *n, &copies[i]
	}

	for row := range mib.All[*yang.TopologyNode](s) {
		if n := f.byID[row.GetId()]; n != nil {
			nodes[n.Index].TopologyNode = withRole(row, n.Role)
		}
	}
	return nodes
}

// withRole is for a server of the first release, which tells no roles.
func withRole(row *yang.TopologyNode, role yang.NodeRole) *yang.TopologyNode {
	if row.Role != role {
		row = new(*row)
		row.Role = role
	}
	return row
}
