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

var networkName = yang.ColumnFor[*yang.TopologyNetwork]("name")

// A division is that of a fabric into networks.
type division struct {
	systems []*system
	seats   map[*fabric.Node]seat
	classes map[string]*class

	media  map[string]yang.LinkMedium // Of each network that has a cable.
	ranked []string                   // The best first.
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
func inferNetworks(f *fabric.Fabric, cfg Config) *division {
	for _, link := range f.Links {
		for _, n := range []*fabric.Node{link.A, link.B} {
			if n.IsSwitch() && link.CarriesWork() && link.IsSwept() {
				n.Network = link.NetworkName()
			}
		}
	}

	d := &division{seats: map[*fabric.Node]seat{}, classes: map[string]*class{}, media: map[string]yang.LinkMedium{}}
	d.findSystems(f)
	classes := map[*fabric.Node]*class{}
	for _, n := range f.Nodes {
		if !n.IsSwitch() {
			classes[n] = d.count(n, +1)
		}
	}

	for s, name := range d.divideEthernet() {
		s.network = name
	}
	for n, seat := range d.seats {
		n.Network = seat.system.network
	}
	for _, link := range slices.Backward(f.Links) {
		if link.CarriesWork() {
			d.media[link.NetworkName()] = link.Medium
		}
	}

	f.Networks, _ = d.choose(cfg)
	d.ranked = namesOf(f.Networks)
	for host, c := range classes {
		host.Network = c.network
	}
	return d
}

func namesOf(networks []*yang.TopologyNetwork) (names []string) {
	for _, row := range networks {
		names = append(names, row.GetName())
	}
	return names
}

// review returns the networks after a change of the classes, and whether all but a new class are on the same as before.
func (d *division) review(cfg Config) (networks []*yang.TopologyNetwork, isAlike bool) {
	for s, name := range d.divideEthernet() {
		if s.network != name {
			return nil, false
		}
	}

	networks, isAlike = d.choose(cfg)
	return networks, isAlike && slices.Equal(namesOf(networks), d.ranked)
}

// choose returns the networks, the best first, and gives each class its own. It reports whether
// all that had one keep it.
func (d *division) choose(cfg Config) (rows []*yang.TopologyNetwork, isAlike bool) {
	best := map[*class]string{}
	served := map[*class]*network{} // By a compute network.
	domains := map[string]bool{}    // That have one.
	for _, net := range d.rank(cfg.ComputeNetwork) {
		isWanted, isBetter := net.compare(served, domains)
		isCompute := net.row.GetStated() || cfg.ComputeNetwork == "" && (isWanted || isBetter)

		net.row.Compute, net.row.Hosts = &isCompute, new(uint32(hostsIn(net.served())))
		rows = append(rows, net.row)
		for c := range net.speeds {
			switch {
			case isCompute && (served[c] == nil || isBetter):
				best[c], served[c] = net.row.GetName(), net
				domains[c.domain] = true
			case best[c] == "":
				best[c] = net.row.GetName()
			}
		}
	}

	isAlike = true
	for c, name := range best {
		isAlike = isAlike && (c.network == "" || c.network == name)
		c.network = name
	}
	return rows, isAlike
}

// compare reports whether most of a network's workers still need a compute network: they have
// GPUs, or their domain has none. It also reports whether it gives the others more than theirs
// does, which may be a larger hall's, and to them only a front end.
func (net *network) compare(served map[*class]*network, domains map[string]bool) (isWanted, isBetter bool) {
	var have, offered uint64
	workers, unserved := net.workers(), 0
	for _, c := range workers {
		if other := served[c]; other != nil {
			have, offered = have+other.bandwidth(c), offered+net.bandwidth(c)
		} else if c.hasGPUs || !domains[c.domain] {
			unserved += c.hosts
		}
	}
	return 2*unserved > hostsIn(workers), offered > have
}

// rank returns the best first. The one that the operator states is among them
// though it has no cable, so that no other is taken for it.
func (d *division) rank(stated string) []*network {
	byName := map[string]*network{}
	for name, medium := range d.media {
		byName[name] = &network{row: &yang.TopologyNetwork{Name: &name, Medium: medium}}
	}
	for _, c := range d.classes {
		for _, own := range c.cables {
			byName[own.networkName()].add(c, own.speed)
		}
	}

	all := slices.Collect(maps.Values(byName))
	for _, net := range all {
		workers := net.workers()
		net.toWorkers = net.bandwidth(workers...)
		if anyHasGPUs(workers) {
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
