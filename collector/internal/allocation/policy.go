package allocation

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rackvane/rackvane/yang"
)

// place reserves n entities for a demand, from classes that have as many free.
func (e *Engine) place(d *demand, n int, classes []*class) {
	if !d.Met {
		e.putDemand(e.met(d.Demand))
	}
	take := func(s *shelf, most int) {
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
		for a := range e.outwardFrom(d.host) {
			for _, s := range a.shelves {
				if len(s.free) > 0 && slices.Contains(classes, s.class) {
					take(s, n)
				}
			}
			if n == 0 {
				break
			}
		}
	}
	for n > 0 { // Pack, which is also how devices at an unknown distance are chosen.
		take(tightest(classes, n), n)
	}
}

// tightest returns the shelf with the fewest free entities that has n, or
// failing that the one with the most.
func tightest(classes []*class, n int) *shelf {
	var best *shelf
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

// leastUsed returns a shelf on the device that has given the fewest so far, and
// among those the one with the most free entities.
func leastUsed(classes []*class, taken map[string]int) *shelf {
	var best *shelf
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

func (c *class) emptiestFirst(yield func(*shelf) bool) {
	for _, shelves := range slices.Backward(c.byFree) {
		for _, s := range shelves {
			if !yield(s) {
				return
			}
		}
	}
}

// A node is one of the topology.
type node struct {
	seen   uint64
	cabled []*node // Once for each cable.
	agents []*agent
}

func (e *Engine) node(id string) *node {
	if e.nodes[id] == nil {
		e.nodes[id] = &node{}
	}
	return e.nodes[id]
}

func (e *Engine) pruneNode(id string) {
	if n := e.nodes[id]; n != nil && len(n.cabled)+len(n.agents) == 0 {
		delete(e.nodes, id)
	}
}

// AddLink notes a cable between two nodes.
func (e *Engine) AddLink(a, b string) {
	from, to := e.node(a), e.node(b)
	from.cabled = append(from.cabled, to)
	to.cabled = append(to.cabled, from)
}

// RemoveLink undoes one AddLink.
func (e *Engine) RemoveLink(a, b string) {
	from, to := e.node(a), e.node(b)
	from.cabled = without(from.cabled, to)
	to.cabled = without(to.cabled, from)
	e.pruneNode(a)
	e.pruneNode(b)
}

func (e *Engine) moveAgent(a *agent, from string) {
	if n := e.nodes[from]; n != nil {
		n.agents = without(n.agents, a)
		e.pruneNode(from)
	}
	if a.Node != "" {
		n := e.node(a.Node)
		n.agents = append(n.agents, a)
	}
}

// outwardFrom yields the host, then every agent cabled to it, the nearest first.
func (e *Engine) outwardFrom(host *agent) iter.Seq[*agent] {
	return func(yield func(*agent) bool) {
		e.pass++
		frontier := e.frontier[:0]
		defer func() { e.frontier = frontier }()
		visit := func(n *node) bool {
			if n.seen == e.pass {
				return true
			}
			n.seen, frontier = e.pass, append(frontier, n)
			return !slices.ContainsFunc(n.agents, func(a *agent) bool { return a != host && !yield(a) })
		}
		if start := e.nodes[host.Node]; !yield(host) || start == nil || !visit(start) {
			return
		}
		for i := 0; i < len(frontier); i++ {
			for _, n := range frontier[i].cabled {
				if !visit(n) {
					return
				}
			}
		}
	}
}
