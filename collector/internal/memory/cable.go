package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// carrierLag is how long after its first frames a new cable's port may still be said to be down.
const carrierLag = 2 * time.Second

// A cable is one of the fabric as built.
type cable struct {
	id         *string
	ends       [2]end
	medium     yang.LinkMedium
	network    *string
	speed      *uint32 // The greatest that it has had.
	confidence yang.LinkConfidence

	live      *yang.TopologyLink // Nil while it is off the map.
	lostSince *uint32            // Nil unless it is lost.
	noCarrier bool

	// provisional is true for a new one while it is contested, and for one that was never a cable.
	provisional bool
	// arrived is when it first came on the map, and zero once it has worked.
	arrived time.Time
	// dismissed is true from its being forgotten until it works again.
	dismissed bool
	dropped   bool
	isDue     bool

	// On a controller, the domains' word that it is lost, and since when none has told of it.
	told   []word
	untold time.Time
}

// An end is one of a cable's two.
type end struct {
	node      *node
	port      string
	spellings *string
	doubt     yang.PortDoubt
	hears     bool // Whether it ever has.
}

func (e end) names() []string { return append(fabric.Spellings(nil, e.spellings), e.port) }

func (e end) answersTo(name string) bool {
	folded := portname.Fold(name)
	return slices.ContainsFunc(e.names(), func(own string) bool { return own != "" && portname.Fold(own) == folded })
}

// isPort reports whether two ends of one node are at one port.
func (e end) isPort(other end) bool {
	return e.port == other.port || portname.Same(e.port, other.port) || e.answersTo(other.port) || other.answersTo(e.port)
}

func (c *cable) touch(m *Memory) { m.dueCables.Add(c) }

func (c *cable) isLost() bool { return c.lostSince != nil }

// isHeard is false for one that only the operator tells of.
func (c *cable) isHeard() bool { return c.ends[0].hears || c.ends[1].hears }

func (c *cable) far(n *node) *node {
	if c.ends[0].node == n {
		return c.ends[1].node
	}
	return c.ends[0].node
}

func (m *Memory) followLinks(d mib.Delta) {
	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		c := m.cables[cmp.Or(after, before).GetId()]
		if after == nil {
			if c != nil {
				c.live = nil
				c.provisional = c.provisional || m.wasNoCable(c)
				c.touch(m)
			}
			continue
		}

		seen := m.cableOf(linkAsBuilt(after))
		switch {
		case seen == nil:
		case c == nil:
			seen.live, seen.arrived, seen.provisional = after, m.now, true
			m.addCable(seen)
		default:
			c.live = after
			m.learn(c, seen)
		}
	}
}

func (m *Memory) addCable(c *cable) {
	m.cables[*c.id] = c
	m.plug(c)
	c.touch(m)
}

// learn takes in what is now seen of a cable.
func (m *Memory) learn(c, seen *cable) {
	ends, same := c.alignedWith(seen)
	if !same { // One of its nodes has since been taken for another.
		m.dropCable(c)
		seen.live = c.live
		m.addCable(seen)
		return
	}

	c.file(false)
	for i := range c.ends {
		c.ends[i] = ends[i].with(seen.ends[i])
	}
	c.medium, c.network, c.confidence = seen.medium, seen.network, c.surest(c.confidence, seen.confidence)
	c.speed = most(c.speed, seen.speed)
	c.file(true)
	c.touch(m)
}

func (m *Memory) plug(c *cable) {
	c.file(true)
	for i, e := range c.ends {
		if i == 0 || e.node != c.ends[0].node {
			e.node.cables = append(e.node.cables, c)
		}
		e.node.touch(m)
	}
}

func (m *Memory) unplug(c *cable) {
	c.file(false)
	for _, e := range c.ends {
		e.node.cables = slices.DeleteFunc(e.node.cables, func(other *cable) bool { return other == c })
		e.node.touch(m)
	}
}

// file puts a cable among its nodes' plugs, or takes it out.
func (c *cable) file(wanted bool) {
	for _, e := range c.ends {
		e.node.plugs.keep(e.port, c, wanted)
	}
}

func (m *Memory) moveCable(c *cable, from, to *node) {
	m.unplug(c)
	for i := range c.ends {
		if c.ends[i].node == from {
			c.ends[i].node = to
		}
	}
	m.plug(c)
	c.touch(m)
}

func (m *Memory) dropCable(c *cable) {
	for _, rival := range m.rivals(c) {
		if rival.provisional || !fabric.IsCertain(rival.confidence) {
			rival.touch(m)
		}
	}

	m.contested.keep(c, false)
	c.dropped = true
	delete(m.cables, *c.id)
	m.unplug(c)

	m.publish(&yang.TopologyBuiltLink{Id: c.id}, hidden)
	m.publish(&yang.TopologyLostLink{Id: c.id}, hidden)
	m.track(c, false, false)
	m.timetable.remove(c)
}

