package topology

import "github.com/rackvane/rackvane/yang"

// doubted returns a node's row, marked stale if it is only heard and Silent says so.
func (g *Graph) doubted(row *yang.TopologyNode) *yang.TopologyNode {
	if g.Silent == nil || row.Source != yang.NodeSourceNeighbor || row.GetStale() {
		return row
	}

	since, silent := g.Silent(row)
	if !silent {
		return row
	}
	row = new(*row)
	row.Stale, row.StaleSince = yang.FlagLeaf(true), &since
	return row
}

// Reconsider has the next Flush ask Silent about a node again.
func (g *Graph) Reconsider(id string) {
	if n := g.nodes[id]; n != nil {
		g.pending.merge.Add(n)
	}
}

// Reconsidering reports whether Reconsider has left work for Flush.
func (g *Graph) Reconsidering() bool { return g.pending.merge.Waiting() }

// TellerOf returns the address of the target whose report of a node is the best, or "".
func (g *Graph) TellerOf(id string) string {
	if n := g.nodes[id]; n != nil && n.row != nil {
		return n.teller.address
	}
	return ""
}
