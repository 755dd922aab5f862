package topology

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An end is a port of a node, by its name and by its LLDP port ID. Where the
// name is not known, the ID stands for it.
type end struct{ node, port, portID string }

func (e end) compare(other end) int {
	return cmp.Or(cmp.Compare(e.node, other.node), cmp.Compare(e.port, other.port))
}

// sameAs reports whether two ends have a spelling in common.
func (e end) sameAs(other end) bool {
	return e.node == other.node && (strings.EqualFold(e.port, other.port) ||
		(e.portID != "" && strings.EqualFold(e.portID, other.portID)))
}

// A sighting is one end hearing the other or, if listed, the operator's word.
type sighting struct {
	origin
	from, to      end
	toDescription string
	stale, listed bool
}

// A pair gathers the sightings between two nodes.
type pair struct {
	a, b      *node
	sightings []sighting
	links     []*yang.TopologyLink // As published.
}

func (p *pair) idle() bool { return len(p.sightings) == 0 }

// between returns the pair whose sightings are about to change.
func (g *Graph) between(s sighting) *pair {
	a, b := g.node(s.from.node), g.node(s.to.node)
	p := a.pairs[b]
	if p == nil {
		p = &pair{a: a, b: b}
		a.meet(b, p)
		b.meet(a, p)
	}
	g.unlinked.add(p)
	return p
}

func (n *node) meet(peer *node, p *pair) {
	if n.pairs == nil {
		n.pairs = map[*node]*pair{}
	}
	n.pairs[peer] = p
}

func (g *Graph) assertSighting(s sighting) {
	p := g.between(s)
	p.sightings = append(p.sightings, s)
}

func (g *Graph) retractSighting(s sighting) {
	p := g.between(s)
	p.sightings = slices.DeleteFunc(p.sightings, func(other sighting) bool { return other.origin == s.origin })
}

// link settles a pair's links. There are none until both nodes are known.
func (g *Graph) link(p *pair, txn *mib.Txn) {
	var rows []*yang.TopologyLink
	if p.a.row != nil && p.b.row != nil {
		for _, c := range p.cables() {
			rows = append(rows, c.row(p))
		}
	}
	had := len(p.links)
	p.links = republish(txn, p.links, rows)
	if had != len(rows) {
		g.totals.links += len(rows) - had
		g.segments.noteLinks(p)
		g.unattached.add(p.a)
		g.unattached.add(p.b)
	}
}

// A cable is the sightings that tell of the same two ports.
type cable struct {
	a, b                 end
	byA, byB, byOperator bool
	fresh                bool
}

func (p *pair) cables() []cable {
	slices.SortFunc(p.sightings, func(x, y sighting) int {
		return cmp.Or(compareFlags(x.listed, y.listed), x.compare(y.origin), x.from.compare(y.from))
	})
	var cables []cable
	for _, s := range identify(p) {
		a, b := s.from, s.to
		fromA := a.compare(b) <= 0
		if !fromA {
			a, b = b, a
		}
		i := slices.IndexFunc(cables, func(c cable) bool {
			return (c.a.compare(a) == 0 && c.b.compare(b) == 0) || (s.listed && c.a.sameAs(a) && c.b.sameAs(b))
		})
		if i < 0 {
			i, cables = len(cables), append(cables, cable{a: a, b: b})
		}
		cables[i].add(s, a, b, fromA)
	}
	return cables
}

// add takes in a sighting whose ends are a and b. Listed ones come last.
func (c *cable) add(s sighting, a, b end, fromA bool) {
	switch {
	case s.listed:
		c.byOperator = true
		if c.byA || c.byB {
			return // The operator's word does not freshen what was seen.
		}
	case fromA:
		c.byA = true
	default:
		c.byB = true
	}
	c.a.portID, c.b.portID = cmp.Or(c.a.portID, a.portID), cmp.Or(c.b.portID, b.portID)
	c.fresh = c.fresh || !s.stale
}

func (c cable) row(p *pair) *yang.TopologyLink {
	row := &yang.TopologyLink{
		Id:    new(text.Digest(c.a.node, c.a.port, c.b.node, c.b.port)),
		ANode: &p.node(c.a.node).id, APort: new(c.a.port), APortId: c.a.otherSpelling(),
		BNode: &p.node(c.b.node).id, BPort: new(c.b.port), BPortId: c.b.otherSpelling(),
		Listed:      present(c.byOperator),
		Stale:       new(!c.fresh),
		CrossDomain: new(p.a.row.GetDomain() != p.b.row.GetDomain()),
		Direct:      new(compute.IsComputeNode(p.a.row) && compute.IsComputeNode(p.b.row)),
	}
	switch {
	case c.byA && c.byB:
		row.SeenBy = yang.LinkWitnessBoth
	case c.byA:
		row.SeenBy = yang.LinkWitnessA
	case c.byB:
		row.SeenBy = yang.LinkWitnessB
	default:
		row.SeenBy = yang.LinkWitnessOperator
	}
	return row
}

func (e end) otherSpelling() *string {
	if e.portID == e.port {
		return nil
	}
	return present(e.portID)
}

func (p *pair) node(id string) *node {
	if id == p.a.id {
		return p.a
	}
	return p.b
}
