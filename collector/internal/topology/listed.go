package topology

import (
	"strconv"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/yang"
)

// listedLinks keeps the operator's links on whichever nodes now bear their names.
type listedLinks struct {
	links      []rackvane.Link
	bearers    map[string]set[*node] // For each name that a link uses, folded.
	placed     []*yang.TopologyLink
	unresolved int
	outdated   bool
}

// operator stands as the report of the listed links.
var operator = new(report)

// SetListed takes the operator's links in place of the earlier ones.
func (g *Graph) SetListed(links []rackvane.Link) {
	l := &g.listed
	l.links, l.bearers, l.outdated = links, map[string]set[*node]{}, true
	for _, link := range links {
		l.bearers[fold(link.A.Node)], l.bearers[fold(link.B.Node)] = set[*node]{}, set[*node]{}
	}
	for _, n := range g.nodes {
		l.noteNode(n, nil)
	}
}

// fold makes equal the spellings of one name or MAC address.
func fold(name string) string {
	if mac, ok := lldpid.MAC(name); ok {
		return mac
	}
	return strings.ToLower(name)
}

func (l *listedLinks) noteNode(n *node, was *yang.TopologyNode) {
	if len(l.links) == 0 || (was.GetId() == n.row.GetId() && was.GetName() == n.row.GetName()) {
		return
	}
	for _, name := range []string{was.GetId(), was.GetName()} {
		if bearers := l.bearers[fold(name)]; bearers != nil {
			delete(bearers, n)
			l.outdated = true
		}
	}
	for _, name := range []string{n.row.GetId(), n.row.GetName()} {
		if bearers := l.bearers[fold(name)]; bearers != nil && name != "" {
			bearers.add(n)
			l.outdated = true
		}
	}
}

// resolve fails for a name that no node has, or that several share.
func (l *listedLinks) resolve(e rackvane.Endpoint) (end, bool) {
	bearers := l.bearers[fold(e.Node)]
	for n := range bearers {
		return end{n.id, e.Port, e.Port}, len(bearers) == 1
	}
	return end{}, false
}

func (g *Graph) placeListed() {
	l := &g.listed
	if !l.outdated {
		return
	}
	for _, row := range l.placed {
		g.relinking(*row.ANode, *row.BNode).evidence.retract(fact{operator, row})
	}
	l.placed, l.unresolved, l.outdated = nil, 0, false
	for i, link := range l.links {
		a, knowsA := l.resolve(link.A)
		b, knowsB := l.resolve(link.B)
		if !knowsA || !knowsB {
			l.unresolved++
			continue
		}
		row := &yang.TopologyLink{Id: new(strconv.Itoa(i)), ANode: &a.node, APort: &a.port, BNode: &b.node, BPort: &b.port, Listed: flag(true)}
		l.placed = append(l.placed, row)
		g.relinking(a.node, b.node).evidence.assert(fact{operator, row})
	}
}
