package swap

// A service is regular while its sets foretell its accesses. The first use of a
// member in a turn that has begun scores one; the beginning itself, and a miss of
// what was used already, were not foretold and cost more.
const (
	surprise      = 4
	minRegularity = 8
	maxRegularity = 64
)

const (
	// maxSkipped is how many sets in a row may miss their turn before a change of
	// order is the likelier explanation.
	maxSkipped = 3
	// maxIdleLaps is how long a set keeps its place without taking a turn.
	maxIdleLaps = 4
	// Each overlap of turns makes others expected for overlapWeight more turns.
	overlapWeight, maxOverlap = 4, 64
	// After maxHits turns without a miss by LRU, a set is left to LRU.
	maxHits = 3
	// In a turn that does not end, a member is stale once it has missed maxPasses.
	maxPasses = 16
	// maxConcurrent is how many of the latest sets are examined for having finished.
	maxConcurrent = 32
)

// A turn is a run of accesses to one set. It ends with a pause of about a quarter
// as many accesses as the NIC has contexts. Several sets may have their turns at once.
type turn struct {
	began, used uint64
	running     bool
	accesses    int
	switches    int // between this set and a larger one, which has
	partner     *member
	fetched     int // how many members have been seen to
}

func (s *service) regular() bool { return s.regularity >= minRegularity }

func (s *service) score(n int) { s.regularity = min(max(s.regularity+n, 0), maxRegularity) }

// scheduled reports whether the policy knows better than LRU when s is needed.
func (s *set) scheduled() bool { return s.place.listed() && s.hits < maxHits }

// learn follows an access, which LRU has hit or missed. It returns the set to
// which the context belongs, or nil for a stray, and whether the sets foretold it.
func (p *Policy) learn(name string, c *context, hit bool) (_ *set, foretold bool) {
	var by *service
	m := c.memberFor(name)
	if m != nil {
		by = m.set.service
	} else {
		by = p.serviceNamed(name)
	}

	// A burst on one QP is one access, and takes no time.
	if by.lastQP == c.qp && hit {
		return c.holder, false
	}
	p.tick(by, c.qp)

	known := m != nil
	if !known {
		m = p.enrol(by, c)
	}
	if m == nil {
		return nil, false
	}

	if known && hit {
		p.rejoin(m.set)
	}

	s, from := m.set, by.current
	switch {
	case !s.running:
		p.begin(s, known)
	case m.used >= s.began:
		by.repeats++
		if !hit && !c.resident() {
			by.score(-surprise)
		}
	case known && !s.partial:
		by.score(1)
		foretold = by.regular()
	default:
		by.score(-1)
	}

	repeated := m.used >= s.began
	m.used = p.now
	if !hit {
		s.hits = 0
	}

	p.proceed(s)
	if repeated && from != nil && from != s {
		p.alternate(from, m)
	}

	p.endTurns()
	if !repeated && !by.regular() {
		return nil, false
	}
	return m.set, foretold
}

func (p *Policy) tick(by *service, qp QP) {
	p.now++
	by.pace += min(p.now-by.used, 8*maxPace) - by.pace/16
	by.lastQP, by.used = qp, p.now
}

func (p *Policy) begin(s *set, known bool) {
	if known {
		s.period, s.continues = p.now-s.began, nil
	}
	s.previous, s.pause = s.began, s.pause*3/4
	s.hits++
	s.turn = turn{began: p.now, used: p.now, running: true}

	if s.service.regular() {
		p.advance(s)
	}
	if known {
		s.service.score(-surprise)
	}
}

// proceed notes an access in the turn of s.
func (p *Policy) proceed(s *set) {
	by := s.service
	switch {
	case !by.regular():
		s.place.remove()
	case !s.place.listed():
		p.advance(s)
	case s.used < p.latest && s != p.rotation.back():
		p.overlap = min(p.overlap+overlapWeight, maxOverlap)
	}

	s.pause, s.used = max(s.pause, p.now-s.used), p.now
	s.accesses++
	p.dropStale(s)

	s.rank.remove()
	if p.running.back() != s {
		p.running.push(&s.age)
	}

	if by.current == nil {
		p.busy++
	}
	by.current = s
}

// dropStale gives up a context that a long turn has stopped using.
func (p *Policy) dropStale(s *set) {
	if s.accesses <= maxPasses*len(s.members) || s.accesses%maxPasses != 0 {
		return
	}

	if c := s.held.front(); c != nil {
		idle, pass := p.now-c.memberFor(s.service.name).used, (p.now-s.began)/uint64(s.accesses/len(s.members))
		if idle > maxPasses*pass {
			p.hold(c, nil)
		}
	}
}

// advance moves the rotation on to s. The rotation is the order of the last
// turns, so the set at its front is due. Those that s passes have missed a turn,
// and wait a whole lap.
func (p *Policy) advance(s *set) {
	p.latest, p.overlap = p.now, max(p.overlap-1, 0)
	p.inCredit = p.credit >= 0
	p.release()

	for due := p.rotation.front(); due != nil && due != s && p.overdue(due, s); due = p.rotation.front() {
		due.place.remove()
		p.postpone(due)
	}

	passed := 0
	for due := range p.rotation.all() {
		if due == s || passed > maxSkipped {
			break
		}
		passed++
	}
	if s.place.listed() && passed <= maxSkipped {
		for range passed {
			skipped := p.rotation.front()
			p.rotation.push(&skipped.place)
			p.postpone(skipped)
		}
	}
	p.rotation.push(&s.place)
}

func (p *Policy) overdue(s, beginning *set) bool {
	lap := max(s.period, beginning.period)
	return lap > 0 && p.now-s.used > maxIdleLaps*lap
}

// postpone makes s the first to give up its contexts, unless it is using them.
func (p *Policy) postpone(s *set) {
	if s.rank.listed() && s.hits < maxHits {
		p.finished.push(&s.rank)
	}
}

// release offers the contexts of the sets that have finished, though their turns
// have yet to end. Where turns do not overlap, one finishes as the next begins.
// Where they do, it has to pause for longer than it ever does within a turn.
func (p *Policy) release() {
	examined := 0
	for s := range p.running.backward() {
		done := s.used < p.latest
		if p.overlap > 0 {
			done = p.now-s.used > 2*s.pause+minSet
		}
		if done && s.scheduled() && !s.rank.listed() {
			p.finished.push(&s.rank)
		}

		examined++
		if examined == maxConcurrent {
			return
		}
	}
}

func (p *Policy) longestPause() uint64 { return uint64(p.capacity/4 + 16) }

func (p *Policy) endTurns() {
	for s := p.running.front(); s != nil && p.now-s.used > p.longestPause(); s = p.running.front() {
		if by := s.service; by.growing == s && by.current == s {
			p.rejoin(s.firstStretch())
		}
		if p.merge(s) {
			continue
		}

		s.running = false
		p.leave(s)
		p.resting.push(&s.age)
		switch {
		case s.rank.listed():
		case s.scheduled():
			p.finished.push(&s.rank)
		default:
			p.unscheduled.push(&s.rank)
		}
		p.prune(s)
	}
}

// leave notes that the service of s is no longer using it.
func (p *Policy) leave(s *set) {
	by := s.service
	if by.growing == s {
		by.growing = nil
	}
	if by.current == s {
		by.current = nil
		p.busy--
	}
}
