package allocation

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/yang"
)

var schedules = flag.Uint64("schedules", defaultSchedules, "how many schedules TestSimulation runs")

const stormSteps = 400

func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	for seed := range *schedules {
		if err := newWorld(seed, seen, sabotage{}).run(); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	t.Log(seen)

	wanted := []string{
		"activate", "free", "adopt", "quarantine", "expire", "evict", "wipe", "refusal", "drop", "repeat", "reboot", "rival",
		"passing fault", "other demands", "other devices", "other quotas", "rename",
		"restore", "old ledger", "lost ledger", "old state folder", "lost state folder",
	}
	for _, where := range []string{"in the ledger", "an epoch", "on a device", "on a host"} {
		wanted = append(wanted, "crash before storing "+where, "crash after storing "+where)
	}
	for _, what := range wanted {
		if uint64(seen[what]) < *schedules/100 {
			t.Errorf("%q happened only %d times", what, seen[what])
		}
	}
}

func TestSimulationFailsWithoutEachSafeguard(t *testing.T) {
	for failure, s := range map[string]sabotage{
		"two hosts hold|data leaks":      {unfenced: true},
		"data is wiped on nobody's word": {heedless: true},
		"data leaks":                     {anonymous: true},
	} {
		t.Run(failure, func(t *testing.T) {
			for seed := range uint64(10_000) {
				if err := newWorld(seed, map[string]int{}, s).run(); err != nil && regexp.MustCompile(failure).MatchString(err.Error()) {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Fatal("no schedule failed so, and the simulation proves nothing")
		})
	}
}

func TestSimulationRepeatsItself(t *testing.T) {
	first, second := map[string]int{}, map[string]int{}
	for seed := range uint64(20) {
		_, _ = newWorld(seed, first, sabotage{}).run(), newWorld(seed, second, sabotage{}).run()
	}
	if !maps.Equal(first, second) {
		t.Errorf("the same seeds gave\n%v\n%v", first, second)
	}
}

// run is one schedule: a storm, then calm, then the release of everything.
func (w *world) run() error {
	for range stormSteps {
		w.storm()
		if w.failure != nil {
			return w.failure
		}
	}

	w.mend()
	w.settle(w.unrest)
	if w.failure != nil {
		return w.failure
	}

	for _, a := range w.agents {
		a.needs = nil
	}
	w.settle(func() error {
		for _, id := range slices.Sorted(maps.Keys(w.newest().demands)) {
			w.release(id)
		}
		for key := range w.ledger.records {
			if !strings.HasPrefix(key, "drain/") {
				return fmt.Errorf("%s is left after every release", key)
			}
		}
		return w.unrest()
	})
	return w.failure
}

// mend ends the faults, and lifts the quotas.
func (w *world) mend() {
	w.stormy, w.managers, w.quotas = false, w.managers[len(w.managers)-1:], nil
	for _, h := range w.hardware {
		h.away = false
	}
	for _, a := range w.agents {
		a.needs = slices.DeleteFunc(slices.Clone(a.needs), func(n grant.Need) bool { return n.Repeat })
		if a.device == "" {
			a.device = "ssd0"
			a.restart()
		}
	}

	m := w.newest()
	clear(m.lost)
	m.Configure(w.config())
	w.edit(nil, func() error {
		m.SetQuota(Quota{Host: EveryHost, Kind: w.statedKind()}, false)
		return nil
	})
}

// followAdvice does as the listing says. It releases by force the grants whose
// entity or host has another GUID now.
func (w *world) followAdvice() {
	e := w.newest().Engine
	for _, guid := range slices.Sorted(maps.Keys(e.entities)) {
		x := e.entities[guid]
		switch {
		case x == nil || x.grant == nil || x.grant.Forced:
		case x.demand.Repeat && !x.demand.Released: // Turns never come to rest.
			w.release(x.demand.ID)
		case e.regranted(x):
			w.agents[x.demand.Host[0]-'a'].needs = nil
			w.giveBack(x, true)
		case x.unlisted() || !x.demand.host.Reachable:
			w.giveBack(x, true)
		}
	}
}

// listAgain puts back the name of a device whose wipe only its agent knows of.
func (w *world) listAgain() {
	e := w.newest().Engine
	for _, guid := range slices.Sorted(maps.Keys(e.entities)) {
		if x := e.entities[guid]; x.grant == nil && x.Missing && x.Phase != grant.Clear && len(e.wipes[guid]) == 0 {
			a := w.agents[guid[0]-'a']
			a.device = x.DeviceName
			a.restart()
		}
	}
}

// settle lets everything arrive and time pass until the world is at rest.
func (w *world) settle(restless func() error) {
	var unrest error
	for round := range 80 {
		if round%16 == 15 {
			w.listAgain()
		}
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
		w.followAdvice()

		unrest = restless()
		if unrest == nil {
			return
		}
		w.now = w.now.Add(retryAfter)
	}
	w.failf("it does not settle: %v", unrest)
}

// unrest says how the ledger, the agents and the hardware still differ.
func (w *world) unrest() error {
	// A host may go on asking for an entity that every other party has forgotten,
	// and a device on trying a wipe that the ledger will have done under another GUID.
	matters := func(j job) bool {
		x := w.newest().entities[j.order.Entity]
		return x == nil || x.grant != nil || (x.owner != nil && (!x.Missing || len(w.newest().wipes[x.GUID]) == 0))
	}
	if slices.ContainsFunc(w.flying, func(msg message) bool { return msg.manager == nil }) ||
		slices.ContainsFunc(w.agents, func(a *simAgent) bool { return slices.ContainsFunc(a.jobs, matters) }) {
		return errBusy
	}

	idle, held, ids := 0, map[string]int{}, map[uint32]bool{}
	for _, h := range w.hardware {
		a := h.lender
		guid := a.guidOf(grant.Place{Device: a.device, Name: h.name})
		g, granted := w.ledger.records["grant/"+guid].(Grant)
		d, _ := w.ledger.records["demand/"+g.Demand].(Demand)
		drain, drained := w.ledger.records["drain/"+a.deviceGUID(a.device)].(Drain)
		holder := channel{grant: grant.Ref{Entity: guid, Generation: g.Generation}, host: d.Host}

		switch {
		case !granted && (len(h.channels) > 0 || h.token != "" || h.written != channel{}):
			return fmt.Errorf("%s is free in the ledger, and not in the hardware", guid)
		case !granted && !drained && !w.newest().entities[guid].stocked:
			return fmt.Errorf("%s has no grant, and is not free", guid)
		case !granted:
			idle += count(!drained)
		case g.State != yang.EntityStateActive || drain.Evict || ids[g.EntityID]:
			return fmt.Errorf("%s stays at %+v", guid, g)
		case !slices.Equal(h.channels, []channel{holder}) || h.token != g.Token:
			return fmt.Errorf("%s is active for %s in the ledger, and not in the hardware", guid, d.Host)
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
		case d.Released || (held[d.ID] > wanted && (d.Expired || !grant.HoldsData(d.Kind))):
			return fmt.Errorf("%+v holds %d", d, held[d.ID])
		case !w.newest().demands[d.ID].host.Reachable || w.newest().demands[d.ID].disowned != "":
		case held[d.ID] < wanted && (first == nil || d.Ticket < first.Ticket):
			first = &d
		}
	}
	if first != nil && idle >= first.Count-first.Returned-held[first.ID] {
		return fmt.Errorf("%+v waits while %d are free", first, idle)
	}
	return nil
}
