package lldpmib

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

var ifStackStatus = snmpwire.OID{1, 3, 6, 1, 2, 1, 31, 1, 2, 1, 3}

// The values of ifType that say what an interface is to a cable.
const (
	ifTypeTunnel = 131
	ifTypeLAG    = 161
)

// maxLayers is enough for a unit of an aggregate of units of ports.
const maxLayers = 4

// readLayers finds the Ethernet ports under each interface that lies on others.
func (all interfaces) readLayers(agent Agent) {
	lower := map[*iface][]*iface{}
	for index := range agent.Walk(ifStackStatus) {
		if len(index) == 2 && all.byIndex[index[0]] != nil && all.byIndex[index[1]] != nil {
			lower[all.byIndex[index[0]]] = append(lower[all.byIndex[index[0]]], all.byIndex[index[1]])
		}
	}

	for _, i := range all.ordered {
		i.classify(portsUnder(i, lower))
	}
}

// portsUnder returns the Ethernet ports at the bottom of an interface's stack.
func portsUnder(top *iface, lower map[*iface][]*iface) (ports []*iface) {
	layer, seen := lower[top], map[*iface]bool{top: true}
	for range maxLayers {
		var next []*iface
		for _, i := range layer {
			switch {
			case seen[i]:
			case i.ethernet && (len(lower[i]) == 0 || !i.namedAsLayer()):
				ports = append(ports, i)
			default:
				next = append(next, lower[i]...)
			}
			seen[i] = true
		}
		layer = next
	}
	return ports
}

// classify says what an interface is, given the ports under it. One of Ethernet's
// type over a single port may be a lane of that, and so takes a cable of its own.
func (i *iface) classify(under []*iface) {
	switch {
	case i.ifType == ifTypeTunnel:
		i.kind = yang.PortKindTunnel
	case i.ifType == ifTypeLAG || portname.IsAggregate(i.label()) || i.ethernet && len(under) > 1:
		i.kind = yang.PortKindAggregate
		for _, member := range under {
			member.aggregate = cmp.Or(member.aggregate, portname.Parent(i.label()), i.label())
		}
	case len(under) == 1 && (!i.ethernet || i.namedAsLayer()):
		i.kind, i.parent = yang.PortKindLogical, under[0].label()
	case len(under) > 1: // A bridge or a VLAN: any of its ports may have the cable.
		i.kind = yang.PortKindAggregate
	}
}

// namedAsLayer tells the bonds and VLAN devices to which Linux gives Ethernet's type.
func (i *iface) namedAsLayer() bool {
	return portname.IsVirtual(i.label()) || portname.Parent(i.label()) != ""
}
