package topology

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// link publishes those of a pair's leads that are cables, and sets the others aside.
func (g *Graph) link(p *pair, txn *mib.Txn) {
	var rows []*yang.TopologyLink
	for _, l := range p.leads {
		if l.verdict.Aside == 0 {
			rows = append(rows, l.link(txn))
		}
	}

	g.noteRetracted(p, rows)

	worked := p.working()
	g.census.links += len(rows) - len(p.links)
	p.links = republish(txn, p.links, rows)
	g.setAside(p)

	if p.working() != worked {
		g.segments.noteLinks(p)
		g.pending.attach.Add(p.a)
		g.pending.attach.Add(p.b)
	}
	for _, n := range []*node{p.a, p.b} {
		if n.mayBeSecondSpeaker() {
			g.pending.publish.Add(n)
		}
	}
}

// Retracted reports whether the last Flush took a link out although all that told of it
// answer, and still do. It was then no cable, or not between those ports: better evidence has come.
func (g *Graph) Retracted(link string) bool { return g.retracted.has(link) }

func (g *Graph) noteRetracted(p *pair, rows []*yang.TopologyLink) {
	if p.bereft || slices.ContainsFunc(p.hearings, func(h *hearing) bool { return h.report.stale }) {
		return
	}

	for _, old := range p.links {
		if !old.GetStale() && !slices.ContainsFunc(rows, func(row *yang.TopologyLink) bool { return row.GetId() == old.GetId() }) {
			g.retracted.add(old.GetId())
		}
	}
}

// link completes a lead's row. An equal one that is held already, by a domain or by
// the store, stands in its place, so that most links are held once.
func (l *lead) link(txn *mib.Txn) *yang.TopologyLink {
	network := l.pair.networkOf(txn, l.row.Id, l.network)
	if l.row.Network != nil { // It has been published.
		if l.row.Confidence == l.verdict.Confidence && *l.row.Network == *network {
			return l.row
		}
		l.row = new(*l.row)
	}
	l.row.Confidence, l.row.Network = l.verdict.Confidence, network

	table := yang.TableOf(l.row)
	for _, h := range l.pair.hearings {
		if relayed, ok := h.row.(*yang.TopologyLink); ok && table.Equal(relayed, l.row) {
			l.row = relayed
		}
	}
	for _, published := range l.pair.links {
		if table.Equal(published, l.row) {
			l.row = published
		}
	}
	return l.row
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
