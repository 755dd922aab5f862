package allocation

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// place reserves n entities for a demand, from classes that have as many free.
func (e *Engine) place(d *demand, n int, classes []*class) {
	if !d.Met {
		e.putDemand(e.met(d.Demand))
	}

	take := func(s *freeList, most int) {
		for ; most > 0 && len(s.free) > 0; most-- {
			e.reserve(s.free[0], d)
			n--
		}
	}

	for n > 0 && len(d.failures) > 0 { // The policy's choice has not worked.
		take(leastUsed(classes, d.failures), 1)
	}

	switch cmp.Or(d.Policy, e.cfg.Policy, yang.PoolPolicyNearest) {
	case yang.PoolPolicySpread:
		taken := map[string]int{}
		for _, x := range d.entities {
			taken[x.Device] += count(x.grant.live())
		}
		for n > 0 {
			s := leastUsed(classes, taken)
			taken[s.device]++
			take(s, 1)
		}
	case yang.PoolPolicyNearest:
		takeFrom := func(lender *agent) {
			for _, s := range lender.freeLists {
				if len(s.free) > 0 && slices.Contains(classes, s.class) {
					take(s, n)
				}
			}
		}

		takeFrom(d.host) // Which need not be on the map.
		for lender := range e.distances.Nearest(d.host.Node) {
			takeFrom(lender)
			if n == 0 {
				break
			}
		}
	}

	for n > 0 { // Pack, which is also how devices at an unknown distance are chosen.
		take(tightest(classes, n), n)
	}
}

// tightest returns the free list with the fewest free entities that has n, or
// failing that the one with the most.
func tightest(classes []*class, n int) *freeList {
	var best *freeList
	for _, c := range classes {
		if c.free == 0 {
			continue
		}
		size := min(n, len(c.byFree)-1)
		for len(c.byFree[size]) == 0 {
			size++
		}
		if best == nil || (len(best.free) < n && size > len(best.free)) || (size >= n && size < len(best.free)) {
			best = c.byFree[size][0]
		}
	}
	return best
}

// leastUsed returns a free list on the device that has given the fewest so far, and
// among those the one with the most free entities.
func leastUsed(classes []*class, taken map[string]int) *freeList {
	var best *freeList
	for _, c := range classes {
		for s := range c.emptiestFirst {
			if best == nil || cmp.Or(taken[s.device]-taken[best.device], len(best.free)-len(s.free)) < 0 {
				best = s
			}
			if taken[s.device] == 0 {
				break
			}
		}
	}
	return best
}

func (c *class) emptiestFirst(yield func(*freeList) bool) {
	for _, freeLists := range slices.Backward(c.byFree) {
		for _, s := range freeLists {
			if !yield(s) {
				return
			}
		}
	}
}
