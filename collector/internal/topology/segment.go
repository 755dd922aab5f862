package topology

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// tree is a forwarding node's place in a spanning tree of its segment, whose
// root is the lowest ID, as in STP. Losing a cable outside the tree costs
// nothing, and one inside it only the branch that hung from it.
type tree struct{ root, parent *node }

func (n *node) segmentID() *string {
	if n.segment == nil {
		n.segment = new(text.Digest(n.id))
	}
	return n.segment
}

// segmentWork is what has happened to segments since they were last settled.
type segmentWork struct {
	reset  set[*node] // Their branches must find a root anew.
	joined set[*node] // They have a new neighbour, whose root may be lower.
}

func (w *segmentWork) noteLinks(p *pair) {
	switch {
	case len(p.links) > 0:
		if p.a.root != p.b.root && p.a.forwards() && p.b.forwards() {
			w.joined.add(p.a)
			w.joined.add(p.b)
		}
	case p.a.parent == p.b:
		w.reset.add(p.a)
	case p.b.parent == p.a:
		w.reset.add(p.b)
	}
}

// forwarders yields the forwarding nodes that are cabled to n.
func (n *node) forwarders() iter.Seq2[*node, *pair] {
	return func(yield func(*node, *pair) bool) {
		for peer, p := range n.peers() {
			if len(p.links) > 0 && peer.forwards() && !yield(peer, p) {
				return
			}
		}
	}
}

func (g *Graph) settleSegments() {
	oldRoots := map[*node]*node{}
	move := func(n *node, place tree) {
		if _, noted := oldRoots[n]; !noted {
			oldRoots[n] = n.root
		}
		n.tree = place
	}

	seeds := g.segments.joined.take()
	for branch := slices.Collect(maps.Keys(g.segments.reset.take())); len(branch) > 0; branch = branch[1:] {
		n := branch[0]
		if n.forwards() {
			move(n, tree{root: n})
			seeds.add(n)
		} else {
			move(n, tree{})
		}
		for peer := range n.peers() {
			if peer.parent == n {
				peer.parent = nil
				branch = append(branch, peer)
			}
		}
	}
	for n := range seeds {
		for peer := range n.forwarders() {
			if peer.root.id < n.root.id {
				move(n, tree{peer.root, peer})
			}
		}
	}
	// Spreading the lowest roots first moves each node once.
	for _, seed := range slices.SortedFunc(maps.Keys(seeds), func(a, b *node) int { return cmp.Compare(a.root.id, b.root.id) }) {
		for wave := []*node{seed}; len(wave) > 0; wave = wave[1:] {
			for peer := range wave[0].forwarders() {
				if seed.root.id < peer.root.id {
					move(peer, tree{seed.root, wave[0]})
					wave = append(wave, peer)
				}
			}
		}
	}

	for n, old := range oldRoots {
		if n.root != old {
			g.unpublished.add(n)
			g.reattachAround(n)
		}
	}
}

func (g *Graph) reattachAround(n *node) {
	g.unattached.add(n)
	for peer := range n.peers() {
		g.unattached.add(peer)
	}
}

// attach settles the rows that tie a compute node to the segments beside it.
func (n *node) attach(txn *mib.Txn) {
	var rows []*yang.TopologyAttachment
	if compute.IsComputeNode(n.row) {
		cables := map[*node]uint32{}
		for peer, p := range n.forwarders() {
			cables[peer.root] += uint32(len(p.links))
		}
		for root, count := range cables {
			rows = append(rows, &yang.TopologyAttachment{Segment: root.segmentID(), Node: &n.id, Links: &count})
		}
	}
	n.attachments = republish(txn, n.attachments, rows)
}
