package fabric

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
)

// A revision is some nodes and links that leave a graph, or enter it.
type revision struct {
	nodes []*Node
	links []*Link
}

func (r *revision) addNode(n *Node) {
	if n != nil {
		r.nodes = append(r.nodes, n)
	}
}

func (r *revision) addLink(link *Link) {
	if link != nil {
		r.links = append(r.links, link)
	}
}

// revise changes a graph in place, and leaves every list in the order of a new one. What
// goes out counts by its ID, and need not be there. No node may go without its links.
func (f *Fabric) revise(out, in revision) {
	for _, like := range out.links {
		f.cutLink(like)
	}

	if len(out.nodes)+len(in.nodes) > 0 {
		for _, like := range out.nodes {
			f.removeNode(like.GetId())
		}
		for _, n := range in.nodes {
			f.insertNode(n)
		}
		f.renumber()
	}

	for _, link := range in.links {
		f.insertLink(link)
	}
	f.derived.Clear()
}

// compareLinks is the order in which Known reads them: those of the map, and then the others.
func compareLinks(a, b *Link) int {
	return cmp.Or(sorting.FalseFirst(a.offMap, b.offMap), cmp.Compare(mib.KeyOf(a.TopologyLink), mib.KeyOf(b.TopologyLink)))
}

// listsOf returns those in which a link belongs.
func (f *Fabric) listsOf(link *Link) []*[]*Link {
	return slices.Compact([]*[]*Link{&f.Links, &link.A.Links, &link.B.Links})
}

func (f *Fabric) cutLink(like *Link) {
	if at, found := slices.BinarySearchFunc(f.Links, like, compareLinks); found {
		for _, list := range f.listsOf(f.Links[at]) {
			*list = withoutSorted(*list, like, compareLinks)
		}
	}
}

func (f *Fabric) insertLink(link *Link) {
	f.findEnds(link)
	if link.isConnected() {
		for _, list := range f.listsOf(link) {
			*list = withSorted(*list, link, compareLinks)
		}
	}
}

func (f *Fabric) removeNode(id string) {
	n := f.byID[id]
	if n == nil {
		return
	}

	f.Nodes = withoutSorted(f.Nodes, n, Compare)
	delete(f.byID, id)
	if n.Group != nil {
		n.Group.Nodes = withoutSorted(n.Group.Nodes, n, Compare)
	}
	if f.directory != nil {
		f.directory.Delete(id)
	}
}

func (f *Fabric) insertNode(n *Node) {
	f.Nodes = withSorted(f.Nodes, n, Compare)
	f.byID[n.GetId()] = n
	if n.Group != nil {
		n.Group.Nodes = withSorted(n.Group.Nodes, n, Compare)
	}
	if f.directory != nil {
		f.directory.Put(n.GetId(), n.Label(), n)
	}
}

func (f *Fabric) renumber() {
	for i, n := range f.Nodes {
		n.Index = i
	}
}

func withSorted[T any](sorted []T, item T, compare func(a, b T) int) []T {
	at, _ := slices.BinarySearchFunc(sorted, item, compare)
	return slices.Insert(sorted, at, item)
}

func withoutSorted[T any](sorted []T, item T, compare func(a, b T) int) []T {
	if at, found := slices.BinarySearchFunc(sorted, item, compare); found {
		return slices.Delete(sorted, at, at+1)
	}
	return sorted
}
