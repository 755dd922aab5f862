package topology

import (
	"strconv"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

// listedLinks keeps the operator's links on whichever nodes now bear their names.
type listedLinks struct {
	links []rackvane.Link
	// candidates has only the nodes that a link could mean: those with one of the stems.
	stems      set[string]
	candidates names.Index[*node]

	placed     []*hearing
	unresolved int
	outdated   bool
}

// operator stands as the report of the listed links.
var operator = new(report)

// SetListed takes the operator's links in place of the earlier ones.
func (g *Graph) SetListed(links []rackvane.Link) {
	g.listed = listedLinks{links: links, placed: g.listed.placed, outdated: true}
	for _, link := range links {
		for _, name := range []string{link.A.Node, link.B.Node} {
			g.listed.stems.add(names.Stem(name))
			if mac, isMAC := lldpid.MAC(name); isMAC {
				g.listed.stems.add(mac)
			}
		}
	}

	for _, n := range g.nodes {
		g.listed.noteNode(n, nil)
	}
}

// noteNode follows a node that has come, gone or been renamed.
func (l *listedLinks) noteNode(n *node, was *yang.TopologyNode) {
	if len(l.links) == 0 || (was.GetId() == n.row.GetId() && was.GetName() == n.row.GetName()) {
		return
	}

	if l.mayMean(was) {
		l.candidates.Delete(n.id)
		l.outdated = true
	}
	if l.mayMean(n.row) {
		l.candidates.Put(n.id, n.row.GetName(), n)
		l.outdated = true
	}
}

func (l *listedLinks) mayMean(row *yang.TopologyNode) bool {
	return row != nil && (l.stems.has(names.Stem(row.GetId())) || l.stems.has(names.Stem(row.GetName())))
}

// placeListed files each listed link under its pair, if each name fits one node.
func (g *Graph) placeListed() {
	l := &g.listed
	if !l.outdated {
		return
	}

	for _, h := range l.placed {
		g.file(h, nil)
	}
	l.placed = nil
	l.unresolved = 0
	l.outdated = false

	for i, link := range l.links {
		a, errA := l.candidates.Find(link.A.Node)
		b, errB := l.candidates.Find(link.B.Node)
		if errA != nil || errB != nil {
			l.unresolved++
			continue
		}

		row := &yang.TopologyLink{
			Id: new(strconv.Itoa(i)), Listed: yang.FlagLeaf(true),
			ANode: &a.id, APort: new(link.A.Port),
			BNode: &b.id, BPort: new(link.B.Port),
		}
		h := &hearing{fact: fact{report: operator, row: row}}
		l.placed = append(l.placed, h)
		g.file(h, between(a, b))
	}
}
