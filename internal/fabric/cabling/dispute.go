package cabling

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A dispute is open cables and stray links that no others bear on.
type dispute struct {
	cables map[int]bool
	links  map[string]bool
	nodes  []string // The IDs of all their ends.
}

// disputeAbout returns the one that has those of some cables that are open, and all that is
// unmatched at their nodes, at some changed nodes and at the neighbours of these.
func (t *Tracker) disputeAbout(atlas *fabric.Atlas, changed []string, cables []int) dispute {
	d := dispute{cables: map[int]bool{}, links: map[string]bool{}}
	addCable := func(i int) {
		if t.isOpen(i) && !d.cables[i] {
			d.cables[i] = true
			d.nodes = append(append(d.nodes, t.register.mayMean(t.plan[i].A.Node)...), t.register.mayMean(t.plan[i].B.Node)...)
		}
	}

	visited := map[string]bool{}
	visit := func(id string) {
		if visited[id] {
			return
		}

		visited[id] = true
		for _, i := range t.named[id] {
			addCable(i)
		}
		for _, link := range t.straysOf(atlas, id) {
			d.links[link.GetId()], d.nodes = true, append(d.nodes, link.GetANode(), link.GetBNode())
		}
	}

	for _, i := range cables {
		addCable(i)
	}
	for _, id := range changed {
		for _, near := range append(atlas.Neighbors(id), id) {
			visit(near)
		}
	}

	asked := map[string]bool{}
	for i := 0; i < len(d.nodes); i++ {
		if id := d.nodes[i]; !asked[id] && t.isContested(atlas, id) {
			visit(id)
		}
		asked[d.nodes[i]] = true
	}
	return d
}

// isContested reports whether what is unmatched at a node can bear on each other. A stray link
// may be an open cable, or be in its way, and may share its port with one that is.
func (t *Tracker) isContested(atlas *fabric.Atlas, id string) bool {
	strays := t.straysOf(atlas, id)
	isShared := func(link *yang.TopologyBuiltLink) bool { return link.Confidence == yang.LinkConfidenceShared }
	return len(strays) > 0 && slices.ContainsFunc(t.named[id], t.isOpen) || slices.ContainsFunc(strays, isShared)
}

func (t *Tracker) isOpen(index int) bool {
	_, isOpen := t.open[index]
	return isOpen
}

func (t *Tracker) straysOf(atlas *fabric.Atlas, id string) []*yang.TopologyBuiltLink {
	return slices.DeleteFunc(atlas.Links(id), func(link *yang.TopologyBuiltLink) bool { return !t.stray[link.GetId()] })
}
