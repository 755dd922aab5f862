package swap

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

// A Policy learns a NIC's schedule from its accesses and swaps by the set. It
// mirrors what the NIC holds, on the assumption that the NIC applies each swap
// and is otherwise LRU. It is not safe for concurrent use.
type Policy struct {
	capacity int
	enabled  bool

	// What has been learned.
	services  map[string]*service
	rotation  rotation
	members   int
	turn      turn
	challenge challenge

	// What the NIC holds.
	contexts table[*context]
	serving  *context // of the access in hand, which must not be forgotten
	spare    *context // a forgotten one, for reuse
	held     int
	recency  queue
	strays   queue // outside the rotation
	furthest int   // no service more turns off than this has a context left

	shadow   *NIC
	cost     Cost
	credit   int64
	inCredit bool
	swap     Swap
}

// NewPolicy returns an enabled policy for an empty cache of at least one context.
func NewPolicy(capacity int) *Policy {
	capacity = max(capacity, 1)
	return &Policy{
		capacity: capacity,
		credit:   int64(capacity) * priceOfMiss,
		enabled:  true,
		services: map[string]*service{},
		shadow:   NewNIC(capacity),
	}
}

// Enable switches swapping on or off. The policy learns either way.
func (p *Policy) Enable(on bool) { p.enabled = on }

// Cost returns what the NIC has fetched if it applied every swap, and what it
// would have fetched as plain LRU.
func (p *Policy) Cost() (swapping, shadow Cost) { return p.cost, p.shadow.Cost() }

// Swapping reports whether the policy acts now, rather than standing aside.
func (p *Policy) Swapping() bool {
	return p.enabled && p.inCredit && p.turn.service != nil && len(p.turn.set) <= p.capacity
}

// Observe takes the access that the NIC is about to serve. It returns the swap
// that replaces the NIC's own fetch, or nil. The swap is valid until the next call.
func (p *Policy) Observe(a Access) *Swap {
	c := p.context(a.QP)
	p.serving = c
	p.swap = Swap{Load: p.swap.Load[:0], Evict: p.swap.Evict[:0]}

	claim, began := p.follow(a.Service, c)
	if began {
		p.inCredit = p.credit >= 0
	}

	swapping := p.Swapping()
	if began && swapping {
		p.loadSet()
	}

	switch {
	case c.resident():
	case swapping:
		p.load(c, p.victim)
	default:
		p.load(c, p.recency.oldest)
	}

	p.recency.push(&c.recency)
	claim.push(&c.claim)
	p.account(a.QP)

	if !swapping || len(p.swap.Load) == 0 {
		return nil
	}
	return &p.swap
}

// account settles one access. A set is paid for before the shadow misses it, so
// within a turn the account may be overdrawn by a cacheful.
func (p *Policy) account(qp QP) {
	cacheful := int64(p.capacity) * priceOfMiss
	if !p.shadow.Use(qp) {
		p.credit = min(p.credit+priceOfMiss+allowance, maxCredit*cacheful)
	}
	if moved := len(p.swap.Load); moved > 0 {
		p.cost.add(moved)
		p.credit -= int64(moved*priceOfContext + exchanges(moved)*priceOfExchange)
		p.inCredit = p.inCredit && p.credit >= -cacheful
	}
}

// loadSet brings in what the service that has the turn lacks.
func (p *Policy) loadSet() {
	s := p.turn.service

	// What is there already is claimed first, so that no load evicts it.
	for _, m := range s.set {
		if m.resident() {
			s.resident.push(&m.claim)
		}
	}

	for _, m := range s.set {
		if !m.resident() {
			if m.context != p.serving {
				p.swap.Service = s.name
			}
			p.load(m.context, p.victim)
			s.resident.push(&m.claim)
		}
	}
}

func (p *Policy) load(c *context, victim func() *context) {
	if p.held < p.capacity {
		p.held++
	} else {
		v := victim()
		v.recency.remove()
		v.claim.remove()
		p.swap.Evict = append(p.swap.Evict, v.qp)
		p.forgetIfUnused(v)
	}
	p.swap.Load = append(p.swap.Load, c.qp)
	p.recency.push(&c.recency)
}

// victim chooses a context outside the rotation, or else one whose turn is
// furthest off. Where the current set fills the cache, the context that it used
// last is the one that it needs last.
func (p *Policy) victim() *context {
	if c := p.strays.oldest(); c != nil {
		return c
	}

	for ; p.furthest > 0; p.furthest-- {
		q := &p.rotation.ahead(p.furthest).resident
		for c := q.oldest(); c != nil; c = q.oldest() {
			home := p.home(c)
			if home == q {
				return c
			}
			home.push(&c.claim) // another of its services needs it sooner
		}
	}

	if c := p.turn.resident.newest(); c != nil {
		return c
	}
	return p.recency.oldest()
}

// home returns the queue of the service that needs c next.
func (p *Policy) home(c *context) *queue {
	switch len(c.owners) {
	case 0:
		return &p.strays
	case 1:
		return &c.owners[0].resident
	}
	return &p.rotation.soonest(c.owners).resident
}

func (p *Policy) rehome(q *queue) {
	for c := q.oldest(); c != nil; c = q.oldest() {
		home := p.home(c)
		home.push(&c.claim)
		if home != &p.strays {
			p.furthest = len(p.rotation.order) - 1
		}
	}
}

func (p *Policy) context(qp QP) *context {
	c := p.contexts.get(qp)
	if c == nil {
		c, p.spare = p.spare, nil
		if c == nil {
			c = new(context)
			c.recency.context, c.claim.context = c, c
		}
		c.qp, c.turn = qp, 0
		p.contexts.add(qp, c)
	}
	return c
}

func (p *Policy) forgetIfUnused(c *context) {
	if len(c.owners) == 0 && !c.resident() && c != p.serving {
		p.contexts.remove(c.qp)
		p.spare = c
	}
}
