package openconfig

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/rackvane/rackvane/internal/domain/portrate"
)

// A step names a child: a list entry also by its keys, in the schema's order.
type step struct {
	name string
	keys [3]string
}

// A node is a leaf or has children. Its methods take nil for one that is absent.
type node struct {
	children map[step]*node
	value    string
	seen     time.Duration
}

// at returns a descendant, or nil.
func (n *node) at(names ...string) *node {
	for _, name := range names {
		if n != nil {
			n = n.children[step{name: name}]
		}
	}
	return n
}

func (n *node) leaf(names ...string) string {
	n = n.at(names...)
	if n != nil {
		return n.value
	}
	return ""
}

// entry returns that of a list with one key, or nil.
func (n *node) entry(list, key string) *node {
	if n == nil {
		return nil
	}
	return n.children[step{name: list, keys: [3]string{key}}]
}

// entries yields the entries of the list in a container, in order of their keys.
func (n *node) entries() iter.Seq2[[3]string, *node] { return n.named("") }

// named is entries for the children of one name, where there are others.
func (n *node) named(name string) iter.Seq2[[3]string, *node] {
	return func(yield func([3]string, *node) bool) {
		if n == nil {
			return
		}

		var steps []step
		for s := range n.children {
			if name == "" || s.name == name {
				steps = append(steps, s)
			}
		}
		slices.SortFunc(steps, func(a, b step) int { return slices.Compare(a.keys[:], b.keys[:]) })

		for _, s := range steps {
			if !yield(s.keys, n.children[s]) {
				return
			}
		}
	}
}

// number returns a leaf that holds one, or nil.
func (n *node) number(names ...string) *uint64 {
	number, err := strconv.ParseUint(n.leaf(names...), 10, 64)
	if err != nil {
		return nil
	}
	return &number
}

// sum adds up a leaf of each child, and returns nil if none has it.
func (n *node) sum(names ...string) (total *uint64) {
	for _, child := range n.entries() {
		total = portrate.Sum(total, child.number(names...))
	}
	return total
}

// lastSeen returns when the latest leaf under a node was sent.
func (n *node) lastSeen() (latest time.Duration) {
	if n == nil {
		return 0
	}
	for _, child := range n.children {
		latest = max(latest, child.lastSeen())
	}
	return max(latest, n.seen)
}
