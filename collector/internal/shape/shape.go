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
// long as it took, up to a limit. A change of capacity needs none, and costs only
// its own sums.
const (
	restFactor = 20
	maxRest    = 20 * time.Second
)

// A Shaper keeps the shape tables of a store's own /topology.
type Shaper struct {
	store        *mib.Store
	config       atomic.Pointer[Config]
	reconfigured chan struct{}
	hurried      chan chan struct{}
}

// New returns a shaper, which needs Configure before Run.
func New(store *mib.Store) *Shaper {
	return &Shaper{store: store, reconfigured: make(chan struct{}, 1), hurried: make(chan chan struct{})}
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

// CatchUp returns once the shape is that of the present nodes and links, or of later ones.
func (s *Shaper) CatchUp(ctx context.Context) error {
	done := make(chan struct{})
	select {
	case s.hurried <- done:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run follows the topology until ctx ends.
func (s *Shaper) Run(ctx context.Context) error {
	watcher := s.store.Watch(mib.Self, yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLink]())
	defer watcher.Close()
	var (
		current  accounts
		topology *mib.Snapshot
		outdated bool
		resting  <-chan time.Time
	)
	follow := func() {
		for _, d := range watcher.Take() {
			topology, outdated = d.After, outdated || recabled(d)
			s.recount(current, d)
		}
	}

	for {
		var caughtUp chan struct{}
		select {
		case <-ctx.Done():
			return nil
		case <-s.reconfigured:
			outdated = true
		case <-resting:
			resting = nil
		case <-watcher.Ready():
			follow()
		case caughtUp = <-s.hurried:
			follow()
			resting = nil
		}

		if outdated && resting == nil {
			began := time.Now()
			current = s.reshape(topology)
			outdated, resting = false, time.After(min(restFactor*time.Since(began), maxRest))
		}
		if caughtUp != nil {
			close(caughtUp)
		}
	}
}

// reshape infers the shape anew. It compares that with the published one outside
// the store's lock, which it then needs only for the rows that differ.
func (s *Shaper) reshape(topology *mib.Snapshot) accounts {
	published := s.store.Snapshot(mib.Self)
	txn := published.Begin()
	byHost := infer(txn, topology, *s.config.Load())
	s.store.Update(func(own *mib.Txn) { own.Follow(mib.Delta{Before: published, After: txn.Snapshot()}) })
	return byHost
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

// accounts holds, for each host, those in which it counts.
type accounts map[string][]*account

// An account is the row of a leaf, a rail or a group, and the sums that go in it.
type account struct {
	row  yang.Row
	sums tally.Sums
}

func (a *account) balance() yang.Row { return a.sums.Fill(yang.TableOf(a.row).Clone(a.row)) }

// recount follows the hosts' capacity.
func (s *Shaper) recount(byHost accounts, d mib.Delta) {
	changed := map[*account]bool{}
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		for _, a := range byHost[max(before.GetId(), after.GetId())] {
			a.sums.Replace(before, after)
			changed[a] = true
		}
	}
	if len(changed) > 0 {
		s.store.Update(func(txn *mib.Txn) {
			for a := range changed {
				txn.Put(a.balance())
			}
		})
	}
}

// infer makes the shape tables in txn those of a topology.
func infer(txn *mib.Txn, topology *mib.Snapshot, cfg Config) accounts {
	f := fabric.ReadCables(topology)
	var rows []yang.Row // Of the small tables.
	for link, rule := range cfg.markManagement(f) {
		rows = append(rows, &yang.TopologyManagementLink{Id: link.Id, Rule: &rule})
	}
	inferTiers(f, cfg)
	inferRails(f, cfg)
	inferGroups(f)
	for old := range mib.All[*yang.TopologyPosition](txn.Snapshot()) {
		if f.Node(old.GetNode()) == nil {
			txn.Delete(old)
		}
	}
	for _, n := range f.Nodes {
		txn.Put(position(n))
	}
	all, byHost := openAccounts(f)
	for _, a := range all {
		rows = append(rows, a.balance())
	}
	replace[*yang.TopologyManagementLink](txn, rows)
	replace[*yang.TopologyGroup](txn, rows)
	replace[*yang.TopologyLeaf](txn, rows)
	replace[*yang.TopologyRail](txn, rows)
	return byHost
}

// replace makes those of the rows that are of type R the whole of their table.
func replace[R yang.Row](txn *mib.Txn, rows []yang.Row) {
	var table []R
	for _, row := range rows {
		if row, ok := row.(R); ok {
			table = append(table, row)
		}
	}
	mib.Replace(txn, table)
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
func openAccounts(f *fabric.Fabric) (all map[any]*account, byHost accounts) {
	all, byHost = map[any]*account{}, accounts{}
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
