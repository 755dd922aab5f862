package allocation

import (
	"iter"
	"slices"
)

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
