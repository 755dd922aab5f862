package scale

import (
	"fmt"
	"iter"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A simulated domain is racks of two leaves and 48 hosts. Each host has eight
// GPUs and a cable to both leaves, and each leaf one to both of the domain's
// spines, which are only heard.
const (
	rackSize = 50
	leaves   = 2
	spines   = 2
	gpus     = 8
)

// A node is a place in a domain. Those of the spines are negative.
type node struct{ domain, place int }

func (n node) isHost() bool { return n.place%rackSize >= leaves }

func (n node) id() *string {
	return new(fmt.Sprintf("02:00:00:%02x:%02x:%02x", n.domain, uint8(n.place>>8), uint8(n.place)))
}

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
			c := cable{port: fmt.Sprint("swp", other), peerPort: fmt.Sprint("eth", slot), peer: node{n.domain, rack*rackSize + other}}
			switch {
			case n.isHost() && other >= 0 && other < leaves:
				c.port, c.peerPort = fmt.Sprint("eth", other), fmt.Sprint("swp", slot)
			case !n.isHost() && other < 0:
				c = cable{port: fmt.Sprint("up", -other), peerPort: fmt.Sprint("swp", rack*leaves+slot), peer: node{n.domain, other}}
			case n.isHost() || other < leaves:
				continue
			}
			if !yield(c) {
				return
			}
		}
	}
}

// sums returns how many hosts and links a domain of so many nodes has.
func sums(nodes int) (hosts, links int) {
	hosts = nodes / rackSize * (rackSize - leaves)
	return hosts, hosts*leaves + (nodes-hosts)*spines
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

// agentTree returns what the node's agent would serve.
func (n node) agentTree() *mib.Snapshot {
	rows := []yang.Row{n.withCapacity(&yang.ComputeLocal{ChassisId: n.id(), Name: n.name()})}
	var index uint32
	for c := range n.cables() {
		index++
		rows = append(rows,
			&yang.ComputePort{Index: new(index), Name: &c.port, PortId: &c.port, Mac: n.id(), Up: new(true)},
			c.peer.withCapacity(&yang.ComputeRemote{
				LocalPortIndex: new(index), Index: new(uint32(1)), LocalPort: &c.port,
				ChassisId: c.peer.id(), PortId: &c.peerPort, SystemName: c.peer.name(),
			}))
	}
	for i := 0; n.isHost() && i < gpus; i++ {
		device := &yang.ComputeDevice{
			Class: yang.ComputeClassGraphics, Model: new("simulated"), Healthy: new(true), Max: new(uint32(100)), Remaining: new(uint32(100)),
		}
		yang.TableOf(device).Keys[0].Set(device, yang.Value{Text: fmt.Sprint("gpu", i)})
		rows = append(rows, device)
	}
	return fixture.Snapshot(rows...)
}

// collectorTree returns the topology that the collector of a domain would serve.
func collectorTree(domain, nodes int) *mib.Snapshot {
	txn := new(mib.Snapshot).Begin()
	for place := -spines; place < nodes; place++ {
		n := node{domain, place}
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
