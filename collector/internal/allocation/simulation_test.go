package allocation

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/yang"
)

var schedules = flag.Uint64("schedules", defaultSchedules, "how many schedules TestSimulation runs")

const stormSteps = 350

func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := range *schedules {
		if err := newWorld(seed, seen).run(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Log(seen)
	wanted := []string{"activate", "free", "adopt", "quarantine", "expire", "evict", "refusal", "drop", "repeat", "restore", "reboot", "rival"}
	for _, where := range []string{"in the ledger", "an epoch", "on a device", "on a host"} {
		wanted = append(wanted, "crash before storing "+where, "crash after storing "+where)
	}
	for _, what := range wanted {
		if uint64(seen[what]) < *schedules/100 {
			t.Errorf("%q happened only %d times", what, seen[what])
		}
	}
}

func TestSimulationFailsWithoutFencing(t *testing.T) {
	for seed := range uint64(10_000) {
		w := newWorld(seed, map[string]int{})
		w.unfence = true
		if err := w.run(); err != nil && strings.HasPrefix(err.Error(), "two hosts hold") {
			t.Logf("seed %d: %v", seed, err)
			return
		}
	}
	t.Fatal("no schedule gave an entity to two hosts, so the simulation proves nothing")
}

func TestSimulationRepeatsItself(t *testing.T) {
	first, second := map[string]int{}, map[string]int{}
	for seed := range uint64(20) {
		_, _ = newWorld(seed, first).run(), newWorld(seed, second).run()
	}
	if !maps.Equal(first, second) {
		t.Errorf("the same seeds gave\n%v\n%v", first, second)
	}
}

// run is one schedule: a storm, then calm, then the release of everything.
func (w *world) run() error {
	for range stormSteps {
		if w.storm(); w.failure != nil {
			return w.failure
		}
	}
	w.stormy, w.managers = false, w.managers[len(w.managers)-1:]
	clear(w.newest().lost)
	if w.settle(); w.failure != nil {
		return w.failure
	}
	for _, id := range slices.Sorted(maps.Keys(w.newest().demands)) {
		w.edit(func(e *Engine) error { return e.Release(id) })
	}
	w.settle()
	for key := range w.ledger.records {
		if !strings.HasPrefix(key, "drain/") {
			w.failf("%s is left after every release", key)
		}
	}
	return w.failure
}

func (w *world) storm() {
	a, m := w.agents[w.IntN(len(w.agents))], w.managers[w.IntN(len(w.managers))]
	switch n := w.IntN(100); {
	case n < 50 && len(w.flying) > 0:
		w.transmit()
	case n < 80:
		for _, a := range w.agents {
			a.work()
		}
	case n < 82+8/w.rarity:
		w.operate()
	case n < 94:
		w.now = w.now.Add(time.Duration(w.IntN(3000)) * time.Millisecond)
		a.keeper.Recheck(grant.Device + grant.Side(w.IntN(2)))
		a.changed()
		w.step(m)
	case n < 96:
		if m.lost[a] = !m.lost[a] && w.IntN(2) == 0; m.lost[a] {
			m.SetAgent(Agent{GUID: a.guid, Name: a.guid, Host: true})
		}
	case w.IntN(w.rarity) > 1:
	case w.mishap(6, "restart"):
		a.restart()
	case w.mishap(6, "reboot"):
		a.reboot()
	case w.mishap(8, "rival"):
		w.startManager()
	case w.mishap(8, "restore"):
		w.restore()
	case w.mishap(8, "fault"):
		w.hardware[w.IntN(len(w.hardware))].fault = [...]string{"", "", "broken"}[w.IntN(3)]
	default:
		w.backup = simLedger{w.ledger.epoch, maps.Clone(w.ledger.records)}
	}
}

// transmit delivers a message. Most are recent; an order may be of any age, and
// so may a report, though no real stream goes back in time.
func (w *world) transmit() {
	i := len(w.flying) - 1 - w.IntN(min(len(w.flying), 3))
	if w.mishap(4, "delay") {
		i = w.IntN(len(w.flying))
	}
	msg := w.flying[i]
	w.flying = slices.Delete(w.flying, i, i+1)
	if msg.manager != nil && w.IntN(8) != 0 { // A stream coalesces what waits.
		msg = msg.agent.reportTo(msg.manager)
		w.flying = slices.DeleteFunc(w.flying, func(other message) bool { return other.agent == msg.agent && other.manager == msg.manager })
	}
	if msg.manager == nil && w.mishap(3, "repeat") {
		w.flying = slices.Insert(w.flying, 0, msg)
	}
	if !w.mishap(15, "drop") {
		w.deliver(msg)
	}
}

func (w *world) operate() {
	id, h := "r"+strconv.Itoa(w.IntN(3)), w.hardware[w.IntN(len(w.hardware))]
	w.edit(func(e *Engine) error {
		switch n := w.IntN(20); {
		case n < 11:
			need := grant.Need{ID: id, Kind: yang.PoolKindAi, Count: 1 + w.IntN(3)/2, Queue: w.IntN(3) > 0}
			if w.IntN(4) == 0 {
				need.Lease = time.Duration(1+w.IntN(8)) * time.Second
			}
			return e.Request(w.agents[w.IntN(len(w.agents))].guid, need)
		case n < 17:
			return e.Release(id)
		case n < 18:
			return e.Return(id, h.guid, false)
		}
		return e.SetDrain(Drain{h.device.guid, true}, w.IntN(4) == 0)
	})
}

func (w *world) edit(change func(*Engine) error) {
	m := w.newest()
	_ = m.Edit(w.now, "operator", func() error { return change(m.Engine) }) // Refusals are part of the schedule.
	w.step(m)
}

// settle lets everything arrive and time pass until the world is at rest.
func (w *world) settle() {
	var unrest error
	for range 40 {
		for _, a := range w.agents {
			for range 2 * len(a.jobs) {
				a.work()
			}
		}
		flying := w.flying
		w.flying = nil
		for _, msg := range flying {
			if msg.manager == nil {
				w.deliver(msg)
			}
		}
		for _, a := range w.agents {
			w.deliver(a.reportTo(w.newest()))
		}
		if unrest = w.unrest(); unrest == nil {
			return
		}
		w.now = w.now.Add(retryAfter)
	}
	w.failf("it does not settle: %v", unrest)
}

// unrest says how the ledger, the agents and the hardware still differ.
func (w *world) unrest() error {
	if slices.ContainsFunc(w.flying, func(msg message) bool { return msg.manager == nil }) ||
		slices.ContainsFunc(w.agents, func(a *simAgent) bool { return len(a.jobs) > 0 }) {
		return errBusy
	}
	idle, held, ids := 0, map[string]int{}, map[uint32]bool{}
	for _, h := range w.hardware {
		g, granted := w.ledger.records["grant/"+h.guid].(Grant)
		d, _ := w.ledger.records["demand/"+g.Demand].(Demand)
		_, drained := w.ledger.records["drain/"+h.device.guid]
		switch {
		case !granted && (len(h.channels) > 0 || h.admitted.Host != "" || h.written != ""):
			return fmt.Errorf("%s is free in the ledger, and not in the hardware", h.guid)
		case !granted:
			idle += count(!drained && h.fault == "")
		case g.State != yang.EntityStateActive || drained || h.fault != "" || ids[g.EntityID]:
			return fmt.Errorf("%s stays at %+v", h.guid, g)
		case len(h.channels) != 1 || h.channels[0].Host != d.Host || h.admitted.Token != g.Token:
			return fmt.Errorf("%s is active for %s in the ledger, and not in the hardware", h.guid, d.Host)
		default:
			held[g.Demand]++
			ids[g.EntityID] = true
		}
	}
	return w.unmet(idle, held)
}

var errBusy = errors.New("orders or jobs never end")

// unmet finds a demand with too many entities, or one left waiting for nothing.
func (w *world) unmet(idle int, held map[string]int) error {
	var first *Demand
	for _, record := range w.ledger.records {
		d, ok := record.(Demand)
		wanted := (d.Count - d.Returned) * count(!d.Expired)
		switch {
		case !ok || (d.Origin == yang.DemandOriginAdopted && !d.Released):
		case d.Released || held[d.ID] > wanted:
			return fmt.Errorf("%+v holds %d", d, held[d.ID])
		case held[d.ID] < wanted && (first == nil || d.Ticket < first.Ticket):
			first = &d
		}
	}
	if first != nil && idle >= first.Count-first.Returned-held[first.ID] {
		return fmt.Errorf("%+v waits while %d are free", first, idle)
	}
	return nil
}
