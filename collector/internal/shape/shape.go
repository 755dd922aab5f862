// Package shape infers the networks, tiers, rails and groups of the fabric as built. It keeps
// their sums of capacity, and which hosts are cut off.
package shape

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Shaper keeps the shape tables of a store's own /topology.
type Shaper struct {
	store   *mib.Store
	commit  func(mib.Delta)
	loop    *derive.Loop
	watcher *mib.Watcher

	config   Config
	topology *mib.Snapshot
	model    *model // Nil before the first pass.
	outdated bool
	// A pass reads the whole fabric. Most changes need none.
	pace derive.Pace
}

// New returns a shaper, which needs Configure before Run. It hands each new shape
// to commit, which must write it to the store together with what follows from it.
func New(store *mib.Store, commit func(mib.Delta)) *Shaper {
	s := &Shaper{store: store, commit: commit}
	s.loop = derive.New(s.step)
	s.watcher = s.loop.Watch(store, mib.Self, yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.TopologyLostLink](),
		yang.TableFor[*yang.TopologyBuiltNode](), yang.TableFor[*yang.TopologyBuiltLink]())
	return s
}

// Configure puts settings in force, or on an error keeps the old.
func (s *Shaper) Configure(cfg Config) error {
	cfg, err := cfg.checked()
	if err != nil {
		return err
	}

	s.loop.Do(func() { s.config, s.outdated = cfg, true })
	return nil
}

// CatchUp returns once the shape is that of the present nodes and links, or of later ones.
func (s *Shaper) CatchUp() {
	s.loop.Do(func() { s.pace = derive.Pace{} })
}

// Run follows the topology until ctx ends.
func (s *Shaper) Run(ctx context.Context) error { return s.loop.Run(ctx) }

func (s *Shaper) step(now time.Time) (due time.Time) {
	s.follow()
	if s.needsPass() && s.pace.Rested(now) {
		s.reshape()
		s.pace.Worked(now)
	}
	s.follow() // The roles that this has changed bear on the sums.

	if s.needsPass() {
		return s.pace.Due()
	}
	return derive.Never
}

func (s *Shaper) needsPass() bool { return s.outdated || s.model != nil && s.model.breakage.outdated }

func (s *Shaper) follow() {
	for _, d := range s.watcher.Take() {
		s.topology = d.After
		if s.model == nil {
			continue
		}

		if rows := s.model.accounts.recount(d); rows != nil {
			s.store.Update(func(txn *mib.Txn) {
				for _, row := range rows {
					txn.Put(row)
				}
			})
		}

		if !s.outdated {
			s.recable(recablingOf(d))
		}

		hosts := s.model.breakage.follow(d)
		if len(hosts) > 0 || s.model.breakage.isReparted {
			s.store.Update(func(txn *mib.Txn) { s.model.breakage.judge(txn, hosts) })
		}
	}
}

func (s *Shaper) recable(r recabling) {
	if r.size() == 0 {
		return
	}

	published := s.store.Snapshot(mib.Self)
	txn := published.Begin()
	s.outdated = !s.model.take(txn, r)
	switch {
	case s.outdated:
		s.model.breakage.outdated = true // Its graph has only some of the change.
	case txn.Snapshot() != published:
		s.commit(mib.Delta{Before: published, After: txn.Snapshot()})
	}
}

// reshape makes a pass over the fabric. It compares the result with the published one outside
// the store's lock, which is then needed only for the rows that differ.
func (s *Shaper) reshape() {
	published := s.store.Snapshot(mib.Self)
	txn := published.Begin()
	if s.outdated {
		s.model = nil // So that two are never kept.
		s.model, s.outdated = infer(txn, s.topology, s.config), false
	}

	s.model.breakage.survey(txn)
	s.commit(mib.Delta{Before: published, After: txn.Snapshot()})
}
