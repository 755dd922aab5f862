package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/topology/devices"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/yang"
)

// A claim is what one speaker says of its node.
type claim struct {
	row  *yang.TopologyNode
	from *speaker
}

// claims returns those of a node's speakers, the best first. They hold until the next call.
func (g *Graph) claims(n *node) []claim {
	room := &g.claimRoom
	room.rows = slices.Grow(room.rows[:0], len(n.speakers))[:len(n.speakers)]
	room.claims = room.claims[:0]

	for i, s := range n.speakers {
		if row := s.claim(&room.rows[i]); row != nil {
			room.claims = append(room.claims, claim{row: row, from: s})
		}
	}

	slices.SortFunc(room.claims, compareClaims)
	return room.claims
}

// A claimRoom is used again for each node, since a switch has a claim from every neighbour.
type claimRoom struct {
	claims []claim
	rows   []yang.TopologyNode
}

// claim returns what a speaker says of its node, or nil. Unless a domain has made that row, it is made in the one given.
func (s *speaker) claim(row *yang.TopologyNode) *yang.TopologyNode {
	r, n := s.report, s.node
	if relayed, ok := s.row.(*yang.TopologyNode); ok {
		return r.relayed(relayed)
	} else if s.row == nil {
		return nil
	}

	*row = yang.TopologyNode{Id: &n.id, Domain: r.domainLeaf(), Stale: yang.FlagLeaf(false)}
	switch told := s.row.(type) {
	case *yang.ComputeLocal:
		row.Source, row.Simulated, row.Reason = yang.NodeSourceSelf, onlyIf(told.GetSimulated()), told.Reason
		row.Name, row.AdvertisedName = told.Name, told.AdvertisedName
		if told.AdvertisedName != nil && names.IsDefault(told.GetName()) {
			row.Name, row.AdvertisedName = told.AdvertisedName, nil
		}
		row.Description = told.Description
		row.ManagementAddress = told.ManagementAddress
		row.EnabledCapabilities = told.EnabledCapabilities
	case *yang.ComputeRemote:
		row.Source, row.Simulated = yang.NodeSourceNeighbor, onlyIf(told.GetSystemDescription() == compute.SimulatedDescription)
		if devices.IsName(told.GetSystemName()) {
			row.Name = told.SystemName
		}
		row.Description = told.SystemDescription
		row.ManagementAddress = told.ManagementAddress
		row.EnabledCapabilities = told.EnabledCapabilities
	case *yang.ComputeMember:
		if n == r.self.node {
			return nil
		}
		row.Source, row.Name = yang.NodeSourceGroup, told.Name
		if told.GetStale() {
			row.Stale, row.StaleSince = yang.FlagLeaf(true), told.StaleSince // Which outranks a neighbour's last frame.
		} else {
			row.MemberOf = &r.self.node.id
		}
	}

	if row.GetEnabledCapabilities() == 0 {
		row.EnabledCapabilities = nil
	}
	setCapacity(row, s.row.(withCapacity))
	row.Role = fabric.RoleOf(row, n.position)
	return r.aged(row)
}

// relayed returns a domain's row as a claim, sharing it where it can.
func (r *report) relayed(row *yang.TopologyNode) *yang.TopologyNode {
	if !r.stale && row.Domain != nil {
		return row
	}
	row = new(*row)
	row.Domain = cmp.Or(row.Domain, r.domainLeaf())
	return r.aged(row)
}

// compareClaims puts the best first. A node's own word outranks a neighbour's
// even when stale: the neighbour may only be holding its last frame.
func compareClaims(a, b claim) int {
	if order := cmp.Or(
		cmp.Compare(a.row.Source, b.row.Source),
		sorting.FalseFirst(a.row.GetStale(), b.row.GetStale()),
		sorting.FalseFirst(a.row.State == 0, b.row.State == 0),
		sorting.FalseFirst(a.from.account.CDP, b.from.account.CDP),
		cmp.Compare(b.row.GetStaleSince(), a.row.GetStaleSince()),
	); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.row.GetDomain(), b.row.GetDomain()), a.from.compare(b.from.fact))
}

// merged returns the best claim, with what it lacks taken from the others, and
// with its role here. A domain's row is shared where that changes nothing.
func (n *node) merged(claims []claim) *yang.TopologyNode {
	best := claims[0].row
	_, isRelayed := claims[0].from.row.(*yang.TopologyNode)
	if isRelayed && len(claims) == 1 && !claims[0].from.hasOtherID() && best.Segment == nil && best.Role == fabric.RoleOf(best, n.position) {
		return best
	}

	row := *best
	row.Id, row.Segment, row.OtherIds = &n.id, nil, n.otherIDs(claims)
	for _, other := range claims[1:] {
		fill(&row.Name, other.row.Name)
		fill(&row.Description, other.row.Description)
		fill(&row.ManagementAddress, other.row.ManagementAddress)
		row.EnabledCapabilities = cmp.Or(row.EnabledCapabilities, other.row.EnabledCapabilities)
		if other.row.GetStale() && !row.GetStale() {
			continue // Stale figures must not pass for fresh ones.
		}

		fill(&row.MemberOf, other.row.MemberOf)
		if row.State == 0 {
			setCapacity(&row, other.row)
		}
	}

	row.Role = fabric.RoleOf(&row, n.position)
	return &row
}

func fill(leaf **string, other *string) {
	if other != nil && (*leaf == nil || **leaf == "") {
		*leaf = other
	}
}

// hasOtherID reports whether a speaker adds to its node's other IDs.
func (s *speaker) hasOtherID() bool {
	return s.account.ChassisID != s.node.id || len(s.account.OtherIDs) > 0 && !s.account.Relayed
}

func (n *node) otherIDs(claims []claim) *string {
	var ids []string
	for _, c := range claims {
		if id := c.from.account.ChassisID; id != n.id {
			ids = append(ids, id)
		}
		ids = append(ids, c.from.account.OtherIDs...)
	}

	slices.Sort(ids)
	return fabric.JoinTexts(slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == n.id || !devices.IsName(id) }))
}

// withCapacity is a row that uses the grouping capacity.
type withCapacity interface {
	GetState() yang.ComputeState
	GetGeneralMax() uint32
	GetGeneralRemaining() uint32
	GetGraphicsMax() uint32
	GetGraphicsRemaining() uint32
	GetDedicatedMax() uint32
	GetDedicatedRemaining() uint32
}

func setCapacity(row *yang.TopologyNode, from withCapacity) {
	row.State = from.GetState()
	if row.State == 0 {
		return
	}
	amounts := &[...]uint32{
		from.GetGeneralMax(), from.GetGeneralRemaining(),
		from.GetGraphicsMax(), from.GetGraphicsRemaining(),
		from.GetDedicatedMax(), from.GetDedicatedRemaining(),
	}
	row.GeneralMax, row.GeneralRemaining = &amounts[0], &amounts[1]
	row.GraphicsMax, row.GraphicsRemaining = &amounts[2], &amounts[3]
	row.DedicatedMax, row.DedicatedRemaining = &amounts[4], &amounts[5]
}
