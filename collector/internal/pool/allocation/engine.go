// Package allocation decides who holds which entity. An Engine is a pure state
// machine: reports, requests and the time go in, and Step gives what to write in
// the ledger and, once that is written, what to order. The cost of a step is
// that of what changed.
package allocation

import (
	"container/heap"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// retryAfter is how long an order may go without effect before it is repeated.
	retryAfter = 2 * time.Second
	// giveUpAfter is how long a new grant may keep failing before another entity
	// takes its place. A demand tries at most triesPerDevice of a device's entities.
	giveUpAfter    = 15 * time.Second
	triesPerDevice = 2
	// keepExpired is how long a request stays known after its lease.
	keepExpired = 24 * time.Hour

	// stepWrites ends a step early. One more demand may follow, and each write
	// may add one event and drop another, which keeps a step within ledger.MaxBatch.
	stepWrites  = 512
	maxQueue    = 10_000
	auditLength = 10_000
)

// Config holds what an Engine takes from the settings.
type Config struct {
	Domain string
	Policy yang.PoolPolicy
	// Prefix gives pool ports their addresses, if it is valid.
	Prefix netip.Prefix
	Quotas []Quota
	// HostTimeout is how long a release waits for an unreachable host.
	HostTimeout time.Duration
	// NewToken returns a fresh random token.
	NewToken func() grant.Token
}

// A Decision is the outcome of a step. Its orders may go out only once Epoch
// and Writes are in the ledger; if that fails, the engine must be discarded.
type Decision struct {
	Epoch     uint64
	Writes    []Write
	Orders    []Order
	Addresses []Address
}

// An Order is for the agent with a GUID.
type Order struct {
	Agent string
	grant.Order
}

// An Engine is one term of a domain's manager. It is for one goroutine.
type Engine struct {
	cfg   Config
	epoch uint64
	now   time.Time

	agents    map[string]*agent
	hosts     names.Index[*agent]
	entities  map[string]*entity
	devices   map[string][]*entity
	sites     map[siteKey][]*entity
	wipes     map[string][]Wipe // By the identity of their site, and by the GUID of their grant.
	unplaced  int               // How many grants that hold data have no site.
	demands   map[string]*demand
	drains    map[string]Drain
	quotas    quotas
	distances fabric.Distances[*agent]
	stock     stock
	queue     []*demand // The demands that are short, by ticket.
	book      addressBook

	usedIDs      map[uint32]bool
	lastID       uint32
	lastTicket   uint64
	lastSequence uint32
	pass         uint64 // Marks what one round of the queue has visited.

	work     []task
	alarms   alarms
	mayServe bool // Whether the queue may be able to move.
	decision Decision
	edit     *edit // Set while an operator's edit can still be undone.
	view     view
}

// A task is an agent, an entity or a demand: something that reconcile brings a
// step nearer to what the ledger intends.
type task interface {
	reconcile(*Engine)
	schedule() *scheduling
}

type scheduling struct {
	due   bool
	alarm time.Time
}

func (s *scheduling) schedule() *scheduling { return s }

// New resumes from a ledger. Its records must have been read after the caller
// raised it to epoch, or an earlier manager may have changed them since.
func New(cfg Config, epoch uint64, records []Record) (*Engine, error) {
	e := &Engine{
		epoch:    epoch,
		agents:   map[string]*agent{},
		entities: map[string]*entity{},
		devices:  map[string][]*entity{},
		sites:    map[siteKey][]*entity{},
		wipes:    map[string][]Wipe{},
		demands:  map[string]*demand{},
		drains:   map[string]Drain{},
		quotas:   quotas{},
		stock:    stock{},
		book:     addressBook{used: map[netip.Addr]bool{}},
		usedIDs:  map[uint32]bool{},
	}
	e.Configure(cfg)

	var grants []Grant
	for _, record := range records {
		switch r := record.(type) {
		case Grant:
			grants = append(grants, r)
		case Demand:
			e.putDemand(r).resumed = true
		case Wipe:
			e.putWipe(r)
		case Drain:
			e.setDrain(r, true)
		case Quota:
			e.setQuota(r, true)
		case Address:
			e.setAddress(r, true)
		case Event:
			e.lastSequence = max(e.lastSequence, r.Sequence)
			e.write(r, false)
		}
	}

	for _, g := range grants {
		if e.demands[g.Demand] == nil {
			return nil, fmt.Errorf("entity %s is granted to request %q, which is missing", g.Entity, g.Demand)
		}

		// Format version 1 has no Exported. And the ledger may be an old copy,
		// which has missed that the holder began to store data.
		g.Exported = g.Exported || g.State == yang.EntityStateActive
		g.Untried = g.Untried && !grant.HoldsData(e.demands[g.Demand].Kind)
		e.setGrant(e.entity(g.Entity), &g)
	}

	e.view.writes, e.decision.Writes = e.decision.Writes, nil
	return e, nil
}

