// Package fabric reads /topology as a graph, for code that walks it.
package fabric

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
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
	byID   map[string]*Node
}

// A Node is a row of /topology/node with its place in the fabric.
type Node struct {
	*yang.TopologyNode
	Links []*Link

	Tier       int
	Rail       string
	Group      *Group // The smallest that holds the node, or nil.
	Management bool
}

// A Link is a row of /topology/link.
type Link struct {
	*yang.TopologyLink
	A, B       *Node
	Management bool
}

// A Group is a row of /topology/group.
type Group struct {
	*yang.TopologyGroup
	Parent   *Group
	Children []*Group
	Nodes    []*Node // Those for which it is the smallest.
}

// Tables returns the tables that Read uses.
func Tables() []*yang.Table {
	return []*yang.Table{
		yang.TableFor[*yang.TopologyTotals](), yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink](),
		yang.TableFor[*yang.TopologyPosition](), yang.TableFor[*yang.TopologyManagementLink](), yang.TableFor[*yang.TopologyGroup](),
	}
}

// Read returns the fabric with the shape that the snapshot gives it.
func Read(s *mib.Snapshot) *Fabric {
	f := ReadCables(s)
	groups := map[string]*Group{}
	for row := range mib.All[*yang.TopologyGroup](s) {
		group := &Group{TopologyGroup: row}
		f.Groups, groups[row.GetId()] = append(f.Groups, group), group
	}
	slices.SortStableFunc(f.Groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.GetLevel(), b.GetLevel()), text.CompareNatural(a.GetName(), b.GetName()))
	})
	for _, group := range f.Groups {
		if parent := groups[group.GetParent()]; parent != nil && parent.GetLevel() > group.GetLevel() {
			group.Parent, parent.Children = parent, append(parent.Children, group)
		}
	}
	for _, n := range f.Nodes {
		position := mib.Get(s, &yang.TopologyPosition{Node: n.Id})
		if position != nil && position.Tier != nil {
			n.Tier = int(*position.Tier)
		}
		n.Rail, n.Management = position.GetRail(), position.GetManagement()
		if n.Group = groups[position.GetGroup()]; n.Group != nil {
			n.Group.Nodes = append(n.Group.Nodes, n)
		}
	}
	for _, link := range f.Links {
		link.Management = mib.Get(s, &yang.TopologyManagementLink{Id: link.Id}) != nil
	}
	return f
}

// ReadCables returns the nodes and links alone, with no shape. It leaves out a
// link that has arrived before its nodes.
func ReadCables(s *mib.Snapshot) *Fabric {
	f := &Fabric{byID: map[string]*Node{}}
	for row := range mib.All[*yang.TopologyNode](s) {
		n := &Node{TopologyNode: row, Tier: NoTier}
		f.Nodes, f.byID[row.GetId()] = append(f.Nodes, n), n
	}
	slices.SortFunc(f.Nodes, Compare)
	for row := range mib.All[*yang.TopologyLink](s) {
		link := &Link{TopologyLink: row, A: f.byID[row.GetANode()], B: f.byID[row.GetBNode()]}
		if link.A == nil || link.B == nil {
			continue
		}
		f.Links, link.A.Links = append(f.Links, link), append(link.A.Links, link)
		if link.B != link.A {
			link.B.Links = append(link.B.Links, link)
		}
	}
	return f
}

// Compare puts nodes in the natural order of their labels.
func Compare(a, b *Node) int {
	if order := text.CompareNatural(a.Label(), b.Label()); order != 0 {
		return order
	}
	return cmp.Compare(a.GetId(), b.GetId())
}

// Node returns the node that has an ID, or nil.
func (f *Fabric) Node(id string) *Node { return f.byID[id] }

// Label returns the node's name, or its ID if it has none.
func (n *Node) Label() string { return cmp.Or(n.GetName(), n.GetId()) }

// Computes reports whether the node is known to do more than forward.
func (n *Node) Computes() bool { return compute.IsComputeNode(n.TopologyNode) }

// Peers yields the far node of each link that is no loop and not for management.
func (n *Node) Peers() iter.Seq2[*Node, *Link] {
	return func(yield func(*Node, *Link) bool) {
		for _, link := range n.Links {
			if !link.Management && link.A != link.B && !yield(link.Far(n), link) {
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
