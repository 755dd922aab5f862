package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// readDomain takes a change of a domain's /topology. Its nodes are speakers and its
// links hearings, so that those at a border merge with the other side's.
func (g *Graph) readDomain(r *report, d mib.Delta) {
	var mayBeGone []*speaker

	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		s := g.mentioned(r, cmp.Or(after, before).GetId())
		if before == nil || after == nil || !sameSigns(before, after) {
			g.signAround(s)
		}

		if after != nil {
			g.restate(s, after)
		} else {
			g.restate(s, nil)
			mayBeGone = append(mayBeGone, s)
		}
	}

	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		if before != nil {
			h := hearingOf(before, g.mentioned(r, before.GetANode()), g.mentioned(r, before.GetBNode()))
			g.dropHearing(h)
			mayBeGone = append(mayBeGone, h.from, h.to)
		}
		if after != nil {
			g.addHearing(&hearing{fact: fact{report: r, row: after}, from: g.mentioned(r, after.GetANode()), to: g.mentioned(r, after.GetBNode())})
		}
	}

	for before, after := range mib.Changes[*yang.TopologyInventory](d) {
		s := g.mentioned(r, cmp.Or(after, before).GetNode())
		s.stock = slices.DeleteFunc(s.stock, func(row *yang.TopologyInventory) bool { return before != nil && row.GetId() == before.GetId() })
		if after != nil {
			s.stock = append(s.stock, after)
		} else {
			mayBeGone = append(mayBeGone, s)
		}
		g.restate(s, s.row)
	}

	for before, after := range mib.Changes[*yang.TopologySetAside](d) {
		g.replaceAside(r, before, after)
	}

	for _, s := range mayBeGone {
		if s.row == nil && len(s.hearings) == 0 && len(s.stock) == 0 {
			g.dismiss(s)
			delete(r.others, s.relayedID)
		}
	}
}

// mentioned returns the speaker of a domain's node, which it makes if need be.
func (g *Graph) mentioned(r *report, id string) *speaker {
	s := r.others[id]
	if s == nil {
		s = &speaker{fact: fact{report: r}, relayedID: id}
		r.others[id] = s
		g.pending.sign.Add(s)
	}
	return s
}

// hearingOf returns that of a link between two speakers.
func hearingOf(link *yang.TopologyLink, a, b *speaker) *hearing {
	few := a.hearings
	if len(b.hearings) < len(few) {
		few = b.hearings
	}
	return few[slices.IndexFunc(few, func(h *hearing) bool { return h.row.(*yang.TopologyLink).GetId() == link.GetId() })]
}
