package mib

import (
	"slices"
	"sort"
)

// fanout is the most that a node holds. A change copies one node of each level.
const fanout = 16

// A node is the root of a persistent B+ tree, and nil an empty one. Two versions of a
// table share every node that no change between them has reached.
//
// Nodes are split when full, dropped when empty, and never merged. So a tree is as high as
// the logarithm of the number of rows that it has ever taken, whatever their keys.
type node struct {
	entries  []entry  // Only a leaf has these,
	branches []branch // and only another node these.
	height   int      // Zero for a leaf.
	owner    uint64   // The transaction that made the node, and alone may change it.
}

type entry struct {
	key Key
	row stored
}

// A branch has the keys from its own up to the next one's. The first also has any before its own.
type branch struct {
	from Key
	*node
}

// seek returns the first of a leaf's entries that is not before a key, and whether it has that key.
func (n *node) seek(key Key) (at int, found bool) {
	at = sort.Search(len(n.entries), func(i int) bool { return n.entries[i].key >= key })
	return at, at < len(n.entries) && n.entries[at].key == key
}

// branchFor returns the place of the branch to which a key belongs.
func (n *node) branchFor(key Key) int {
	return sort.Search(len(n.branches)-1, func(i int) bool { return n.branches[i+1].from > key })
}

// find returns the entry that has a key, or the zero one.
func (n *node) find(key Key) entry {
	if n == nil {
		return entry{}
	}

	for n.height > 0 {
		n = n.branches[n.branchFor(key)].node
	}
	if at, found := n.seek(key); found {
		return n.entries[at]
	}
	return entry{}
}

// ownedBy returns n, or a copy of it, that owner may change.
func (n *node) ownedBy(owner uint64) *node {
	if n.owner == owner {
		return n
	}
	return &node{entries: slices.Clone(n.entries), branches: slices.Clone(n.branches), height: n.height, owner: owner}
}

// put returns the tree with an entry, in place of any that has its key.
func (n *node) put(owner uint64, e entry) *node {
	if n == nil {
		return &node{entries: []entry{e}, owner: owner}
	}

	n = n.ownedBy(owner)
	sibling := n.insert(e, true)
	if sibling.node != nil {
		return &node{branches: []branch{{node: n}, sibling}, height: n.height + 1, owner: owner}
	}
	return n
}

// insert changes a node that is owned. If that splits it, it returns the upper part.
func (n *node) insert(e entry, isLast bool) (sibling branch) {
	if n.height == 0 {
		at, found := n.seek(e.key)
		if found {
			n.entries[at] = e
			return branch{}
		}

		var upper []entry
		n.entries, upper = insertOrSplit(n.entries, at, e, isLast)
		if upper == nil {
			return branch{}
		}
		return branch{from: upper[0].key, node: &node{entries: upper, owner: n.owner}}
	}

	at := n.branchFor(e.key)
	n.branches[at].node = n.branches[at].ownedBy(n.owner)
	added := n.branches[at].insert(e, isLast && at == len(n.branches)-1)
	if added.node == nil {
		return branch{}
	}

	var upper []branch
	n.branches, upper = insertOrSplit(n.branches, at+1, added, isLast)
	if upper == nil {
		return branch{}
	}
	return branch{from: upper[0].from, node: &node{branches: upper, height: n.height, owner: n.owner}}
}

// insertOrSplit inserts an item among a node's, and parts them if they are too many. What
// comes after all others of its level starts a new node, so rows that come in order fill theirs.
func insertOrSplit[T any](items []T, at int, item T, isLast bool) (lower, upper []T) {
	const half = fanout / 2
	switch {
	case len(items) < fanout:
		return slices.Insert(items, at, item), nil
	case at == fanout && isLast:
		return items, []T{item}
	case at <= half:
		upper = slices.Clone(items[half:])
		return slices.Insert(slices.Delete(items, half, fanout), at, item), upper
	}
	return slices.Clone(items[:half]), slices.Insert(slices.Delete(items, 0, half), at-half, item)
}

// delete returns the tree without a key that it holds.
func (n *node) delete(owner uint64, key Key) *node {
	n = n.remove(owner, key)
	for n != nil && len(n.branches) == 1 {
		n = n.branches[0].node
	}
	return n
}

// remove is delete for a node that must keep its height.
func (n *node) remove(owner uint64, key Key) *node {
	n = n.ownedBy(owner)
	if n.height == 0 {
		at, _ := n.seek(key)
		n.entries = slices.Delete(n.entries, at, at+1)
	} else {
		at := n.branchFor(key)
		n.branches[at].node = n.branches[at].remove(owner, key)
		if n.branches[at].node == nil {
			n.branches = slices.Delete(n.branches, at, at+1)
		}
	}

	if len(n.entries)+len(n.branches) == 0 {
		return nil
	}
	return n
}

// ascend yields rows in order from the first whose key satisfies from, which is
// nil for the start. It reports whether yield wants more.
func (n *node) ascend(from func(Key) bool, yield func(Key, stored) bool) bool {
	if n == nil {
		return true
	}

	entries, branches := n.entries, n.branches
	if from != nil && n.height == 0 {
		entries = entries[sort.Search(len(entries), func(i int) bool { return from(entries[i].key) }):]
	} else if from != nil {
		branches = branches[sort.Search(len(branches)-1, func(i int) bool { return from(branches[i+1].from) }):]
	}

	for _, e := range entries {
		if !yield(e.key, e.row) {
			return false
		}
	}
	for _, b := range branches {
		if !b.ascend(from, yield) {
			return false
		}
		from = nil
	}
	return true
}
