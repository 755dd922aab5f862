package health

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A roll is what an inspection needs to know of the targets.
type roll struct {
	addresses map[string][]string // By node.
	unread    []string            // The addresses at which no node has ever answered.
	polled    int
}

// An entry is what one target adds to the roll.
type entry struct {
	node           string
	unread, polled bool
}

func entryOf(s *mib.Snapshot, address string) entry {
	target := mib.Get(s, &yang.TopologyTarget{Address: &address})
	if target == nil {
		return entry{}
	}

	// One that has answered before leaves its node in the memory.
	node := cmp.Or(target.GetNode(), mib.Get(s, &yang.TopologyBuiltTarget{Address: &address}).GetNode())
	return entry{node: node, unread: node == "" && target.State != yang.TargetStateFresh, polled: target.Protocol != yang.TargetProtocolGnmi}
}

// follow returns the nodes whose targets have changed, and whether all else that the rules
// read of the roll is as it was.
func (r *roll) follow(d mib.Delta) (nodes []string, isAlike bool) {
	changed := set[string]{}
	for before, after := range mib.Changes[*yang.TopologyTarget](d) {
		changed.add(cmp.Or(after, before).GetAddress())
	}
	for before, after := range mib.Changes[*yang.TopologyBuiltTarget](d) {
		changed.add(cmp.Or(after, before).GetAddress())
	}

	firstUnread, polled := r.firstUnread(), r.polled > 0
	for address := range changed {
		if was, is := entryOf(d.Before, address), entryOf(d.After, address); was != is {
			r.count(address, was, -1)
			r.count(address, is, +1)
			nodes = append(nodes, was.node, is.node)
		}
	}
	return slices.DeleteFunc(nodes, func(id string) bool { return id == "" }), firstUnread == r.firstUnread() && polled == (r.polled > 0)
}

func (r *roll) count(address string, e entry, n int) {
	changed := func(sorted []string) []string {
		at, _ := slices.BinarySearch(sorted, address)
		if n < 0 {
			return slices.Delete(sorted, at, at+1)
		}
		return slices.Insert(sorted, at, address)
	}

	if e.polled {
		r.polled += n
	}
	if e.unread {
		r.unread = changed(r.unread)
	}
	if e.node != "" {
		r.addresses[e.node] = changed(r.addresses[e.node])
	}
	if len(r.addresses[e.node]) == 0 {
		delete(r.addresses, e.node)
	}
}

func (r *roll) firstUnread() string {
	if len(r.unread) == 0 {
		return ""
	}
	return r.unread[0]
}
