package answer

import (
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// counterLeaves has the names that /compute/port-counters gives InfiniBand's counters.
var counterLeaves = map[string]string{
	"SymbolErrorCounter":       "symbol-errors",
	"LinkErrorRecoveryCounter": "link-recoveries",
	"PortRcvErrors":            "in-errors",
}

// addSwept tells what the sweeps know of those ports that the node does not list itself.
func addSwept(src source, s *mib.Snapshot, n *fabric.Node, ports []api.Port) error {
	byName, subnets := map[string]*api.Port{}, map[string]*mib.Snapshot{}
	for i, port := range ports {
		if port.State == portUnknown {
			byName[port.Name] = &ports[i]
		}
	}

	for _, link := range n.Links {
		port := byName[link.Port(n)]
		switch {
		case port == nil || !link.IsSwept() || link.GetStale():
			continue
		case link.Lost != nil:
			port.State = "down"
			continue
		}
		port.State, port.Speed = "up", link.GetSpeed()

		network := link.GetNetwork()
		if target := mib.Get(s, &yang.TopologyTarget{Address: &network}); target != nil && subnets[network] == nil {
			tree, err := src.read(target.GetName(), tablesOf(&yang.TopologySweep{}, &yang.TopologySweptPort{}))
			if err != nil {
				return err
			}
			subnets[network] = tree
		}
		if mib.Get(subnets[network], &yang.TopologySweep{}).GetCounted() {
			countErrors(port, sweptPortOf(subnets[network], n, link))
		}
	}
	return nil
}

// sweptPortOf returns the row of a node's end of a link, or nil. An adapter's is found by its switch.
func sweptPortOf(subnet *mib.Snapshot, n *fabric.Node, link *fabric.Link) *yang.TopologySweptPort {
	isAt := func(end *fabric.Node, guid string, number uint32) bool {
		return end.GetId() == guid && link.Port(end) == strconv.Itoa(int(number))
	}

	for row := range mib.All[*yang.TopologySweptPort](subnet) {
		if isAt(n, row.GetNode(), row.GetNumber()) || isAt(link.Far(n), row.GetPeer(), row.GetPeerNumber()) {
			return row
		}
	}
	return nil
}

// countErrors gives a port the counters of its row. With none it has never had an error.
func countErrors(port *api.Port, row *yang.TopologySweptPort) {
	counts := map[string]uint64{}
	for pair := range strings.FieldsSeq(row.GetCounters()) {
		name, count, _ := strings.Cut(pair, "=")
		counts[name], _ = strconv.ParseUint(count, 10, 64)
	}

	port.Counters = map[string]uint64{"carrier-changes": 2 * counts["LinkDownedCounter"]}
	for name, leaf := range counterLeaves {
		port.Counters[leaf] = counts[name]
	}
	port.Rates = map[string]uint64{"errors": uint64(row.GetErrors()), "carrier-changes": uint64(row.GetCarrierChanges())}
}
