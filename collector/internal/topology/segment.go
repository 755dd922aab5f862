package topology

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A segment is the switches that working links join. Each is kept as a spanning
// tree whose root is the lowest ID, as in STP. So losing a cable outside the tree
// costs nothing, and one inside it only the branch that hung from it.

// A treePlace is a switch's place in its segment's tree. A host has the zero value.
type treePlace struct {
	root   *node
	parent *node // Nil at the root.
}

// segments holds what has happened to the trees since they were last settled.
type segments struct {
	// cut have lost their way to the root, or have come, gone or changed their role.
	cut set[*node]
	// joined have a new neighbour, whose root may be lower.
	joined set[*node]
}

// noteLinks takes a change in the number of a pair's working links.
func (s *segments) noteLinks(p *pair) {
	switch {
	case p.working() > 0:
		if p.a.root != p.b.root && p.a.isSwitch() && p.b.isSwitch() {
			s.joined.add(p.a)
			s.joined.add(p.b)
		}
	case p.a.parent == p.b:
		s.cut.add(p.a)
	case p.b.parent == p.a:
		s.cut.add(p.b)
	}
}

// settle mends the trees, and returns the nodes that are now in another segment.
func (s *segments) settle() (moved []*node) {
	if len(s.cut) == 0 && len(s.joined) == 0 {
		return nil
	}

	e := election{candidates: s.joined.take(), formerRoots: map[*node]*node{}}
	e.dissolve(s.cut.take())
	e.listen()
	e.announce()

	for n, former := range e.formerRoots {
		if n.root != former {
			moved = append(moved, n)
		}
	}
	return moved
}

// An election finds each switch its root again.
type election struct {
	// candidates are the switches whose root may differ from a neighbour's.
	candidates  set[*node]
	formerRoots map[*node]*node
}

func (e *election) move(n *node, to treePlace) {
	if _, noted := e.formerRoots[n]; !noted {
		e.formerRoots[n] = n.root
	}
	n.treePlace = to
}

// dissolve makes a root of each switch in the branches that hang from some nodes.
func (e *election) dissolve(tops set[*node]) {
	for queue := slices.Collect(maps.Keys(tops)); len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if n.isSwitch() {
			e.move(n, treePlace{root: n})
			e.candidates.add(n)
		} else {
			e.move(n, treePlace{})
		}

		for child := range n.peers() {
			if child.parent == n {
				child.parent = nil
				queue = append(queue, child)
			}
		}
	}
}

// listen has each candidate take the lowest root among its neighbours'.
func (e *election) listen() {
	for n := range e.candidates {
		for peer := range n.switches() {
			if peer.root.id < n.root.id {
				e.move(n, treePlace{root: peer.root, parent: peer})
			}
		}
	}
}

// announce spreads each candidate's root as far as it is the lower. The lowest
// go first, so that each switch moves once.
func (e *election) announce() {
	byRoot := func(a, b *node) int { return cmp.Compare(a.root.id, b.root.id) }
	for _, candidate := range slices.SortedFunc(maps.Keys(e.candidates), byRoot) {
		root := candidate.root
		for wave := []*node{candidate}; len(wave) > 0; wave = wave[1:] {
			for peer := range wave[0].switches() {
				if root.id < peer.root.id {
					e.move(peer, treePlace{root: root, parent: wave[0]})
					wave = append(wave, peer)
				}
			}
		}
	}
}

// switches yields those to which n has a working link.
func (n *node) switches() iter.Seq2[*node, *pair] {
	return func(yield func(*node, *pair) bool) {
		for peer, p := range n.peers() {
			if peer.isSwitch() && p.working() > 0 && !yield(peer, p) {
				return
			}
		}
	}
}

// segmentID returns the ID of the segment of which n is the root, as a leaf for all to share.
func (n *node) segmentID() *string {
	if n.segment == nil {
		n.segment = new(text.Digest(n.id))
	}
	return n.segment
}

func (g *Graph) reattachAround(n *node) {
	g.pending.attach.Add(n)
	for peer := range n.peers() {
		g.pending.attach.Add(peer)
	}
}

// attach settles the rows that tie a compute node to the segments beside it.
func (n *node) attach(txn *mib.Txn) {
	var rows []*yang.TopologyAttachment
	if kindOf(n.row) == computeHost {
		cables := map[*node]uint32{}
		for peer, p := range n.switches() {
			cables[peer.root] += p.working()
		}
		for root, count := range cables {
			rows = append(rows, &yang.TopologyAttachment{Segment: root.segmentID(), Node: &n.id, Links: &count})
		}
	}

	n.attachments = republish(txn, n.attachments, rows)
}
