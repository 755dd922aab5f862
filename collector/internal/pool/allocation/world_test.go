package allocation

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

// A world is real engines and real keepers, with a simulated ledger, network,
// disks and hardware between them. One seed decides everything that happens.
type world struct {
	*rand.Rand
	now    time.Time
	stormy bool // Whether things go wrong.
	rarity int  // Makes crashes rarer in some schedules, which then get further.
	kind   yang.PoolKind
	sabotage

	ledger, backup simLedger
	quotas         []Quota       // In the collector's settings.
	managers       []*simManager // The last is the newest; others may not know it yet.
	agents         []*simAgent
	hardware       []*simHardware
	flying         []message
	serial         int // Makes tokens and GUIDs.
	consents       map[grant.Ref]consent

	failure error
	seen    map[string]int // How often each kind of thing happened.
}

// A sabotage takes one safeguard out, to show that the simulation notices.
type sabotage struct {
	unfenced  bool // Agents take any grant, whatever its generation and epoch.
	heedless  bool // The manager is told that disks hold no data.
	anonymous bool // Devices do not say what their entities are.
}

type simLedger struct {
	epoch   uint64
	records map[string]Record
}

func (l simLedger) clone() simLedger {
	return simLedger{epoch: l.epoch, records: maps.Clone(l.records)}
}

type simManager struct {
	*Engine
	stored uint64
	ledger *simLedger
	lost   map[*simAgent]bool // Agents with which it has no contact.
	told   map[*simAgent]simReport
}

// A message is an order for an agent, or an agent's report for a manager.
type message struct {
	agent   *simAgent
	epoch   uint64
	order   grant.Order
	manager *simManager
	report  simReport
}

var errCrash = errors.New("crashed")

func newWorld(seed uint64, seen map[string]int, s sabotage) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), stormy: true, sabotage: s, seen: seen,
		ledger: simLedger{records: map[string]Record{}}, backup: simLedger{records: map[string]Record{}},
		consents: map[grant.Ref]consent{},
	}
	w.rarity = 1 << w.IntN(4)
	w.kind = yang.PoolKindStorage
	if w.IntN(4) == 0 {
		w.kind = yang.PoolKindAi
	}

	for _, name := range []string{"a", "b", "c"} {
		w.agents = append(w.agents, newSimAgent(w, name))
	}
	for i := range 1 + w.IntN(3) {
		w.hardware = append(w.hardware, &simHardware{name: strconv.Itoa(i), lender: w.agents[w.IntN(2)], cutsOff: w.IntN(2) == 0})
	}
	for _, a := range w.agents {
		a.restart()
	}
	w.startManager()
	return w
}

// statedKind is what the manager is told that the entities are.
func (w *world) statedKind() yang.PoolKind {
	if w.heedless {
		return yang.PoolKindAi
	}
	return w.kind
}

func (w *world) unique() string {
	w.serial++
	return strconv.Itoa(w.serial)
}

func (w *world) failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf(format, args...)
	}
}

// mishap reports whether something that goes wrong one time in n does so now.
func (w *world) mishap(n int, what string) bool {
	if !w.stormy || w.IntN(n) != 0 {
		return false
	}
	w.seen[what]++
	return true
}

// store is a point at which a process may die, with or without its write.
func (w *world) store(what string, write func()) error {
	if w.mishap(12*w.rarity, "crash before storing "+what) {
		return errCrash
	}
	write()
	if w.mishap(12*w.rarity, "crash after storing "+what) {
		return errCrash
	}
	return nil
}

func (w *world) newest() *simManager { return w.managers[len(w.managers)-1] }

func (w *world) config() Config {
	return Config{HostTimeout: 3 * time.Second, Quotas: w.quotas, NewToken: func() grant.Token { return grant.Token(w.unique()) }}
}

func (w *world) startManager() {
	for w.store("in the ledger", func() { w.ledger.epoch++ }) != nil {
		continue
	}

	var records []Record
	for _, key := range slices.Sorted(maps.Keys(w.ledger.records)) {
		records = append(records, w.ledger.records[key])
	}
	engine, err := New(w.config(), w.ledger.epoch, records)
	if err != nil {
		panic(err)
	}

	m := &simManager{Engine: engine, stored: w.ledger.epoch, ledger: &w.ledger, lost: map[*simAgent]bool{}, told: map[*simAgent]simReport{}}
	w.managers = append(w.managers, m)
	for _, a := range w.agents {
		w.flying = append(w.flying, a.reportTo(m))
	}
}

// replaceLedger puts another in its place. The old manager runs on for a while
// with the ledger that it has, which nobody should allow.
func (w *world) replaceLedger(with simLedger) {
	old := w.ledger
	for _, m := range w.managers {
		if m.ledger == &w.ledger {
			m.ledger = &old
		}
	}
	w.ledger = with
	w.startManager()
}

// step runs a manager once.
func (w *world) step(m *simManager) {
	d := m.Step(w.now)
	m.view = view{}
	if len(d.Writes) > 0 || d.Epoch != m.stored {
		if m.ledger.epoch != m.stored || w.store("in the ledger", func() { w.commit(m.ledger, d) }) != nil {
			w.stop(m)
			return
		}
		m.stored = d.Epoch
	}

	for _, o := range d.Orders {
		w.flying = append(w.flying, message{agent: w.agents[o.Agent[0]-'a'], epoch: d.Epoch, order: o.Order})
	}
}

func (w *world) commit(l *simLedger, d Decision) {
	l.epoch = d.Epoch
	for _, write := range d.Writes {
		if event, ok := write.Record.(Event); ok {
			w.seen[event.Action]++
			w.noteTerms(l, event)
		} else if write.Delete {
			delete(l.records, write.Record.Key())
		} else {
			l.records[write.Record.Key()] = write.Record
		}
	}
}

func (w *world) stop(m *simManager) {
	wasNewest := m == w.newest()
	w.flying = slices.DeleteFunc(w.flying, func(msg message) bool { return msg.manager == m })
	w.managers = without(w.managers, m)
	if wasNewest {
		w.startManager()
	}
}

func (w *world) deliver(msg message) {
	a, m := msg.agent, msg.manager
	switch {
	case m == nil:
		a.accept(msg.epoch, msg.order)
	case slices.Contains(w.managers, m) && !m.lost[a]:
		m.observe(m.told[a], msg.report)
		m.told[a] = msg.report
		w.step(m)
	}
}

// observe tells the engine what has changed in an agent's tables.
func (m *simManager) observe(before, after simReport) {
	if before.GUID != "" && before.GUID != after.GUID {
		m.SetAgent(Agent{GUID: before.GUID})
	}
	m.SetAgent(after.Agent)

	for _, old := range before.entities {
		if !slices.ContainsFunc(after.entities, func(r Report) bool { return r.GUID == old.GUID }) {
			m.ForgetEntity(before.GUID, old.GUID)
		}
	}
	for _, r := range after.entities {
		if !slices.Contains(before.entities, r) {
			m.SetEntity(after.GUID, r)
		}
	}

	for _, old := range before.attachments {
		if before.GUID != after.GUID || !slices.ContainsFunc(after.attachments, func(r Report) bool { return r.GUID == old.GUID }) {
			m.SetAttachment(before.GUID, old.GUID, grant.Status{})
		}
	}
	for _, r := range after.attachments {
		if before.GUID != after.GUID || !slices.Contains(before.attachments, r) {
			m.SetAttachment(after.GUID, r.GUID, r.Status)
		}
	}
}
