// Package shape infers the networks, tiers, rails and groups of the fabric as built. It keeps
// their sums of capacity, and which hosts are cut off.
package shape

import (
	"context"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/internal/fabric"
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
	byHost   accounts
	breakage *breakage
	outdated bool
	// Inference reads the whole fabric. A change of capacity needs none, and costs only its own sums.
	pace derive.Pace
}

// New returns a shaper, which needs Configure before Run. It hands each new shape
// to commit, which must write it to the store together with what follows from it.
func New(store *mib.Store, commit func(mib.Delta)) *Shaper {
	s := &Shaper{store: store, commit: commit, breakage: new(breakage)}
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
		s.follow() // The roles that this has changed bear on the sums.
	}

	if s.needsPass() {
		return s.pace.Due()
	}
	return derive.Never
}

func (s *Shaper) needsPass() bool { return s.outdated || s.breakage.outdated }

func (s *Shaper) follow() {
	for _, d := range s.watcher.Take() {
		s.topology = d.After
		s.outdated = s.outdated || recabled(d)
		s.recount(d)

		if hosts := s.breakage.follow(d); len(hosts) > 0 {
			s.store.Update(func(txn *mib.Txn) { s.breakage.judge(txn, hosts) })
		}
	}
}

// reshape makes a pass over the fabric. It compares the result with the published one outside
// the store's lock, which is then needed only for the rows that differ.
func (s *Shaper) reshape() {
	published := s.store.Snapshot(mib.Self)
	txn := published.Begin()
	if s.outdated {
		f, byHost := infer(txn, s.topology, s.config)
		s.byHost, s.breakage, s.outdated = byHost, newBreakage(f, s.topology), false
	}

	s.breakage.survey(txn)
	s.commit(mib.Delta{Before: published, After: txn.Snapshot()})
}

// recabled reports whether a change could alter the shape.
func recabled(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.TopologyBuiltLink](d) {
		if before == nil || after == nil || endsOf(before) != endsOf(after) || before.GetSpeed() != after.GetSpeed() {
			return true
		}
	}

	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		if before == nil || after == nil || traitsOf(before) != traitsOf(after) {
			return true
		}
	}
	return false
}

// traits are all that inference reads of a node.
type traits struct {
	name, domain, memberOf string
	hardware               hardware
	capabilities           uint32
}

func endsOf(row *yang.TopologyBuiltLink) [5]string {
	subnet := ""
	if row.Medium == yang.LinkMediumInfiniband {
		subnet = row.GetNetwork()
	}
	return [...]string{row.GetANode(), row.GetAPort(), row.GetBNode(), row.GetBPort(), subnet}
}

func traitsOf(row *yang.TopologyBuiltNode) traits {
	return traits{name: row.GetName(), domain: row.GetDomain(), memberOf: row.GetMemberOf(), hardware: hardwareOf(fabric.NodeAsBuilt(row)), capabilities: row.GetEnabledCapabilities()}
}
