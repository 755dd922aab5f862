package memory

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// This file says what is remembered of what is seen. An outage leaves less to be seen,
// and that must change no row.

// nodeAsBuilt returns a node's row, given the last one and what is on the map. It may be that
// last one, which is published, so the caller must not change it.
func nodeAsBuilt(old *yang.TopologyBuiltNode, live *yang.TopologyNode) *yang.TopologyBuiltNode {
	row := *old
	row.Id, row.OtherIds = live.Id, union(live.GetId(), old.OtherIds, live.OtherIds)

	// A worse source, or a silent one, only fills in what is not known.
	isBest := old.Source == 0 || live.Source <= old.Source && !live.GetStale()
	choose := func(known, seen *string) *string {
		if seen != nil && *seen != "" && (isBest || known == nil) {
			return seen
		}
		return known
	}

	if isOwnName(live.GetName()) || !isOwnName(old.GetName()) { // A machine that boots may have no name yet.
		row.Name = choose(old.Name, live.Name)
	}
	row.Domain = choose(old.Domain, live.Domain)
	row.Description = choose(old.Description, live.Description)
	row.EnabledCapabilities = cmp.Or(old.EnabledCapabilities, live.EnabledCapabilities)

	if isBest {
		row.Source, row.MemberOf, row.Simulated = live.Source, live.MemberOf, live.Simulated
		row.EnabledCapabilities = cmp.Or(live.EnabledCapabilities, old.EnabledCapabilities)
	}

	// Only a sound host that lists its GPUs can say that they have left their domain.
	if live.NvlinkDomain != nil || isBest && live.IdleGpus != nil && live.State != yang.ComputeStateFault {
		row.NvlinkDomain = live.NvlinkDomain
	}
	if live.State != 0 && (isBest || old.State == 0) {
		takeCapacity(&row, live)
	}

	if row == *old { // As after any change of load.
		return old
	}
	return new(row)
}

// toldBy returns a node's row with the address of the domain that tells of it, if there is one.
func toldBy(row *yang.TopologyBuiltNode, address string) *yang.TopologyBuiltNode {
	if address == "" || address == row.GetVia() {
		return row
	}

	row = new(*row)
	row.Via = yang.TextLeaf(address)
	return row
}

// takeCapacity keeps a host that has lost its devices the host that it was.
func takeCapacity(row *yang.TopologyBuiltNode, live *yang.TopologyNode) {
	row.GeneralMax = most(row.GeneralMax, live.GeneralMax)
	row.GraphicsMax = most(row.GraphicsMax, live.GraphicsMax)
	row.DedicatedMax = most(row.DedicatedMax, live.DedicatedMax)

	hasLostAll := live.State == yang.ComputeStateForwarding && row.GetGraphicsMax()+row.GetDedicatedMax() > 0
	if row.State == 0 || live.State != yang.ComputeStateFault && !hasLostAll {
		row.State = live.State
	}
}

func most(known, seen *uint32) *uint32 {
	if known == nil || seen != nil && *seen > *known {
		return seen
	}
	return known
}

