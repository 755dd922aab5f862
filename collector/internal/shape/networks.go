package shape

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// assumedSpeed, in Mb/s, is that of a network's cables if none of them tells its own.
const assumedSpeed = 25_000

var networkName = yang.ColumnFor[*yang.TopologyNetwork]("name")

// A service is what some switches give to hosts.
type service struct {
	cables  map[*fabric.Node][]*fabric.Link // By host.
	fastest uint32
}

func (s *service) add(host *fabric.Node, link *fabric.Link) {
	if s.cables == nil {
		s.cables = map[*fabric.Node][]*fabric.Link{}
	}
	s.cables[host] = append(s.cables[host], link)
	s.fastest = max(s.fastest, link.GetSpeed())
}

func hasGPUs(n *fabric.Node) bool { return n.GetGraphicsMax()+n.GetDedicatedMax() > 0 }

// workers returns the hosts that have GPUs or, if none is known to, all.
func (s *service) workers() []*fabric.Node {
	hosts := slices.Collect(maps.Keys(s.cables))
	if slices.ContainsFunc(hosts, hasGPUs) {
		return slices.DeleteFunc(hosts, func(n *fabric.Node) bool { return !hasGPUs(n) })
	}
	return hosts
}

func (s *service) bandwidth(hosts ...*fabric.Node) (sum uint64) {
	for _, host := range hosts {
		for _, link := range s.cables[host] {
			sum += uint64(cmp.Or(link.GetSpeed(), s.fastest, assumedSpeed))
		}
	}
	return sum
}

// A network is a row of /topology/network, with what ranks it.
type network struct {
	service
	row *yang.TopologyNetwork
	// The bandwidth that it gives.
	toGPUs, toWorkers uint64
}

// inferNetworks gives each switch its network, and each host the best of its own.
// It needs the tiers and the roles.
func inferNetworks(f *fabric.Fabric, cfg Config) {
	for _, link := range f.Links {
		for _, n := range []*fabric.Node{link.A, link.B} {
			if n.IsSwitch() && link.CarriesWork() && link.IsSwept() {
				n.Network = link.NetworkName()
			}
		}
	}
	divideEthernet(f)

	served := map[*fabric.Node]*network{} // By a compute network.
	domains := map[string]bool{}          // That have one.
	for _, net := range rankNetworks(f, cfg.ComputeNetwork) {
		isWanted, isBetter := net.compare(served, domains)
		isCompute := net.row.GetStated() || cfg.ComputeNetwork == "" && (isWanted || isBetter)

		net.row.Compute, net.row.Hosts = &isCompute, new(uint32(len(net.cables)))
		f.Networks = append(f.Networks, net.row)
		for host := range net.cables {
			switch {
			case isCompute && (served[host] == nil || isBetter):
				host.Network, served[host] = net.row.GetName(), net
				domains[host.GetDomain()] = true
			case host.Network == "":
				host.Network = net.row.GetName()
			}
		}
	}
}

// compare reports whether most of a network's workers still need a compute network: they have
// GPUs, or their domain has none. It also reports whether it gives the others more than theirs
// does, which may be a larger hall's, and to them only a front end.
func (net *network) compare(served map[*fabric.Node]*network, domains map[string]bool) (isWanted, isBetter bool) {
	var have, offered uint64
	workers, unserved := net.workers(), 0
	for _, host := range workers {
		if other := served[host]; other != nil {
			have, offered = have+other.bandwidth(host), offered+net.bandwidth(host)
		} else if hasGPUs(host) || !domains[host.GetDomain()] {
			unserved++
		}
	}
	return 2*unserved > len(workers), offered > have
}

// rankNetworks returns the best first. The one that the operator states is among them
// though it has no cable, so that no other is taken for it.
func rankNetworks(f *fabric.Fabric, stated string) []*network {
	byName := map[string]*network{}
	for _, link := range f.Links {
		if !link.CarriesWork() {
			continue
		}

		name := link.NetworkName()
		if byName[name] == nil {
			byName[name] = &network{row: &yang.TopologyNetwork{Name: &name, Medium: link.Medium}}
		}
		for _, n := range []*fabric.Node{link.A, link.B} {
			if !n.IsSwitch() {
				byName[name].add(n, link)
			}
		}
	}

	all := slices.Collect(maps.Values(byName))
	for _, net := range all {
		workers := net.workers()
		net.toWorkers = net.bandwidth(workers...)
		if slices.ContainsFunc(workers, hasGPUs) {
			net.toGPUs = net.toWorkers
		}
	}
	slices.SortFunc(all, func(a, b *network) int {
		return cmp.Or(cmp.Compare(b.toGPUs, a.toGPUs), cmp.Compare(b.toWorkers, a.toWorkers), text.CompareNatural(a.row.GetName(), b.row.GetName()))
	})
	if stated == "" {
		return all
	}

	first := &network{row: &yang.TopologyNetwork{Name: &stated}}
	if i := slices.IndexFunc(all, func(net *network) bool { return strings.EqualFold(net.row.GetName(), stated) }); i >= 0 {
		first = all[i]
		all = slices.Delete(all, i, i+1)
	}
	first.row.Stated = new(true)
	return slices.Insert(all, 0, first)
}

// shapeNetworks infers the rails and the groups of each network by itself.
func shapeNetworks(f *fabric.Fabric, cfg Config) {
	var groups []*fabric.Group
	for _, row := range f.Networks {
		part := f.Select(row.GetName())
		inferRails(part, cfg)
		inferSweptRails(part, cfg)
		inferGroups(part, row.GetName())
		if part == f {
			return
		}

		groups = append(groups, part.Groups...)
		for _, shaped := range part.Nodes {
			switch n := f.Node(shaped.GetId()); {
			case n.Network == row.GetName():
				n.Rail, n.Group = shaped.Rail, shaped.Group
			case shaped.Group != nil:
				n.FurtherGroups = append(n.FurtherGroups, shaped.Group)
			}
		}
	}
	f.Groups = groups
}
