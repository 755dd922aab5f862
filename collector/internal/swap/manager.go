// Package swap is the collector's part of /qp-cache. It shows the NICs of the
// whole domain, chooses each one's mode, and keeps each agent's policy as the
// operator wants it. On a controller it shows those of all domains, and passes a
// policy down to them.
package swap

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	pushTimeout = 15 * time.Second
	// reviewEvery is how often the settings and the unsettled nodes are looked at.
	reviewEvery = time.Second
	// A push that fails, or has no visible effect, is repeated after a pause that doubles.
	minPause = 2 * time.Second
	maxPause = time.Minute
)

// agentTables are all that is read of an agent.
var agentTables = append([]*yang.Table{nicTable, policyTable, selectionTable}, detailTables...)

// A Manager compares each agent's configuration, as read from it, with what it
// should be. So whichever side restarts, and whatever it lost, the two converge.
type Manager struct {
	// Settings is the lowest layer of the domain's policy, until Configure is called.
	Settings *yang.QpCachePolicy
	// Store is the collector's own tree, and Targets the agents', by address.
	Store, Targets *mib.Store
	// Edit writes to a target.
	Edit func(ctx context.Context, address string, edit mib.Edit) error
	// Leading reports whether this collector may write. Nil means always.
	Leading func() bool
	Log     *slog.Logger

	reloaded atomic.Pointer[yang.QpCachePolicy]

	loop                  *derive.Loop
	agents, configuration *mib.Watcher
	inForce               *yang.QpCachePolicy // The settings, as of the last step.
	nextReview            time.Time

	nodes     map[string]*node
	nodeAt    map[string]*node // by address
	targets   map[string]*mib.Snapshot
	unsettled map[*node]bool // those whose configuration is not as wanted
	due       map[*node]bool // those that the next step looks at
	pushes    sync.WaitGroup
}

func (m *Manager) settings() *yang.QpCachePolicy { return cmp.Or(m.reloaded.Load(), m.Settings) }

// Configure puts new settings in force within a second, or refuses them.
func (m *Manager) Configure(settings *yang.QpCachePolicy) error {
	err := check(settings, m.Store.Snapshot(mib.Self))
	if err == nil {
		m.reloaded.Store(settings)
	}
	return err
}

// Check refuses defaults and overrides that, together, no agent would take.
func (m *Manager) Check(proposed *mib.Snapshot) error { return check(m.settings(), proposed) }

func check(settings *yang.QpCachePolicy, proposed *mib.Snapshot) error {
	defaults := qppolicy.Merge(settings, mib.Get(proposed, &yang.QpCachePolicy{}))
	if err := qppolicy.Check(defaults); err != nil {
		return fmt.Errorf("%s/%w", policyTable.Path(), err)
	}
	for override := range mib.All[*yang.QpCacheOverride](proposed) {
		if err := qppolicy.Check(qppolicy.Merge(defaults, qppolicy.OfOverride(override))); err != nil {
			return fmt.Errorf("%s[node=%s]/%w", overrideTable.Path(), override.GetNode(), err)
		}
	}
	return nil
}

// Run runs until ctx ends.
func (m *Manager) Run(ctx context.Context) error {
	m.nodes = map[string]*node{}
	m.nodeAt = map[string]*node{}
	m.targets = map[string]*mib.Snapshot{}
	m.unsettled, m.due = map[*node]bool{}, map[*node]bool{}
	defer m.pushes.Wait()

	m.loop = derive.New(func(now time.Time) time.Time { return m.step(ctx, now) })
	m.agents = m.loop.Watch(m.Targets, mib.Others, agentTables...)
	m.configuration = m.loop.Watch(m.Store, mib.Self, policyTable, overrideTable)
	m.loop.Wake()
	return m.loop.Run(ctx)
}

