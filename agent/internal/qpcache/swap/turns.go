package swap

import "slices"

// A service has the turn while it makes most accesses. Each of its own adds one
// to its lead and each other takes foreignWeight off, so a lead grows only
// above a share of 80%, which traffic without a schedule does not keep up.
const (
	foreignWeight = 4
	minTurn       = 24 // the lead that wins the turn
	maxLead       = 2 * minTurn * foreignWeight
)

// The bounds of the policy's memory. What does not fit is treated as stray.
const (
	maxServices = 4096
	maxMembers  = 1 << 20 // of all sets together
	maxOwners   = 8       // sets that name one context
)

// A turn is the time in which one service has the NIC.
type turn struct {
	*service // nil between turns
	serial   uint64
	accesses int
	lead     int
}

// A challenge is a run of accesses that may prove to be the start of a turn.
type challenge struct {
	name     string
	lead     int
	qps      []QP
	resident queue // spared, unlike strays, until the challenge is decided
}

// follow learns from an access. It returns the queue in which the context
// belongs, and whether the access began a turn.
func (p *Policy) follow(name string, c *context) (claim *queue, began bool) {
	switch {
	case p.turn.service != nil && p.turn.name == name:
		p.turn.lead = min(p.turn.lead+1, maxLead)
		p.opposeChallenge()
	case p.contest(name, c):
		began = true
	case p.challenge.name == name:
		return &p.challenge.resident, false
	default:
		return p.home(c), false
	}

	p.turn.accesses++
	if c.turn != p.turn.serial {
		p.addToSet(c)
	}
	if c.turn != p.turn.serial {
		return p.home(c), began
	}
	return &p.turn.resident, began
}

// contest weighs an access by a service that does not have the turn, and
// reports whether it has now.
func (p *Policy) contest(name string, c *context) bool {
	for _, owner := range c.owners {
		if owner.trusted && owner.name == name {
			p.beginTurn(owner)
			return true
		}
	}

	if p.turn.service != nil {
		p.turn.lead -= foreignWeight
		if p.turn.lead <= 0 {
			p.endTurn(false)
		}
	}

	ch := &p.challenge
	if ch.name != name {
		p.opposeChallenge()
		if ch.lead > 0 {
			return false
		}
		ch.name = name
	}

	ch.lead++
	if len(ch.qps) < maxLead {
		ch.qps = append(ch.qps, c.qp)
	}
	if ch.lead < minTurn {
		return false
	}

	s := p.services[name]
	if s == nil {
		if len(p.services) == maxServices {
			p.retire(p.rotation.ahead(1))
		}
		s = &service{name: name, place: -1}
		p.services[name] = s
	}
	p.beginTurn(s)
	return true
}

func (p *Policy) opposeChallenge() {
	if p.challenge.lead == 0 {
		return
	}
	p.challenge.lead -= foreignWeight
	if p.challenge.lead <= 0 {
		if s := p.services[p.challenge.name]; s != nil {
			s.trusted = false
		}
		p.dropChallenge()
	}
}

func (p *Policy) dropChallenge() {
	p.rehome(&p.challenge.resident)
	p.challenge.name, p.challenge.lead, p.challenge.qps = "", 0, p.challenge.qps[:0]
}

func (p *Policy) beginTurn(s *service) {
	if p.turn.service != nil {
		p.endTurn(true)
	}

	if s.place < 0 {
		p.rotation.insert(s)
	} else {
		p.rotation.advance(s)
	}

	p.turn = turn{service: s, serial: p.turn.serial + 1, lead: maxLead}
	s.lastTurn = p.turn.serial

	if p.challenge.name == s.name {
		p.turn.accesses = p.challenge.lead
		for _, qp := range p.challenge.qps {
			c := p.context(qp)
			p.addToSet(c)
			p.forgetIfUnused(c)
		}
	}
	p.dropChallenge()

	// One service a turn is enough to look at every one within a lap or two.
	services := uint64(len(p.rotation.order))
	if old := p.rotation.order[p.turn.serial%services]; p.turn.serial-old.lastTurn > maxIdleLaps*services {
		p.retire(old)
	}
	p.furthest = len(p.rotation.order) - 1
}

// endTurn drops from the set what two turns in a row have not used. A turn that
// nobody took over dissolved into mixed traffic, and earns no trust.
func (p *Policy) endTurn(takenOver bool) {
	s, whole := p.turn.service, p.turn.accesses >= minTurn
	p.turn.service, s.trusted = nil, whole && takenOver
	if !whole {
		return
	}

	kept := s.set[:0]
	for _, m := range s.set {
		if idle := m.turn != p.turn.serial; idle && m.idle {
			p.removeFromSet(s, m.context)
		} else {
			kept = append(kept, member{m.context, idle})
		}
	}
	clear(s.set[len(kept):])
	s.set = kept
}

// addToSet marks c as used in this turn and puts it in the service's set, if there
// is room. A set may outgrow the cache, which shows that it cannot be swapped.
func (p *Policy) addToSet(c *context) {
	s := p.turn.service
	if !slices.Contains(c.owners, s) {
		if len(s.set) >= 2*p.capacity || p.members == maxMembers || len(c.owners) == maxOwners {
			return
		}
		c.owners = append(c.owners, s)
		s.set = append(s.set, member{context: c})
		p.members++
	}
	c.turn = p.turn.serial
}

func (p *Policy) removeFromSet(s *service, c *context) {
	c.owners = slices.DeleteFunc(c.owners, func(owner *service) bool { return owner == s })
	p.members--
	if c.resident() {
		p.home(c).push(&c.claim)
	}
	p.forgetIfUnused(c)
}

// retire takes a service that does not have the turn out of the rotation.
func (p *Policy) retire(s *service) {
	for _, m := range s.set {
		p.removeFromSet(s, m.context)
	}
	s.set, s.surprise = nil, nil
	p.rotation.remove(s)
	delete(p.services, s.name)
}
