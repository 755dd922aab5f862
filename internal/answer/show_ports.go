package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const portUnknown = "unknown"

// portsOf joins the ports that a node lists in its own tree, which may be nil, with its cables.
func portsOf(n *fabric.Node, own *mib.Snapshot) []api.Port {
	peers := map[string][]api.Peer{}
	for _, link := range n.Links {
		ends := link.Ends()
		for i, near := range ends {
			if near.Node == n {
				peers[near.Port] = append(peers[near.Port], farEndOf(link, ends[1-i]))
			}
		}
	}

	ports := []api.Port{}
	for row := range mib.All[*yang.ComputePort](own) {
		port := portOf(row, own)
		if n.GetStale() {
			port.State, port.Rates = portUnknown, nil
		}

		port.Peers = append(port.Peers, peers[port.Name]...)
		delete(peers, port.Name)
		ports = append(ports, port)
	}
	for name, far := range peers {
		ports = append(ports, api.Port{Name: name, State: portUnknown, Peers: far})
	}

	slices.SortStableFunc(ports, func(a, b api.Port) int {
		return cmp.Or(text.CompareNatural(a.Name, b.Name), cmp.Compare(a.Name, b.Name))
	})
	return ports
}

func farEndOf(link *fabric.Link, far fabric.End) api.Peer {
	peer := api.Peer{Name: far.Node.Label(), ID: far.Node.GetId(), Port: far.Port, State: "live", Management: link.Management}
	switch {
	case link.Lost != nil:
		peer.State, peer.LostSince = "lost", timeOf(link.Lost.Since)
	case link.GetStale():
		peer.State = "stale"
	}
	return peer
}

func portOf(row *yang.ComputePort, own *mib.Snapshot) api.Port {
	port := api.Port{
		Name:  cmp.Or(row.GetName(), row.GetPortId()),
		State: portState(row),
		MAC:   row.GetMac(),
		Speed: row.GetSpeed(),
		MTU:   row.GetMtu(),
		Peers: []api.Peer{},
	}

	if counters := mib.Numbered[*yang.ComputePortCounters](own, row.GetIndex()); counters != nil {
		port.Counters, port.Sampled = figuresOf(counters, "sampled", "discontinuity"), timeOf(counters.Sampled)
	}
	if rates := mib.Numbered[*yang.ComputePortRates](own, row.GetIndex()); rates != nil {
		port.Rates = figuresOf(rates, "last-error", "pausing-since")
	}
	return port
}

func portState(row *yang.ComputePort) string {
	switch {
	case row.Enabled != nil && !*row.Enabled:
		return "shut"
	case row.Up == nil:
		return portUnknown
	case *row.Up:
		return "up"
	}
	return "down"
}

// figuresOf returns a row's numbers by their leaves' names, less its keys and its times.
func figuresOf(row yang.Row, times ...string) map[string]uint64 {
	figures := map[string]uint64{}
	for _, column := range yang.TableOf(row).Columns {
		v, isSet := column.Get(row)
		if isSet && !column.Key && column.Kind != yang.String && !slices.Contains(times, column.Name) {
			figures[column.Name] = v.Number
		}
	}
	return figures
}
