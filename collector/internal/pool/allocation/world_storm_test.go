package allocation

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
)

// storm lets one thing happen.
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
	case n < 93:
		w.now = w.now.Add(time.Duration(w.IntN(3000)) * time.Millisecond)
		a.keeper.Recheck(grant.Device + grant.Side(w.IntN(2)))
		a.changed()
		w.step(m)
	case n < 94:
		m.lost[a] = !m.lost[a] && w.IntN(2) == 0
		if silent := m.told[a].Agent; m.lost[a] && silent.GUID != "" {
			silent.Reachable = false
			m.SetAgent(silent)
		}
	case n < 95:
		w.backup = w.ledger.clone()
		a.copied = a.clone()
	case w.IntN(w.rarity) <= 1:
		w.upset(a)
	}
}

// upset is a fault, or an operator's mistake.
func (w *world) upset(a *simAgent) {
	switch {
	case w.mishap(10, "restart"):
		a.restart()
	case w.mishap(10, "reboot"):
		a.reboot()
	case w.mishap(10, "rival"):
		w.startManager()
	case w.mishap(5, "passing fault"):
		h := w.hardware[w.IntN(len(w.hardware))]
		h.away = !h.away && w.IntN(2) == 0
		h.lender.changed()
	case w.mishap(5, "other demands"):
		a.needs = nil
		if w.IntN(2) == 0 {
			a.needs = []grant.Need{w.need("own")}
		}
		a.restart()
	case w.mishap(6, "other devices"):
		a.device = [...]string{"ssd0", "ssd0", "ssd1", ""}[w.IntN(4)]
		a.restart()
	case w.mishap(8, "rename"):
		a.name = [...]string{a.chassis, a.chassis + ".example.net", "new-" + a.chassis}[w.IntN(3)]
		a.restart()
	case w.mishap(8, "other quotas"):
		w.quotas = []Quota{{Host: EveryHost, Kind: w.statedKind(), Limit: w.IntN(3)}, {Host: a.chassis, Kind: w.statedKind(), Limit: 3}}[:w.IntN(3)]
		w.newest().Configure(w.config())
	case w.IntN(2) == 0:
		w.loseLedger()
	default:
		w.loseFolder(a)
	}
}

func (w *world) loseLedger() {
	what, l := "old ledger", w.backup.clone()
	switch w.IntN(4) {
	case 0:
		what, l = "lost ledger", simLedger{records: map[string]Record{}}
	case 1, 2:
		what = "restore"
		for key, record := range l.records {
			if g, ok := record.(Grant); ok {
				g.Token, g.Handle, g.Untried, g.Adopted = "", "", false, false
				l.records[key] = g
			}
		}
	}

	if w.remembered(l, nil, simFolder{}) {
		w.seen[what]++
		w.now = w.now.Add(time.Second)
		w.replaceLedger(l)
	}
}

func (w *world) loseFolder(a *simAgent) {
	what, f := "old state folder", a.copied.clone()
	if w.IntN(3) == 0 {
		what, f = "lost state folder", a.emptyFolder()
	}
	if !w.remembered(w.ledger, a, f) {
		return
	}

	// Nothing that was on its way outlasts the mending of a machine.
	w.seen[what]++
	w.now = w.now.Add(5 * time.Second)
	w.managers = w.managers[len(w.managers)-1:]
	w.flying = nil
	a.simFolder = f
	a.reboot()
	w.deliver(a.reportTo(w.newest()))
}

// remembered reports whether each grant on the hardware would still be known to
// the ledger or to its lender, were these in place. Nothing helps if both forget.
func (w *world) remembered(l simLedger, a *simAgent, f simFolder) bool {
	for _, h := range w.hardware {
		folder := h.lender.simFolder
		if h.lender == a {
			folder = f
		}
		for _, c := range append([]channel{h.admitted, h.written}, h.channels...) {
			g, _ := l.records["grant/"+c.grant.Entity].(Grant)
			inLedger := (g.Generation == c.grant.Generation && g.Exported) || l.records[Wipe{Grant: c.grant}.Key()] != nil
			r := folder.records[grant.Key{Side: grant.Device, Entity: c.grant.Entity}]
			inFolder := r.Generation == c.grant.Generation && !r.Cleared && slices.Contains(slices.Collect(maps.Values(folder.claims)), simClaim{grant: c.grant, exported: true})
			if c != (channel{}) && !inLedger && !inFolder {
				return false
			}
		}
	}
	return true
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

func (w *world) need(id string) grant.Need {
	need := grant.Need{ID: id, Kind: w.statedKind(), Count: 1 + w.IntN(3)/2, Queue: w.IntN(3) > 0, ReplaceOnFault: w.IntN(5) == 0}
	if w.IntN(4) == 0 {
		need.Lease, need.Repeat = time.Duration(1+w.IntN(20))*time.Second, w.IntN(3) == 0
	}
	return need
}

// operate is an operator's command, on what the newest manager lists.
func (w *world) operate() {
	e, id := w.newest().Engine, "r"+strconv.Itoa(w.IntN(3))
	var x *entity
	if guids := slices.Sorted(maps.Keys(e.entities)); len(guids) > 0 {
		x = e.entities[guids[w.IntN(len(guids))]]
	}

	switch n := w.IntN(24); {
	case n < 13:
		host := w.agents[w.IntN(len(w.agents))].guid
		w.edit(nil, func() error { return e.Request(host, w.need(id)) })
	case n < 17:
		w.release(id)
	case n < 18:
		w.edit(nil, func() error {
			e.SetQuota(Quota{Host: EveryHost, Kind: w.statedKind(), Limit: w.IntN(3)}, w.IntN(2) == 0)
			return nil
		})
	case x == nil:
	case n < 21 && x.grant != nil:
		// Nobody vouches for a host that could go on using the entity.
		unused := len(w.hardwareNamed(x.GUID[len(x.GUID)-1:]).channels) == 0 && x.atHost().Ended(x.grant.Generation)
		w.giveBack(x, unused && w.IntN(2) == 0)
	case n >= 21 && x.owner != nil:
		evict := w.IntN(3) == 0
		w.edit(func(other *entity) bool { return evict && other.Device == x.Device }, func() error {
			return e.SetDrain(Drain{Device: x.Device, Evict: true}, evict)
		})
	}
}

func (w *world) release(id string) {
	w.edit(func(x *entity) bool { return x.grant.Demand == id }, func() error { return w.newest().Release(id) })
}

func (w *world) giveBack(x *entity, force bool) {
	w.edit(func(other *entity) bool { return other == x }, func() error { return w.newest().Return(x.grant.Demand, x.GUID, force) })
}

// edit makes a change that, unless it is refused, is a word to wipe the grants that match.
func (w *world) edit(wipes func(*entity) bool, change func() error) {
	m := w.newest()
	if m.Edit(w.now, "operator", change) == nil && wipes != nil {
		w.consent(m.Engine, wipes)
	}
	w.step(m)
}
