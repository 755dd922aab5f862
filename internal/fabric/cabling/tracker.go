package cabling

import (
	"maps"
	"slices"
	"strconv"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Tracker holds a plan against the fabric as built, again and again, at the cost of what changes.
//
// A check has two steps. Whether a cable and a link match exactly depends on their two nodes alone,
// so the first goes only to the nodes that have changed. The second judges what is left unmatched
// near those. It is for one goroutine.
type Tracker struct {
	plan         []Cable
	plannedNodes bool
	register     register

	named map[string][]int // By a node's ID, the indexes of the cables that name it.
	// open are the cables without an exact match, each with the nodes for whose absence it is Missing.
	open   map[int][]string
	stray  map[string]bool // The IDs of the links without one.
	absent map[string]int  // By a planned name, how many cables are Missing so.

	// What the next Update is to tell.
	outdated  []Subject
	recounted map[string]bool // Names.
}

// A Subject stands for a planned cable, a link, or a name in the plan.
type Subject string

func cableSubject(index int) Subject  { return Subject("cable " + strconv.Itoa(index)) }
func linkSubject(id string) Subject   { return Subject("link " + id) }
func nameSubject(name string) Subject { return Subject("name " + name) }

// An Update is the outcome of a check.
type Update struct {
	// What was found before no longer holds for the Outdated.
	Outdated []Subject
	// Differences are the findings of the function Check, less the Unverified.
	Differences map[Subject]Finding
	Absences    map[Subject]Absence
	// Fabric finds their nodes by name, and has all the cables of those.
	Fabric *fabric.Fabric

	// Flipped are the IDs of the nodes for which Names has changed in a Recheck.
	Flipped []string
}

// An Absence is a name in the plan that no node has.
type Absence struct {
	Name    string
	Missing int // Cables.
}

// NewTracker takes the arguments of Check. The plan must not change.
func NewTracker(plan []Cable, plannedNodes bool) *Tracker {
	return &Tracker{plan: plan, plannedNodes: plannedNodes, register: newRegister(plan)}
}

// Names reports whether the plan names a node, as of the last check. If Check has failed, it names none.
func (t *Tracker) Names(id string) bool { return t.named[id] != nil }

// Check forgets all, and reads a snapshot's whole fabric as built.
func (t *Tracker) Check(s *mib.Snapshot, built *fabric.Fabric) (Update, error) {
	t.named, t.open, t.stray, t.absent = map[string][]int{}, map[int][]string{}, map[string]bool{}, map[string]int{}
	t.outdated, t.recounted = nil, map[string]bool{}
	t.register.reset(s)

	all := make([]int, len(t.plan))
	for i := range all {
		all[i] = i
	}
	if err := t.match(built, all, built.Nodes); err != nil {
		return Update{}, err
	}
	return t.judge(built, slices.Sorted(maps.Keys(t.open)), t.stray)
}

// Follow takes each change after a check that has not failed.
func (t *Tracker) Follow(d mib.Delta) {
	t.register.follow(d)
	for before := range mib.Changes[*yang.TopologyBuiltLink](d) {
		t.unmarkLink(before.GetId())
	}
}

// Recheck takes the IDs of all nodes whose rows or cables have changed since the last check; a cable
// comes and goes with its far node too. Its error need not be Check's, and only Check can follow it.
func (t *Tracker) Recheck(atlas *fabric.Atlas, changed []string) (Update, error) {
	cables, meant := t.register.takeUnsettled()
	changed = sorting.Distinct(slices.Concat(changed, meant))

	wasNamed := map[string]bool{}
	for _, id := range changed {
		wasNamed[id], cables = t.Names(id), append(cables, t.named[id]...)
		delete(t.named, id)
		for _, link := range atlas.Links(id) {
			t.unmarkLink(link.GetId())
		}
	}
	cables = sorting.Distinct(cables)

	near := atlas.Excerpt(slices.Concat(changed, t.neededToLocate(atlas, cables, changed)))
	nodes := slices.DeleteFunc(slices.Clone(near.Nodes), func(n *fabric.Node) bool {
		_, isChanged := wasNamed[n.GetId()]
		return !isChanged
	})
	if err := t.match(near, cables, nodes); err != nil {
		return Update{}, err
	}

	due := t.disputeAbout(atlas, changed, cables)
	update, err := t.judge(atlas.Excerpt(t.register.withNamesakes(atlas, due.nodes)), slices.Sorted(maps.Keys(due.cables)), due.links)
	update.Flipped = slices.DeleteFunc(changed, func(id string) bool { return t.Names(id) == wasNamed[id] })
	return update, err
}

// neededToLocate returns the nodes that an excerpt of some others lacks, to tell which ports some
// cables mean. Of a neighbour it needs no further cables where the plan has its port's very name.
func (t *Tracker) neededToLocate(atlas *fabric.Atlas, cables []int, others []string) (ids []string) {
	known := map[End]bool{}
	for _, id := range others {
		for _, link := range atlas.Links(id) {
			known[End{Node: link.GetANode(), Port: link.GetAPort()}] = true
			known[End{Node: link.GetBNode(), Port: link.GetBPort()}] = true
		}
	}

	for _, i := range cables {
		for _, end := range [...]End{t.plan[i].A, t.plan[i].B} {
			ids = append(ids, slices.DeleteFunc(t.register.mayMean(end.Node), func(id string) bool {
				return known[End{Node: id, Port: end.Port}]
			})...)
		}
	}
	return ids
}

// match is the first step, for some nodes and all cables that name them.
func (t *Tracker) match(f *fabric.Fabric, indexes []int, nodes []*fabric.Node) error {
	c, cables, err := t.locate(f, indexes)
	if err != nil {
		return err
	}
	c.findAllExact(cables)

	for _, i := range indexes {
		t.unmarkCable(i)
	}
	for _, p := range cables {
		if p.link == nil {
			t.open[indexes[p.index]] = nil
		}
	}

	for _, n := range nodes {
		for _, i := range c.named[n] {
			t.named[n.GetId()] = append(t.named[n.GetId()], indexes[i])
		}
		for _, link := range n.Links {
			if !c.taken[link] {
				t.stray[link.GetId()] = true
			}
		}
	}
	return nil
}

func (t *Tracker) locate(f *fabric.Fabric, indexes []int) (comparison, []*planned, error) {
	plan := make([]Cable, len(indexes))
	for i, index := range indexes {
		plan[i] = t.plan[index]
	}

	c := newComparison(f, t.plannedNodes)
	cables, err := c.locateAll(plan)
	return c, cables, err
}

func (t *Tracker) unmarkLink(id string) {
	if t.stray[id] {
		delete(t.stray, id)
		t.outdated = append(t.outdated, linkSubject(id))
	}
}

func (t *Tracker) unmarkCable(index int) {
	names, isOpen := t.open[index]
	if !isOpen {
		return
	}

	delete(t.open, index)
	t.outdated = append(t.outdated, cableSubject(index))
	for _, name := range names {
		t.count(name, -1)
	}
}

// judge is the second step, for some open cables and stray links, and all that bear on them.
func (t *Tracker) judge(f *fabric.Fabric, indexes []int, linkIDs map[string]bool) (Update, error) {
	c, cables, err := t.locate(f, indexes)
	if err != nil {
		return Update{}, err
	}

	for _, i := range indexes {
		t.unmarkCable(i)
		t.open[i] = nil
	}
	for _, n := range f.Nodes {
		c.named[n] = t.named[n.GetId()]
	}

	var links []*fabric.Link
	for _, link := range f.Links {
		c.taken[link] = !t.stray[link.GetId()]
		if linkIDs[link.GetId()] {
			links, t.outdated = append(links, link), append(t.outdated, linkSubject(link.GetId()))
		}
	}

	update := Update{Differences: map[Subject]Finding{}, Absences: map[Subject]Absence{}, Fabric: f}
	c.judgeAll(cables, links, func(finding Finding, p *planned, link *fabric.Link) {
		switch finding.Verdict {
		case Unexpected:
			update.Differences[linkSubject(link.GetId())] = finding
		case Missing:
			t.noteAbsent(indexes[p.index], p)
			fallthrough
		case Miswired:
			update.Differences[cableSubject(indexes[p.index])] = finding
		}
	})

	for name := range t.recounted {
		t.outdated = append(t.outdated, nameSubject(name))
		if t.absent[name] > 0 {
			update.Absences[nameSubject(name)] = Absence{Name: name, Missing: t.absent[name]}
		}
	}
	update.Outdated, t.outdated, t.recounted = t.outdated, nil, map[string]bool{}
	return update, nil
}

func (t *Tracker) noteAbsent(index int, p *planned) {
	for _, s := range [...]socket{p.a, p.b} {
		if s.node == nil {
			t.open[index] = append(t.open[index], s.name)
			t.count(s.name, +1)
		}
	}
}

func (t *Tracker) count(name string, missing int) {
	t.absent[name] += missing
	t.recounted[name] = true
}
