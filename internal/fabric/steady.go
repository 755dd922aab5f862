package fabric

import (
	"slices"
	"sync"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// loadColumns are those that change with the load, in the tables of a graph that have any.
var loadColumns = map[*yang.Table][]string{
	yang.TableFor[*yang.TopologyNode]():  {"general-remaining", "graphics-remaining", "dedicated-remaining", "idle-gpus"},
	yang.TableFor[*yang.TopologyGroup](): {"general-free", "graphics-free", "dedicated-free", "idle-gpus"},
}

// A spell is a run of snapshots that differ, in the tables of Known, only by the load.
type spell struct {
	mu          sync.Mutex
	first, last *mib.Snapshot
}

var (
	spells = mib.NewView(func(*mib.Snapshot) *spell { return new(spell) }, slices.DeleteFunc(KnownTables(), func(t *yang.Table) bool {
		return loadColumns[t] != nil || t == yang.TableFor[*yang.TopologyTotals]()
	})...)
	steady = mib.NewView(func(s *mib.Snapshot) *mib.Snapshot { return spells.Of(s).firstFor(s) }, KnownTables()...)
)

// Steady returns a snapshot whose Read, Known and Working are those of s in all but the free capacity,
// and always the same one. Capacity changes all the time, and these graphs outlast it. Loaded has it.
func Steady(s *mib.Snapshot) *mib.Snapshot { return steady.Of(s) }

func (sp *spell) firstFor(s *mib.Snapshot) *mib.Snapshot {
	sp.mu.Lock()
	defer sp.mu.Unlock()

	if sp.first == nil || !isOfLoadAlone(mib.Delta{Before: sp.last, After: s}) {
		sp.first = s
	}
	sp.last = s
	return sp.first
}

func isOfLoadAlone(d mib.Delta) bool {
	for table, load := range loadColumns {
		for before, after := range d.Rows(table) {
			differs := func(c *yang.Column) bool { return c.Differs(before, after) && !slices.Contains(load, c.Name) }
			if before == nil || after == nil || slices.ContainsFunc(table.Columns, differs) {
				return false
			}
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
