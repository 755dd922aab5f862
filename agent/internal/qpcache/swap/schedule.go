package swap

import (
	"cmp"
	"slices"
)

// A Set is the queue pairs that a service uses in one turn.
type Set struct {
	Service  string
	Numbers  []QP // ascending
	Resident int  // how many of them the NIC holds
}

// Schedule returns the first sets of the learned rotation. It starts at the oldest
// set, not at the one that is due, so that it changes only with the order.
func (p *Policy) Schedule(limit int) []Set {
	order := slices.Collect(p.rotation.all())
	if len(order) == 0 {
		return nil
	}
	first := slices.Index(order, slices.MinFunc(order, func(a, b *set) int { return cmp.Compare(a.serial, b.serial) }))

	sets := make([]Set, min(limit, len(order)))
	for i := range sets {
		s := order[(first+i)%len(order)]
		sets[i].Service = s.service.name
		for _, m := range s.members {
			sets[i].Numbers = append(sets[i].Numbers, m.context.qp)
			if m.context.resident() {
				sets[i].Resident++
			}
		}
		slices.Sort(sets[i].Numbers)
	}
	return sets
}

// Next returns the swap that the next turn in the rotation will need once the
// present one has finished, or the zero Swap where traffic follows no schedule.
func (p *Policy) Next() Swap {
	due, present := p.rotation.front(), p.rotation.back()
	if due == present || p.foresight < minForesight {
		return Swap{}
	}

	next := Swap{Service: due.service.name}
	for _, m := range due.members {
		if !m.context.resident() {
			next.Load = append(next.Load, m.context.qp)
		}
	}

	victims := []*list[context]{&p.strays, &present.held}
	for s := range p.unscheduled.all() {
		victims = append(victims, &s.held)
	}
	for s := range p.finished.backward() {
		if s != present {
			victims = append(victims, &s.held)
		}
	}

	excess := p.held + len(next.Load) - p.capacity
	for _, held := range victims {
		for c := range held.all() {
			if len(next.Evict) >= excess {
				break
			}
			if m := c.memberFor(next.Service); m == nil || m.set != due {
				next.Evict = append(next.Evict, c.qp)
			}
		}
	}

	slices.Sort(next.Load)
	slices.Sort(next.Evict)
	return next
}
