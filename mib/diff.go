package mib

// diff yields, in key order, each pair of rows that are not stored alike; a
// side that lacks the key gives nil. It passes over the nodes that the two share.
func diff(before, after *node, yield func(before, after stored) bool) {
	if before == after {
		return
	}

	var room [2][8][]branch
	a, b := cursor{levels: room[0][:0]}.enter(before), cursor{levels: room[1][:0]}.enter(after)
	for {
		a, b = align(a, b)

		var was, is stored
		switch {
		case len(a.entries) == 0 && len(b.entries) == 0:
			return
		case len(a.entries) > 0 && len(b.entries) > 0 && a.entries[0].key == b.entries[0].key:
			was, is = a.entries[0].row, b.entries[0].row
			a.entries, b.entries = a.entries[1:], b.entries[1:]
		case len(b.entries) == 0 || len(a.entries) > 0 && a.entries[0].key < b.entries[0].key:
			was, a.entries = a.entries[0].row, a.entries[1:]
		default:
			is, b.entries = b.entries[0].row, b.entries[1:]
		}

		if was != is && !yield(was, is) {
			return
		}
	}
}

// A cursor is what is left of a tree: entries of one leaf, and then the branches of each level above it.
type cursor struct {
	entries []entry
	levels  [][]branch // From the root down. None is empty.
}

// align moves two cursors on until each is at an entry or at its end.
func align(a, b cursor) (_, _ cursor) {
	for {
		switch x, y := a.next(), b.next(); {
		case x == nil && y == nil:
			return a, b
		case x == y:
			a, b = a.skip(), b.skip()
		case y == nil || x != nil && x.height >= y.height: // The other may be within it.
			a = a.skip().enter(x)
		default:
			b = b.skip().enter(y)
		}
	}
}

// next returns the node before which the cursor stands, or nil if it is at an entry or at its end.
func (c cursor) next() *node {
	if len(c.entries) > 0 || len(c.levels) == 0 {
		return nil
	}
	return c.levels[len(c.levels)-1][0].node
}

// skip moves past the next node.
func (c cursor) skip() cursor {
	last := len(c.levels) - 1
	c.levels[last] = c.levels[last][1:]
	if len(c.levels[last]) == 0 {
		c.levels = c.levels[:last]
	}
	return c
}

// enter puts what a node holds before the rest.
func (c cursor) enter(n *node) cursor {
	switch {
	case n == nil:
	case n.height == 0:
		c.entries = n.entries
	default:
		c.levels = append(c.levels, n.branches)
	}
	return c
}