func (m *Memory) judgeCable(c *cable) {
	m.timetable.remove(c)
	if c.dropped {
		return
	}

	if c.provisional && c.live != nil && !m.isContested(c) {
		c.provisional = false
	}
	m.contested.keep(c, c.provisional)
	m.retry(c)

	wasLost := c.isLost()
	switch m.verdictOnCable(c) {
	case gone:
		m.dropCable(c)
		return
	case lost:
		c.lostSince, c.noCarrier = cmp.Or(c.lostSince, c.toldSince(), m.stamp()), m.hasNoCarrier(c)
	case present:
		c.lostSince, c.noCarrier, c.untold = nil, false, time.Time{}
		if m.works(c) {
			c.dismissed, c.arrived = false, time.Time{}
			m.settleConfidence(c)
		}
	case unknown:
	}

	c.dismissed = c.dismissed || c.isLost() && m.hasExpired(c, *c.lostSince)
	if c.dismissed && c.live == nil {
		m.dropCable(c)
		return
	}

	for _, e := range c.ends {
		if e.node.dismissed || e.node.live == nil && wasLost != c.isLost() {
			e.node.touch(m)
		}
	}
	m.publishCable(c)
}

var lostLinks = yang.TableFor[*yang.TopologyLostLink]()

func (m *Memory) publishCable(c *cable) {
	s := min(c.ends[0].node.status, c.ends[1].node.status)
	if c.dismissed || c.provisional {
		s = hidden
	}

	row := c.row()
	m.track(c, c.live == nil, c.isLost())
	m.publish(row, s)
	if c.isLost() {
		m.publish(c.lostRow(row), s)
	} else if m.served.Len(lostLinks) > 0 {
		m.publish(&yang.TopologyLostLink{Id: c.id}, hidden)
	}
}

// works reports whether a target that answers tells of a cable, and none knows better.
func (m *Memory) works(c *cable) bool {
	return c.live != nil && !c.live.GetStale() && !m.hasNoCarrier(c)
}

// hasNoCarrier reports whether an end that answers says so. A poll may be old, so it
// gives way to a stream from the other end that has carrier and hears.
func (m *Memory) hasNoCarrier(c *cable) bool {
	if m.controller {
		return slices.ContainsFunc(c.told, func(said word) bool { return said.onCable().GetNoCarrier() })
	}

	if m.isUnplugged(c) {
		return true
	}

	var polledDown, streamedUp bool
	for i, e := range c.ends {
		for _, t := range m.speakers[e.node.id()] {
			switch down := t.down[e.port]; {
			case t.streams() && down:
				return true
			case t.streams():
				streamedUp = streamedUp || c.live != nil && hearers(c.live.SeenBy)[i]
			case t.answers():
				polledDown = polledDown || down
			}
		}
	}
	return polledDown && !streamedUp
}

func (m *Memory) verdictOnCable(c *cable) verdict {
	a, b := c.ends[0].node, c.ends[1].node
	switch {
	case m.works(c):
		return present
	case c.live == nil && c.provisional:
		return gone
	case len(c.told) > 0:
		c.untold = time.Time{}
		return lost
	case c.live == nil && !c.isHeard():
		return m.listedVerdict(c)
	case m.controller && c.live != nil:
		return present // Its domain does not know it to be lost.
	case m.controller:
		return m.domainsVerdict(c, &c.untold, a, b)
	case c.live == nil && len(m.targetsAt(c, true)) == 0:
		m.orphan(c)
		return gone
	case c.live == nil && (min(m.statusOf(a), m.statusOf(b)) != remembered || c.isCrowded()):
		return gone
	case m.hasNoCarrier(c) && !m.hasPassed(c, c.arrived.Add(carrierLag)):
		return unknown
	case m.hasNoCarrier(c):
		return lost
	case c.isSwept():
		return unknown // The last sweep was partial, or is old.
	case c.live == nil && m.isStillHeard(c):
		return m.retraction(c)
	}
	return m.witnessesVerdict(c)
}

func (c *cable) isCrowded() bool {
	return slices.ContainsFunc(c.ends[:], func(e end) bool { return len(e.node.plugs.at(e.port)) > maxUnaccounted })
}

// listedVerdict judges a cable that only the operator told of, and that is off the map.
// It leaves with either of its nodes, and with its setting.
func (m *Memory) listedVerdict(c *cable) verdict {
	switch a, b := c.ends[0].node, c.ends[1].node; {
	case a.live == nil || b.live == nil:
		c.untold = time.Time{}
		if a.lost != nil || b.lost != nil {
			return lost
		}
		return unknown
	case m.controller:
		return m.goneSoon(c, &c.untold)
	}
	return gone
}

// witnessesVerdict judges a cable that no answering target tells of, by those that used to.
func (m *Memory) witnessesVerdict(c *cable) verdict {
	witnesses, bystanders := m.targetsAt(c, true), m.targetsAt(c, false)
	switch {
	case slices.ContainsFunc(witnesses, (*target).isUntried):
		return unknown
	case slices.ContainsFunc(witnesses, (*target).answers):
		return lost
	case c.live != nil:
		return unknown
	case slices.ContainsFunc(bystanders, func(t *target) bool { return t.answers() || t.isUntried() }):
		return unknown
	}
	return lost
}

// targetsAt returns those of a cable's ends that have heard the other, or that have not.
func (m *Memory) targetsAt(c *cable, hears bool) (targets []*target) {
	if sweeper := m.sweeper(c); sweeper != nil && hears {
		return []*target{sweeper}
	}

	for _, e := range c.ends {
		if e.hears == hears {
			targets = append(targets, m.speakers[e.node.id()]...)
		}
	}
	return targets
}

// orphan lets those ends of a cable go that were known only through it, now that nobody could tell of it.
func (m *Memory) orphan(c *cable) {
	for _, e := range c.ends {
		if n := e.node; n.live == nil && len(n.cables) == 1 && len(m.speakers[n.id()]) == 0 {
			n.leaving = true
		}
	}
}
