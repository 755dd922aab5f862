package answer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func topology(src source, q api.Topology) (*api.TopologyAnswer, error) {
	s, err := src.readTopology(tablesOf(&yang.TopologyNode{}, &yang.TopologyLink{}, &yang.TopologyAttachment{}, &yang.TopologyTarget{}),
		tablesOf(&yang.TopologySetAside{}, &yang.TopologyUndiscovered{}, &yang.TopologyLostNode{}, &yang.TopologyLostLink{}, &yang.TopologyNetwork{}))
	if err != nil {
		return nil, err
	}

	t := &api.TopologyAnswer{
		Nodes:        nodesIn(s, q.ComputeOnly),
		Networks:     networksIn(s),
		Targets:      each(slices.Collect(mib.All[*yang.TopologyTarget](s)), TargetOf),
		Undiscovered: undiscoveredIn(s),
		Totals:       totalsIn(s),
	}

	labels := t.Labels()
	t.Links = linksIn(s, labels, q.ComputeOnly)
	t.LostNodes, t.LostLinks = lostNodesIn(s, q.ComputeOnly), lostLinksIn(s, q.ComputeOnly)
	if q.ComputeOnly {
		t.Segments, t.SetAside = segmentsIn(s), []api.Sighting{}
	} else {
		t.SetAside = setAsideIn(s, labels)
	}
	return t, nil
}

func nodesIn(s *mib.Snapshot, computeOnly bool) []api.Node {
	nodes := []api.Node{}
	for row := range mib.All[*yang.TopologyNode](s) {
		if computeOnly && !compute.IsComputeNode(row) {
			continue
		}
		nodes = append(nodes, nodeOf(row))
	}

	slices.SortStableFunc(nodes, func(a, b api.Node) int {
		return cmp.Or(text.CompareNatural(a.Domain, b.Domain), text.CompareNatural(a.Name, b.Name))
	})
	return nodes
}

func nodeOf(row *yang.TopologyNode) api.Node {
	return api.Node{
		ID:                row.GetId(),
		OtherIDs:          fabric.SplitTexts(row.GetOtherIds()),
		Name:              row.GetName(),
		Domain:            row.GetDomain(),
		Role:              cmp.Or(row.Role, fabric.RoleOf(row, nil)).String(), // The first release tells none.
		Stale:             row.GetStale(),
		StaleSince:        timeOf(row.StaleSince),
		Source:            wordOf(row.Source),
		Simulated:         row.GetSimulated(),
		ManagementAddress: row.GetManagementAddress(),
		MemberOf:          row.GetMemberOf(),
		Reason:            row.GetReason(),
		Compute:           capacityOf(row),
	}
}

// linksIn returns the links between the nodes that have labels.
func linksIn(s *mib.Snapshot, labels map[string]string, directOnly bool) []api.Link {
	links := []api.Link{}
	for row := range mib.All[*yang.TopologyLink](s) {
		// In the midst of a change, a link may have arrived before its nodes.
		hasEnds := labels[row.GetANode()] != "" && labels[row.GetBNode()] != ""
		isLost := mib.Get(s, &yang.TopologyLostLink{Id: row.Id}) != nil
		if !hasEnds || isLost || (directOnly && !row.GetDirect()) {
			continue
		}
		links = append(links, api.Link{
			A:           api.End{Node: row.GetANode(), Port: row.GetAPort()},
			B:           api.End{Node: row.GetBNode(), Port: row.GetBPort()},
			SeenBy:      wordOf(row.SeenBy),
			Stale:       row.GetStale(),
			CrossDomain: row.GetCrossDomain(),
			Medium:      wordOf(row.Medium),
			Network:     row.GetNetwork(),
			Speed:       row.GetSpeed(),
			Lanes:       row.GetLanes(),
			Confidence:  wordOf(row.Confidence),
			Evidence:    strings.Fields(row.GetEvidence()),
			ASpellings:  fabric.Spellings(row.APortId, row.ASpellings),
			BSpellings:  fabric.Spellings(row.BPortId, row.BSpellings),
			ADoubt:      wordOf(row.ADoubt),
			BDoubt:      wordOf(row.BDoubt),
		})
	}

	slices.SortStableFunc(links, func(x, y api.Link) int {
		return cmp.Or(text.CompareNatural(labels[x.A.Node], labels[y.A.Node]), text.CompareNatural(x.A.Port, y.A.Port))
	})
	return links
}

