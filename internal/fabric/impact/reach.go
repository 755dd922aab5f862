package impact

import (
	"slices"
	"sync"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A segment is the number of some switches that reach each other, or of a cable between two hosts.
type segment = int

// A reach is the segments that some links make. Its slices go by the nodes' Index.
type reach struct {
	ofSwitch []segment
	ofCable  map[*fabric.Link]segment
	// at has those on which a host lies, each once.
	at [][]segment
	// hosts has those of each that may compute.
	hosts func() map[segment][]*fabric.Node
}

func newReach(f *fabric.Fabric, ofSwitch []segment, ofCable map[*fabric.Link]segment, at [][]segment) *reach {
	hosts := sync.OnceValue(func() map[segment][]*fabric.Node {
		on := map[segment][]*fabric.Node{}
		for i, n := range f.Nodes {
			if len(at[i]) > 0 && mayCompute(n) {
				for _, s := range at[i] {
					on[s] = append(on[s], n)
				}
			}
		}
		return on
	})
	return &reach{ofSwitch: ofSwitch, ofCable: ofCable, at: at, hosts: hosts}
}

// liveReach returns that of all live links.
func liveReach(f *fabric.Fabric) *reach {
	type key struct{}
	return fabric.Derived(f, key{}, func() *reach {
		r := newReach(f, f.JoinSwitches((*fabric.Link).IsLive), map[*fabric.Link]segment{}, make([][]segment, len(f.Nodes)))
		for _, link := range f.Links {
			if !link.CarriesWork() || !link.IsLive() {
				continue
			}

			if r.segmentOf(link) == fabric.NoSegment && mayCompute(link.A) && mayCompute(link.B) {
				r.ofCable[link] = len(f.Nodes) + len(r.ofCable)
			}
			on := r.segmentOf(link)
			r.put(link.A, on)
			r.put(link.B, on)
		}
		return r
	})
}

// leftBy returns what a failure leaves of a reach. Of each segment, the first part that does not fail
// keeps the number, so that only the hosts of other parts, and of the failed links, need a look.
func (r *reach) leftBy(x *failure) *reach {
	f, parts := x.fabric, x.fabric.JoinSwitches(x.spares)
	left := newReach(f, parts, r.ofCable, slices.Clone(r.at))

	moved, isTaken := slices.Clone(x.touched), make([]bool, len(f.Nodes))
	for i, first := range parts {
		switch was := r.ofSwitch[i]; {
		case first == fabric.NoSegment:
		case first < i:
			parts[i] = parts[first]
		case isTaken[was] || x.nodes[f.Nodes[i]]:
			parts[i] = len(f.Nodes) + len(r.ofCable) + i
		default:
			parts[i], isTaken[was] = was, true
		}

		if parts[i] != r.ofSwitch[i] {
			for peer := range f.Nodes[i].LivePeers() {
				moved[peer.Index] = true
			}
		}
	}

	for i, n := range f.Nodes {
		if !moved[i] || parts[i] != fabric.NoSegment {
			continue
		}

		left.at[i] = nil
		for _, link := range n.LivePeers() {
			if x.spares(link) {
				left.put(n, left.segmentOf(link))
			}
		}
	}
	return left
}

func (r *reach) put(n *fabric.Node, on segment) {
	if on != fabric.NoSegment && r.ofSwitch[n.Index] == fabric.NoSegment && !slices.Contains(r.at[n.Index], on) {
		r.at[n.Index] = append(r.at[n.Index], on)
	}
}

// segmentOf is NoSegment for a cable between hosts of which one does not compute.
func (r *reach) segmentOf(link *fabric.Link) segment {
	if on := max(r.ofSwitch[link.A.Index], r.ofSwitch[link.B.Index]); on != fabric.NoSegment {
		return on
	}
	if on, isOne := r.ofCable[link]; isOne {
		return on
	}
	return fabric.NoSegment
}

// segmentsOf returns those on which a node lies.
func (r *reach) segmentsOf(n *fabric.Node) []segment {
	if n.IsSwitch() {
		return r.ofSwitch[n.Index : n.Index+1]
	}
	return r.at[n.Index]
}

// joins reports whether two nodes lie on one segment.
func (r *reach) joins(a, b *fabric.Node) bool {
	return slices.ContainsFunc(r.segmentsOf(a), func(s segment) bool { return slices.Contains(r.segmentsOf(b), s) })
}

// stranded returns those of the hosts of a former segment that are apart from its largest
// remaining part, or from any of several as large.
func (r *reach) stranded(former []*fabric.Node) (apart []*fabric.Node) {
	kept, most := r.count(former), 0
	for _, hosts := range kept {
		most = max(most, hosts)
	}
	if most == 0 {
		return former
	}

	// Once a host is apart it need not be asked about again: of thousands of equal parts, two decide.
	joined := slices.Clone(former)
	for part, hosts := range kept {
		if hosts < most || len(joined) == 0 {
			continue
		}

		// A host on several rails is reached by any of them.
		adjoining := sync.OnceValue(func() map[segment]int { return r.count(r.hosts()[part]) })
		joined = slices.DeleteFunc(joined, func(n *fabric.Node) bool {
			own := r.at[n.Index]
			if slices.Contains(own, part) || slices.ContainsFunc(own, func(s segment) bool { return adjoining()[s] > 0 }) {
				return false
			}
			apart = append(apart, n)
			return true
		})
	}
	return apart
}

// count returns how many of some hosts lie on each segment.
func (r *reach) count(hosts []*fabric.Node) map[segment]int {
	counts := map[segment]int{}
	for _, n := range hosts {
		for _, s := range r.at[n.Index] {
			counts[s]++
		}
	}
	return counts
}
