package health

import "github.com/rackvane/rackvane/internal/worklist"

// An agenda has the subjects that are due, each once.
type agenda struct {
	nodes  worklist.List[*Node]
	cables worklist.List[*Cable]
	others set[Subject]
}

func newAgenda() agenda {
	return agenda{
		nodes:  worklist.New(func(n *Node) *bool { return &n.isDue }),
		cables: worklist.New(func(c *Cable) *bool { return &c.isDue }),
		others: set[Subject]{},
	}
}

func (a *agenda) add(subject Subject) {
	switch subject := subject.(type) {
	case *Node:
		a.nodes.Add(subject)
	case *Cable:
		a.cables.Add(subject)
	default:
		a.others.add(subject)
	}
}

// take empties the agenda and returns what it held.
func (a *agenda) take() []Subject {
	nodes, cables := a.nodes.Take(), a.cables.Take()
	all := make([]Subject, 0, len(nodes)+len(cables)+len(a.others))
	for _, n := range nodes {
		all = append(all, n)
	}
	for _, c := range cables {
		all = append(all, c)
	}
	for other := range a.others {
		all = append(all, other)
	}

	a.others = set[Subject]{} // A map that was once large stays slow to range over.
	return all
}