// union returns the texts of two leaves, but for one. Where there is no room for all, the seen ones stay.
func union(except string, known, seen *string) *string {
	have := fabric.Spellings(nil, known)
	all := fabric.Spellings(nil, seen)
	isNew := func(text string) bool { return text != except && !slices.Contains(have, text) }
	if !slices.ContainsFunc(all, isNew) && !slices.Contains(have, except) {
		return known
	}

	if known == nil && !slices.Contains(all, except) {
		return seen
	}
	for _, text := range have {
		if !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return fabric.JoinTexts(slices.DeleteFunc(all, func(text string) bool { return text == except }))
}

// with returns an end, given what is now seen of it. Its port keeps the best name that it has had.
func (e end) with(seen end) end {
	seen.hears = seen.hears || e.hears
	switch {
	case e.port == seen.port:
		seen.doubt = min(e.doubt, seen.doubt)
	case e.doubt == 0 && (seen.doubt != 0 || e.answersTo(seen.port) && !seen.answersTo(e.port)):
		seen.port, seen.doubt, seen.spellings = e.port, 0, union(e.port, seen.spellings, new(seen.port))
	case e.doubt == 0 && !e.isPort(seen):
		return seen
	}

	seen.spellings = union(seen.port, e.spellings, seen.spellings)
	return seen
}

// surest returns a cable's confidence, given the last and the present one. That one
// end has stopped hearing, or a rival for an unnamed port has gone, is no news of it.
func (c *cable) surest(old, now yang.LinkConfidence) yang.LinkConfidence {
	vague := c.ends[0].doubt != 0 || c.ends[1].doubt != 0
	switch {
	case c.hasMuteEnd() && old != 0,
		old == yang.LinkConfidenceConfirmed && now != yang.LinkConfidenceShared,
		old == yang.LinkConfidenceShared,
		old == yang.LinkConfidenceDisputed && vague:
		return old
	}
	return now
}

// hearers returns whether the ends a and b of a link hear.
func hearers(w yang.LinkWitness) [2]bool {
	return [...]bool{w == yang.LinkWitnessA || w == yang.LinkWitnessBoth, w == yang.LinkWitnessB || w == yang.LinkWitnessBoth}
}

var witnesses = map[[2]bool]yang.LinkWitness{
	{true, true}:   yang.LinkWitnessBoth,
	{true, false}:  yang.LinkWitnessA,
	{false, true}:  yang.LinkWitnessB,
	{false, false}: yang.LinkWitnessOperator,
}

func linkAsBuilt(live *yang.TopologyLink) *yang.TopologyBuiltLink {
	return &yang.TopologyBuiltLink{
		Id:    live.Id,
		ANode: live.ANode, APort: live.APort, ASpellings: union(live.GetAPort(), live.ASpellings, live.APortId), ADoubt: live.ADoubt,
		BNode: live.BNode, BPort: live.BPort, BSpellings: union(live.GetBPort(), live.BSpellings, live.BPortId), BDoubt: live.BDoubt,
		SeenBy:     live.SeenBy,
		Medium:     live.Medium,
		Network:    live.Network,
		Speed:      cmp.Or(live.Speed, live.PortSpeed),
		Confidence: live.Confidence,
	}
}

// cableOf returns the cable of a row, or nil if one of its nodes is not known.
func (m *Memory) cableOf(row *yang.TopologyBuiltLink) *cable {
	a, b, hears := m.nodes[row.GetANode()], m.nodes[row.GetBNode()], hearers(row.SeenBy)
	if a == nil || b == nil {
		return nil
	}

	return &cable{
		id: row.Id,
		ends: [...]end{
			{node: a, port: row.GetAPort(), spellings: row.ASpellings, doubt: row.ADoubt, hears: hears[0]},
			{node: b, port: row.GetBPort(), spellings: row.BSpellings, doubt: row.BDoubt, hears: hears[1]},
		},
		medium:     row.Medium,
		network:    row.Network,
		speed:      row.Speed,
		confidence: row.Confidence,
	}
}

func (c *cable) row() *yang.TopologyBuiltLink {
	a, b := c.ends[0], c.ends[1]
	return &yang.TopologyBuiltLink{
		Id:    c.id,
		ANode: a.node.row.Id, APort: yang.TextLeaf(a.port), ASpellings: a.spellings, ADoubt: a.doubt,
		BNode: b.node.row.Id, BPort: yang.TextLeaf(b.port), BSpellings: b.spellings, BDoubt: b.doubt,
		SeenBy:     witnesses[[...]bool{a.hears, b.hears}],
		Medium:     c.medium,
		Network:    c.network,
		Speed:      c.speed,
		Confidence: c.confidence,
	}
}

func (c *cable) lostRow(built *yang.TopologyBuiltLink) *yang.TopologyLostLink {
	a, b := c.ends[0].node.row, c.ends[1].node.row
	return yang.Convert(built, &yang.TopologyLostLink{Since: c.lostSince, NoCarrier: new(c.noCarrier), Domain: a.Domain, AName: a.Name, BName: b.Name})
}

func lostNode(built *yang.TopologyBuiltNode, since *uint32) *yang.TopologyLostNode {
	return yang.Convert(built, &yang.TopologyLostNode{Since: since})
}
