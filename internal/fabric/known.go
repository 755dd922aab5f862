package fabric

import (
	"iter"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var known = mib.NewView(buildKnown, KnownTables()...)

// KnownTables returns those that Known uses.
func KnownTables() []*yang.Table {
	return append(Tables(), lostLinks, yang.TableFor[*yang.TopologyLostNode]())
}

// Known returns all that people may name: the map, and with it what is Lost. Unlike
// Built it has the nodes as they are now. It is shared, like that of Read.
func Known(s *mib.Snapshot) *Fabric {
	if s.Len(lostLinks)+s.Len(yang.TableFor[*yang.TopologyLostNode]()) == 0 {
		return Read(s) // One graph is enough to keep.
	}
	return known.Of(s)
}

func buildKnown(s *mib.Snapshot) *Fabric {
	f := assemble(withLost(s, lostNodeOnMap), withLost(s, lostLinkOnMap))
	f.readShape(s)
	f.readLosses(s)

	for _, n := range f.Nodes {
		n.offMap = n.Lost != nil && mib.Get(s, &yang.TopologyNode{Id: n.Id}) == nil
	}
	for _, link := range f.Links {
		link.offMap = link.Lost != nil && mib.Get(s, &yang.TopologyLink{Id: link.Id}) == nil
	}
	return f
}

// knownNode returns one node as buildKnown has it, in the groups of f and without links, or nil.
func (f *Fabric) knownNode(s *mib.Snapshot, id string) *Node {
	row, lost := mib.Get(s, &yang.TopologyNode{Id: &id}), mib.Get(s, &yang.TopologyLostNode{Id: &id})
	if row == nil && lost == nil {
		return nil
	}

	n := newNode(row)
	n.Lost, n.offMap = lost, row == nil
	if n.offMap {
		n.TopologyNode = lostNodeOnMap(lost)
	}

	n.place(mib.Get(s, &yang.TopologyPosition{Node: &id}), f.groups)
	for _, further := range FurtherGroupsOf(s, id) {
		if group := f.groups[further.GetGroup()]; group != nil {
			n.FurtherGroups = append(n.FurtherGroups, group)
		}
	}
	return n
}

// knownLink returns one link as buildKnown has it, without its ends, or nil.
func knownLink(s *mib.Snapshot, id string) *Link {
	row, lost := mib.Get(s, &yang.TopologyLink{Id: &id}), mib.Get(s, &yang.TopologyLostLink{Id: &id})
	if row == nil && lost == nil {
		return nil
	}

	link := newLink(row)
	link.Lost, link.offMap = lost, row == nil
	if link.offMap {
		link.TopologyLink = lostLinkOnMap(lost)
	}

	link.Management = mib.Get(s, &yang.TopologyManagementLink{Id: &id}) != nil
	return link
}

// withLost yields the rows of a table of the map, and then those that it has lost.
func withLost[Lost, Row yang.Row](s *mib.Snapshot, onMap func(Lost) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for row := range mib.All[Row](s) {
			if !yield(row) {
				return
			}
		}
		for row := range converted(s, onMap) {
			if s.Row(yang.TableOf(row), mib.KeyOf(row)) == nil && !yield(row) {
				return
			}
		}
	}
}

// lostNodeOnMap returns a lost node as a row of the map, which is stale since the loss.
func lostNodeOnMap(lost *yang.TopologyLostNode) *yang.TopologyNode {
	row := NodeAsBuilt(yang.Convert(lost, &yang.TopologyBuiltNode{}))
	row.Stale, row.StaleSince = new(true), lost.Since
	return row
}

func lostLinkOnMap(lost *yang.TopologyLostLink) *yang.TopologyLink {
	return LinkAsBuilt(yang.Convert(lost, &yang.TopologyBuiltLink{}))
}
