package topology

import (
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var maxNodeIDBytes = yang.ColumnFor[*yang.TopologyNode]("id").MaxLength

// nodeID returns "" for a chassis ID that identifies nobody, as the zeros that
// some access points all send.
func nodeID(chassisID string) string {
	if chassisID == "00:00:00:00:00:00" {
		return ""
	}
	return text.Shorten(chassisID, maxNodeIDBytes)
}

func ownID(device *mib.Snapshot) string {
	return nodeID(mib.Get(device, &yang.ComputeLocal{}).GetChassisId())
}

// NodeAt returns the ID of the node that the device at an address speaks for.
func (g *Graph) NodeAt(address string) string {
	if r := g.reports[address]; r != nil {
		return r.self
	}
	return ""
}

// identity returns a device's chassis ID. One that tells none is the node that
// neighbours hear under a MAC of its ports, or else goes by its address.
func (g *Graph) identity(address string, device *mib.Snapshot) string {
	if id := ownID(device); id != "" {
		return id
	}
	for _, mac := range g.anonymous.macs[address] {
		if n := g.nodes[mac]; n != nil && slices.ContainsFunc(n.claims, heard) {
			return mac
		}
	}
	return address
}

func heard(claim fact) bool {
	_, is := claim.row.(*yang.ComputeRemote)
	return is
}

// anonymous indexes the port MACs of the devices that tell no chassis ID.
type anonymous struct {
	macs   map[string][]string    // By address.
	owners map[string]set[string] // By MAC.
	// unsure are the devices whose identity Flush must check.
	unsure set[string]
}

func (a *anonymous) note(address string, device *mib.Snapshot) {
	for _, mac := range a.macs[address] {
		delete(a.owners[mac], address)
		if len(a.owners[mac]) == 0 {
			delete(a.owners, mac)
		}
	}

	delete(a.macs, address)
	if ownID(device) != "" {
		return
	}

	for port := range mib.All[*yang.ComputePort](device) {
		if mac := nodeID(port.GetMac()); mac != "" {
			owners := a.owners[mac]
			owners.add(address)
			a.owners[mac] = owners
			a.macs[address] = append(a.macs[address], mac)
			a.unsure.add(address)
		}
	}
}

// reidentify follows what neighbours have begun or ceased to hear, and returns
// the addresses of the devices that now speak for another node.
func (g *Graph) reidentify() (addresses []string) {
	for n := range g.pending.merge {
		for address := range g.anonymous.owners[n.id] {
			g.anonymous.unsure.add(address)
		}
	}
	for address := range g.anonymous.unsure.take() {
		if r := g.reports[address]; r != nil && r.self != g.identity(address, r.snapshot) {
			g.SetDevice(address, r.domain, r.snapshot)
			addresses = append(addresses, address)
		}
	}
	return addresses
}
