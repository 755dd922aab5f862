package swap

import (
	"maps"
	"slices"
)

// The bounds of the policy's memory. The sets that were used longest ago make room.
const (
	maxSets     = 4096
	maxMembers  = 1 << 20 // of all sets together
	maxOwners   = 8       // sets that name one context
	maxServices = 2 * maxSets
)

const (
	// minSet is the smallest set that is worth remembering.
	minSet = 8
	// maxPace keeps sparse traffic, with fewer than one access in so many, from being learned.
	maxPace = 32
	// minSwitches is how often a service must alternate between two sets before
	// they are merged in the midst of a turn.
	minSwitches = 48
)

// A context is what the policy knows of one queue pair. It is kept only while
// the NIC holds it or a set names it.
type context struct {
	qp      QP
	members *member // its places in sets, at most one for each service

	// Both links are in a list exactly while the NIC holds the context.
	recency link[context] // among all that the NIC holds
	claim   link[context] // among its holder's, or the strays
	holder  *set          // nil for a stray
}

func (c *context) resident() bool { return c.recency.listed() }

// memberFor returns the place of c among a service's sets, or nil.
func (c *context) memberFor(service string) *member {
	m := c.members
	for m != nil && m.set.service.name != service {
		m = m.next
	}
	return m
}

// A member is a context's place in a set.
type member struct {
	context *context
	set     *set
	next    *member // of the same context
	used    uint64  // when the set's service last used it
}

// A service is one stream of accesses. Streams may be mixed in any way, so each
// is learned by itself.
type service struct {
	name    string
	sets    int
	current *set // that of its last access, during that set's turn
	growing *set // that which its last new QP joined, likewise
	repeats int  // uses of what was used already, since that set was made

	lastQP QP
	used   uint64
	pace   uint64 // a running mean of the time between its accesses, in sixteenths

	regularity int
}

// A set is QPs that one service uses together: all of its own, one of its phases,
// or a stretch of its cycle.
type set struct {
	service *service
	serial  uint64
	members []*member // in the order of their first use
	held    list[context]
	// continues is the stretch that filled up before this one was made, until their
	// second turns.
	continues *set

	turn
	previous uint64 // when the turn before began
	period   uint64 // from then to the last turn
	pause    uint64 // the longest lately, between two accesses of a turn
	partial  bool   // the turn before left many members unused
	hits     int    // turns in a row in which LRU has missed nothing

	age   link[set] // among those in their turn, or among the others
	place link[set] // in the rotation
	rank  link[set] // among those that can give up contexts
}

// serviceNamed makes room for a new name by forgetting those that have no set.
func (p *Policy) serviceNamed(name string) *service {
	s := p.services[name]
	if s == nil {
		if len(p.services) == maxServices {
			maps.DeleteFunc(p.services, func(_ string, s *service) bool { return s.sets == 0 })
		}
		s = &service{name: name, used: p.now}
		p.services[name] = s
	}
	return s
}

// enrol finds a set for a QP that is new to a service, or returns nil. The QP
// continues the set in hand, unless that is long enough or is being gone through
// again: then a new stretch, or a new phase, has begun.
func (p *Policy) enrol(by *service, c *context) *member {
	owners := 0
	for m := c.members; m != nil; m = m.next {
		owners++
	}
	if by.pace > 16*maxPace || owners == maxOwners || !p.makeRoom() {
		return nil
	}

	s := by.growing
	if s != nil && by.repeats >= max(len(s.members)/2, minSet) {
		s = nil
	}
	if s == nil || len(s.members) >= p.stretch() {
		s = &set{service: by, serial: p.now, continues: s}
		s.age.item, s.place.item, s.rank.item = s, s, s
		by.growing, by.repeats = s, 0
		by.sets++
		p.sets++
	}

	c.members = &member{context: c, set: s, next: c.members}
	s.members = append(s.members, c.members)
	p.members++
	return c.members
}

// stretch is how much of a cycle makes one set: so much that every busy service
// can have one in the NIC, with room for the next.
func (p *Policy) stretch() int {
	return min(max(2*p.capacity/(3*p.busy+3), 2*minSet), MaxBatch)
}

// makeRoom reports whether one more member, in one more set, can be remembered.
func (p *Policy) makeRoom() bool {
	for p.sets >= maxSets || p.members >= maxMembers {
		oldest := p.resting.front()
		if oldest == nil {
			return false
		}
		p.dissolve(oldest)
	}
	return true
}

// rejoin undoes the cutting into stretches, from first to the one that is growing,
// if they fit in the NIC. They have proved to be one set, and no cycle: the service
// came back to them while LRU still held them, or stopped after them.
func (p *Policy) rejoin(first *set) {
	last := first.service.growing
	if last == nil || last == first {
		return
	}

	size := len(last.members)
	for s := last.continues; s != first; s = s.continues {
		if s == nil || size > p.capacity {
			return
		}
		size += len(s.members)
	}
	if size+len(first.members) > p.capacity {
		return
	}

	for before := first.continues; last.continues != before; {
		s := last.continues
		last.continues = s.continues
		p.absorb(last, s)
	}
}

// firstStretch returns the first of the stretches that lead up to s.
func (s *set) firstStretch() *set {
	for s.continues != nil && s.continues.members != nil {
		s = s.continues
	}
	return s
}

// alternate notes that a service went from one set back to a member of another.
// Where it keeps doing so the two are one, unlike phases that merely overlap.
func (p *Policy) alternate(from *set, to *member) {
	small, partner := from, to
	if len(from.members) > len(to.set.members) {
		small, partner = to.set, from.members[0]
	}

	small.partner = partner
	small.switches++
	if small.switches >= minSwitches {
		p.merge(small)
	}
}

// merge moves the members of s to the set with which it alternates, and reports
// whether there was one.
func (p *Policy) merge(s *set) bool {
	if s.switches < len(s.members) {
		return false
	}
	into := s.partner.set
	if into == nil || into == s || len(s.members)+len(into.members) > p.capacity {
		return false
	}

	p.absorb(into, s)
	return true
}

func (p *Policy) absorb(into, s *set) {
	for _, m := range s.members {
		m.set = into
	}
	for c := s.held.front(); c != nil; c = s.held.front() {
		p.hold(c, into)
	}
	into.members, s.members = append(into.members, s.members...), nil
	into.began, into.hits = min(into.began, s.began), min(into.hits, s.hits)

	p.dissolve(s)
}

// prune drops the members that two turns in a row have not used.
func (p *Policy) prune(s *set) {
	unused := 0
	s.members = slices.DeleteFunc(s.members, func(m *member) bool {
		if m.used < s.began {
			unused++
		}
		if m.used >= s.previous {
			return false
		}
		p.expel(m)
		return true
	})

	s.service.score(-unused)
	s.partial = 4*unused > len(s.members)
	if len(s.members) < minSet {
		p.dissolve(s)
	}
}

func (p *Policy) dissolve(s *set) {
	for _, m := range s.members {
		p.expel(m)
	}
	s.members, s.continues = nil, nil
	p.leave(s)
	s.age.remove()
	s.place.remove()
	s.rank.remove()
	s.service.sets--
	p.sets--
}

func (p *Policy) expel(m *member) {
	c := m.context
	at := &c.members
	for *at != m {
		at = &(*at).next
	}
	*at = m.next
	p.members--

	if c.holder == m.set {
		p.hold(c, nil)
	}
	m.set = nil
	p.forgetIfUnused(c)
}
