package collector

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/assignment"
	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/collector/internal/memory"
	"github.com/rackvane/rackvane/collector/internal/topology"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// sweepEvery is how often silent targets are looked at, to forget them.
const sweepEvery = time.Second

// mapperInputs are the tables of a target that bear on what the mapper writes.
var mapperInputs = slices.Concat(topology.Tables(), memory.Tables(), assignment.Told())

// A mapper turns the targets' snapshots into what is served: /topology, and each
// target's own tree under its name.
type mapper struct {
	controller bool
	targets    *mib.Store
	served     *mib.Store
	loop       *derive.Loop
	watcher    *mib.Watcher

	// edit is what the next step does first, in its transaction.
	edit func(*mib.Txn)
	// due is when time alone will change the map.
	due time.Time

	graph       *topology.Graph
	memory      *memory.Memory
	kept        mib.Store // What the memory wants stored.
	book        *assignment.Book
	written     *mib.Watcher // Of what schedulers' adapters write.
	names       treeNames
	survey      *survey
	roster      map[string]*listed   // By address.
	silent      map[string]time.Time // Since when, for those not yet forgotten.
	forgetAfter time.Duration
	nextSweep   time.Time
}

// A listing is what the map shows of a target's settings.
type listing struct {
	protocol yang.TargetProtocol
	origin   yang.TargetOrigin
	domain   string
}

// A listed is a target of the roster.
type listed struct {
	listing
	shown *standing // Nil until it has a row.
}

// A standing is what a target's row says besides its settings. Most of its changes leave that as it is.
type standing struct {
	name, node string
	contact    mib.Contact
}

func (c *Collector) setUpTopology(cfg Config) error {
	m := &mapper{
		controller: c.controller,
		targets:    &c.targets,
		served:     c.daemon.Store,
		graph:      topology.New(),
		names:      newTreeNames(c.daemon.Store),
		roster:     map[string]*listed{},
		silent:     map[string]time.Time{},
	}
	m.memory = memory.New(m.controller, m.graph, time.Now())
	m.graph.Silent = m.memory.Silent
	m.survey = newSurvey(cfg, m.memory, c.daemon.Log, derive.New(c.stepSurvey))
	m.loop = derive.New(m.step)
	m.watcher = m.loop.Watch(m.targets, mib.Others)
	m.book, m.written = c.openBook(cfg), m.loop.Watch(m.served, mib.Self, assignment.Written()...)

	c.mapper = m
	c.daemon.Go(m.loop.Run)
	c.reloads = append(c.reloads, m.load)
	return m.load(cfg)
}

// change makes an edit, and publishes it at once with all that follows from it.
func (m *mapper) change(edit func(*mib.Txn)) {
	m.loop.Do(func() { m.edit = edit })
}

func (m *mapper) load(cfg Config) error {
	m.change(func(*mib.Txn) {
		m.forgetAfter = cfg.forgetAfter()
		m.memory.Configure(memory.Config{ForgetAfter: cfg.forgetAfter(), RememberFor: cfg.rememberFor(), Clustered: cfg.clustered()})
		m.graph.SetListed(cfg.CrossLinks)
	})
	return nil
}

func (m *mapper) withMemory(use func(*memory.Memory)) {
	m.change(func(*mib.Txn) { use(m.memory) })
}

func (m *mapper) reshape(shape mib.Delta) {
	m.change(func(txn *mib.Txn) { m.graph.Reshape(txn, shape) })
}

func (m *mapper) setTargets(specs map[string]targetSpec) {
	listings := make(map[string]listing, len(specs))
	for address, e := range specs {
		listings[address] = listing{protocol: e.protocol(), origin: e.origin, domain: e.domain}
	}

	m.change(func(txn *mib.Txn) {
		var gone, changed []string
		for address := range m.roster {
			if _, stays := listings[address]; !stays {
				delete(m.roster, address)
				gone = append(gone, address)
			}
		}
		for address, e := range listings {
			if old := m.roster[address]; old == nil || old.listing != e {
				m.roster[address] = &listed{listing: e}
				changed = append(changed, address)
			}
		}

		m.memory.NoteRoster()
		for _, address := range slices.Concat(gone, changed) {
			m.update(txn, address)
		}
	})
}

