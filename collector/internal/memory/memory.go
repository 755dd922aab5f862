// Package memory keeps the fabric as built: what is on the map, and what should be.
// An outage takes nothing out of it, and only adds to the tables of what is lost.
//
// A Memory follows the map in the transaction that changes it, so no reader sees a
// link gone and not yet lost. A change costs what it touches. A Keeper stores it.
package memory

import (
	"cmp"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/worklist"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// maxUnaccounted bounds what ever new chassis IDs can leave behind: the lost cables of one
// port, and the nodes that have neither a cable nor a target.
const maxUnaccounted = 1000

// Config is what a Memory takes from the settings.
type Config struct {
	// ForgetAfter is how long a silent target's word outranks its neighbours'.
	ForgetAfter time.Duration
	// RememberFor is how long something may stay lost before it is forgotten.
	RememberFor time.Duration
	// Clustered is true if other collectors may name targets too.
	Clustered bool
}

// A Map is the topology, as far as its tables do not tell of it.
type Map interface {
	// TellerOf returns the address of the target whose report of a node is the best.
	TellerOf(node string) string
	// Reconsider has a node's row made anew, since the answer of Silent has changed.
	Reconsider(node string)
	// Retracted reports whether a link has just left the map for better evidence, and not for silence.
	Retracted(link string) bool
}

// A Memory is that of one collector or controller. It is for one goroutine.
type Memory struct {
	config     Config
	controller bool
	chart      Map
	started    time.Time

	nodes    map[string]*node
	aliases  index[string, *node] // By their other IDs.
	named    index[string, *node] // By their folded names.
	members  index[string, *node] // By the ID of the node that stands for them.
	cables   map[string]*cable
	targets  map[string]*target
	speakers index[string, *target] // By the ID of their node.

	// On a controller, what the domains say that they have lost.
	toldNodes  map[word]*node
	toldCables map[word]*cable
	news       []news

	overheard set[*node]   // On a controller, those that only another domain than their own shows.
	displaced set[*node]   // Those that were only heard, and whose ports others have taken.
	contested set[*cable]  // Those that are provisional.
	absent    set[part]    // What is not on the map.
	unknown   set[part]    // Of that, what is not known to be lost either.
	untried   set[*target] // Those that are remembered, and have neither answered nor failed.
	strangers set[*target] // Those that have never answered, until a survey gives up on them.
	surveying set[*target] // The domains whose own memory is not complete.
	timetable timetable

	// surveyed is true once any survey has ended, and mapped once one of this run has.
	surveyed, mapped bool
	hasRoster        bool
	// mustSurvey is true if the targets are not those that were stored, so that this run's first survey must end first.
	mustSurvey bool
	storage    Storage

	seen *mib.Snapshot // The map as last followed.
	kept *mib.Txn      // What is to be stored.

	// Those of one step.
	now        time.Time
	served     *mib.Txn
	dueTargets set[*target]
	dueNodes   worklist.List[*node]
	dueCables  worklist.List[*cable]
	withheld   []string
}

// A part is a node, a cable or a target.
type part interface {
	// touch has it judged again in this step.
	touch(*Memory)
}

// New returns an empty memory.
func New(controller bool, chart Map, now time.Time) *Memory {
	return &Memory{
		controller: controller,
		chart:      chart,
		started:    now,
		nodes:      map[string]*node{},
		aliases:    index[string, *node]{},
		named:      index[string, *node]{},
		members:    index[string, *node]{},
		cables:     map[string]*cable{},
		targets:    map[string]*target{},
		speakers:   index[string, *target]{},
		toldNodes:  map[word]*node{},
		toldCables: map[word]*cable{},
		kept:       new(mib.Snapshot).Begin(),
		dueNodes:   worklist.New(func(n *node) *bool { return &n.isDue }),
		dueCables:  worklist.New(func(c *cable) *bool { return &c.isDue }),
	}
}

// Configure puts settings in force.
func (m *Memory) Configure(cfg Config) {
	m.config = cfg
	for p := range m.timetable.times {
		p.touch(m)
	}
}

// Begin starts a step, whose rows go to served. It comes before all that follows here.
func (m *Memory) Begin(served *mib.Txn, now time.Time) { m.served, m.now = served, now }

// Follow takes what has changed on the map, and writes all that follows from it.
func (m *Memory) Follow() {
	d := mib.Delta{Before: m.seen, After: m.served.Snapshot()}
	m.seen = d.After

	m.followSurvey(mib.Only[*yang.TopologySurvey](d.After))
	for before, after := range mib.Changes[*yang.TopologyTarget](d) {
		m.followTarget(cmp.Or(after, before).GetAddress(), after)
	}
	m.followNodes(d)
	m.followLinks(d)
	m.followDomains()

	for _, p := range m.timetable.take(m.now) {
		p.touch(m)
	}
	m.judge()
	m.served.Put(m.row())
}

// Due returns when time alone will change something, or the zero time.
func (m *Memory) Due() time.Time { return m.timetable.next }

// Kept returns the rows that are to be stored.
func (m *Memory) Kept() *mib.Snapshot { return m.kept.Snapshot() }

func (m *Memory) followSurvey(survey *yang.TopologySurvey) {
	if !survey.GetComplete() || m.mapped {
		return
	}

	m.surveyed, m.mapped = true, true
	m.kept.Put(&yang.TopologyMemory{Surveyed: new(true)})
	for _, t := range m.targets {
		t.touch(m)
	}
}

// judge settles all that is due. A verdict may make more due, and none is ever undone
// within a step.
func (m *Memory) judge() {
	for len(m.dueTargets) > 0 || m.dueNodes.Waiting() || m.dueCables.Waiting() {
		for t := range m.dueTargets.take() {
			m.judgeTarget(t)
		}
		for n := range m.dueNodes.All() {
			m.findHeir(n)
		}
		for n := range m.dueNodes.All() {
			if n.isNew() { // Or its cables would be hidden first, and then judged again.
				m.reviseStatus(n)
			}
		}

		// Only a cable that is off the map has a successor.
		cables := m.dueCables.Take()
		if len(m.absent) > 0 || slices.ContainsFunc(cables, func(c *cable) bool { return c.live == nil }) {
			for _, c := range cables {
				m.findSuccessor(c)
			}
		}
		for _, c := range cables {
			m.judgeCable(c)
		}
		for _, n := range m.dueNodes.Take() {
			m.judgeNode(n)
		}
	}
}

func (m *Memory) row() *yang.TopologyMemory {
	complete := m.surveyed && (m.mapped || !m.mustSurvey && len(m.strangers) == 0) && len(m.surveying) == 0 && !m.storage.Awaited
	row := &yang.TopologyMemory{
		Complete: &complete,
		Surveyed: new(m.surveyed),
		Settled:  new(complete && len(m.unknown)+len(m.untried) == 0),
		Reason:   yang.Optional(reasonColumn.Fit(m.storage.Failure)),
	}

	if m.storage.Edition > 0 {
		row.Edition = new(m.storage.Edition)
	}
	return row
}

var reasonColumn = yang.ColumnFor[*yang.TopologyMemory]("reason")

// A status says who gets a part's rows.
type status int

const (
	hidden     status = iota // It was forgotten, and has yet to leave the map.
	visiting                 // It is served, and not stored.
	remembered               // It is both.
)

func (m *Memory) publish(row yang.Row, s status) {
	switch s {
	case remembered:
		m.served.Put(row)
		m.kept.Put(row)
	case visiting:
		m.served.Put(row)
		m.kept.Delete(row)
	case hidden:
		m.served.Delete(row)
		m.kept.Delete(row)
	}
}

// track notes where a part that is off the map stands.
func (m *Memory) track(p part, isAbsent, isLost bool) {
	m.absent.keep(p, isAbsent)
	m.unknown.keep(p, isAbsent && !isLost)
}

// hasPassed reports whether a time has come, and otherwise has the part judged then.
func (m *Memory) hasPassed(p part, when time.Time) bool {
	if m.now.Before(when) {
		m.timetable.add(p, when)
		return false
	}
	return true
}

// hasExpired reports whether a part has been lost for too long.
func (m *Memory) hasExpired(p part, lostSince uint32) bool {
	return m.hasPassed(p, timeOf(lostSince).Add(m.config.RememberFor))
}

func (m *Memory) stamp() *uint32 { return new(uint32(m.now.Unix())) }

func timeOf(stamp uint32) time.Time { return time.Unix(int64(stamp), 0) }
