package fabric

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An Atlas finds the rows of the fabric as built by node and by group, so that a piece of
// that can be had at the cost of its size. It only points at rows, and is for one goroutine.
type Atlas struct {
	s       *mib.Snapshot
	byNode  map[string][]yang.Row
	byGroup map[string][]yang.Row
}

// NewAtlas returns that of a snapshot which has BuiltTables.
func NewAtlas(s *mib.Snapshot) *Atlas {
	a := &Atlas{byNode: map[string][]yang.Row{}, byGroup: map[string][]yang.Row{}}
	a.Follow(mib.Delta{After: s})
	return a
}

var filedTables = []*yang.Table{
	yang.TableFor[*yang.TopologyBuiltLink](), yang.TableFor[*yang.TopologySetAside](),
	yang.TableFor[*yang.TopologyPosition](), yang.TableFor[*yang.TopologyFurtherGroup](),
}

// Follow takes the step from the atlas's snapshot to a later one.
func (a *Atlas) Follow(d mib.Delta) {
	a.s = d.After
	for _, table := range filedTables {
		for before, after := range d.Rows(table) {
			isBefore := func(row yang.Row) bool { return yang.TableOf(row) == table && table.Equal(row, before) }
			a.file(before, func(rows []yang.Row) []yang.Row { return slices.DeleteFunc(rows, isBefore) })
			a.file(after, func(rows []yang.Row) []yang.Row { return append(rows, after) })
		}
	}
}

// file changes each list in which a row belongs.
func (a *Atlas) file(row yang.Row, change func([]yang.Row) []yang.Row) {
	under := func(lists map[string][]yang.Row, keys ...string) {
		for _, key := range keys {
			if lists[key] = change(lists[key]); key == "" || len(lists[key]) == 0 {
				delete(lists, key)
			}
		}
	}

	switch row := row.(type) {
	case *yang.TopologyBuiltLink:
		under(a.byNode, row.GetANode(), row.GetBNode())
	case *yang.TopologySetAside:
		under(a.byNode, row.GetNode(), row.GetHeardNode())
	case *yang.TopologyPosition:
		under(a.byGroup, row.GetGroup())
	case *yang.TopologyFurtherGroup:
		under(a.byNode, row.GetNode())
		under(a.byGroup, row.GetGroup())
	}
}

// Members returns the IDs of the nodes for which a group is the smallest.
func (a *Atlas) Members(group string) (ids []string) {
	for _, row := range a.byGroup[group] {
		ids = append(ids, row.(interface{ GetNode() string }).GetNode())
	}
	return ids
}

// Links returns a node's cables.
func (a *Atlas) Links(id string) (links []*yang.TopologyBuiltLink) {
	for _, row := range a.byNode[id] {
		if link, isLink := row.(*yang.TopologyBuiltLink); isLink {
			links = append(links, link)
		}
	}
	return links
}

// Neighbors returns the ID at the far end of each of a node's cables.
func (a *Atlas) Neighbors(id string) (ids []string) {
	for _, link := range a.Links(id) {
		if link.GetANode() == id {
			ids = append(ids, link.GetBNode())
		} else {
			ids = append(ids, link.GetANode())
		}
	}
	return ids
}

// Excerpt returns some nodes as ReadBuilt has them, but for what is Lost. Their neighbours
// are there too, with only the cables that lead to those, and the groups of both.
func (a *Atlas) Excerpt(ids []string) *Fabric {
	txn := new(mib.Snapshot).Begin()
	a.copy(txn, &yang.TopologyMemory{})
	for network := range mib.All[*yang.TopologyNetwork](a.s) {
		txn.Put(network)
	}

	nodes := map[string]bool{}
	for _, id := range sorting.Distinct(slices.Clone(ids)) {
		nodes[id] = true
		for _, row := range a.byNode[id] {
			txn.Put(row)
			if link, isLink := row.(*yang.TopologyBuiltLink); isLink {
				nodes[link.GetANode()], nodes[link.GetBNode()] = true, true
				a.copy(txn, &yang.TopologyManagementLink{Id: link.Id})
			}
		}
	}

	groups := map[string]bool{}
	for id := range nodes {
		a.copy(txn, &yang.TopologyBuiltNode{Id: &id})
		position, _ := a.copy(txn, &yang.TopologyPosition{Node: &id}).(*yang.TopologyPosition)
		groups[position.GetGroup()] = true

		for _, further := range FurtherGroupsOf(a.s, id) {
			txn.Put(further)
			groups[further.GetGroup()] = true
		}
	}

	for queue := slices.Collect(maps.Keys(groups)); len(queue) > 0; queue = queue[1:] {
		group, _ := a.copy(txn, &yang.TopologyGroup{Id: &queue[0]}).(*yang.TopologyGroup)
		if parent := group.GetParent(); !groups[parent] {
			groups[parent], queue = true, append(queue, parent)
		}
	}
	return ReadBuilt(txn.Snapshot())
}

// copy puts in txn the row that has the keys of like, and returns it, or nil.
func (a *Atlas) copy(txn *mib.Txn, like yang.Row) yang.Row {
	row := a.s.Row(yang.TableOf(like), mib.KeyOf(like))
	if row != nil {
		txn.Put(row)
	}
	return row
}

// FurtherGroupsOf returns a node's rows of that table.
func FurtherGroupsOf(s *mib.Snapshot, id string) (rows []*yang.TopologyFurtherGroup) {
	first := mib.KeyOf(&yang.TopologyFurtherGroup{Node: &id})
	for _, row := range s.RowsFrom(yang.TableFor[*yang.TopologyFurtherGroup](), func(key mib.Key) bool { return key >= first }) {
		further := row.(*yang.TopologyFurtherGroup)
		if further.GetNode() != id {
			break
		}
		rows = append(rows, further)
	}
	return rows
}
