// Package shape infers a fabric's tiers, rails and groups from its links, and
// keeps their sums of capacity.
package shape

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rackvane/rackvane/collector/internal/tally"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Inference reads the whole fabric, so after each it rests this many times as
// long as it took. A change of capacity needs none, and costs only its own sums.
const restFactor = 20

// A Shaper keeps the shape tables of a store's own /topology.
type Shaper struct {
	store        *mib.Store
	config       atomic.Pointer[Config]
	reconfigured chan struct{}
}

// New returns a shaper, which needs Configure before Run.
func New(store *mib.Store) *Shaper {
	return &Shaper{store: store, reconfigured: make(chan struct{}, 1)}
}

// Configure puts settings in force, or on an error keeps the old.
func (s *Shaper) Configure(cfg Config) error {
	cfg, err := cfg.checked()
	if err != nil {
		return err
	}
	s.config.Store(&cfg)
	select {
	case s.reconfigured <- struct{}{}:
	default:
	}
	return nil
}

// Run follows the topology until ctx ends.
func (s *Shaper) Run(ctx context.Context) error {
	watcher := s.store.Watch(mib.Self, yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink]())
	defer watcher.Close()
	var (
		current  shape
		topology *mib.Snapshot
		outdated bool
		resting  <-chan time.Time
	)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.reconfigured:
			outdated = true
		case <-resting:
			resting = nil
		case <-watcher.Ready():
			for _, d := range watcher.Take() {
				topology, outdated = d.After, outdated || recabled(d)
				before := current.rows
				current.recount(d)
				s.publish(before, current.rows)
			}
		}
		if outdated && resting == nil {
			began, before := time.Now(), current.rows
			current = infer(topology, *s.config.Load())
			s.publish(before, current.rows)
			outdated, resting = false, time.After(restFactor*time.Since(began))
		}
	}
}

func (s *Shaper) publish(before, after *mib.Snapshot) {
	if before != after {
		s.store.Update(func(txn *mib.Txn) { txn.Follow(mib.Delta{Before: before, After: after}) })
	}
}

// recabled reports whether a change could alter the shape.
func recabled(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.TopologyLink](d) {
		if before == nil || after == nil {
			return true
		}
	}
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if before == nil || after == nil || before.GetName() != after.GetName() || buildOf(before) != buildOf(after) {
			return true
		}
	}
	return false
}

// A shape is the outcome of one inference.
type shape struct {
	rows     *mib.Snapshot
	accounts map[string][]*account // By host, those in which it counts.
}

// An account is the row of a leaf, a rail or a group, and the sums that go in it.
type account struct {
	row  yang.Row
	sums tally.Sums
}

func (a *account) put(txn *mib.Txn) { txn.Put(a.sums.Fill(yang.TableOf(a.row).Clone(a.row))) }

// recount follows the hosts' capacity.
func (s *shape) recount(d mib.Delta) {
	changed := map[*account]bool{}
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		for _, a := range s.accounts[max(before.GetId(), after.GetId())] {
			a.sums.Replace(before, after)
			changed[a] = true
		}
	}
	txn := s.rows.Begin()
	for a := range changed {
		a.put(txn)
	}
	s.rows = txn.Snapshot()
}

func infer(topology *mib.Snapshot, cfg Config) shape {
	f := fabric.ReadCables(topology)
	txn := new(mib.Snapshot).Begin()
	for link, rule := range cfg.markManagement(f) {
		txn.Put(&yang.TopologyManagementLink{Id: link.Id, Rule: &rule})
	}
	inferTiers(f, cfg)
	inferRails(f, cfg)
	inferGroups(f)
	for _, n := range f.Nodes {
		txn.Put(position(n))
	}
	all, byHost := openAccounts(f)
	for _, a := range all {
		a.put(txn)
	}
	return shape{rows: txn.Snapshot(), accounts: byHost}
}

func position(n *fabric.Node) *yang.TopologyPosition {
	row := &yang.TopologyPosition{Node: n.Id, Management: new(n.Management)}
	if n.Tier != fabric.NoTier {
		row.Tier = new(uint32(n.Tier))
	}
	if n.Group != nil {
		row.Group = n.Group.Id
	}
	if n.Rail != "" {
		row.Rail = new(n.Rail)
	}
	return row
}

// openAccounts returns an account for each group, leaf and rail, by what it is for.
func openAccounts(f *fabric.Fabric) (all map[any]*account, byHost map[string][]*account) {
	all, byHost = map[any]*account{}, map[string][]*account{}
	for _, group := range f.Groups {
		all[group] = &account{row: group.TopologyGroup}
	}
	for _, leaf := range f.Nodes {
		if leaf.Tier != fabric.Leaf {
			continue
		}
		all[leaf] = &account{row: &yang.TopologyLeaf{Node: leaf.Id, Name: leaf.Name, Rail: position(leaf).Rail}}
		if leaf.Rail != "" {
			if all[leaf.Rail] == nil {
				all[leaf.Rail] = &account{row: &yang.TopologyRail{Name: new(leaf.Rail), Leaves: new(uint32)}}
			}
			*all[leaf.Rail].row.(*yang.TopologyRail).Leaves++
		}
	}
	for _, host := range f.Nodes {
		if host.Tier != fabric.Host {
			continue
		}
		places := map[any]bool{}
		for leaf := range peersIn(host, fabric.Leaf) {
			places[leaf], places[leaf.Rail] = true, true
		}
		for group := host.Group; group != nil; group = group.Parent {
			places[group] = true
		}
		for place := range places {
			if a := all[place]; a != nil {
				a.sums.Replace(nil, host.TopologyNode)
				byHost[host.GetId()] = append(byHost[host.GetId()], a)
			}
		}
	}
	return all, byHost
}
