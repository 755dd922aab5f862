package fabric

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// mostRedone is about as many nodes and links as can be redone in the time of a new graph.
// Each shifts the lists of all, so that holds at any size.
const mostRedone = 1000

// follow makes a graph of Known, and its parts, those of another snapshot. If it reports false,
// to build them anew is the better way, and they are of no more use.
func (f *Fabric) follow(d mib.Delta) bool {
	if !f.followNetworks(d) || !f.followGroups(d) {
		return false
	}

	nodes := f.followNodes(d)
	links := f.linksToRedo(d, nodes)
	if len(nodes)+len(links) > mostRedone {
		return false
	}

	if len(nodes)+len(links) > 0 {
		f.redo(d, nodes, links)
	}
	return true
}

// withParts returns the graph, and those that On has made of it.
func (f *Fabric) withParts() []*Fabric {
	all := []*Fabric{f}
	for _, part := range f.parts {
		all = append(all, part.Fabric)
	}
	return all
}

// followNetworks reports false if the parts might be others.
func (f *Fabric) followNetworks(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.TopologyNetwork](d) {
		if before == nil || after == nil || before.GetCompute() != after.GetCompute() {
			return false
		}
	}

	networks := slices.Collect(mib.All[*yang.TopologyNetwork](d.After))
	for _, graph := range f.withParts() {
		graph.Networks = networks
	}
	return true
}

// followGroups reports false if more has changed than their sums.
func (f *Fabric) followGroups(d mib.Delta) bool {
	graphs := f.withParts()
	for before, after := range mib.Changes[*yang.TopologyGroup](d) {
		if before == nil || after == nil || before.GetName() != after.GetName() || before.GetLevel() != after.GetLevel() ||
			before.GetParent() != after.GetParent() || before.GetNetwork() != after.GetNetwork() {
			return false
		}

		for _, graph := range graphs {
			if group := graph.groups[after.GetId()]; group != nil {
				group.TopologyGroup = after
			}
		}
	}
	return true
}

// followNodes gives their new rows to the nodes that keep their place, and returns the IDs of those that may not.
func (f *Fabric) followNodes(d mib.Delta) (ids []string) {
	graphs := f.withParts()
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if before == nil || after == nil || before.GetName() != after.GetName() || before.Role != after.Role || after.Role == 0 {
			ids = append(ids, cmp.Or(after, before).GetId())
			continue
		}

		for _, graph := range graphs {
			graph.swapRow(after)
		}
	}

	for before, after := range mib.Changes[*yang.TopologyLostNode](d) {
		ids = append(ids, cmp.Or(after, before).GetId())
	}
	for before, after := range mib.Changes[*yang.TopologyPosition](d) {
		ids = append(ids, cmp.Or(after, before).GetNode())
	}
	for before, after := range mib.Changes[*yang.TopologyFurtherGroup](d) {
		ids = append(ids, cmp.Or(after, before).GetNode())
	}
	return sorting.Distinct(ids)
}

func (f *Fabric) swapRow(row *yang.TopologyNode) {
	n := f.byID[row.GetId()]
	if n == nil {
		return
	}

	computed := n.Computes()
	n.TopologyNode = row
	if n.Computes() != computed {
		f.derived.Clear()
	}
}

// linksToRedo returns the IDs of those that have changed, or may end at some nodes.
func (f *Fabric) linksToRedo(d mib.Delta, nodes []string) (ids []string) {
	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		ids = append(ids, cmp.Or(after, before).GetId())
	}
	for before, after := range mib.Changes[*yang.TopologyLostLink](d) {
		ids = append(ids, cmp.Or(after, before).GetId())
	}
	for before, after := range mib.Changes[*yang.TopologyManagementLink](d) {
		ids = append(ids, cmp.Or(after, before).GetId())
	}

	for _, id := range nodes {
		if n := f.byID[id]; n != nil {
			for _, link := range n.Links {
				ids = append(ids, link.GetId())
			}
		}
	}
	if len(nodes) > 0 {
		ids = append(ids, f.loose...)
	}
	return sorting.Distinct(ids)
}

// redo takes some nodes and links out of the graph and its parts, and puts in what a snapshot
// has in their place. The IDs are sorted, and the links include all those of the nodes.
func (f *Fabric) redo(d mib.Delta, nodeIDs, linkIDs []string) {
	var out, in revision
	for _, id := range nodeIDs {
		out.addNode(f.byID[id])
		in.addNode(f.knownNode(d.After, id))
	}
	for _, id := range linkIDs {
		out.addLink(knownLink(d.Before, id))
		in.addLink(knownLink(d.After, id))
	}

	f.loose = slices.DeleteFunc(f.loose, func(id string) bool {
		_, isRedone := slices.BinarySearch(linkIDs, id)
		return isRedone
	})
	f.revise(out, in)
	for _, link := range in.links {
		if !link.isConnected() {
			f.loose = append(f.loose, link.GetId())
		}
	}

	for network, part := range f.parts {
		if !part.follow(f, out, in) {
			delete(f.parts, network)
		}
	}
}
