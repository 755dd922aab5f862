package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// own stands as the report of what this graph has set aside, which outranks a domain's word.
var own = new(report)

// setAside gives a row to each end that hears what is no cable.
func (g *Graph) setAside(p *pair) {
	var rows []*yang.TopologySetAside
	for _, l := range p.leads {
		if l.verdict.Aside != 0 && l.A.Hears {
			rows = append(rows, asideRow(p.a, l.A.Name, p.b.id, p.b.row.GetName(), l.B.Name, l.verdict.Aside))
		}
		if l.verdict.Aside != 0 && l.B.Hears {
			rows = append(rows, asideRow(p.b, l.B.Name, p.a.id, p.a.row.GetName(), l.A.Name, l.verdict.Aside))
		}
	}
	for _, h := range p.hearings {
		if remote, ok := h.row.(*yang.ComputeRemote); ok && h.anonymous() {
			rows = append(rows, asideRow(p.a, remote.GetLocalPort(), remote.GetChassisId(), "", remote.GetPortId(), yang.AsideReasonAnonymous))
		}
	}

	for _, old := range p.asides {
		g.replaceAside(own, old, nil)
	}
	for _, row := range rows {
		g.replaceAside(own, nil, row)
	}
	p.asides = rows
}

func asideRow(n *node, port, heardID, heardName, heardPort string, reason yang.AsideReason) *yang.TopologySetAside {
	return &yang.TopologySetAside{
		Id:   new(text.Digest(n.id, port, heardID, heardPort)),
		Node: &n.id, Port: &port, Domain: n.row.Domain,
		HeardNode: &heardID, HeardName: yang.Optional(heardName), HeardPort: &heardPort,
		Reason: reason,
	}
}

// replaceAside takes a report's row in place of one that it gave. Either may be nil.
func (g *Graph) replaceAside(r *report, before, after *yang.TopologySetAside) {
	id := cmp.Or(after, before).GetId()
	g.pending.aside.add(id)

	if before != nil {
		i := slices.IndexFunc(g.asides[id], func(f fact) bool { return f.report == r && yang.TableOf(before).Equal(f.row, before) })
		g.asides.remove(id, g.asides[id][i])
	}
	if after != nil {
		g.asides.add(id, fact{report: r, row: after})
	}
}

func (g *Graph) publishAsides(txn *mib.Txn) {
	for id := range g.pending.aside.take() {
		if told := g.asides[id]; len(told) > 0 {
			txn.Put(slices.MinFunc(told, fact.compare).row)
		} else {
			txn.Delete(&yang.TopologySetAside{Id: &id})
		}
	}
}
