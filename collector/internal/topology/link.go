package topology

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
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
	from, to      end
	toDescription string
	stale, listed bool
	carrier
}

// A carrier is the medium and network that a link's source names. LLDP names none.
type carrier struct {
	medium  yang.LinkMedium
	network *string
}

// A pair gathers the facts about the cables between two nodes.
type pair struct {
	a, b     *node
	evidence facts
	links    []*yang.TopologyLink // As published.
}

// between returns the pair of two nodes.
func (g *Graph) between(aID, bID string) *pair {
	a, b := g.node(aID), g.node(bID)
	if len(b.pairs) < len(a.pairs) {
		a, b = b, a
	}

	for peer, p := range a.peers() {
		if peer == b {
			return p
		}
	}

	p := &pair{a: a, b: b}
	a.pairs = append(a.pairs, p)
	if a != b {
		b.pairs = append(b.pairs, p)
	}
	return p
}

// relinking returns a pair whose links may be about to change.
func (g *Graph) relinking(aID, bID string) *pair {
	p := g.between(aID, bID)
	g.pending.link.add(p)
	return p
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

// sightings returns what the evidence says, with the operator's word last.
func (p *pair) sightings() []sighting {
	slices.SortFunc(p.evidence, fact.compare)
	all := make([]sighting, 0, 2*len(p.evidence))
	for _, f := range p.evidence {
		switch row := f.row.(type) {
		case *yang.ComputeRemote:
			all = append(all, f.report.sighting(row))
		case *yang.TopologyLink:
			all = f.report.appendSightings(all, row)
		}
	}
	slices.SortStableFunc(all, func(x, y sighting) int { return compareFlags(x.listed, y.listed) })
	return all
}

// link settles a pair's links. There are none until both nodes are known.
func (g *Graph) link(p *pair, txn *mib.Txn) {
	var rows []*yang.TopologyLink
	if p.a.row != nil && p.b.row != nil {
		for _, c := range p.cables() {
			rows = append(rows, p.shared(c.row(p, txn)))
		}
	}

	worked := p.working()
	g.totals.links += len(rows) - len(p.links)
	p.links = republish(txn, p.links, rows)

	if p.working() != worked {
		g.segments.noteLinks(p)
		g.pending.attach.add(p.a)
		g.pending.attach.add(p.b)
	}
}

// shared returns a domain's own row in place of an equal one, so that a controller
// holds most links once.
func (p *pair) shared(row *yang.TopologyLink) *yang.TopologyLink {
	for _, f := range p.evidence {
		if relayed, ok := f.row.(*yang.TopologyLink); ok && yang.TableOf(row).Equal(relayed, row) {
			return relayed
		}
	}
	return row
}

// working counts the pair's links that carry work.
func (p *pair) working() (count uint32) {
	for _, link := range p.links {
		if fabric.CarriesWork(link) {
			count++
		}
	}
	return count
}

// A cable is the sightings that tell of the same two ports.
type cable struct {
	a, b                 end
	byA, byB, byOperator bool
	fresh                bool
	carrier
}

func (p *pair) cables() []cable {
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
			i = len(cables)
			cables = append(cables, cable{a: a, b: b})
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
	c.medium, c.network = cmp.Or(c.medium, s.medium), cmp.Or(c.network, s.network)
}

func (c cable) row(p *pair, txn *mib.Txn) *yang.TopologyLink {
	id := new(text.Digest(c.a.node, c.a.port, c.b.node, c.b.port))
	row := &yang.TopologyLink{
		Id:    id,
		ANode: &p.node(c.a.node).id, APort: p.portLeaf(c.a.port), APortId: c.a.otherSpelling(),
		BNode: &p.node(c.b.node).id, BPort: p.portLeaf(c.b.port), BPortId: c.b.otherSpelling(),
		Medium:      cmp.Or(c.medium, yang.LinkMediumEthernet),
		Network:     networkOf(txn, id, c.network),
		Listed:      onlyIf(c.byOperator),
		Stale:       flag(!c.fresh),
		CrossDomain: flag(p.a.row.GetDomain() != p.b.row.GetDomain()),
		Direct:      flag(compute.IsComputeNode(p.a.row) && compute.IsComputeNode(p.b.row)),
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

// portLeaf returns a leaf that holds a port's name: the evidence's own, if it has one.
func (p *pair) portLeaf(name string) *string {
	for _, f := range p.evidence {
		var leaves [2]*string
		switch row := f.row.(type) {
		case *yang.ComputeRemote:
			leaves = [...]*string{row.LocalPort, row.PortId}
		case *yang.TopologyLink:
			leaves = [...]*string{row.APort, row.BPort}
		}
		for _, leaf := range leaves {
			if leaf != nil && *leaf == name {
				return leaf
			}
		}
	}
	return new(name)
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