func (m *mapper) step(now time.Time) (due time.Time) {
	changed := slices.DeleteFunc(m.watcher.Take(), func(d mib.Delta) bool { return m.passOn(d.Target, d.After) })
	written := m.written.Take() // The book finds the change in the transaction.
	if len(changed)+len(written) == 0 && m.edit == nil && (m.due.IsZero() || now.Before(m.due)) {
		return m.due
	}

	m.served.Update(func(txn *mib.Txn) {
		m.memory.Begin(txn, now)
		if m.edit != nil {
			m.edit(txn)
			m.edit = nil
		}

		for _, d := range changed {
			m.update(txn, d.Target)
		}
		m.sweep(txn, now)
		m.draw(txn, now)
	})
	m.kept.Publish(mib.Self, m.memory.Kept())

	m.due = derive.Earliest(m.memory.Due(), m.book.Due())
	if len(m.silent) > 0 {
		m.due = derive.Earliest(m.nextSweep, m.due)
	}
	return m.due
}

// draw writes the map and the memory of it, and again while the memory or what
// schedulers hold changes the map.
func (m *mapper) draw(txn *mib.Txn, now time.Time) {
	for again := true; again; {
		for _, address := range m.graph.Flush(txn) {
			m.update(txn, address) // Only its own row is left to change.
		}
		m.memory.Follow()

		withheld := m.memory.TakeWithheld()
		for _, address := range withheld {
			m.update(txn, address)
		}
		held := m.book.Follow(txn, now)
		m.graph.Hold(held)
		again = len(withheld) > 0 || len(held) > 0 || m.graph.Reconsidering()
	}
}

// sweep forgets the targets that have been silent for too long.
func (m *mapper) sweep(txn *mib.Txn, now time.Time) {
	if now.Before(m.nextSweep) {
		return
	}

	m.nextSweep = now.Add(sweepEvery)
	for address, since := range m.silent {
		if now.Sub(since) >= m.forgetAfter {
			m.update(txn, address)
		}
	}
}

// passOn serves a snapshot that differs from the last in nothing that the topology
// reads, such as one with new counters, and reports whether it was one.
func (m *mapper) passOn(address string, snapshot *mib.Snapshot) bool {
	name := m.names.held[address]
	if name == "" || snapshot == nil {
		return false
	}

	step := mib.Delta{Before: m.served.Snapshot(name), After: snapshot}
	if step.Before.Contact() != snapshot.Contact() {
		return false
	}
	for table := range step.Tables() {
		if slices.Contains(mapperInputs, table) {
			return false
		}
	}

	m.served.Publish(name, snapshot)
	return true
}

// update brings all that is served of one target up to date.
func (m *mapper) update(txn *mib.Txn, address string) {
	e, isTarget := m.roster[address]
	if !isTarget {
		e = new(listed)
	}

	snapshot := m.targets.Snapshot(address)
	contact := snapshot.Contact()
	delete(m.silent, address)
	if !isTarget || (!contact.Fresh && (time.Since(contact.Since) >= m.forgetAfter || m.memory.Withholds(address))) {
		snapshot = nil
	} else if !contact.Fresh {
		m.silent[address] = contact.Since
	}

	// What passOn serves next must not leave old counters alive here.
	report := snapshot.Narrowed(mapperInputs)
	m.memory.Hear(address, report)
	m.survey.hear(txn, address, e.domain, snapshot)

	name, node := e.domain, ""
	switch {
	case m.controller:
		m.graph.SetDomain(address, e.domain, report)
		m.book.Hear(txn, address, e.domain, snapshot)
	case e.protocol == yang.TargetProtocolInfiniband || m.graph.HasSubnet(address):
		m.graph.SetSubnet(address, e.domain, report)
		name = address
	default:
		m.graph.SetDevice(address, e.domain, report)
		local := mib.Only[*yang.ComputeLocal](snapshot)
		name = local.GetName()
		if local != nil {
			node = m.graph.NodeAt(address)
		}
	}

	name, successor := m.names.serve(address, name, snapshot)
	switch now := (standing{name: name, node: node, contact: contact}); {
	case !isTarget:
		txn.Delete(&yang.TopologyTarget{Address: new(address)})
	case e.shown == nil || *e.shown != now:
		e.shown = new(now)
		txn.Put(e.row(address, name, node, contact))
	}
	if successor != "" {
		m.update(txn, successor)
	}
}

func (e listing) row(address, name, node string, contact mib.Contact) *yang.TopologyTarget {
	row := &yang.TopologyTarget{Address: new(address), Protocol: e.protocol, Origin: e.origin, State: yang.TargetStateConnecting}
	if !contact.Since.IsZero() {
		row.Since = new(uint32(contact.Since.Unix()))
	}
	row.Name, row.Node = yang.Optional(name), yang.Optional(node)

	if contact.Fresh {
		row.State = yang.TargetStateFresh
	} else if contact.Reason != "" {
		row.State, row.Reason = yang.TargetStateFailed, new(contact.Reason)
	}
	return row
}
