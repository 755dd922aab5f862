package scale

import (
	"fmt"
	"iter"
	"net"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	rackSize = 50
	spines   = 2
	gpus     = 8
)

// A design is that of a simulated domain: racks of 50 nodes, with a leaf for each rail and
// hosts in the other places. Each host has eight GPUs and a cable to every leaf of its rack,
// and each leaf one to both of the domain's spines, which are only heard.
type design struct {
	Rails int
	// Flawed gives the last host of each rack a degraded GPU.
	Flawed bool
}

var (
	twoRails   = design{Rails: 2}
	eightRails = design{Rails: 8}
)

// sums returns how many hosts and links a domain of so many nodes has.
func (d design) sums(nodes int) (hosts, links int) {
	hosts = nodes / rackSize * (rackSize - d.Rails)
	return hosts, hosts*d.Rails + (nodes-hosts)*spines
}

// A node is a place in a domain. Those of the spines are negative.
type node struct {
	design
	domain, place int
}

// at returns the node at another place of the domain.
func (n node) at(place int) node { return node{design: n.design, domain: n.domain, place: place} }

func (n node) isHost() bool { return n.place%rackSize >= n.Rails }

func (n node) isFlawed() bool { return n.Flawed && n.place%rackSize == rackSize-1 }

// mac returns the address of a port, or for 0 that of the chassis.
func (n node) mac(port uint32) []byte {
	return []byte{2, byte(port >> 8), byte(port), byte(n.domain), byte(n.place >> 8), byte(n.place)}
}

func (n node) id() *string { return new(net.HardwareAddr(n.mac(0)).String()) }

func (n node) name() *string { return new(fmt.Sprintf("d%d-node%d", n.domain, n.place+spines)) }

type cable struct {
	port, peerPort string
	peer           node
}

// cables yields a host's or a leaf's.
func (n node) cables() iter.Seq[cable] {
	rack, slot := n.place/rackSize, n.place%rackSize
	return func(yield func(cable) bool) {
		for other := -spines; other < rackSize; other++ {
			c := cable{port: fmt.Sprint("swp", other), peerPort: fmt.Sprint("eth", slot), peer: n.at(rack*rackSize + other)}
			switch {
			case n.isHost() && other >= 0 && other < n.Rails:
				c.port, c.peerPort = fmt.Sprint("eth", other), fmt.Sprint("swp", slot)
			case !n.isHost() && other < 0:
				c = cable{port: fmt.Sprint("up", -other), peerPort: fmt.Sprint("swp", rack*n.Rails+slot), peer: n.at(other)}
			case n.isHost() || other < n.Rails:
				continue
			}
			if !yield(c) {
				return
			}
		}
	}
}

// withCapacity fills in a row that uses the model's grouping of that name.
func (n node) withCapacity(row yang.Row) yang.Row {
	set := func(leaf, value string) {
		column := yang.TableOf(row).Column(leaf)
		v, _ := column.Parse(value)
		column.Set(row, v)
	}
	set("state", "forwarding")
	if n.isHost() {
		set("state", "serving")
		for class, amount := range map[string]string{"general": "12800", "graphics": "800", "dedicated": "0"} {
			set(class+"-max", amount)
			set(class+"-remaining", amount)
		}
	}
	return row
}

// collectorTree returns the topology that the collector of a domain would serve.
func (d design) collectorTree(domain, nodes int) *mib.Snapshot {
	txn := new(mib.Snapshot).Begin()
	for place := -spines; place < nodes; place++ {
		n := node{design: d, domain: domain, place: place}
		role := yang.NodeRoleSwitch
		if n.isHost() {
			role = yang.NodeRoleHost
		}
		txn.Put(n.withCapacity(&yang.TopologyNode{
			Id: n.id(), Name: n.name(), Role: role, Domain: new(fmt.Sprint("d", domain)), Source: yang.NodeSourceSelf, Stale: new(false),
		}))
		if n.isHost() {
			txn.Put(&yang.TopologyInventory{
				Node: n.id(), Id: new(text.Digest("simulated")), Class: yang.ComputeClassGraphics,
				Model: new("simulated"), Devices: new(uint32(gpus)), Idle: new(uint32(gpus)),
			})
		}
		for c := range n.cables() {
			if place >= 0 && c.peer.place < place {
				txn.Put(&yang.TopologyLink{
					Id:    new(text.Digest(*c.peer.id(), c.peerPort, *n.id(), c.port)),
					ANode: c.peer.id(), APort: &c.peerPort, BNode: n.id(), BPort: &c.port,
					SeenBy: yang.LinkWitnessBoth, Stale: new(false), CrossDomain: new(false), Direct: new(false),
					Medium: yang.LinkMediumEthernet, Network: new(fabric.Ethernet), Confidence: yang.LinkConfidenceConfirmed, Evidence: new("lldp"),
				})
			}
		}
	}
	return txn.Snapshot()
}
