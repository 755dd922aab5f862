package swap

import "cmp"

// The policy keeps an account against the shadow LRU, and acts only while that
// is in credit. It pays for what it fetches, and earns what the shadow would pay.
const (
	priceOfContext  = 80
	priceOfExchange = 20
	priceOfMiss     = priceOfContext + priceOfExchange
	// allowance is earned on top of each miss. It pays for trying again after a loss.
	allowance = 2
	// maxCredit, in cachefuls of misses, keeps old gains from paying for a long loss.
	maxCredit = 4
)

// minForesight is the evidence of a schedule without which the policy does not act at all.
const minForesight = 16

// A Policy learns from the accesses which QPs are used together, and in what
// order those sets take turns. A miss brings in the rest of its set, in place of
// what is needed last.
//
// It mirrors what the NIC holds, on the assumption that the NIC applies each swap
// and is otherwise LRU. It is not safe for concurrent use.
type Policy struct {
	capacity int
	enabled  bool

	// What has been learned.
	services      map[string]*service
	sets, members int
	rotation      list[set] // the sets of regular services; the front one is due
	running       list[set] // those in their turn, by last use
	resting       list[set] // the others, likewise
	busy          int       // services that have a set in its turn
	overlap       int       // for how many more turns they are expected to overlap

	// Time is counted in accesses.
	now    uint64
	latest uint64 // when the last turn in the rotation began

	// What the NIC holds.
	contexts    table[*context]
	serving     *context // of the access in hand, which must not be forgotten
	spare       *context // a forgotten one, for reuse
	held        int
	recency     list[context]
	strays      list[context] // that no set has a claim to
	finished    list[set]     // scheduled ones that can give up contexts; the back one is needed last
	unscheduled list[set]     // the others that can, by last use

	shadow    *NIC
	foresight int // by how many, lately, the foretold misses of LRU outnumber the others
	cost      Cost
	credit    int64
	inCredit  bool
	swap      Swap
}

// NewPolicy returns an enabled policy for an empty cache of at least one context.
func NewPolicy(capacity int) *Policy {
	capacity = max(capacity, 1)
	return &Policy{
		capacity: capacity,
		credit:   int64(capacity) * priceOfMiss,
		enabled:  true,
		services: map[string]*service{},
		overlap:  overlapWeight,
		shadow:   NewNIC(capacity),
	}
}

// Enable switches swapping on or off. The policy learns either way.
func (p *Policy) Enable(on bool) { p.enabled = on }

// Cost returns what the NIC has fetched if it applied every swap, and what it
// would have fetched as plain LRU.
func (p *Policy) Cost() (swapping, shadow Cost) { return p.cost, p.shadow.Cost() }

// Swapping reports whether the policy acts now, rather than standing aside.
func (p *Policy) Swapping() bool { return p.enabled && p.inCredit && p.foresight >= minForesight }

// Observe takes the access that the NIC is about to serve. It returns the swap
// that replaces the NIC's own fetch, or nil. The swap is valid until the next call.
func (p *Policy) Observe(a Access) *Swap {
	c := p.context(a.QP)
	p.serving = c
	p.swap.Service, p.swap.Load, p.swap.Evict = "", p.swap.Load[:0], p.swap.Evict[:0]

	hit := p.shadow.Use(a.QP)
	s, foretold := p.learn(a.Service, c, hit)
	if !hit {
		p.earn(foretold)
	}

	if c.resident() {
		p.recency.push(&c.recency)
		p.hold(c, s)
		return nil
	}

	swapping := p.Swapping()
	if swapping {
		p.fetch(c, s)
	} else {
		p.load(c, s, p.recency.front())
	}
	p.pay()

	if !swapping {
		return nil
	}
	return &p.swap
}

// earn settles a miss of the shadow.
func (p *Policy) earn(foretold bool) {
	p.credit = min(p.credit+priceOfMiss+allowance, maxCredit*p.cacheful())
	if foretold {
		p.foresight = min(p.foresight+1, p.capacity+minForesight)
	} else {
		p.foresight = max(p.foresight-1, 0)
	}
}

