package topology

import (
	"github.com/rackvane/rackvane/collector/internal/byport"
	"github.com/rackvane/rackvane/collector/internal/topology/cables"
)

// A socket is a port, or an aggregate on which its node hears. The leads that compete for sockets, and
// those that compete with them, are a tangle. On a healthy fabric each is one lead.
type socket struct {
	node *cables.Node
	key  string
}

// A socketIndex has the leads at each socket.
type socketIndex map[*cables.Node]byport.List[*lead]

func (x socketIndex) at(s socket) byport.List[*lead] { return x[s.node].At(s.key) }

func (x socketIndex) add(s socket, l *lead) { x[s.node] = x[s.node].With(s.key, l) }

func (x socketIndex) remove(s socket, l *lead) {
	if rest := x[s.node].Without(s.key, l); len(rest) > 0 {
		x[s.node] = rest
	} else {
		delete(x, s.node)
	}
}

func (l *lead) sockets() []socket {
	all := make([]socket, 0, 2)
	for _, e := range [...]*cables.End{&l.A, &l.B} {
		if e.Key != "" {
			all = append(all, socket{node: e.Node, key: e.Key})
		}
		if e.Aggregate != "" {
			all = append(all, socket{node: e.Node, key: e.Aggregate})
		}
	}
	return all
}

// replaceLeads gives a pair new leads, and has those judged again that lose a rival.
func (g *Graph) replaceLeads(p *pair, leads []*lead) {
	for _, old := range p.leads {
		old.pair = nil
		for _, at := range old.sockets() {
			g.leads.remove(at, old)
			if rivals := g.leads.at(at); len(rivals) > 0 {
				g.pending.judge = append(g.pending.judge, rivals[0].Value) // Its tangle has the others.
			}
		}
	}

	p.leads = leads
	for _, l := range leads {
		for _, at := range l.sockets() {
			g.leads.add(at, l)
		}
	}
	g.pending.judge = append(g.pending.judge, leads...)
}

// judge gives a verdict to each lead of the tangles that have changed.
func (g *Graph) judge() {
	var judged set[*lead]
	for _, first := range g.pending.judge {
		switch {
		case first.pair == nil || judged.has(first):
		case !g.hasRival(first):
			g.decide(first, cables.Alone(first.Lead))
		default:
			tangle := g.tangleOf(first, &judged)
			evidence := make([]cables.Lead, len(tangle))
			for i, l := range tangle {
				evidence[i] = l.Lead
			}
			for i, verdict := range cables.Judge(evidence) {
				g.decide(tangle[i], verdict)
			}
		}
	}
	g.pending.judge = nil
}

func (g *Graph) hasRival(l *lead) bool {
	for _, at := range l.sockets() {
		if len(g.leads.at(at)) > 1 {
			return true
		}
	}
	return false
}

// tangleOf returns the tangle of a lead, and adds it to those that have been met.
func (g *Graph) tangleOf(first *lead, met *set[*lead]) []*lead {
	var searched set[socket]
	tangle := []*lead{first}
	met.add(first)

	for i := 0; i < len(tangle); i++ {
		for _, at := range tangle[i].sockets() {
			if searched.has(at) {
				continue
			}

			searched.add(at)
			for _, rival := range g.leads.at(at) {
				if !met.has(rival.Value) {
					met.add(rival.Value)
					tangle = append(tangle, rival.Value)
				}
			}
		}
	}
	return tangle
}

func (g *Graph) decide(l *lead, verdict cables.Verdict) {
	if l.verdict != verdict {
		l.verdict = verdict
		g.pending.link.Add(l.pair)
	}
}
