package fabric

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Distances tells which residents of the fabric's nodes, such as the pool's
// agents, are nearest to a node. A distance counts the links of the shortest path
// that work can take now: over live links that carry it, and through
// switches only.
//
// Unlike a Fabric it follows the topology at the cost of what changes. The zero
// value is empty. It is for one goroutine.
type Distances[R comparable] struct {
	nodes map[string]*waypoint[R]

	searches uint64
	frontier []*waypoint[R] // Kept from one search to the next, for its space.
}

type waypoint[R comparable] struct {
	isSwitch  bool
	peers     []*waypoint[R] // Once for each link.
	residents []R
	reachedBy uint64 // The last search that came here.
}

// DistanceTables returns those whose changes should bring on a call of Follow. A
// role changes with a position or a link, so load, which is in the same row, need not.
func DistanceTables() []*yang.Table {
	return []*yang.Table{yang.TableFor[*yang.TopologyLink](), lostLinks, yang.TableFor[*yang.TopologyPosition]()}
}

// Follow takes a change of /topology.
func (d *Distances[R]) Follow(delta mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyNode](delta) {
		was, is := before.GetRole() == yang.NodeRoleSwitch, after.GetRole() == yang.NodeRoleSwitch
		switch {
		case is && !was:
			d.at(after.GetId()).isSwitch = true
		case was && !is:
			d.at(before.GetId()).isSwitch = false
			d.prune(before.GetId())
		}
	}

	for before, after := range mib.Changes[*yang.TopologyLink](delta) {
		d.reroute(pathOf(delta.Before, before), pathOf(delta.After, after))
	}

	for before, after := range mib.Changes[*yang.TopologyLostLink](delta) {
		key := &yang.TopologyLink{Id: cmp.Or(after, before).Id}
		was, is := mib.Get(delta.Before, key), mib.Get(delta.After, key)
		if was != nil && is != nil && yang.TableOf(key).Equal(was, is) { // Or the loop above has seen to it.
			d.reroute(pathOf(delta.Before, was), pathOf(delta.After, is))
		}
	}
}

func (d *Distances[R]) reroute(was, is path) {
	if was == is {
		return
	}

	if was != (path{}) {
		d.disconnect(was.a, was.b)
	}
	if is != (path{}) {
		d.connect(is.a, is.b)
	}
}

// A path is the nodes of a link that work can take now. Any other link has the zero value.
type path struct{ a, b string }

func pathOf(s *mib.Snapshot, link *yang.TopologyLink) path {
	if !CarriesWork(link) || !IsLive(s, link) {
		return path{}
	}
	return path{a: link.GetANode(), b: link.GetBNode()}
}

// Move takes a resident from one node to another. An empty ID stands for nowhere.
func (d *Distances[R]) Move(resident R, from, to string) {
	if n := d.nodes[from]; n != nil {
		n.residents = withoutOne(n.residents, resident)
		d.prune(from)
	}
	if to != "" {
		n := d.at(to)
		n.residents = append(n.residents, resident)
	}
}

// Nearest yields the residents that a node reaches, from its own outward. Until
// the loop ends, d must not change or be searched again.
func (d *Distances[R]) Nearest(id string) iter.Seq[R] {
	return func(yield func(R) bool) {
		d.searches++
		d.frontier = d.frontier[:0]

		start := d.nodes[id]
		if start == nil || !d.reach(start, yield) {
			return
		}
		if !start.isSwitch {
			d.frontier = append(d.frontier, start)
		}

		for i := 0; i < len(d.frontier); i++ {
			for _, peer := range d.frontier[i].peers {
				if peer.reachedBy != d.searches && !d.reach(peer, yield) {
					return
				}
			}
		}
	}
}

// reach yields a node's residents, and reports whether yield wants more.
func (d *Distances[R]) reach(n *waypoint[R], yield func(R) bool) bool {
	n.reachedBy = d.searches
	if n.isSwitch {
		d.frontier = append(d.frontier, n)
	}

	for _, resident := range n.residents {
		if !yield(resident) {
			return false
		}
	}
	return true
}

func (d *Distances[R]) connect(aID, bID string) {
	a, b := d.at(aID), d.at(bID)
	a.peers = append(a.peers, b)
	b.peers = append(b.peers, a)
}

func (d *Distances[R]) disconnect(aID, bID string) {
	a, b := d.at(aID), d.at(bID)
	a.peers = withoutOne(a.peers, b)
	b.peers = withoutOne(b.peers, a)
	d.prune(aID)
	d.prune(bID)
}

// at returns the node that has an ID, which it makes if need be.
func (d *Distances[R]) at(id string) *waypoint[R] {
	if d.nodes == nil {
		d.nodes = map[string]*waypoint[R]{}
	}
	if d.nodes[id] == nil {
		d.nodes[id] = new(waypoint[R])
	}
	return d.nodes[id]
}

func (d *Distances[R]) prune(id string) {
	if n := d.nodes[id]; !n.isSwitch && len(n.peers) == 0 && len(n.residents) == 0 {
		delete(d.nodes, id)
	}
}

func withoutOne[T comparable](all []T, one T) []T {
	if i := slices.Index(all, one); i >= 0 {
		return slices.Delete(all, i, i+1)
	}
	return all
}
