package allocation

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/yang"
)

// A world is real engines and real keepers, with a simulated ledger, network,
// disks and hardware between them. One seed decides everything that happens.
type world struct {
	*rand.Rand
	now     time.Time
	stormy  bool // Whether things go wrong.
	rarity  int  // Makes crashes rarer in some schedules, which then get further.
	unfence bool // Whether agents take any grant, whatever its generation and epoch.

	ledger, backup simLedger
	managers       []*simManager // The last is the newest; others may not know it yet.
	agents         []*simAgent
	hardware       []*simHardware
	flying         []message
	tokens         int

	failure error
	seen    map[string]int // How often each kind of thing happened.
}

type simLedger struct {
	epoch   uint64
	records map[string]Record
}

type simManager struct {
	*Engine
	stored uint64
	ledger *simLedger
	lost   map[*simAgent]bool // Agents with which it has no contact.
}

type simAgent struct {
	*world
	guid   string
	keys   []grant.Key
	keeper *grant.Keeper
	jobs   []job

	// The disk.
	epoch   uint64
	records map[grant.Key]grant.Record
}

// A job has begun, and reaches the hardware and then the keeper at later times.
type job struct {
	order  grant.Order
	acted  bool
	result string
	err    error
}

// simHardware is one entity. It admits a host with the right token, and keeps an
// open channel open until the host closes it or a revocation cuts it.
type simHardware struct {
	guid     string
	device   *simAgent
	cutsOff  bool
	fault    string
	admitted grant.Order
	channels []grant.Order
	written  string // The host whose data it holds.
}

// A message is an order for an agent, or an agent's report for a manager.
type message struct {
	agent   *simAgent
	epoch   uint64
	order   grant.Order
	manager *simManager
	report  []grant.Status
}

var errCrash = errors.New("crashed")

func newWorld(seed uint64, seen map[string]int) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), stormy: true, seen: seen}
	w.rarity = 1 << w.IntN(4)
	w.ledger.records, w.backup.records = map[string]Record{}, map[string]Record{}
	for _, guid := range []string{"a", "b", "c"} {
		w.agents = append(w.agents, &simAgent{world: w, guid: guid, records: map[grant.Key]grant.Record{}})
	}
	for i := range 1 + w.IntN(3) {
		h := &simHardware{guid: "e" + strconv.Itoa(i), device: w.agents[w.IntN(2)], cutsOff: w.IntN(2) == 0}
		w.hardware = append(w.hardware, h)
		h.device.keys = append(h.device.keys, grant.Key{Side: grant.Device, Entity: h.guid})
		for _, a := range w.agents {
			a.keys = append(a.keys, grant.Key{Side: grant.Host, Entity: h.guid})
		}
	}
	for _, a := range w.agents {
		a.restart()
	}
	w.startManager()
	return w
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
	if write(); w.mishap(12*w.rarity, "crash after storing "+what) {
		return errCrash
	}
	return nil
}

func (w *world) newest() *simManager { return w.managers[len(w.managers)-1] }

func (w *world) startManager() {
	for w.store("in the ledger", func() { w.ledger.epoch++ }) != nil {
		continue
	}
	var records []Record
	for _, key := range slices.Sorted(maps.Keys(w.ledger.records)) {
		records = append(records, w.ledger.records[key])
	}
	engine, err := New(Config{HostTimeout: 3 * time.Second, NewToken: func() grant.Token {
		w.tokens++
		return grant.Token(strconv.Itoa(w.tokens))
	}}, w.ledger.epoch, records)
	if err != nil {
		panic(err)
	}
	m := &simManager{Engine: engine, stored: w.ledger.epoch, ledger: &w.ledger, lost: map[*simAgent]bool{}}
	w.managers = append(w.managers, m)
	for _, a := range w.agents {
		w.flying = append(w.flying, a.reportTo(m))
	}
}

// restore puts the backup in the ledger's place. The old manager runs on for a
// while with the ledger that it has, which nobody should allow.
func (w *world) restore() {
	old := w.ledger
	for _, m := range w.managers {
		if m.ledger == &w.ledger {
			m.ledger = &old
		}
	}
	w.ledger = simLedger{w.backup.epoch, maps.Clone(w.backup.records)}
	for key, record := range w.ledger.records {
		if g, ok := record.(Grant); ok {
			g.Token = ""
			w.ledger.records[key] = g
		}
	}
	w.startManager()
}

// step runs a manager once, and reports whether it did so without dying.
func (w *world) step(m *simManager) bool {
	d := m.Step(w.now)
	if len(d.Writes) > 0 || d.Epoch != m.stored {
		if m.ledger.epoch != m.stored || w.store("in the ledger", func() { w.commit(m.ledger, d) }) != nil {
			w.stop(m)
			return false
		}
		m.stored = d.Epoch
	}
	for _, o := range d.Orders {
		w.flying = append(w.flying, message{agent: w.agents[o.Agent[0]-'a'], epoch: d.Epoch, order: o.Order})
	}
	return true
}

