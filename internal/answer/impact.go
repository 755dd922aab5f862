package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/impact"
	"github.com/rackvane/rackvane/mib"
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

	steady := fabric.Steady(s)
	parts, err := fabric.Known(steady).FindAll(q.Node)
	if err != nil {
		return nil, nameError(err)
	}
	for _, part := range parts {
		if err := part.CheckCabled(); err != nil {
			return nil, Errorf(api.ErrNotFound, "%v", err)
		}
	}

	network, others, err := networkOfParts(fabric.Known(steady), parts, q.Network)
	if err != nil {
		return nil, err
	}

	whole := fabric.Working(steady)
	f := whole.On(network)
	nodes, links := liveOf(f, parts)
	effect := impact.Of(f, nodes, links)

	// A host may reach its lender over any network.
	anywhere := effect
	if f != whole && s.Len(yang.TableFor[*yang.PoolEntity]()) > 0 {
		allNodes, allLinks := liveOf(whole, parts)
		anywhere = impact.Of(whole, allNodes, allLinks)
	}

	affected := func(n *fabric.Node) api.AffectedNode { return affectedPart(s, fabric.Part{Node: n}) }
	failing := each(parts, func(part fabric.Part) api.AffectedNode { return affectedPart(s, part) })
	return &api.ImpactAnswer{
		Network:       networkLabel(f, network),
		OtherNetworks: others,
		Node:          failing[0],
		Others:        failing[1:],
		NotLive:       countNotLive(s, parts),
		CutOff:        each(effect.CutOff, affected),
		Degraded:      each(effect.Degraded, affected),
		LostRails:     each(effect.LostRails, lostRailOf),
		SplitRails:    each(effect.Splits, splitRailOf),
		LessBandwidth: each(effect.Narrowed, narrowingOf),
		LostEntities:  Entities(s, func(e *yang.PoolEntity) bool { return isLost(whole, anywhere, e) }),
		Jobs:          hitJobs(s, slices.Concat(nodes, effect.CutOff), effect.Degraded),
	}, nil
}

// liveOf returns what the working fabric has of some parts.
func liveOf(working *fabric.Fabric, parts []fabric.Part) (nodes []*fabric.Node, links []*fabric.Link) {
	for _, part := range parts {
		switch n := working.Node(part.Node.GetId()); {
		case n == nil:
		case part.Port == "":
			nodes = append(nodes, n)
		default:
			links = append(links, fabric.Part{Node: n, Port: part.Port}.Links()...)
		}
	}
	return nodes, links
}

func countNotLive(s *mib.Snapshot, parts []fabric.Part) int {
	found := map[*fabric.Link]bool{}
	for _, part := range parts {
		for _, link := range part.Links() {
			if link.CarriesWork() && !fabric.IsLive(s, link.TopologyLink) {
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

	lenders := poolNodes(f, e.GetNode(), e.GetDomain())
	return slices.ContainsFunc(poolNodes(f, e.GetHost(), e.GetDomain()), func(host *fabric.Node) bool {
		return slices.ContainsFunc(lenders, func(lender *fabric.Node) bool { return effect.Parts(host, lender) })
	})
}

// poolNodes returns the nodes that a domain's pool may mean by a name.
func poolNodes(f *fabric.Fabric, name, domain string) []*fabric.Node {
	named := f.Directory().Matches(name)
	if len(named) == 1 {
		return named
	}
	return slices.DeleteFunc(named, func(n *fabric.Node) bool { return n.GetDomain() != domain })
}

// affectedPart gives a node the capacity that it has in s, unless it is lost.
func affectedPart(s *mib.Snapshot, part fabric.Part) api.AffectedNode {
	n := part.Node
	return api.AffectedNode{
		Name:    n.Label(),
		ID:      n.GetId(),
		Port:    part.Port,
		Domain:  n.GetDomain(),
		Compute: capacityOf(cmp.Or(mib.Get(s, &yang.TopologyNode{Id: n.Id}), n.TopologyNode)),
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
