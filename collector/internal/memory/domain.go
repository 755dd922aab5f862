package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A controller has a memory of its own, for the time that a domain is away. While a
// domain answers, its map and what it has lost are all that it remembers.

// linger lets the rest of a domain's change arrive before something counts as forgotten there.
const linger = time.Second

// A telling is how much a domain's word is worth.
type telling int

const (
	partial   telling = iota // It has more to tell.
	mapOnly                  // It has told all that it sees, and remembers nothing.
	wholeWord                // It has told all that it sees or remembers.
)

// A word is a row of a domain's tables of what is lost.
type word struct {
	by *target
	id string
}

func (w word) onNode() *yang.TopologyLostNode {
	return mib.Get(w.by.report, &yang.TopologyLostNode{Id: &w.id})
}

func (w word) onCable() *yang.TopologyLostLink {
	return mib.Get(w.by.report, &yang.TopologyLostLink{Id: &w.id})
}

func (m *Memory) hearDomain(t *target, d mib.Delta) {
	theirs, survey := mib.Get(d.After, &yang.TopologyMemory{}), mib.Get(d.After, &yang.TopologySurvey{})
	isSurveying := survey != nil && !survey.GetComplete()
	m.surveying.keep(t, isSurveying && !theirs.GetComplete() && d.After.Contact().Fresh)

	was := t.telling
	switch {
	case theirs.GetSettled():
		t.telling = wholeWord
	case theirs == nil && !isSurveying:
		t.telling = mapOnly
	default:
		t.telling = partial
	}
	if t.telling != was {
		m.touchMissing()
	}

	m.news = append(m.news, news{from: t, Delta: d})
}

// news is a change of a domain, which waits for the map to have followed it.
type news struct {
	mib.Delta
	from *target
}

func (m *Memory) followDomains() {
	for _, d := range m.news {
		for before, after := range mib.Changes[*yang.TopologyLostNode](d.Delta) {
			m.followLostNode(d.from, before, after)
		}
		for before, after := range mib.Changes[*yang.TopologyLostLink](d.Delta) {
			m.followLostLink(d.from, before, after)
		}
	}
	m.news = nil
}

func (m *Memory) followLostNode(t *target, before, after *yang.TopologyLostNode) {
	said := word{by: t, id: cmp.Or(after, before).GetId()}
	if n := m.toldNodes[said]; n != nil {
		n.told = slices.DeleteFunc(n.told, func(other word) bool { return other == said })
		n.touch(m)
	}
	delete(m.toldNodes, said)

	if after != nil {
		m.tellOfNode(m.hearOfNode(t, yang.Convert(after, &yang.TopologyBuiltNode{})), said)
	}
}

func (m *Memory) tellOfNode(n *node, words ...word) {
	n.told = append(n.told, words...)
	for _, said := range words {
		m.toldNodes[said] = n
	}
	n.touch(m)
}

// hearOfNode takes in a node that a domain remembers, and returns it as it is known here.
func (m *Memory) hearOfNode(t *target, theirs *yang.TopologyBuiltNode) *node {
	n := cmp.Or(m.nodes[theirs.GetId()], only(m.aliases[theirs.GetId()], func(n *node) bool {
		return !namesDiffer(n.row.GetName(), theirs.GetName())
	}))
	if n == nil {
		n = m.addNode(&yang.TopologyBuiltNode{Id: theirs.Id})
	}

	heard := fabric.NodeAsBuilt(theirs)
	heard.Id = n.row.Id
	row := nodeAsBuilt(n.row, heard)
	if row.Via == nil || row.Source != n.row.Source {
		row = toldBy(row, t.address)
	}
	m.revise(n, row)
	return n
}

func (m *Memory) followLostLink(t *target, before, after *yang.TopologyLostLink) {
	said := word{by: t, id: cmp.Or(after, before).GetId()}
	if c := m.toldCables[said]; c != nil {
		c.told = slices.DeleteFunc(c.told, func(other word) bool { return other == said })
		c.touch(m)
	}
	delete(m.toldCables, said)
	if after == nil {
		return
	}

	// Its nodes may come in a later message.
	row := yang.Convert(after, &yang.TopologyBuiltLink{})
	row.ANode = m.hearOfNode(t, &yang.TopologyBuiltNode{Id: after.ANode, Name: after.AName, Source: yang.NodeSourceNeighbor}).row.Id
	row.BNode = m.hearOfNode(t, &yang.TopologyBuiltNode{Id: after.BNode, Name: after.BName, Source: yang.NodeSourceNeighbor}).row.Id

	m.tellOfCable(m.adoptCable(m.cableOf(row)), said)
}

func (m *Memory) tellOfCable(c *cable, words ...word) {
	c.told, c.provisional = append(c.told, words...), c.provisional && len(words) == 0
	for _, said := range words {
		m.toldCables[said] = c
	}
	c.touch(m)
}

// toldSince returns when a domain found a cable to be lost, or nil.
func (c *cable) toldSince() *uint32 {
	if len(c.told) == 0 {
		return nil
	}
	return new(c.told[0].onCable().GetSince())
}

// touchMissing has all judged again that its own domain does not show.
func (m *Memory) touchMissing() {
	for p := range m.absent {
		p.touch(m)
	}
	for n := range m.overheard {
		n.touch(m)
	}
}

// silentInDomain is Silent for a node that only another domain than its own shows.
func (m *Memory) silentInDomain(n *node) (since uint32, silent bool) {
	if n == nil || n.row.Source == yang.NodeSourceNeighbor {
		return 0, false
	}

	if len(n.told) > 0 {
		since = n.told[0].onNode().GetSince()
		return since, !m.hasPassed(n, timeOf(since).Add(m.config.ForgetAfter))
	}
	if t := m.targets[n.row.GetVia()]; t != nil {
		return m.silentSince(t), t.outranks || t.answers() && t.telling == partial
	}
	return 0, false
}

// domainsVerdict judges a part that is off the map, and that no domain says is lost,
// by the domains that told of its nodes.
func (m *Memory) domainsVerdict(p part, untold *time.Time, nodes ...*node) verdict {
	var domains []*target
	for _, n := range nodes {
		if t := m.targets[n.row.GetVia()]; t != nil && !t.row.GetForgotten() {
			domains = append(domains, t)
		}
	}

	isVisitor := slices.ContainsFunc(nodes, func(n *node) bool { return m.statusOf(n) != remembered })
	switch {
	case len(domains) == 0:
		return gone
	case slices.ContainsFunc(domains, func(t *target) bool { return t.isUntried() || t.answers() && t.telling == partial }):
		*untold = time.Time{}
		return unknown
	case !isVisitor && slices.ContainsFunc(domains, func(t *target) bool { return !t.answers() || t.telling == mapOnly }):
		*untold = time.Time{}
		return lost
	}
	return m.goneSoon(p, untold)
}

// goneSoon gives up a part of which no domain has told for a moment.
func (m *Memory) goneSoon(p part, untold *time.Time) verdict {
	*untold = cmp.Or(*untold, m.now)
	if m.hasPassed(p, untold.Add(linger)) {
		return gone
	}
	return unknown
}
