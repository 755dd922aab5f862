package topology

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	positions       = yang.TableFor[*yang.TopologyPosition]()
	managementLinks = yang.TableFor[*yang.TopologyManagementLink]()

	// The leaves that links share.
	ethernet   = new(fabric.Ethernet)
	management = new(fabric.Management)
)

// Reshape writes a change of the shape's tables to txn, the one that goes to Flush
// next. Roles and networks follow from those tables, and segments and totals from them.
func (g *Graph) Reshape(txn *mib.Txn, shape mib.Delta) {
	txn.Follow(shape)

	for before, after := range mib.Changes[*yang.TopologyPosition](shape) {
		n := g.nodes[cmp.Or(after, before).GetNode()]
		if n == nil || n.row == nil {
			continue // It will look for its position when it comes.
		}

		was := n.switchNetwork()
		n.position = after
		if fabric.EthernetBetween(was, "") != fabric.EthernetBetween(n.switchNetwork(), "") {
			for _, p := range n.pairs {
				g.pending.link.Add(p)
			}
		}
		if fabric.RoleOf(n.row, after) != n.row.Role {
			g.pending.merge.Add(n)
		}
	}

	for before, after := range mib.Changes[*yang.TopologyManagementLink](shape) {
		like := &yang.TopologyLink{Id: cmp.Or(after, before).Id}
		if link, ok := txn.Row(yang.TableOf(like), mib.KeyOf(like)).(*yang.TopologyLink); ok {
			g.pending.link.Add(between(g.nodes[link.GetANode()], g.nodes[link.GetBNode()]))
		}
	}
}

// positionOf returns a node's row of the shape, or nil.
func positionOf(txn *mib.Txn, n *node) *yang.TopologyPosition {
	if txn.Len(positions) == 0 {
		return nil
	}

	position, _ := txn.Row(positions, mib.KeyOf(&yang.TopologyPosition{Node: &n.id})).(*yang.TopologyPosition)
	return position
}

// switchNetwork returns that of a node's position, unless that is a host's.
func (n *node) switchNetwork() string {
	if n.position.GetTier() == fabric.Host {
		return ""
	}
	return n.position.GetNetwork()
}

// networkOf returns the network of one of a pair's links, given its subnet, if it has one.
func (p *pair) networkOf(txn *mib.Txn, linkID, subnet *string) *string {
	if txn.Len(managementLinks) > 0 && txn.Row(managementLinks, mib.KeyOf(&yang.TopologyManagementLink{Id: linkID})) != nil {
		return management
	}
	if subnet != nil {
		return subnet
	}

	if name := fabric.EthernetBetween(p.a.switchNetwork(), p.b.switchNetwork()); name != fabric.Ethernet {
		return yang.TextLeaf(name)
	}
	return ethernet
}
