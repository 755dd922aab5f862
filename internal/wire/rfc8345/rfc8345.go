// Package rfc8345 shows /topology in the IETF's network model. The mapping is
// made here once, for every protocol and encoding.
//
// There is a network for each domain, and a joined one that they support. A
// cable is two links, since the IETF's links have a direction.
package rfc8345

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The modules of the view.
var (
	Network      = &yang.Module{Name: "ietf-network", Namespace: "urn:ietf:params:xml:ns:yang:ietf-network", Revision: "2018-02-26", Root: "networks"}
	Topology     = &yang.Module{Name: "ietf-network-topology", Namespace: "urn:ietf:params:xml:ns:yang:ietf-network-topology", Revision: "2018-02-26"}
	Augmentation = &yang.Module{Name: "rackvane-network", Namespace: "urn:rackvane:network", Revision: "2026-12-25"}
)

// joinedID is the ID of the network that spans all domains.
const joinedID = "rackvane:joined"

// The leaves of /topology that the augmentation repeats under the same names.
var (
	totals = []string{
		"nodes", "compute-nodes", "stale-nodes", "fault-nodes",
		"general-max", "general-free", "graphics-max", "graphics-free", "dedicated-max", "dedicated-free",
	}
	joinedTotals = columns[*yang.TopologyTotals](totals...)
	domainTotals = columns[*yang.TopologyDomain](totals...)
	nodeFacts    = columns[*yang.TopologyNode]("name", "domain", "stale", "simulated", "management-address", "member-of")
	nodeCompute  = columns[*yang.TopologyNode]("state", "reason",
		"general-max", "general-remaining", "graphics-max", "graphics-remaining", "dedicated-max", "dedicated-remaining")
	linkFacts = columns[*yang.TopologyLink]("stale", "listed", "cross-domain")
)

func columns[R yang.Row](names ...string) []*yang.Column {
	found := make([]*yang.Column, len(names))
	for i, name := range names {
		found[i] = yang.TableFor[R]().Column(name)
	}
	return found
}

// Tables returns the tables from which the view is made.
func Tables() []*yang.Table {
	return []*yang.Table{
		yang.TableFor[*yang.TopologyTotals](), yang.TableFor[*yang.TopologyDomain](),
		yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink](),
	}
}

// View returns /networks for a snapshot. It costs nothing until it is read.
func View(snapshot *mib.Snapshot) datatree.Node {
	indexed := sync.OnceValue(func() *fabric { return index(snapshot) })
	networks := func(yield func(*network) bool) { slices.Values(indexed().networks)(yield) }
	return datatree.Group(Network.Root, datatree.ListOf("network", networks, appendNetwork)).In(Network)
}

// A fabric is a topology arranged by network.
type fabric struct {
	networks []*network // The domains in order of name, then the joined one.
	domainOf map[string]string
	ports    map[string][]string // By node, sorted.
}

type network struct {
	*fabric
	id     string
	joined bool
	totals []datatree.Node
	nodes  []*yang.TopologyNode
	cables []*yang.TopologyLink
}

func index(snapshot *mib.Snapshot) *fabric {
	size := snapshot.Len(yang.TableFor[*yang.TopologyNode]())
	f := &fabric{domainOf: make(map[string]string, size), ports: make(map[string][]string, size)}
	joined, domains := &network{fabric: f, id: joinedID, joined: true}, map[string]*network{}
	for node := range mib.All[*yang.TopologyNode](snapshot) {
		joined.nodes = append(joined.nodes, node)
		if name := node.GetDomain(); name != "" {
			if domains[name] == nil {
				domains[name] = &network{fabric: f, id: name}
			}
			domains[name].nodes = append(domains[name].nodes, node)
			f.domainOf[node.GetId()] = name
		}
	}

	for cable := range mib.All[*yang.TopologyLink](snapshot) {
		joined.cables = append(joined.cables, cable)
		if domain := domains[f.domainOfCable(cable)]; domain != nil {
			domain.cables = append(domain.cables, cable)
		}
		f.addPort(end{cable.GetANode(), cable.GetAPort()})
		f.addPort(end{cable.GetBNode(), cable.GetBPort()})
	}

	for node, ports := range f.ports {
		slices.Sort(ports)
		f.ports[node] = slices.Compact(ports)
	}

	for _, name := range slices.Sorted(maps.Keys(domains)) {
		if row := mib.Get(snapshot, &yang.TopologyDomain{Name: &name}); row != nil {
			domains[name].totals = datatree.AppendLeaves(nil, row, domainTotals)
		}
		f.networks = append(f.networks, domains[name])
	}

	if row := mib.Get(snapshot, &yang.TopologyTotals{}); row != nil {
		joined.totals = datatree.AppendLeaves(nil, row, joinedTotals)
	}

	for domains[joined.id] != nil { // A domain's name is free text.
		joined.id += "_"
	}
	f.networks = append(f.networks, joined)
	return f
}

type end struct{ node, port string }