// Configure puts settings in force.
func (e *Engine) Configure(cfg Config) {
	newQuotas := !slices.Equal(cfg.Quotas, e.cfg.Quotas)
	e.cfg, e.mayServe = cfg, len(e.queue) > 0

	e.quotas.configure(cfg.Quotas)
	for _, guid := range slices.Sorted(maps.Keys(e.agents)) {
		a := e.agents[guid]
		a.newQuota = a.newQuota || newQuotas
		e.touch(a)
	}
}

// FollowTopology takes a change of /topology, for the distances between agents.
func (e *Engine) FollowTopology(delta mib.Delta) { e.distances.Follow(delta) }

// Step reconciles what has changed, or has come due by now.
func (e *Engine) Step(now time.Time) Decision {
	e.now = now
	for len(e.alarms) > 0 && !e.alarms[0].at.After(now) {
		if a := heap.Pop(&e.alarms).(alarm); a.task.schedule().alarm.Equal(a.at) {
			a.task.schedule().alarm = time.Time{}
			e.touch(a.task)
		}
	}

	for e.busy() && !e.full() {
		if len(e.work) == 0 {
			e.serveQueue()
			continue
		}
		t := e.work[0]
		e.work, t.schedule().due = e.work[1:], false
		t.reconcile(e)
	}

	decision := e.decision
	decision.Epoch, e.decision = e.epoch, Decision{}
	e.view.writes = append(e.view.writes, decision.Writes...)
	return decision
}

// Next returns when Step will next have work even if nothing happens.
func (e *Engine) Next() (time.Time, bool) {
	switch {
	case e.busy():
		return e.now, true
	case len(e.alarms) > 0:
		return e.alarms[0].at, true
	}
	return time.Time{}, false
}

func (e *Engine) busy() bool { return len(e.work) > 0 || e.mayServe }
func (e *Engine) full() bool { return len(e.decision.Writes) >= stepWrites }

func (e *Engine) touch(t task) {
	if s := t.schedule(); !s.due {
		s.due = true
		e.work = append(e.work, t)
	}
}

func (e *Engine) write(r Record, deleted bool) {
	e.decision.Writes = append(e.decision.Writes, Write{Record: r, Delete: deleted})
}

func (e *Engine) audit(event Event) {
	e.lastSequence++
	event.Sequence, event.Time = e.lastSequence, e.now
	if e.edit != nil {
		event.User = e.edit.user
	}
	e.write(event, false)
	if event.Sequence > auditLength {
		e.write(Event{Sequence: event.Sequence - auditLength}, true)
	}
}

// setGrant is the only way to change an entity's grant. Nil frees it.
func (e *Engine) setGrant(x *entity, g *Grant) {
	old := x.grant
	e.onUndo(func() { e.setGrant(x, old) })
	if old == nil {
		x.demand = e.demands[g.Demand]
		x.demand.entities = append(x.demand.entities, x)
		e.usedIDs[g.EntityID] = true
	}

	d := x.demand
	if g == nil {
		d.entities = without(d.entities, x)
		x.demand = nil
		x.hostLost = time.Time{}
		x.failing = time.Time{}
		delete(e.usedIDs, old.EntityID)
		e.write(*old, true)
	} else {
		e.write(*g, false)
	}

	if change := count(g.live()) - count(old.live()); change != 0 {
		d.live += change
		d.host.held[d.Kind] += change
		e.mayServe = e.mayServe || len(e.queue) > 0
		if d.overQuota || e.overQuota(d.host, d.Kind) {
			e.touch(d.host)
		}
	}

	x.grant = g
	e.restock(x)
	e.requeue(d)
	e.touch(x)
	e.touch(d)
}

// putDemand is the only way to add or change a demand. Its host and kind are fixed.
func (e *Engine) putDemand(record Demand) *demand {
	d := e.demands[record.ID]
	if d == nil {
		d = &demand{host: e.agent(record.Host)}
		d.host.demands = append(d.host.demands, d)
		e.demands[record.ID] = d
		e.onUndo(func() { e.deleteDemand(d) })
	} else {
		old := d.Demand
		e.onUndo(func() { e.putDemand(old) })
	}

	e.dequeue(d)
	repeated := d.Repeat
	d.Demand = record
	if repeated != d.Repeat {
		for _, x := range d.entities {
			e.refile(x)
		}
	}

	e.lastTicket = max(e.lastTicket, record.Ticket)
	e.write(record, false)
	e.requeue(d)
	e.touch(d)
	return d
}

// deleteDemand removes a demand that has no grants.
func (e *Engine) deleteDemand(d *demand) {
	e.dequeue(d)
	delete(e.demands, d.ID)
	d.host.demands = without(d.host.demands, d)
	e.write(d.Demand, true)
	e.touch(d.host)
}

// entityID returns the preferred ID if it is unused, or else the next that is.
func (e *Engine) entityID(preferred uint32) uint32 {
	const highest = 1<<24 - 1
	for preferred == 0 || e.usedIDs[preferred] {
		e.lastID = e.lastID%highest + 1
		preferred = e.lastID
	}
	return preferred
}

func without[T comparable](s []T, v T) []T {
	if i := slices.Index(s, v); i >= 0 {
		return slices.Delete(s, i, i+1)
	}
	return s
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
