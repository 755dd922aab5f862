package cluster

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A TargetSpec is a target and what named it.
type TargetSpec struct {
	rackvane.Target
	Origin yang.TargetOrigin
}

// A Supervisor reads the targets that it is given, and writes to them.
type Supervisor interface {
	Check(rackvane.Target) error
	SetTargets([]rackvane.Target) error
	Edit(ctx context.Context, address string, edit mib.Edit) error
}

// A Share decides which of the domain's targets this member reads, and joins
// what it reads with what the others do.
//
// Rendezvous hashing ranks the members for each target. A member starts to read
// a target once each of higher rank is gone, lacks it or has failed to reach it,
// and stops only when one of them has it fresh. So a move leaves no gap, and a
// target that any member can reach is read.
type Share struct {
	south    Supervisor
	read     *mib.Store // Where south puts this member's targets.
	domain   *mib.Store // Gets the view of every target.
	offered  mib.Store  // What the others are told. A zero Contact: had, but not read.
	announce func(map[string]TargetSpec)
	log      *slog.Logger
	work     chan struct{}

	mu           sync.Mutex
	self         string
	membersKnown bool // Whether the other members are known.
	forgetAfter  time.Duration
	peers        map[string]*peer
	entries      map[string]*entry
	timed        map[string]bool // The entries that time alone may change.
	sources      map[string]uint32
	reassigned   bool // Whether south needs the targets again.
	relabelled   bool // Whether announce does.
}

// A peer is another member that is being followed, or soon should be.
type peer struct {
	awaited bool
	offers  map[string]offer
}

type label struct {
	Protocol string
	Origin   yang.TargetOrigin
}

// An offer is what a member says of a target that it has.
type offer struct {
	label
	snapshot *mib.Snapshot
}

// An entry is a target that any member has.
type entry struct {
	view
	label
	own    *rackvane.Target // Nil if only others have it.
	owner  string           // Then one of them.
	duty   duty
	unread time.Time // Since when nobody has been reading it.
}

// NewShare returns a share without targets. announce is told of all the domain's.
func NewShare(south Supervisor, read, domain *mib.Store, announce func(map[string]TargetSpec), log *slog.Logger) *Share {
	return &Share{
		south: south, read: read, domain: domain, announce: announce, log: log, work: make(chan struct{}, 1),
		peers: map[string]*peer{}, entries: map[string]*entry{}, timed: map[string]bool{}, sources: map[string]uint32{},
	}
}

// SetTargets makes these the targets that this member has, or on an error changes nothing.
func (s *Share) SetTargets(targets map[string]TargetSpec, forgetAfter time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()

	var changed []string
	for address, t := range targets {
		if e := s.entries[address]; e == nil || e.own == nil || *e.own != t.Target || e.Origin != t.Origin {
			if err := s.south.Check(t.Target); err != nil {
				return err
			}
			changed = append(changed, address)
		}
	}

	for address, e := range s.entries {
		if _, stays := targets[address]; e.own != nil && !stays {
			e.own = nil
			changed = append(changed, address)
		}
	}

	s.forgetAfter, s.reassigned = forgetAfter, true // A password's file may have changed.
	for _, address := range changed {
		if t, ok := targets[address]; ok {
			e := s.entry(address)
			e.own = &t.Target
			e.label = label{Protocol: t.Protocol, Origin: t.Origin}
			e.owner = ""
			s.relabelled = true
		}
		s.settle(address)
	}
	wake(s.work)
	return nil
}

func (s *Share) entry(address string) *entry {
	if s.entries[address] == nil {
		s.entries[address] = new(entry)
	}
	return s.entries[address]
}

func (s *Share) change(step func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step()
}

// begin names this member, and has the targets shown before anything is served.
func (s *Share) begin(self string) {
	s.change(func() { s.self = self })
	s.apply()
}

// introduced says that setPeer has been called for every other member.
func (s *Share) introduced() {
	s.change(func() {
		if !s.membersKnown {
			s.membersKnown = true
			s.settleAll()
		}
	})
}

// setPeer replaces all that is known of another member. Nil is one that is lost.
func (s *Share) setPeer(member string, f *peer) {
	s.change(func() {
		delete(s.peers, member)
		if f != nil {
			s.peers[member] = f
			for address := range f.offers {
				s.entry(address)
			}
		}
		s.settleAll()
	})
}

// hear takes a member's word on one target. Nil is one that it no longer has.
func (s *Share) hear(member, address string, o *offer) {
	s.change(func() {
		offers := s.peers[member].offers
		delete(offers, address)
		if o != nil {
			offers[address] = *o
			s.entry(address)
		}
		s.settle(address)
	})
}

func (s *Share) label(address string) (l label, known bool) {
	s.change(func() {
		if e := s.entries[address]; e != nil {
			l, known = e.label, true
		}
	})
	return l, known
}

// counts returns how many fresh targets come from each member.
func (s *Share) counts() (counts map[string]uint32) {
	s.change(func() { counts = maps.Clone(s.sources) })
	return counts
}

// readerOf returns the member that has a target fresh, or "". It waits out a move.
func (s *Share) readerOf(ctx context.Context, address string) (member string) {
	for moving := true; moving; moving = moving && pause(ctx, tick/4, nil) {
		s.change(func() {
			e := s.entries[address]
			moving = e != nil && e.waiting()
			if e != nil {
				member = e.from.source
			}
		})
	}
	return member
}

func (s *Share) settleAll() {
	for address := range s.entries {
		s.settle(address)
	}
}

func (s *Share) run(ctx context.Context) {
	var applying sync.WaitGroup
	defer applying.Wait()
	applying.Go(func() { // Apart, since to end a session can take long.
		for pause(ctx, time.Second, s.work) {
			s.apply()
			pause(ctx, tick/4, nil) // It costs the number of targets.
		}
	})

	read := s.read.Watch(mib.Others)
	defer read.Close()
	clock := time.NewTicker(tick)
	defer clock.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-read.Ready():
			for _, delta := range read.Take() {
				s.change(func() { s.settle(delta.Target) })
			}
		case <-clock.C:
			s.change(func() {
				for address := range maps.Clone(s.timed) {
					s.settle(address)
				}
			})
		}
	}
}

// apply tells the collector and the supervisor what has changed.
func (s *Share) apply() {
	var all map[string]TargetSpec
	var mine []rackvane.Target
	s.mu.Lock()
	reassigned := s.reassigned
	if s.relabelled {
		all = make(map[string]TargetSpec, len(s.entries))
	}
	if reassigned || s.relabelled {
		for address, e := range s.entries {
			if all != nil {
				all[address] = TargetSpec{Target: rackvane.Target{Address: address, Protocol: e.Protocol}, Origin: e.Origin}
			}
			if e.duty == active {
				mine = append(mine, *e.own)
			}
		}
	}
	s.reassigned, s.relabelled = false, false
	s.mu.Unlock()

	if all != nil {
		s.announce(all)
	}
	if !reassigned {
		return
	}
	if err := s.south.SetTargets(mine); err != nil {
		s.log.Error("this member's targets stay as they were", "error", err)
		s.change(func() { s.reassigned = true })
	}
}