func (f *fabric) addPort(e end) {
	if e.port != "" {
		f.ports[e.node] = append(f.ports[e.node], e.port)
	}
}

// domainOfCable returns the domain that holds both ends, or "".
func (f *fabric) domainOfCable(cable *yang.TopologyLink) string {
	if domain := f.domainOf[cable.GetANode()]; domain == f.domainOf[cable.GetBNode()] {
		return domain
	}
	return ""
}

func appendNetwork(members []datatree.Node, n *network) []datatree.Node {
	members = append(members,
		datatree.Key("network-id", n.id),
		datatree.Group("network-types", datatree.Group("compute-topology").In(Augmentation)))
	if n.joined {
		domains := slices.Values(n.networks[:len(n.networks)-1])
		members = append(members, datatree.ListOf("supporting-network", domains, func(members []datatree.Node, domain *network) []datatree.Node {
			return append(members, datatree.Key("network-ref", domain.id))
		}))
	}

	members = append(members,
		datatree.ListOf("node", slices.Values(n.nodes), n.appendNode),
		datatree.ListOf("link", n.links(), n.appendLink).In(Topology))
	return appendAugmentation(members, "totals", n.totals)
}

func (n *network) appendNode(members []datatree.Node, node *yang.TopologyNode) []datatree.Node {
	id := node.GetId()
	members = append(members, datatree.Key("node-id", id))
	domain := n.supporter(node.GetDomain())
	if domain != "" {
		members = append(members, reference("supporting-node", domain, datatree.Key("node-ref", id)))
	}

	ports := datatree.ListOf("termination-point", slices.Values(n.ports[id]), func(members []datatree.Node, port string) []datatree.Node {
		members = append(members, datatree.Key("tp-id", port))
		if domain == "" {
			return members
		}
		return append(members, reference("supporting-termination-point", domain, datatree.Key("node-ref", id), datatree.Key("tp-ref", port)))
	})

	members = appendFacts(append(members, ports.In(Topology)), node, nodeFacts)
	return appendAugmentation(members, "compute", datatree.AppendLeaves(make([]datatree.Node, 0, len(nodeCompute)), node, nodeCompute))
}

// supporter returns the network beneath something that lies in a domain, or "".
func (n *network) supporter(domain string) string {
	if n.joined {
		return domain
	}
	return ""
}

// A link is one direction of a cable.
type link struct {
	id                  string
	cable               *yang.TopologyLink
	source, destination end
	heard               bool // Whether the destination hears the source's LLDP.
}

func (n *network) links() iter.Seq[link] {
	return func(yield func(link) bool) {
		for _, cable := range n.cables {
			a, b := end{cable.GetANode(), cable.GetAPort()}, end{cable.GetBNode(), cable.GetBPort()}
			seenBy := cable.GetSeenBy()
			both := seenBy == yang.LinkWitnessBoth
			if !yield(link{
				id: cable.GetId() + "-ab", cable: cable, source: a, destination: b, heard: both || seenBy == yang.LinkWitnessB,
			}) ||
				!yield(link{
					id: cable.GetId() + "-ba", cable: cable, source: b, destination: a, heard: both || seenBy == yang.LinkWitnessA,
				}) {
				return
			}
		}
	}
}

func (n *network) appendLink(members []datatree.Node, l link) []datatree.Node {
	members = append(members,
		datatree.Key("link-id", l.id),
		l.source.container("source", "source-node", "source-tp"),
		l.destination.container("destination", "dest-node", "dest-tp"))
	if domain := n.supporter(n.domainOfCable(l.cable)); domain != "" {
		members = append(members, reference("supporting-link", domain, datatree.Key("link-ref", l.id)))
	}
	members = append(members, datatree.Node{Module: Augmentation, Name: "heard", Kind: datatree.Literal, Value: strconv.FormatBool(l.heard)})
	return appendFacts(members, l.cable, linkFacts)
}

func (e end) container(name, nodeLeaf, portLeaf string) datatree.Node {
	if e.port == "" {
		return datatree.Group(name, datatree.Leaf(nodeLeaf, e.node))
	}
	return datatree.Group(name, datatree.Leaf(nodeLeaf, e.node), datatree.Leaf(portLeaf, e.port))
}

// reference returns a list whose one entry points into a domain's network.
func reference(name, domain string, keys ...datatree.Node) datatree.Node {
	entry := slices.Concat([]datatree.Node{datatree.Key("network-ref", domain)}, keys)
	return datatree.Node{Name: name, Kind: datatree.List, Entries: func(yield func([]datatree.Node) bool) { yield(entry) }}
}

func appendFacts(members []datatree.Node, row yang.Row, facts []*yang.Column) []datatree.Node {
	first := len(members)
	members = datatree.AppendLeaves(members, row, facts)
	for i := first; i < len(members); i++ {
		members[i].Module = Augmentation
	}
	return members
}

func appendAugmentation(members []datatree.Node, container string, leaves []datatree.Node) []datatree.Node {
	if len(leaves) == 0 {
		return members
	}
	return append(members, datatree.Group(container, leaves...).In(Augmentation))
}
