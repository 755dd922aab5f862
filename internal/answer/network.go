package answer

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/placement"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// findNetwork returns the argument of Fabric.On for a question's parameter.
func findNetwork(f *fabric.Fabric, asked string) (string, error) {
	name, err := f.FindNetwork(asked)
	if err != nil {
		return "", Errorf(api.ErrNotFound, "%v; name one with `network`", err)
	}
	return name, nil
}

// networkLabel is what an answer calls the network that it is of.
func networkLabel(f *fabric.Fabric, network string) string {
	return strings.Join(f.NetworksMeant(network), ", ")
}

// networkOfParts is findNetwork, but for parts that lie wholly outside the compute network:
// that would show nothing of them. It also returns the networks that it leaves out.
func networkOfParts(f *fabric.Fabric, parts []fabric.Part, asked string) (network string, others []string, err error) {
	if network, err = findNetwork(f, asked); err != nil {
		return "", nil, err
	}

	others, anyOn := otherNetworks(f.On(network), parts)
	if asked == "" && !anyOn && len(others) > 0 {
		return others[0], others[1:], nil
	}
	return network, others, nil
}

// otherNetworks returns those in which some parts have cables that a network lacks.
func otherNetworks(on *fabric.Fabric, parts []fabric.Part) (names []string, anyOn bool) {
	for _, part := range parts {
		isOn := map[*yang.TopologyLink]bool{}
		if n := on.Node(part.Node.GetId()); n != nil {
			for _, link := range n.Links {
				isOn[link.TopologyLink] = true
			}
		}

		for _, link := range part.Links() {
			switch {
			case !link.CarriesWork():
			case isOn[link.TopologyLink]:
				anyOn = true
			case !slices.Contains(names, link.NetworkName()):
				names = append(names, link.NetworkName())
			}
		}
	}
	slices.Sort(names)
	return names, anyOn
}

// networkOf returns a further sentence of a placement, if there is a choice of networks.
func networkOf(f *fabric.Fabric, request placement.Request) string {
	if len(f.Networks) > 1 {
		return " Network: " + networkLabel(f, request.Network) + "."
	}
	return ""
}

func networksIn(s *mib.Snapshot) []api.Network {
	networks := []api.Network{}
	for row := range mib.All[*yang.TopologyNetwork](s) {
		networks = append(networks, api.Network{
			Name: row.GetName(), Medium: wordOf(row.Medium), Hosts: int(row.GetHosts()), Compute: row.GetCompute(), Stated: row.GetStated(),
		})
	}
	slices.SortFunc(networks, func(a, b api.Network) int { return strings.Compare(a.Name, b.Name) })
	return networks
}
