package mib

import (
	"hash/maphash"

	"github.com/rackvane/rackvane/yang"
)

// A node is the root of a persistent treap. Priorities are hashes of the keys,
// so a set of keys has one shape whatever its history, and two versions of a
// table share every subtree in which they agree.
type node struct {
	key         Key
	row         yang.Row
	left, right *node
	priority    uint64
	owner       uint64 // The transaction that made the node, and alone may change it.
}

// The seed is secret so that nobody can choose keys that unbalance a tree.
var prioritySeed = maphash.MakeSeed()

func (n *node) find(key Key) yang.Row {
	for n != nil {
		switch {
		case key < n.key:
			n = n.left
		case key > n.key:
			n = n.right
		default:
			return n.row
		}
	}
	return nil
}

// ownedBy returns n, or a copy of it, that owner may change.
func (n *node) ownedBy(owner uint64) *node {
	if n.owner == owner {
		return n
	}
	clone := *n
	clone.owner = owner
	return &clone
}

func (n *node) put(owner uint64, key Key, row yang.Row) *node {
	if n == nil {
		return &node{key: key, row: row, priority: maphash.String(prioritySeed, string(key)), owner: owner}
	}

	n = n.ownedBy(owner)
	switch {
	case key < n.key:
		n.left = n.left.put(owner, key, row)
		if top := n.left; top.priority > n.priority {
			n.left, top.right = top.right, n
			return top
		}
	case key > n.key:
		n.right = n.right.put(owner, key, row)
		if top := n.right; top.priority > n.priority {
			n.right, top.left = top.left, n
			return top
		}
	default:
		n.row = row
	}
	return n
}

// delete removes a key that the tree holds.
func (n *node) delete(owner uint64, key Key) *node {
	if key == n.key {
		return join(owner, n.left, n.right)
	}
	n = n.ownedBy(owner)
	if key < n.key {
		n.left = n.left.delete(owner, key)
	} else {
		n.right = n.right.delete(owner, key)
	}
	return n
}

// join makes one tree of two, where every key of low is below those of high.
func join(owner uint64, low, high *node) *node {
	switch {
	case low == nil:
		return high
	case high == nil:
		return low
	case low.priority > high.priority:
		low = low.ownedBy(owner)
		low.right = join(owner, low.right, high)
		return low
	default:
		high = high.ownedBy(owner)
		high.left = join(owner, low, high.left)
		return high
	}
}

// ascend yields rows in order from the first whose key satisfies from, which is
// nil for the start. It reports whether yield wants more.
func (n *node) ascend(from func(Key) bool, yield func(Key, yang.Row) bool) bool {
	for ; n != nil; n = n.right {
		if from != nil && !from(n.key) {
			continue
		}
		if !n.left.ascend(from, yield) || !yield(n.key, n.row) {
			return false
		}
		from = nil
	}
	return true
}

// diff yields, in key order, each pair of rows that are not the same pointer; a
// side that lacks the key gives nil. It does not enter subtrees that the two
// share, and reports whether yield wants more.
func diff(a, b *node, yield func(before, after yang.Row) bool) bool {
	return diffBetween(a, b, nil, nil, yield)
}

// diffBetween is diff for the keys strictly between those of low and high.
func diffBetween(a, b, low, high *node, yield func(before, after yang.Row) bool) bool {
	a, b = a.within(low, high), b.within(low, high)
	if a == b {
		return true
	}

	// A key that both sides hold has one priority, so the higher of two
	// different roots is absent from the other side.
	var pivot *node
	var before, after yang.Row
	switch {
	case a != nil && b != nil && a.key == b.key:
		pivot, before, after = a, a.row, b.row
	case b == nil || (a != nil && a.priority > b.priority):
		pivot, before = a, a.row
	default:
		pivot, after = b, b.row
	}

	return diffBetween(a, b, low, pivot, yield) &&
		(before == after || yield(before, after)) &&
		diffBetween(a, b, pivot, high, yield)
}

// within returns the topmost node whose key lies strictly between the bounds.
func (n *node) within(low, high *node) *node {
	for n != nil {
		switch {
		case low != nil && n.key <= low.key:
			n = n.right
		case high != nil && n.key >= high.key:
			n = n.left
		default:
			return n
		}
	}
	return nil
}
