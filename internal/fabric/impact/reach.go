package impact

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A reach is the segments that some links make. A cable between two hosts is one too.
type reach struct {
	ofSwitch map[*fabric.Node]*fabric.Segment
	ofCable  map[*fabric.Link]*fabric.Segment
	// at has those on which a node lies, each once.
	at map[*fabric.Node][]*fabric.Segment
}

func reachOf(f *fabric.Fabric, counts func(*fabric.Link) bool) *reach {
	r := &reach{ofSwitch: f.Segments(counts).Of, ofCable: map[*fabric.Link]*fabric.Segment{}, at: map[*fabric.Node][]*fabric.Segment{}}

	for _, link := range f.Links {
		if !link.CarriesWork() || !counts(link) {
			continue
		}
		if link.A.MayCompute() && link.B.MayCompute() {
			r.ofCable[link] = &fabric.Segment{Hosts: map[*fabric.Node]bool{link.A: true, link.B: true}}
		}

		segment := r.segmentOf(link)
		for _, end := range link.Ends() {
			if segment != nil && !slices.Contains(r.at[end.Node], segment) {
				r.at[end.Node] = append(r.at[end.Node], segment)
			}
		}
	}
	return r
}

// segmentOf is nil for a cable between hosts of which one does not compute.
func (r *reach) segmentOf(link *fabric.Link) *fabric.Segment {
	return cmp.Or(r.ofSwitch[link.A], r.ofSwitch[link.B], r.ofCable[link])
}

// joins reports whether two nodes lie on one segment.
func (r *reach) joins(a, b *fabric.Node) bool {
	return slices.ContainsFunc(r.at[a], func(segment *fabric.Segment) bool { return slices.Contains(r.at[b], segment) })
}

// stranded returns the hosts of a former segment that are apart from its largest
// remaining part, or from any of several as large.
func (r *reach) stranded(broken *fabric.Segment) map[*fabric.Node]bool {
	kept, most := map[*fabric.Segment]int{}, 0
	for n := range broken.Hosts {
		for _, segment := range r.at[n] {
			kept[segment]++
			most = max(most, kept[segment])
		}
	}
	if most == 0 {
		return broken.Hosts
	}

	// Once a host is apart it need not be asked about again: of thousands of equal parts, two decide.
	joined := maps.Clone(broken.Hosts)
	for part, hosts := range kept {
		if hosts == most && len(joined) > 0 {
			adjoining := r.adjoining(part)
			maps.DeleteFunc(joined, func(n *fabric.Node, _ bool) bool {
				return !slices.ContainsFunc(r.at[n], func(segment *fabric.Segment) bool { return adjoining[segment] })
			})
		}
	}

	apart := maps.Clone(broken.Hosts)
	maps.DeleteFunc(apart, func(n *fabric.Node, _ bool) bool { return joined[n] })
	return apart
}

// adjoining returns the segments of a part's hosts. One on several rails is reached by any of them.
func (r *reach) adjoining(part *fabric.Segment) map[*fabric.Segment]bool {
	found := map[*fabric.Segment]bool{}
	for n := range part.Hosts {
		for _, segment := range r.at[n] {
			found[segment] = true
		}
	}
	return found
}
