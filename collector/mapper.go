package collector

import (
	"context"
	"sync"
	"time"

	"github.com/rackvane/rackvane/collector/internal/topology"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A mapper turns the targets' snapshots into what is served: /topology, and each
// target's own tree under its name.
type mapper struct {
	controller bool
	targets    *mib.Store
	served     *mib.Store

	mu          sync.Mutex
	graph       *topology.Graph
	names       treeNames
	survey      *survey
	enrolled    map[string]enrolment
	silent      map[string]time.Time // Since when, for those not yet forgotten.
	forgetAfter time.Duration
}

func (c *Collector) setUpTopology(cfg Config) error {
	c.mapper = &mapper{
		controller: c.controller, targets: &c.targets, served: c.daemon.Store,
		graph: topology.New(), names: newTreeNames(c.daemon.Store), silent: map[string]time.Time{},
		survey: newSurvey(cfg, c.daemon.Log),
	}
	c.daemon.Go(c.mapper.run)
	c.reloads = append(c.reloads, c.mapper.load)
	return c.mapper.load(cfg)
}

// change runs one step, and publishes its whole outcome at once.
func (m *mapper) change(step func(*mib.Txn)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.served.Update(func(txn *mib.Txn) {
		step(txn)
		for _, address := range m.graph.Flush(txn) {
			m.update(txn, address) // Only its own row is left to change.
		}
	})
}

func (m *mapper) load(cfg Config) error {
	m.change(func(*mib.Txn) {
		m.forgetAfter = cfg.forgetAfter()
		m.graph.SetListed(cfg.CrossLinks)
	})
	return nil
}

func (m *mapper) setTargets(enrolled map[string]enrolment) {
	m.change(func(txn *mib.Txn) {
		old := m.enrolled
		m.enrolled = enrolled
		for address := range old {
			if _, stays := enrolled[address]; !stays {
				m.update(txn, address)
			}
		}
		for address, e := range enrolled {
			if was := old[address]; was.Target != e.Target || was.origin != e.origin || was.domain != e.domain {
				m.update(txn, address)
			}
		}
	})
}

func (m *mapper) run(ctx context.Context) error {
	watcher := m.targets.Watch(mib.Others)
	defer watcher.Close()
	sweep := time.NewTicker(time.Second)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Ready():
			m.change(func(txn *mib.Txn) {
				for _, d := range watcher.Take() {
					if !m.passOn(d.Target, d.After) {
						m.update(txn, d.Target)
					}
				}
			})
		case <-sweep.C:
			m.change(m.forget)
		}
	}
}

func (m *mapper) forget(txn *mib.Txn) {
	for address, since := range m.silent {
		if time.Since(since) >= m.forgetAfter {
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
		if table.Module.Root == "topology" || (table.Module.Root == "compute" && table != yang.TableFor[*yang.ComputeStatistics]()) {
			return false
		}
	}
	m.served.Publish(name, snapshot)
	return true
}

// update brings all that is served of one target up to date.
func (m *mapper) update(txn *mib.Txn, address string) {
	e, enrolled := m.enrolled[address]
	snapshot := m.targets.Snapshot(address)
	contact := snapshot.Contact()
	delete(m.silent, address)
	if !enrolled || (!contact.Fresh && time.Since(contact.Since) >= m.forgetAfter) {
		snapshot = nil
	} else if !contact.Fresh {
		m.silent[address] = contact.Since
	}

	m.survey.hear(txn, address, e.domain, snapshot)

	name, node := e.domain, ""
	if m.controller {
		m.graph.SetDomain(address, e.domain, snapshot)
	} else {
		m.graph.SetDevice(address, e.domain, snapshot)
		local := mib.Get(snapshot, &yang.ComputeLocal{})
		if name = local.GetName(); local != nil {
			node = m.graph.NodeAt(address)
		}
	}
	name, heir := m.names.serve(address, name, snapshot)
	if enrolled {
		txn.Put(targetRow(e, name, node, contact))
	} else {
		txn.Delete(&yang.TopologyTarget{Address: &address})
	}
	if heir != "" {
		m.update(txn, heir)
	}
}

func targetRow(e enrolment, name, node string, contact mib.Contact) *yang.TopologyTarget {
	row := &yang.TopologyTarget{Address: new(e.Address), Protocol: e.protocol(), Origin: e.origin, State: yang.TargetStateConnecting}
	if !contact.Since.IsZero() {
		row.Since = new(uint32(contact.Since.Unix()))
	}
	if name != "" {
		row.Name = &name
	}
	if node != "" {
		row.Node = &node
	}
	if contact.Fresh {
		row.State = yang.TargetStateFresh
	} else if contact.Reason != "" {
		row.State, row.Reason = yang.TargetStateFailed, new(contact.Reason)
	}
	return row
}
