// Package drawing lays a fabric out by domain and tier, and draws it as SVG for
// the live page and for export.
package drawing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// maxBlockNodes cuts a huge leaf group into parts, so that each can be opened.
const maxBlockNodes = 256

// A Scene is a fabric sorted for drawing. It does not change, and any number of
// drawings can be made from it.
type Scene struct {
	*fabric.Fabric
	shown   []*fabric.Node // The Nodes, less the hosts of other networks.
	domains []*area
	blockOf map[*fabric.Node]*block
	atNode  map[*fabric.Node]trouble
	atLink  map[string]trouble // By ID.
}

// An area is a domain, or one of a domain's pods: the leaf groups that share spines.
type area struct {
	name     string
	nodes    []*fabric.Node // All that lie within.
	switches []*fabric.Node // Those above the leaves that no pod holds.
	pods     []*area
	blocks   []*block
}

// A block is a leaf group, or nodes that have none.
type block struct {
	name          string
	loose         bool
	leaves, hosts []*fabric.Node
}

func (b *block) nodes() []*fabric.Node { return slices.Concat(b.leaves, b.hosts) }

// Tables returns those that Read uses.
func Tables() []*yang.Table {
	return append(fabric.KnownTables(), yang.TableFor[*yang.TopologyFinding](), yang.TableFor[*yang.TopologyEffect]())
}

// Read returns the scene of a network, as Fabric.On means that: the map, what is lost of it,
// and where the findings lie.
func Read(snapshot *mib.Snapshot, network string) *Scene {
	s := &Scene{Fabric: fabric.Known(snapshot).On(network), blockOf: map[*fabric.Node]*block{}}
	s.readTroubles(snapshot)

	s.shown = slices.DeleteFunc(slices.Clone(s.Nodes), func(n *fabric.Node) bool { return !shows(s.Fabric, n, network) })
	domains, byDomain := groupBy(s.shown, (*fabric.Node).GetDomain)
	slices.SortFunc(domains, text.CompareNatural)
	for _, name := range domains {
		s.domains = append(s.domains, s.newDomain(name, byDomain[name]))
	}
	return s
}

// shows reports whether a node of a network's fabric is drawn. The compute network also
// has the hosts that are on none, and those that compute and so should be on it.
func shows(on *fabric.Fabric, n *fabric.Node, network string) bool {
	return len(on.Networks) < 2 || n.IsSwitch() || n.Group != nil || len(n.Links) > 0 || network == "" && (n.Network == "" || n.Computes())
}

// NetworkThatShows returns the wanted one if its scene has a node, and else the node's own.
func NetworkThatShows(f *fabric.Fabric, n *fabric.Node, wanted string) string {
	for _, network := range []string{wanted, n.Network, ""} {
		on := f.On(network)
		if there := on.Node(n.GetId()); there != nil && shows(on, there, network) {
			return network
		}
	}
	return fabric.Ethernet
}

// groupBy returns the keys in the order of their first nodes, and the nodes of each.
func groupBy[K comparable](nodes []*fabric.Node, keyOf func(*fabric.Node) K) ([]K, map[K][]*fabric.Node) {
	var keys []K
	groups := map[K][]*fabric.Node{}
	for _, n := range nodes {
		key := keyOf(n)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], n)
	}
	return keys, groups
}

func (s *Scene) newDomain(name string, nodes []*fabric.Node) *area {
	domain := &area{name: name, nodes: nodes}
	pods, byPod := groupBy(nodes, podOf)
	pods = slices.DeleteFunc(pods, func(pod *fabric.Group) bool { return pod == nil })
	if len(pods) < 2 {
		s.fill(domain, nodes)
		return domain
	}

	slices.SortStableFunc(pods, byName)
	for _, group := range pods {
		pod := &area{name: group.GetName(), nodes: byPod[group]}
		s.fill(pod, pod.nodes)
		domain.pods = append(domain.pods, pod)
	}
	s.fill(domain, byPod[nil])
	return domain
}

func podOf(n *fabric.Node) *fabric.Group {
	for group := n.Group; group != nil; group = group.Parent {
		if group.GetLevel() == fabric.Spine {
			return group
		}
	}
	return nil
}

func byName(a, b *fabric.Group) int { return text.CompareNatural(a.GetName(), b.GetName()) }

// fill sorts nodes into an area's switches and blocks.
func (s *Scene) fill(a *area, nodes []*fabric.Node) {
	var grouped, management, unplaced []*fabric.Node
	for _, n := range nodes {
		switch {
		case n.Management:
			management = append(management, n)
		case n.Tier >= fabric.Spine:
			a.switches = append(a.switches, n)
		case n.Group == nil:
			unplaced = append(unplaced, n)
		default:
			grouped = append(grouped, n)
		}
	}

	groups, byGroup := groupBy(grouped, func(n *fabric.Node) *fabric.Group { return n.Group })
	slices.SortStableFunc(groups, byName)
	for _, group := range groups {
		s.addBlocks(a, block{name: group.GetName()}, byGroup[group])
	}
	s.addBlocks(a, block{name: "Not placed", loose: true}, unplaced)
	s.addBlocks(a, block{name: "Management", loose: true}, management)
}

func (s *Scene) addBlocks(a *area, like block, nodes []*fabric.Node) {
	slices.SortStableFunc(nodes, func(x, y *fabric.Node) int { return cmp.Compare(y.Tier, x.Tier) })
	for i, part := range slices.Collect(slices.Chunk(nodes, maxBlockNodes)) {
		b := new(like)
		if i > 0 {
			b.name = fmt.Sprintf("%s (%d)", b.name, i+1)
		}
		for _, n := range part {
			s.blockOf[n] = b
			if n.Tier == fabric.Leaf {
				b.leaves = append(b.leaves, n)
			} else {
				b.hosts = append(b.hosts, n)
			}
		}
		a.blocks = append(a.blocks, b)
	}
}

// around returns the part of the fabric that is seen with n's leaf group opened:
// the group and the switches above it. For a switch above the leaves, it is that
// switch and its peers.
func (s *Scene) around(n *fabric.Node) *area {
	a, b := &area{name: n.GetDomain()}, s.blockOf[n]
	switches, centre := map[*fabric.Node]bool{}, []*fabric.Node{n}
	if b == nil {
		a.name, switches[n] = a.name+" / "+n.Label(), true
	} else {
		a.name, a.blocks, centre = a.name+" / "+b.name, []*block{b}, b.nodes()
	}

	for _, member := range centre {
		for peer := range member.Peers() {
			if b == nil || (s.blockOf[peer] != b && peer.Tier >= fabric.Leaf) {
				switches[peer] = true
			}
		}
	}

	a.switches = slices.SortedFunc(maps.Keys(switches), fabric.Compare)
	a.nodes = a.switches
	if b != nil {
		a.nodes = centre
	}
	return a
}

// TierName returns what people call a tier.
func TierName(tier int) string {
	if names := []string{"unplaced", "host", "leaf", "spine", "core"}; tier-fabric.NoTier < len(names) {
		return names[tier-fabric.NoTier]
	}
	return fmt.Sprint("tier ", tier)
}
