package allocation

import (
	"slices"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// The stock indexes usable entities, so that neither counting nor choosing them
// reads the whole pool.
type stock map[reach][]*class

// A reach is the entities of a kind that all hosts, or those of one machine, can use.
// Those that are withheld lie apart, where only the reason for a shortage counts them.
type reach struct {
	kind     yang.PoolKind
	machine  string
	withheld Withholding
}

// A class is the entities that no request can tell apart.
type class struct {
	traits
	usable, free int
	// rotating counts those that are being released, or held by a lease that repeats.
	rotating int
	// byFree holds the free lists by how many free entities each has. Its last
	// element is not empty.
	byFree  [][]*freeList
	claimed uint64 // The round of the queue in which a waiting demand claimed it.
}

type traits struct {
	reach
	size  uint64
	model string
}

// A freeList is one device's entities of one class.
type freeList struct {
	class  *class
	owner  *agent
	device string
	usable int
	free   []*entity
	at     int // Its index in its class's byFree[len(free)].
}

func (s stock) matching(d *demand) []*class { return s.classesFor(d, 0) }

func (s stock) classesFor(d *demand, withheld Withholding) (classes []*class) {
	for _, machine := range [...]string{d.host.machine(), ""} {
		for _, c := range s[reach{kind: d.Kind, machine: machine, withheld: withheld}] {
			if grant.Suits(c.size, c.model, d.MinSize, d.Model) {
				classes = append(classes, c)
			}
		}
	}
	return classes
}

// restock follows any change of an entity, which may bear on its aliases too.
// Mere namesakes are nothing to each other while their devices report them.
func (e *Engine) restock(x *entity) {
	e.locate(x)
	e.refile(x)

	wasInDoubt := x.inDoubt
	x.inDoubt = x.unlisted() || !x.owner.Reachable
	for _, other := range x.aliases {
		if wasInDoubt || x.inDoubt || other.inDoubt || x.site.sameHardware(other.site) {
			e.refile(other)
			e.touch(other)
		}
	}
}

// refile puts an entity where it now belongs: on no free list, on one, or among
// that one's free entities.
func (e *Engine) refile(x *entity) {
	var s *freeList
	_, drained := e.drains[x.Device]
	if x.owner != nil && x.owner.Reachable && x.Fault == "" && !drained && (x.grant != nil || e.doubt(x) == "") {
		s = e.stock.freeListFor(x)
	}

	if x.rotating {
		x.freeList.class.rotating--
	}
	x.rotating = s != nil && x.grant != nil && (x.demand.Repeat || x.grant.State == yang.EntityStateReleasing)
	if x.rotating {
		s.class.rotating++
	}

	free := s != nil && x.grant == nil && x.Busy == "" && x.Phase == grant.Clear && x.witness(0) == nil
	if s == x.freeList && free == x.stocked {
		return
	}
	e.mayServe = e.mayServe || len(e.queue) > 0

	old := x.freeList
	if x.stocked {
		old.setFree(without(old.free, x))
	}
	if free {
		s.setFree(append(s.free, x))
	}
	x.freeList, x.stocked = s, free
	if s != nil {
		s.usable++
		s.class.usable++
	}
	if old != nil {
		e.stock.shrink(old)
	}
}

func (s stock) freeListFor(x *entity) *freeList {
	t := traits{reach: reach{kind: x.Kind, withheld: x.owner.Withheld}, size: x.Size, model: x.Model}
	if x.SameMachine {
		t.machine = x.owner.machine()
	}

	for _, known := range x.owner.freeLists {
		if known.device == x.Device && known.class.traits == t {
			return known
		}
	}

	i := slices.IndexFunc(s[t.reach], func(c *class) bool { return c.traits == t })
	if i < 0 {
		i = len(s[t.reach])
		s[t.reach] = append(s[t.reach], &class{traits: t})
	}

	made := &freeList{class: s[t.reach][i], owner: x.owner, device: x.Device}
	x.owner.freeLists = append(x.owner.freeLists, made)
	return made
}

// shrink counts one usable entity less, and drops what that leaves empty.
func (s stock) shrink(from *freeList) {
	from.usable--
	if from.usable == 0 {
		from.owner.freeLists = without(from.owner.freeLists, from)
	}
	c := from.class
	c.usable--
	if c.usable == 0 {
		s[c.reach] = without(s[c.reach], c)
		if len(s[c.reach]) == 0 {
			delete(s, c.reach)
		}
	}
}

func (s *freeList) setFree(free []*entity) {
	c := s.class
	if n := len(s.free); n > 0 {
		peers := c.byFree[n]
		last := peers[len(peers)-1]
		peers[s.at], last.at = last, s.at
		c.byFree[n] = peers[:len(peers)-1]
	}

	c.free += len(free) - len(s.free)
	s.free = free
	if n := len(free); n > 0 {
		for len(c.byFree) <= n {
			c.byFree = append(c.byFree, nil)
		}
		s.at = len(c.byFree[n])
		c.byFree[n] = append(c.byFree[n], s)
	}

	for len(c.byFree) > 0 && len(c.byFree[len(c.byFree)-1]) == 0 {
		c.byFree = c.byFree[:len(c.byFree)-1]
	}
}
