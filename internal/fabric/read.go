package fabric

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// shapeTables are those that readShape and readUndecided use.
var shapeTables = []*yang.Table{
	yang.TableFor[*yang.TopologySetAside](),
	yang.TableFor[*yang.TopologyPosition](),
	yang.TableFor[*yang.TopologyManagementLink](),
	yang.TableFor[*yang.TopologyGroup](),
	yang.TableFor[*yang.TopologyFurtherGroup](),
	yang.TableFor[*yang.TopologyNetwork](),
}

var graphTables = append([]*yang.Table{
	yang.TableFor[*yang.TopologyNode](),
	yang.TableFor[*yang.TopologyLink](),
}, shapeTables...)

var graph = mib.NewView(build, graphTables...)

// Tables returns those that Read uses, and the totals, which even an empty topology has.
func Tables() []*yang.Table {
	return append([]*yang.Table{yang.TableFor[*yang.TopologyTotals]()}, graphTables...)
}

// Read returns the map: all that targets tell of, stale or not. All its readers share
// one, which lasts until a node, a link or the shape changes, so none may change it.
func Read(s *mib.Snapshot) *Fabric { return graph.Of(s) }

func build(s *mib.Snapshot) *Fabric {
	f := ReadCables(s)
	f.readShape(s)
	f.readUndecided(s)
	return f
}

func (f *Fabric) readShape(s *mib.Snapshot) {
	f.readGroups(s)
	f.Networks = slices.Collect(mib.All[*yang.TopologyNetwork](s))

	for _, n := range f.Nodes {
		n.place(mib.Get(s, &yang.TopologyPosition{Node: n.Id}), f.groups)
		if n.Group != nil {
			n.Group.Nodes = append(n.Group.Nodes, n)
		}
	}
	for row := range mib.All[*yang.TopologyFurtherGroup](s) {
		if n, group := f.byID[row.GetNode()], f.groups[row.GetGroup()]; n != nil && group != nil {
			n.FurtherGroups = append(n.FurtherGroups, group)
		}
	}

	management := byID[*yang.TopologyManagementLink](s)
	for _, link := range f.Links {
		link.Management = management[link.GetId()] != nil
	}
}

// byID returns a table that is asked about every node or link, and is mostly small.
func byID[R interface {
	yang.Row
	GetId() string
}](s *mib.Snapshot) map[string]R {
	rows := make(map[string]R, s.Len(yang.TableFor[R]()))
	for row := range mib.All[R](s) {
		rows[row.GetId()] = row
	}
	return rows
}

func (f *Fabric) readUndecided(s *mib.Snapshot) {
	note := func(id, port string) {
		if n := f.byID[id]; n != nil && !slices.Contains(n.Undecided, port) {
			n.Undecided = append(n.Undecided, port)
		}
	}

	for row := range mib.All[*yang.TopologySetAside](s) {
		switch row.Reason {
		case yang.AsideReasonUndecided, yang.AsideReasonSameSegment, yang.AsideReasonAnonymous:
			note(row.GetNode(), row.GetPort())
			note(row.GetHeardNode(), row.GetHeardPort())
		}
	}
}

// ReadCables returns the nodes and links alone, as a graph of the caller's own to
// which it may give a shape. It leaves out a link that has arrived before its nodes.
func ReadCables(s *mib.Snapshot) *Fabric {
	return assemble(mib.All[*yang.TopologyNode](s), mib.All[*yang.TopologyLink](s))
}

func assemble(nodes iter.Seq[*yang.TopologyNode], links iter.Seq[*yang.TopologyLink]) *Fabric {
	var all []*Node
	for row := range nodes {
		all = append(all, newNode(row))
	}
	slices.SortFunc(all, Compare)

	f := newFabric()
	for _, n := range all {
		f.add(n)
	}
	for row := range links {
		link := newLink(row)
		f.connect(link)
		if !link.isConnected() {
			f.loose = append(f.loose, row.GetId())
		}
	}
	return f
}

func newFabric() *Fabric {
	return &Fabric{byID: map[string]*Node{}, groups: map[string]*Group{}, parts: map[string]*selection{}}
}

func newNode(row *yang.TopologyNode) *Node { return &Node{TopologyNode: row, Tier: NoTier} }

func newLink(row *yang.TopologyLink) *Link { return &Link{TopologyLink: row, stale: row.GetStale()} }

func (f *Fabric) add(n *Node) {
	n.Index = len(f.Nodes)
	f.Nodes = append(f.Nodes, n)
	f.byID[n.GetId()] = n
}

// connect adds a link between the nodes that its row names, if both are there.
func (f *Fabric) connect(link *Link) {
	f.findEnds(link)
	if !link.isConnected() {
		return
	}

	f.Links = append(f.Links, link)
	link.A.Links = append(link.A.Links, link)
	if link.B != link.A {
		link.B.Links = append(link.B.Links, link)
	}
}

func (f *Fabric) findEnds(link *Link) {
	link.A, link.B = f.byID[link.GetANode()], f.byID[link.GetBNode()]
}

func (l *Link) isConnected() bool { return l.A != nil && l.B != nil }

// readGroups builds the tree of groups.
func (f *Fabric) readGroups(s *mib.Snapshot) {
	for row := range mib.All[*yang.TopologyGroup](s) {
		group := &Group{TopologyGroup: row}
		f.Groups = append(f.Groups, group)
		f.groups[row.GetId()] = group
	}
	slices.SortStableFunc(f.Groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.GetLevel(), b.GetLevel()), text.CompareNatural(a.GetName(), b.GetName()))
	})

	// Levels must rise, so that the rows of a change half received make no cycle.
	for _, group := range f.Groups {
		if parent := f.groups[group.GetParent()]; parent != nil && parent.GetLevel() > group.GetLevel() {
			group.Parent = parent
			parent.Children = append(parent.Children, group)
		}
	}
}

// place gives a node its position, which may be nil.
func (n *Node) place(position *yang.TopologyPosition, groups map[string]*Group) {
	if position != nil && position.Tier != nil {
		n.Tier = int(*position.Tier)
	}
	n.Rail, n.Network = position.GetRail(), position.GetNetwork()
	n.Management, n.Group = position.GetManagement(), groups[position.GetGroup()]

	if n.Role == 0 { // A lost node has none, nor has any of a server of the first release.
		n.TopologyNode = new(*n.TopologyNode)
		n.Role = RoleOf(n.TopologyNode, position)
	}
}
