package impact

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A segment is switches that reach each other, or a cable between two hosts.
type segment struct {
	hosts []*fabric.Node // Those that may compute.
}

// A reach is the segments that some links make. Its slices go by the nodes' Index.
type reach struct {
	ofSwitch []*segment
	ofCable  map[*fabric.Link]*segment
	// at has those on which a host lies, each once.
	at [][]*segment
}

// wholeReach returns that of all live links.
func wholeReach(f *fabric.Fabric) *reach {
	type key struct{}
	return fabric.Derived(f, key{}, func() *reach { return reachOf(f, (*fabric.Link).IsLive) })
}

func reachOf(f *fabric.Fabric, counts func(*fabric.Link) bool) *reach {
	r := &reach{ofSwitch: joinSwitches(f, counts), ofCable: map[*fabric.Link]*segment{}, at: make([][]*segment, len(f.Nodes))}

	for _, link := range f.Links {
		if !link.CarriesWork() || !counts(link) {
			continue
		}

		on := cmp.Or(r.ofSwitch[link.A.Index], r.ofSwitch[link.B.Index])
		if on == nil && mayCompute(link.A) && mayCompute(link.B) {
			on = new(segment)
			r.ofCable[link] = on
		}
		if on != nil {
			r.put(link.A, on)
			r.put(link.B, on)
		}
	}
	return r
}

// joinSwitches returns each switch's segment, as yet without hosts.
func joinSwitches(f *fabric.Fabric, counts func(*fabric.Link) bool) []*segment {
	// A switch leads to another of its segment, and the last to itself.
	next, segments := make([]int, len(f.Nodes)), make([]*segment, len(f.Nodes))
	for i, n := range f.Nodes {
		next[i] = i
		if n.IsSwitch() {
			segments[i] = new(segment)
		}
	}
	last := func(i int) int {
		for next[i] != i {
			next[i] = next[next[i]]
			i = next[i]
		}
		return i
	}

	for _, link := range f.Links {
		if a, b := link.A.Index, link.B.Index; segments[a] != nil && segments[b] != nil && link.CarriesWork() && counts(link) {
			next[last(a)] = last(b)
		}
	}
	for i := range segments {
		segments[i] = segments[last(i)]
	}
	return segments
}

func (r *reach) put(n *fabric.Node, on *segment) {
	if r.ofSwitch[n.Index] != nil || slices.Contains(r.at[n.Index], on) {
		return
	}

	r.at[n.Index] = append(r.at[n.Index], on)
	if mayCompute(n) {
		on.hosts = append(on.hosts, n)
	}
}

// segmentOf is nil for a cable between hosts of which one does not compute.
func (r *reach) segmentOf(link *fabric.Link) *segment {
	return cmp.Or(r.ofSwitch[link.A.Index], r.ofSwitch[link.B.Index], r.ofCable[link])
}

// segmentsOf returns those on which a node lies.
func (r *reach) segmentsOf(n *fabric.Node) []*segment {
	if n.IsSwitch() {
		return r.ofSwitch[n.Index : n.Index+1]
	}
	return r.at[n.Index]
}

// joins reports whether two nodes lie on one segment.
func (r *reach) joins(a, b *fabric.Node) bool {
	return slices.ContainsFunc(r.segmentsOf(a), func(s *segment) bool { return slices.Contains(r.segmentsOf(b), s) })
}

// stranded returns the hosts of a former segment that are apart from its largest
// remaining part, or from any of several as large.
func (r *reach) stranded(broken *segment) (apart []*fabric.Node) {
	kept, most := r.count(broken.hosts), 0
	for _, hosts := range kept {
		most = max(most, hosts)
	}
	if most == 0 {
		return broken.hosts
	}

	// Once a host is apart it need not be asked about again: of thousands of equal parts, two decide.
	joined := slices.Clone(broken.hosts)
	for part, hosts := range kept {
		if hosts < most || len(joined) == 0 {
			continue
		}

		// A host on several rails is reached by any of them.
		adjoining := sync.OnceValue(func() map[*segment]int { return r.count(part.hosts) })
		joined = slices.DeleteFunc(joined, func(n *fabric.Node) bool {
			own := r.at[n.Index]
			if slices.Contains(own, part) || slices.ContainsFunc(own, func(s *segment) bool { return adjoining()[s] > 0 }) {
				return false
			}
			apart = append(apart, n)
			return true
		})
	}
	return apart
}

// count returns how many of some hosts lie on each segment.
func (r *reach) count(hosts []*fabric.Node) map[*segment]int {
	counts := map[*segment]int{}
	for _, n := range hosts {
		for _, s := range r.at[n.Index] {
			counts[s]++
		}
	}
	return counts
}
