package cables

import (
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

// A Node is all that the rules ask of one.
type Node struct {
	ID, Name   string
	Kind       Kind
	Polled     bool // It speaks for itself.
	Computes   bool
	Controller bool // It is a BMC, or a NIC's firmware.
	Ports      int  // How many it lists.
}

// A Kind is what a node says that it is. Its role follows from the cables, and so cannot help here.
type Kind uint8

// The kinds, by how likely it is that frames pass through one.
const (
	Host Kind = iota
	Unknown
	Forwarder
)

// NodeOf returns the node that has a row, and lists so many ports.
func NodeOf(row *yang.TopologyNode, ports int) Node {
	n := Node{
		ID: row.GetId(), Name: row.GetName(), Kind: Unknown,
		Polled: row.Source == yang.NodeSourceSelf, Computes: compute.TellsOfCompute(row),
		Controller: fabric.IsController(row), Ports: ports,
	}

	switch capabilities := row.GetEnabledCapabilities(); {
	case row.GetGraphicsMax() > 0 || row.GetDedicatedMax() > 0:
		n.Kind = Host
	case row.State == yang.ComputeStateForwarding || lldpid.Forwards(capabilities):
		n.Kind = Forwarder
	case n.Computes || lldpid.IsStation(capabilities):
		n.Kind = Host
	}
	return n
}

// isMinor reports whether a node is a controller, or nothing is known of it but an ID.
func (n *Node) isMinor() bool {
	return n.Controller || n.Name == "" && !n.Polled && !n.Computes && n.Kind != Forwarder
}

// serves reports whether a node is named after another, as gpu1-sp is after gpu1.
func (n *Node) serves(host *Node) bool {
	stem, own := names.Stem(host.Name), names.Stem(n.Name)
	if n.Computes || stem == "" {
		return false
	}

	for _, mark := range []string{"-", "_"} {
		if strings.HasPrefix(own, stem+mark) || strings.HasSuffix(own, mark+stem) {
			return true
		}
	}
	return false
}