// pay settles a swap. A set is paid for before the shadow misses it, so within a
// turn the account may be overdrawn by a cacheful.
func (p *Policy) pay() {
	moved := len(p.swap.Load)
	p.cost.add(moved)
	p.credit -= int64(moved*priceOfContext + exchanges(moved)*priceOfExchange)
	p.inCredit = p.inCredit && p.credit >= -p.cacheful()
}

func (p *Policy) cacheful() int64 { return int64(p.capacity) * priceOfMiss }

// fetch answers a miss of c, and brings along what its set has yet to use in this
// turn, as far as that displaces nothing in use.
func (p *Policy) fetch(c *context, s *set) {
	var awaited []*member
	if s != nil && s.service.regular() && !s.partial {
		awaited = s.members[s.fetched:]
	}

	// What is there already is claimed first, so that no load evicts it.
	if len(awaited) > 0 && s.fetched == 0 {
		for _, m := range awaited {
			if m.context.resident() {
				p.hold(m.context, s)
			}
		}
	}

	p.release()
	p.load(c, s, cmp.Or(p.victim(), p.leastMissed()))

	for _, m := range awaited {
		if !m.context.resident() && m.used < s.began {
			victim := p.victim()
			if victim == nil && p.held == p.capacity {
				break
			}
			p.load(m.context, s, victim)
			p.swap.Service = s.service.name
		}
		s.fetched++
	}

	// The NIC serves the access after the swap.
	p.recency.push(&c.recency)
}

// victim returns a context that nothing waits for, or else one of the set that is
// needed last, or nil if all are in use. What has no schedule stays as long as
// LRU would keep it.
func (p *Policy) victim() *context {
	if c := p.strays.front(); c != nil {
		return c
	}

	oldest := firstHeld(p.unscheduled.front)
	if oldest != nil && !p.shadow.holds(oldest.qp) {
		return oldest
	}
	return cmp.Or(firstHeld(p.finished.back), oldest)
}

// leastMissed chooses among contexts that are all in use: one of a set that may
// have finished. Where a set fills the NIC, what it used last it needs last.
func (p *Policy) leastMissed() *context {
	if s := p.running.front(); s != nil && p.now-s.used > s.pause && s.held.front() != nil {
		return s.held.front()
	}
	return p.recency.back()
}

// firstHeld returns a context from one end of a list of sets, and drops from the
// list those that have none left.
func firstHeld(end func() *set) *context {
	for s := end(); s != nil; s = end() {
		if c := s.held.front(); c != nil {
			return c
		}
		s.rank.remove()
	}
	return nil
}

// load brings c in for a set, in place of the victim if the NIC is full.
func (p *Policy) load(c *context, s *set, victim *context) {
	if p.held < p.capacity {
		p.held++
	} else {
		victim.recency.remove()
		victim.claim.remove()
		victim.holder = nil
		p.swap.Evict = append(p.swap.Evict, victim.qp)
		p.forgetIfUnused(victim)
	}

	p.swap.Load = append(p.swap.Load, c.qp)
	p.recency.push(&c.recency)
	p.hold(c, s)
}

// hold gives a resident context to a set or, for nil, to the strays.
func (p *Policy) hold(c *context, s *set) {
	if s == nil {
		p.strays.push(&c.claim)
	} else {
		s.held.push(&c.claim)
	}
	c.holder = s
}

func (p *Policy) context(qp QP) *context {
	c := p.contexts.get(qp)
	if c == nil {
		c, p.spare = p.spare, nil
		if c == nil {
			c = new(context)
			c.recency.item, c.claim.item = c, c
		}
		c.qp = qp
		p.contexts.add(qp, c)
	}
	return c
}

func (p *Policy) forgetIfUnused(c *context) {
	if c.members == nil && !c.resident() && c != p.serving {
		p.contexts.remove(c.qp)
		p.spare = c
	}
}
