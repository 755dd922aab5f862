package topology

import (
	"iter"

	"github.com/rackvane/rackvane/collector/internal/topology/ports"
	"github.com/rackvane/rackvane/yang"
)

// A hearing is a row that tells of a cable: a device's neighbour, a domain's link,
// or a listed link, which has no speakers.
type hearing struct {
	fact
	from, to *speaker // For a link, its ends a and b.
	pair     *pair    // Nil until it is filed.
	dropped  bool
}

func (h *hearing) other(s *speaker) *speaker {
	if s == h.from {
		return h.to
	}
	return h.from
}

// anonymous reports whether what is heard identifies nobody.
func (h *hearing) anonymous() bool { return h.to != nil && h.to.node == nil }

func (g *Graph) addHearing(h *hearing) {
	h.from.hearings = append(h.from.hearings, h)
	if h.to != h.from {
		h.to.hearings = append(h.to.hearings, h)
	}

	g.pending.sign.Add(h.from)
	g.pending.sign.Add(h.to)
	g.pending.file = append(g.pending.file, h)
}

func (g *Graph) dropHearing(h *hearing) {
	for _, s := range []*speaker{h.from, h.to} {
		s.hearings = without(s.hearings, h)
		g.pending.sign.Add(s)
	}

	h.dropped = true
	if h.pair != nil {
		h.pair.bereft = true
	}
	g.file(h, nil)
}

// fileHearings puts each hearing under the pair of its speakers' nodes. What a
// device hears of nobody goes under its pair with itself.
func (g *Graph) fileHearings() {
	for _, h := range g.pending.file {
		switch _, isRemote := h.row.(*yang.ComputeRemote); {
		case h.dropped:
		case h.from.node != nil && h.to.node != nil:
			g.file(h, between(h.from.node, h.to.node))
		case isRemote:
			g.file(h, between(h.from.node, h.from.node))
		}
	}
	g.pending.file = nil
}

// file moves a hearing to a pair, or to none.
func (g *Graph) file(h *hearing, p *pair) {
	if old := h.pair; old != nil && old != p {
		old.hearings = without(old.hearings, h)
		g.pending.read.Add(old)
	}

	if p != nil {
		if h.pair != p {
			p.hearings = append(p.hearings, h)
		}
		g.pending.read.Add(p)
	}
	h.pair = p
}

// A pair gathers what is heard between two nodes.
type pair struct {
	a, b     *node // With the lower ID first.
	hearings []*hearing
	votes    [2]ports.Vote // On the numbering of a and of b.
	leads    []*lead

	toRead, toLink bool
	bereft         bool // One of its hearings has been dropped since it was last linked.

	// As published.
	links  []*yang.TopologyLink
	asides []*yang.TopologySetAside
}

// between returns the pair of two nodes, which it makes if need be.
func between(a, b *node) *pair {
	if len(b.pairs) < len(a.pairs) {
		a, b = b, a
	}
	for peer, p := range a.peers() {
		if peer == b {
			return p
		}
	}

	if b.id < a.id {
		a, b = b, a
	}
	p := &pair{a: a, b: b}
	a.pairs = append(a.pairs, p)
	if a != b {
		b.pairs = append(b.pairs, p)
	}
	return p
}

// dissolve takes a pair from its nodes.
func (p *pair) dissolve() {
	p.a.pairs = without(p.a.pairs, p)
	p.b.pairs = without(p.b.pairs, p)
}

// peers yields each of the node's pairs, with the node at its other end.
func (n *node) peers() iter.Seq2[*node, *pair] {
	return func(yield func(*node, *pair) bool) {
		for _, p := range n.pairs {
			peer := p.a
			if peer == n {
				peer = p.b
			}
			if !yield(peer, p) {
				return
			}
		}
	}
}