func (w *world) commit(l *simLedger, d Decision) {
	l.epoch = d.Epoch
	for _, write := range d.Writes {
		if event, ok := write.Record.(Event); ok {
			w.seen[event.Action]++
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
	if w.managers = without(w.managers, m); wasNewest {
		w.startManager()
	}
}

func (w *world) deliver(msg message) {
	a, m := msg.agent, msg.manager
	if m == nil {
		a.accept(msg.epoch, msg.order)
		return
	}
	if !slices.Contains(w.managers, m) || m.lost[a] {
		return
	}
	m.SetAgent(Agent{GUID: a.guid, Name: a.guid, Host: true, Reachable: true, Epoch: msg.epoch})
	for i, key := range a.keys {
		if h := w.entity(key); key.Side == grant.Device {
			m.SetEntity(a.guid, Report{GUID: h.guid, Device: a.guid, Kind: yang.PoolKindAi, CutsOff: h.cutsOff, Fault: h.fault, Status: msg.report[i]})
		} else {
			m.SetAttachment(a.guid, h.guid, msg.report[i])
		}
	}
	w.step(m)
}

func (w *world) entity(key grant.Key) *simHardware { return w.hardware[key.Entity[1]-'0'] }

func (a *simAgent) SaveEpoch(epoch uint64) error {
	return a.store("an epoch", func() { a.epoch = epoch })
}

func (a *simAgent) SaveRecord(r grant.Record) error {
	what := [...]string{grant.Device: "on a device", grant.Host: "on a host"}[r.Side]
	return a.store(what, func() { a.records[r.Key] = r })
}

func (a *simAgent) restart() {
	a.keeper, a.jobs = grant.NewKeeper(a, a.epoch, slices.Collect(maps.Values(a.records))), nil
	a.changed()
}

// reboot loses what the kernel held, too. Data stays until it is wiped.
func (a *simAgent) reboot() {
	for _, h := range a.hardware {
		h.channels = slices.DeleteFunc(h.channels, func(o grant.Order) bool { return o.Host == a.guid })
		if h.device == a {
			h.admitted.Token = ""
		}
	}
	a.restart()
}

func (a *simAgent) reportTo(m *simManager) message {
	report := make([]grant.Status, len(a.keys))
	for i, key := range a.keys {
		report[i] = a.keeper.Status(key)
	}
	return message{agent: a, epoch: a.keeper.Epoch(), manager: m, report: report}
}

// changed begins what the keeper has for the hardware, and tells the managers.
func (a *simAgent) changed() {
	for _, key := range a.keys {
		if order, ok := a.keeper.Begin(key); ok {
			a.jobs = append(a.jobs, job{order: order})
		}
	}
	for _, m := range a.managers {
		a.flying = append(a.flying, a.reportTo(m))
	}
}

func (a *simAgent) accept(epoch uint64, order grant.Order) {
	if a.unfence && !order.Release && (a.records[order.Key].Release || a.records[order.Key].Generation != order.Generation) {
		delete(a.records, order.Key)
		a.epoch = 0
		a.restart()
	}
	if err := a.keeper.Accept(epoch, order); errors.Is(err, errCrash) {
		a.restart()
	} else if err != nil {
		a.seen["refusal"]++
	} else {
		a.changed()
	}
}

// work takes one of the agent's jobs one stage further.
func (a *simAgent) work() {
	if len(a.jobs) == 0 {
		return
	}
	i := a.IntN(len(a.jobs))
	j := &a.jobs[i]
	if !j.acted {
		j.acted, j.err = true, errors.New("failed")
		if !a.mishap(20, "hardware error") {
			j.result, j.err = a.act(a.entity(j.order.Key), j.order)
		}
		return
	}
	done := *j
	a.jobs = slices.Delete(a.jobs, i, i+1)
	if errors.Is(a.keeper.Finish(done.order, done.result, done.err), errCrash) {
		a.restart()
	} else {
		a.changed()
	}
}

// act is the hardware. It does as it is told, and so shows any order that it should not have got.
func (w *world) act(h *simHardware, o grant.Order) (string, error) {
	same := func(other grant.Order) bool { return other.Generation == o.Generation && other.Host == o.Host }
	switch {
	case o.Side == grant.Device && o.Release:
		if same(h.admitted) {
			if h.admitted = (grant.Order{}); h.cutsOff {
				h.channels = nil
			}
			h.written = ""
		}
	case o.Side == grant.Device:
		h.admitted = o
		return "handle", nil
	case o.Release:
		h.channels = slices.DeleteFunc(h.channels, same)
	case !same(h.admitted) || o.Token != h.admitted.Token:
		return "", errors.New("refused")
	default:
		if i := slices.IndexFunc(h.channels, func(c grant.Order) bool { return c.Host != o.Host }); i >= 0 {
			w.failf("two hosts hold %s: %s and %s", h.guid, h.channels[i].Host, o.Host)
		}
		if h.written != "" && h.written != o.Host {
			w.failf("%s reads the data of %s on %s", o.Host, h.written, h.guid)
		}
		h.channels, h.written = append(slices.DeleteFunc(h.channels, same), o), o.Host
		return "local", nil
	}
	return "", nil
}
