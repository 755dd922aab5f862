// Package fabric is /topology as a graph, and the one home of what the graph
// means: which nodes are switches, which links carry work, and how far apart two
// nodes are. What a name means is in package names.
//
// There are three views. Read gives the map, Known the map with what it has lost, and
// Built the fabric as built. All have the shape of the fabric as built.
package fabric

import (
	"cmp"
	"iter"
	"sync"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The tiers that have names. Those above a spine count on from it.
const (
	NoTier = iota - 1
	Host
	Leaf
	Spine
)

// A Fabric is one snapshot's nodes, links and groups.
type Fabric struct {
	Nodes  []*Node // In the natural order of their labels.
	Links  []*Link
	Groups []*Group // By level, and then in the natural order of their names.
	// Networks are those that carry work. A server of the first release tells none.
	Networks []*yang.TopologyNetwork

	byID   map[string]*Node
	groups map[string]*Group // By ID.
	loose  []string          // The IDs of links that are left out, for lack of a node.

	derived sync.Map // What Derived has returned, by its key.

	mu        sync.Mutex // For what follows, which is made when it is first asked for.
	directory *names.Index[*Node]
	parts     map[string]*selection // By the argument of On.
}

// A Node is a row of /topology/node with its place in the fabric.
type Node struct {
	*yang.TopologyNode
	Index  int // In its fabric's Nodes.
	offMap bool
	Links  []*Link
	// Undecided has the ports that hear or are heard, but of which no cable is known.
	Undecided []string

	Tier       int
	Rail       string
	Group      *Group // The smallest that holds the node, or nil.
	Management bool   // Whether it is a switch of the management network.

	// Network is a switch's, or the best of a host's. Group is of that one, and FurtherGroups of a host's others.
	Network       string
	FurtherGroups []*Group

	// Lost is nil unless the node has left the map, as only one of Built or Known can have.
	Lost *yang.TopologyLostNode
}

// A Link is a row of /topology/link.
type Link struct {
	*yang.TopologyLink
	A, B       *Node
	Management bool // Whether it is of the management network.

	offMap, stale bool

	// Lost is nil unless the link is one of Built or Known, and known not to work.
	Lost *yang.TopologyLostLink
}

// A Group is a row of /topology/group.
type Group struct {
	*yang.TopologyGroup
	Parent   *Group
	Children []*Group
	Nodes    []*Node // Those for which it is the smallest.
}

// Node returns the node that has an ID, or nil.
func (f *Fabric) Node(id string) *Node { return f.byID[id] }

// Directory returns the nodes by what people call them. It must not be changed.
func (f *Fabric) Directory() *names.Index[*Node] {
	f.mu.Lock()
	defer f.mu.Unlock()

	if f.directory == nil {
		f.directory = DirectoryOf(f.Nodes)
	}
	return f.directory
}

// DirectoryOf returns a new one, of some nodes.
func DirectoryOf(nodes []*Node) *names.Index[*Node] {
	index := new(names.Index[*Node])
	for _, n := range nodes {
		index.Put(n.GetId(), n.Label(), n)
	}
	return index
}

// Derived returns a costly function of a graph that is shared, and makes it only once
// for each key. The key's type should be the caller's own. The result is shared too. With Borrow
// it outlasts a change of a node's row, so of that it may use only the ID, name, role and Computes.
func Derived[T any](f *Fabric, key any, derive func() T) T {
	result, _ := f.derived.LoadOrStore(key, sync.OnceValue(derive))
	return result.(func() T)()
}

// Compare puts nodes in the natural order of their labels.
func Compare(a, b *Node) int {
	if order := text.CompareNatural(a.Label(), b.Label()); order != 0 {
		return order
	}
	return cmp.Compare(a.GetId(), b.GetId())
}

// Label returns the node's name, or its ID if it has none.
func (n *Node) Label() string { return cmp.Or(n.GetName(), n.GetId()) }

// IsSwitch reports whether the node forwards. Otherwise it is a host.
func (n *Node) IsSwitch() bool { return n.Role == yang.NodeRoleSwitch }

// Computes reports whether the node is a host that tells of its compute.
func (n *Node) Computes() bool { return compute.IsComputeNode(n.TopologyNode) }

// MayCompute reports whether the node Computes, or is a host of which only a sweep tells.
func (n *Node) MayCompute() bool { return n.Computes() || n.IsSweptHost() }

// Peers yields the far node of each link that carries work.
func (n *Node) Peers() iter.Seq2[*Node, *Link] {
	return func(yield func(*Node, *Link) bool) {
		for _, link := range n.Links {
			if link.CarriesWork() && !yield(link.Far(n), link) {
				return
			}
		}
	}
}

// Far returns the node at the other end from n.
func (l *Link) Far(n *Node) *Node {
	if n == l.A {
		return l.B
	}
	return l.A
}

// Port returns the port at n's end.
func (l *Link) Port(n *Node) string {
	if n == l.A {
		return l.GetAPort()
	}
	return l.GetBPort()
}

// An End is one end of a link.
type End struct {
	Node *Node
	Port string
	// Doubt is zero if Port is the name of a physical port.
	Doubt yang.PortDoubt

	portID, spellings *string
}

// Ends returns the link's ends a and b.
func (l *Link) Ends() [2]End {
	return [...]End{
		{Node: l.A, Port: l.GetAPort(), Doubt: l.ADoubt, portID: l.APortId, spellings: l.ASpellings},
		{Node: l.B, Port: l.GetBPort(), Doubt: l.BDoubt, portID: l.BPortId, spellings: l.BSpellings},
	}
}

// Spellings returns the port's further names.
func (e End) Spellings() []string { return Spellings(e.portID, e.spellings) }
