package topology

import (
	"github.com/rackvane/rackvane/collector/internal/topology/devices"
	"github.com/rackvane/rackvane/yang"
)

// A speaker is a device as one row of one report tells of it. Its row is nil if a
// domain only mentions it, in a link or in its inventory.
type speaker struct {
	fact
	relayedID string // What a domain calls it.
	hearings  []*hearing
	stock     []*yang.TopologyInventory

	account devices.Account
	node    *node // Nil until it is identified, and for one that identifies nobody.

	indexed, toSign bool
	met             uint64 // The last round that has found its circle.
}

// restate takes a new version of a speaker's row, which says nothing new of who it is.
func (g *Graph) restate(s *speaker, row yang.Row) {
	s.row = row
	if s.node != nil {
		g.pending.merge.Add(s.node)
	}
}

// reconsider has a speaker's node and its cables settled again. It may be nil.
func (g *Graph) reconsider(s *speaker) {
	if s == nil {
		return
	}

	g.restate(s, s.row)
	for _, h := range s.hearings {
		if h.pair != nil {
			g.pending.read.Add(h.pair)
		}
	}
}

// signAround notes a change in who a speaker says it is, which also shows in the
// cables of those that it hears.
func (g *Graph) signAround(s *speaker) {
	g.pending.sign.Add(s)
	for _, h := range s.hearings {
		g.pending.sign.Add(h.other(s))
	}
}

// dismiss takes out a speaker that has no hearings left.
func (g *Graph) dismiss(s *speaker) {
	g.pending.sign.Remove(s)
	g.unindex(s)
	g.assign(s, nil)
}

func (g *Graph) unindex(s *speaker) {
	if !s.indexed {
		return
	}

	s.indexed = false
	for _, key := range s.account.AppendKeys(nil) {
		g.speakers.remove(digestOf(key), s)
	}
	for _, key := range s.account.AppendSought(nil) {
		g.pending.identify.add(digestOf(key))
	}
}

// sign brings a speaker's account up to date.
func (g *Graph) sign(s *speaker) {
	account := devices.NewAccount(s.report.address, s.signs(), s)
	if s.indexed && account.Equal(&s.account) {
		return
	}

	g.unindex(s)
	g.reconsider(s)
	s.account = account
	if account.Anonymous() {
		g.assign(s, nil)
		return
	}

	s.indexed = true
	var space [8]devices.Key
	keys := s.account.AppendKeys(space[:0])
	for _, key := range keys {
		g.speakers.add(digestOf(key), s)
	}

	// All that hear a device mostly hear the same, so the one before this most likely has.
	if len(keys) > 0 {
		if alike := g.speakers.more[digestOf(keys[0])]; len(alike) > 1 {
			s.account.ShareWith(&alike[len(alike)-2].account)
		}
	}
}

// identify gives a node to each speaker on which a change may bear, and returns the
// addresses of the devices that now speak for another than NodeAt has told.
func (g *Graph) identify() (reidentified []string) {
	changed := g.pending.sign.Take()
	for _, s := range changed {
		g.sign(s)
	}

	g.rounds++
	c := circles{index: g.speakers, round: g.rounds}
	settle := func(circle []*speaker) {
		for i, id := range c.identify(circle) {
			s := circle[i]
			if s == s.report.self && s.nodeID() != id {
				reidentified = append(reidentified, s.report.address)
			}
			g.assign(s, g.node(id))
		}
	}

	for _, s := range changed {
		if s.indexed {
			settle(c.around(s))
		}
	}
	for key := range g.pending.identify.take() {
		for s := range g.speakers.at(key) {
			settle(c.around(s))
		}
	}
	return reidentified
}

// assign makes a speaker one of a node's, or of none.
func (g *Graph) assign(s *speaker, n *node) {
	if s.node == n {
		return
	}

	if s.node != nil {
		s.node.speakers = without(s.node.speakers, s)
		g.pending.merge.Add(s.node)
	}
	if s.node = n; n != nil {
		n.speakers = append(n.speakers, s)
		g.pending.merge.Add(n)
	}

	g.pending.file = append(g.pending.file, s.hearings...)
	if s == s.report.self && s.account.Borrowed { // Its members name its node.
		for other := range s.report.toldOf() {
			g.restate(other, other.row)
		}
	}
}

// NodeAt returns the ID of the node that the device at an address speaks for.
func (g *Graph) NodeAt(address string) string {
	if r := g.reports[address]; r != nil && r.self != nil {
		return r.self.nodeID()
	}
	return ""
}

// nodeID returns that of a device's node or, before Flush has found it, the likely one.
func (s *speaker) nodeID() string {
	if s.node != nil {
		return s.node.id
	}
	return s.chassisID()
}