func (m *Manager) step(ctx context.Context, now time.Time) (due time.Time) {
	for _, delta := range m.agents.Take() {
		m.track(delta)
	}

	reconfigured := len(m.configuration.Take()) > 0
	if settings := m.settings(); reconfigured || settings != m.inForce {
		m.inForce = settings
		for _, n := range m.nodes {
			m.due[n] = true
		}
	}

	if !now.Before(m.nextReview) {
		maps.Copy(m.due, m.unsettled)
		m.nextReview = now.Add(reviewEvery)
	}

	if len(m.due) > 0 {
		m.update(ctx, m.due)
		m.due = map[*node]bool{}
	}
	return m.nextReview
}

// track notes which node a target leads to.
func (m *Manager) track(delta mib.Delta) {
	address, id := delta.Target, nodeOf(delta.After)
	if n := m.nodeAt[address]; n != nil {
		n.addresses = slices.DeleteFunc(n.addresses, func(other string) bool { return other == address })
		delete(m.nodeAt, address)
		delete(m.targets, address)
		m.due[n] = true
	}
	if id == "" {
		return
	}

	if m.nodes[id] == nil {
		m.nodes[id] = &node{id: id, retry: backoff.Backoff{Min: minPause, Max: maxPause}}
	}

	n := m.nodes[id]
	n.addresses = append(n.addresses, address)
	m.nodeAt[address] = n
	m.targets[address] = delta.After.Narrowed(agentTables)
	m.due[n] = true
}

func (m *Manager) update(ctx context.Context, due map[*node]bool) {
	own := m.Store.Snapshot(mib.Self)
	views := make(map[*node]*mib.Snapshot, len(due))
	for n := range due {
		if len(n.addresses) == 0 {
			if m.nodes[n.id] == n {
				delete(m.nodes, n.id)
				delete(m.unsettled, n)
				views[n] = nil
			}
			continue
		}
		address := m.bestAddress(own, n)
		views[n] = m.targets[address]
		m.reconcile(ctx, own, n, address)
	}

	m.Store.Update(func(txn *mib.Txn) {
		for n, view := range views {
			n.show(txn, view)
		}
	})
}

// bestAddress prefers a target that answers, and then one that can be written.
func (m *Manager) bestAddress(own *mib.Snapshot, n *node) string {
	penalty := func(address string) (sum int) {
		if !m.targets[address].Contact().Fresh {
			sum += 2
		}
		if mib.Get(own, &yang.TopologyTarget{Address: &address}).GetProtocol() == yang.TargetProtocolSnmp {
			sum++
		}
		return sum
	}
	return slices.MinFunc(n.addresses, func(a, b string) int { return cmp.Or(penalty(a)-penalty(b), cmp.Compare(a, b)) })
}

// reconcile starts a push if the node's configuration is not as wanted. Nothing is
// decided from stale figures.
func (m *Manager) reconcile(ctx context.Context, own *mib.Snapshot, n *node, address string) {
	target := m.targets[address]
	nics := n.nics(target)
	if n.pushing {
		return
	}
	var wanted *mib.Snapshot
	var ops []mib.Op
	if len(nics) > 0 && target.Contact().Fresh {
		wanted = decide(policyFor(m.settings(), own, nics[0]), nics)
		ops = correction(target, wanted)
	}
	if len(ops) == 0 {
		n.sent, n.failure = nil, ""
		n.retry.Reset()
		delete(m.unsettled, n)
		return
	}

	m.unsettled[n] = true
	repeat := n.sent != nil && len(correction(n.sent, wanted)) == 0
	if repeat && time.Now().Before(n.retryAt) || m.Leading != nil && !m.Leading() {
		return
	}

	n.sent, n.pushing = wanted, true
	m.pushes.Go(func() {
		pushing, cancel := context.WithTimeout(ctx, pushTimeout)
		defer cancel()

		err := m.Edit(pushing, address, mib.Edit{Ops: ops})
		if ctx.Err() == nil {
			m.loop.Do(func() { m.endPush(n, err) })
		}
	})
}

func (m *Manager) endPush(n *node, err error) {
	failure := ""
	if err != nil {
		failure = err.Error()
	}
	if err != nil && failure != n.failure {
		m.Log.Warn("cannot set a node's QP cache policy", "node", n.id, "error", err)
	}

	n.pushing, n.failure = false, failure
	n.retryAt = time.Now().Add(n.retry.Next())
	m.due[n] = true
}
