package answer

import (
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/impact"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/yang"
)

func impactOf(src source, q api.Impact) (*api.ImpactAnswer, error) {
	if q.Node == "" {
		return nil, Errorf(api.ErrInvalid, "`node` is missing; name the node that fails")
	}

	s, err := src.readTopology(fabric.KnownTables(), assignmentTables, tablesOf(&yang.PoolEntity{}))
	if err != nil {
		return nil, err
	}

	whole, giveBack := fabric.Borrow(s)
	defer giveBack()

	parts, err := whole.FindAll(q.Node)
	if err != nil {
		return nil, nameError(err)
	}
	for _, part := range parts {
		if err := part.CheckCabled(); err != nil {
			return nil, Errorf(api.ErrNotFound, "%v", err)
		}
	}

	network, others, err := networkOfParts(whole, parts, q.Network)
	if err != nil {
		return nil, err
	}

	f := whole.On(network)
	nodes, links := liveOf(f, parts)
	effect := impact.Of(f, nodes, links)

	// A host may reach its lender over any network.
	anywhere := effect
	if f != whole && s.Len(yang.TableFor[*yang.PoolEntity]()) > 0 {
		allNodes, allLinks := liveOf(whole, parts)
		anywhere = impact.Of(whole, allNodes, allLinks)
	}

	affected := func(n *fabric.Node) api.AffectedNode { return affectedPart(fabric.Part{Node: n}) }
	failing := each(parts, affectedPart)
	return &api.ImpactAnswer{
		Network:       networkLabel(f, network),
		OtherNetworks: others,
		Node:          failing[0],
		Others:        failing[1:],
		NotLive:       countNotLive(parts),
		CutOff:        each(effect.CutOff, affected),
		Degraded:      each(effect.Degraded, affected),
		LostRails:     each(effect.LostRails, lostRailOf),
		SplitRails:    each(effect.Splits, splitRailOf),
		LessBandwidth: each(effect.Narrowed, narrowingOf),
		LostEntities:  Entities(s, func(e *yang.PoolEntity) bool { return isLost(whole, anywhere, e) }),
		Jobs:          hitJobs(s, whole, slices.Concat(nodes, effect.CutOff), effect.Degraded),
	}, nil
}

// liveOf returns what a graph has of some parts, less the nodes that have left the map.
func liveOf(f *fabric.Fabric, parts []fabric.Part) (nodes []*fabric.Node, links []*fabric.Link) {
	for _, part := range parts {
		switch n := f.Node(part.Node.GetId()); {
		case n == nil || !n.IsOnMap():
		case part.Port == "":
			nodes = append(nodes, n)
		default:
			links = append(links, fabric.Part{Node: n, Port: part.Port}.Links()...)
		}
	}
	return nodes, links
}

func countNotLive(parts []fabric.Part) int {
	found := map[*fabric.Link]bool{}
	for _, part := range parts {
		for _, link := range part.Links() {
			if link.CarriesWork() && (link.Lost != nil || link.GetStale()) {
				found[link] = true
			}
		}
	}
	return len(found)
}

func isLost(f *fabric.Fabric, effect impact.Impact, e *yang.PoolEntity) bool {
	if e.State != yang.EntityStateActive {
		return false
	}

	lenders := poolNodesOnMap(f, e.GetNode(), e.GetDomain())
	return slices.ContainsFunc(poolNodesOnMap(f, e.GetHost(), e.GetDomain()), func(host *fabric.Node) bool {
		return slices.ContainsFunc(lenders, func(lender *fabric.Node) bool { return effect.Parts(host, lender) })
	})
}

// poolNodesOnMap lets no lost node hide one that the name fits less well.
func poolNodesOnMap(f *fabric.Fabric, name, domain string) []*fabric.Node {
	named := f.Directory().Matches(name)
	if slices.ContainsFunc(named, func(n *fabric.Node) bool { return !n.IsOnMap() }) {
		type key struct{}
		named = fabric.Derived(f, key{}, func() *names.Index[*fabric.Node] { return fabric.DirectoryOf(f.OnMap()) }).Matches(name)
	}
	return poolNodes(named, domain)
}

// poolNodes returns those of the nodes that a name fits which a domain's pool may mean.
func poolNodes(named []*fabric.Node, domain string) []*fabric.Node {
	if len(named) == 1 {
		return named
	}
	return slices.DeleteFunc(named, func(n *fabric.Node) bool { return n.GetDomain() != domain })
}

func affectedPart(part fabric.Part) api.AffectedNode {
	n := part.Node
	return api.AffectedNode{
		Name:    n.Label(),
		ID:      n.GetId(),
		Port:    part.Port,
		Domain:  n.GetDomain(),
		Compute: capacityOf(n.TopologyNode),
		Stale:   n.GetStale(),
	}
}

func lostRailOf(lost impact.LostRail) api.LostRail {
	return api.LostRail{Name: lost.Host.Label(), ID: lost.Host.GetId(), Port: lost.Port, Rail: lost.Rail}
}

func splitRailOf(split impact.Split) api.SplitRail {
	return api.SplitRail{Rail: split.Rail, Parts: each(split.Parts, func(part impact.Part) api.RailPart {
		return api.RailPart{Leaves: each(part.Leaves, (*fabric.Node).Label), Hosts: each(part.Hosts, (*fabric.Node).Label)}
	})}
}

func narrowingOf(n impact.Narrowing) api.Narrowing {
	return api.Narrowing{Name: n.Node.Label(), ID: n.Node.GetId(), Before: n.Before, After: n.After}
}
