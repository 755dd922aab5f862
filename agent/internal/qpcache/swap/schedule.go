package swap

import "slices"

// A Set is the queue pairs that one service uses in its turn.
type Set struct {
	Service  string
	Numbers  []QP // ascending
	Resident int  // how many of them the NIC holds
}

// Schedule returns the first sets of the learned rotation. It starts at a fixed
// service, not at the one that is due, so that it changes only with the order.
func (p *Policy) Schedule(limit int) []Set {
	sets := make([]Set, min(limit, len(p.rotation.order)))
	for i := range sets {
		s := p.rotation.order[i]
		sets[i].Service = s.name
		for _, m := range s.set {
			sets[i].Numbers = append(sets[i].Numbers, m.qp)
			if m.resident() {
				sets[i].Resident++
			}
		}
		slices.Sort(sets[i].Numbers)
	}
	return sets
}

// Next returns the swap that the next turn in the rotation will need, or the
// zero Swap where traffic follows no schedule that swapping could serve.
func (p *Policy) Next() Swap {
	if p.turn.service == nil || len(p.rotation.order) < 2 {
		return Swap{}
	}

	due := p.rotation.ahead(1)
	if len(due.set) > p.capacity {
		return Swap{}
	}

	next := Swap{Service: due.name}
	for _, m := range due.set {
		if !m.resident() {
			next.Load = append(next.Load, m.qp)
		}
	}

	queues := []*queue{&p.strays, &p.challenge.resident}
	for n := len(p.rotation.order); n > 1; n-- {
		queues = append(queues, &p.rotation.ahead(n).resident)
	}

	excess := p.held + len(next.Load) - p.capacity
	for _, q := range queues {
		for c := range q.all() {
			if len(next.Evict) >= excess {
				break
			}
			if !slices.Contains(c.owners, due) {
				next.Evict = append(next.Evict, c.qp)
			}
		}
	}

	slices.Sort(next.Load)
	slices.Sort(next.Evict)
	return next
}
