package fabric

import (
	"iter"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var lostLinks = yang.TableFor[*yang.TopologyLostLink]()

// IsLive reports whether a link of the map is known to work now: a target that
// answers tells of it, and it is not lost.
func IsLive(s *mib.Snapshot, link *yang.TopologyLink) bool {
	return link != nil && !link.GetStale() && (s.Len(lostLinks) == 0 || mib.Get(s, &yang.TopologyLostLink{Id: link.Id}) == nil)
}

// IsLive is the function of that name, for a link of Known.
func (l *Link) IsLive() bool { return l.Lost == nil && !l.stale && l.A.IsOnMap() && l.B.IsOnMap() }

// IsOnMap is false for a node of Known that is only remembered.
func (n *Node) IsOnMap() bool { return !n.offMap }

// OnMap returns the nodes that are.
func (f *Fabric) OnMap() []*Node {
	type key struct{}
	return Derived(f, key{}, func() []*Node {
		return slices.DeleteFunc(slices.Clone(f.Nodes), func(n *Node) bool { return n.offMap })
	})
}

// LivePeers is Peers for the links that are live.
func (n *Node) LivePeers() iter.Seq2[*Node, *Link] {
	return func(yield func(*Node, *Link) bool) {
		for _, link := range n.Links {
			if link.CarriesWork() && link.IsLive() && !yield(link.Far(n), link) {
				return
			}
		}
	}
}
