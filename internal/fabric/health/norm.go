package health

import (
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
)

// A circle is what nodes have in common that should have as many cables up.
type circle struct {
	network   string
	tier      int
	kin, rail string
	pod       string // The ID of a group.
	// width grows from a switch's closest peers to all of its tier.
	width int
}

// widened returns a switch's next circle, if it has one.
func (c circle) widened() (wider circle, exists bool) {
	const widest = 2
	if c.tier == fabric.Host || c.width == widest {
		return c, false
	}

	c.width, c.pod = c.width+1, ""
	if c.width == widest {
		c.rail = ""
	}
	return c, true
}

// A norm is what is usual in a circle.
type norm struct {
	// cables is the median. Of two it is the greater.
	cables int
	// model is the ID of a node that has as many. It is empty while none has fewer.
	model string

	several, halfHaveIt, mostReachIt bool
}

// A standing is a node's number of cables in one of its circles.
type standing struct {
	circle *census
	cables int
}

// A census has a circle's nodes by their number of cables.
type census struct {
	circle circle
	ranks  map[int]*rank
	norm   norm
}

// A rank is the nodes that have as many cables as each other: by ID, the area in which each is judged.
type rank struct {
	areas map[string]area
	first string // Empty until it is asked for.
}

func (r *rank) model() string {
	if r.first == "" {
		r.first = slices.Min(slices.Collect(maps.Keys(r.areas)))
	}
	return r.first
}

func (c *census) findNorm() (n norm) {
	all := 0
	for _, r := range c.ranks {
		all += len(r.areas)
	}

	fewer := 0
	for _, cables := range slices.Sorted(maps.Keys(c.ranks)) {
		r := c.ranks[cables]
		if fewer+len(r.areas) <= all/2 {
			fewer += len(r.areas)
			continue
		}

		n = norm{cables: cables, several: all > 1, halfHaveIt: 2*len(r.areas) >= all, mostReachIt: 2*fewer < all}
		if fewer > 0 {
			n.model = r.model()
		}
		break
	}
	return n
}

// norms counts the cables of every circle. A node's change costs the same in one of any size.
type norms struct {
	circles   map[circle]*census
	standings map[string][]standing // By node.
	// changed is true for a circle whose model has changed, and false for one of whose others any has.
	changed map[*census]bool
}

func newNorms() *norms {
	return &norms{circles: map[circle]*census{}, standings: map[string][]standing{}, changed: map[*census]bool{}}
}

func (n *norms) of(c circle) norm {
	if counted := n.circles[c]; counted != nil {
		return counted.norm
	}
	return norm{}
}

func (n *norms) join(id string, c circle, cables int, at area) {
	counted := n.circles[c]
	if counted == nil {
		counted = &census{circle: c, ranks: map[int]*rank{}}
		n.circles[c] = counted
	}
	if counted.ranks[cables] == nil {
		counted.ranks[cables] = &rank{areas: map[string]area{}}
	}

	r := counted.ranks[cables]
	r.areas[id], r.first = at, min(r.first, id)
	n.standings[id] = append(n.standings[id], standing{circle: counted, cables: cables})
	n.changed[counted] = n.changed[counted] || counted.norm.model == id
}

// leave takes a node out of all its circles.
func (n *norms) leave(id string) {
	for _, s := range n.standings[id] {
		r := s.circle.ranks[s.cables]
		delete(r.areas, id)
		if r.first == id {
			r.first = ""
		}
		if len(r.areas) == 0 {
			delete(s.circle.ranks, s.cables)
		}
		n.changed[s.circle] = n.changed[s.circle] || s.circle.norm.model == id
	}
	delete(n.standings, id)
}

// settle finds the norms anew, and makes due the areas of the nodes that fall short of one
// that has changed, or did.
func (n *norms) settle(due set[area]) {
	for counted, modelChanged := range n.changed {
		was := counted.norm
		counted.norm = counted.findNorm()
		if len(counted.ranks) == 0 {
			delete(n.circles, counted.circle)
		}
		if counted.norm == was && !modelChanged {
			continue
		}

		// A circle that shows nothing leaves its switches to a wider one.
		enough := max(was.cables, counted.norm.cables)
		for c, exists := counted.circle.widened(); exists; c, exists = c.widened() {
			enough = max(enough, n.of(c).cables)
		}

		for cables, r := range counted.ranks {
			if cables >= enough {
				continue
			}
			for _, at := range r.areas {
				due.add(at)
			}
		}
	}
	n.changed = map[*census]bool{}
}

// models returns the IDs of those against which a node may be held.
func (n *norms) models(id string) (ids []string) {
	for _, s := range n.standings[id] {
		if s.cables < s.circle.norm.cables {
			ids = append(ids, s.circle.norm.model)
		}
	}
	return ids
}