func lostNodesIn(s *mib.Snapshot, computeOnly bool) []api.LostNode {
	nodes := []api.LostNode{}
	for row := range mib.All[*yang.TopologyLostNode](s) {
		if !computeOnly || compute.TellsOfCompute(&yang.TopologyNode{State: row.State}) {
			nodes = append(nodes, api.LostNode{ID: row.GetId(), Name: row.GetName(), Domain: row.GetDomain(), Since: timeOf(row.Since)})
		}
	}

	slices.SortStableFunc(nodes, func(a, b api.LostNode) int {
		return cmp.Or(text.CompareNatural(a.Domain, b.Domain), text.CompareNatural(a.Name, b.Name))
	})
	return nodes
}

func lostLinksIn(s *mib.Snapshot, directOnly bool) []api.LostLink {
	computes := func(id *string) bool {
		lost := mib.Get(s, &yang.TopologyLostNode{Id: id})
		return compute.IsComputeNode(cmp.Or(mib.Get(s, &yang.TopologyNode{Id: id}), &yang.TopologyNode{State: lost.GetState()}))
	}

	links := []api.LostLink{}
	for row := range mib.All[*yang.TopologyLostLink](s) {
		if directOnly && (!computes(row.ANode) || !computes(row.BNode)) {
			continue
		}
		links = append(links, api.LostLink{
			A:         api.End{Node: row.GetANode(), Port: row.GetAPort()},
			B:         api.End{Node: row.GetBNode(), Port: row.GetBPort()},
			AName:     row.GetAName(),
			BName:     row.GetBName(),
			Since:     timeOf(row.Since),
			NoCarrier: row.GetNoCarrier(),
		})
	}

	slices.SortStableFunc(links, func(x, y api.LostLink) int {
		return cmp.Or(text.CompareNatural(x.AName, y.AName), text.CompareNatural(x.A.Port, y.A.Port))
	})
	return links
}

func setAsideIn(s *mib.Snapshot, labels map[string]string) []api.Sighting {
	sightings := []api.Sighting{}
	for row := range mib.All[*yang.TopologySetAside](s) {
		sightings = append(sightings, api.Sighting{
			At:        api.End{Node: row.GetNode(), Port: row.GetPort()},
			Heard:     api.End{Node: row.GetHeardNode(), Port: row.GetHeardPort()},
			HeardName: row.GetHeardName(),
			Reason:    wordOf(row.Reason),
		})
	}

	slices.SortStableFunc(sightings, func(x, y api.Sighting) int {
		return cmp.Or(
			text.CompareNatural(labels[x.At.Node], labels[y.At.Node]),
			text.CompareNatural(x.At.Port, y.At.Port),
			text.CompareNatural(x.HeardName, y.HeardName),
		)
	})
	return sightings
}

// segmentsIn relies on the table's order, which keeps the rows of a segment together.
func segmentsIn(s *mib.Snapshot) []api.Segment {
	segments := []api.Segment{}
	for row := range mib.All[*yang.TopologyAttachment](s) {
		if len(segments) == 0 || segments[len(segments)-1].ID != row.GetSegment() {
			segments = append(segments, api.Segment{ID: row.GetSegment()})
		}
		last := &segments[len(segments)-1]
		last.Nodes = append(last.Nodes, row.GetNode())
	}
	return segments
}

func undiscoveredIn(s *mib.Snapshot) (all []api.Undiscovered) {
	for row := range mib.All[*yang.TopologyUndiscovered](s) {
		all = append(all, api.Undiscovered{
			ChassisID: row.GetChassisId(),
			Name:      row.GetName(),
			Addresses: strings.Fields(row.GetAddresses()),
			Reason:    wordOf(row.Reason),
		})
	}

	slices.SortStableFunc(all, func(a, b api.Undiscovered) int { return text.CompareNatural(a.Name, b.Name) })
	return all
}

func totalsIn(s *mib.Snapshot) api.Totals {
	row := mib.Get(s, &yang.TopologyTotals{})
	return api.Totals{
		General:         api.Total{Max: row.GetGeneralMax(), Free: row.GetGeneralFree()},
		Graphics:        api.Total{Max: row.GetGraphicsMax(), Free: row.GetGraphicsFree()},
		Dedicated:       api.Total{Max: row.GetDedicatedMax(), Free: row.GetDedicatedFree()},
		IdleGPUs:        row.GetIdleGpus(),
		UnresolvedLinks: row.GetUnresolvedLinks(),
	}
}
