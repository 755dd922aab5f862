package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Failover reads each of a controller's domains through one of its members.
// While it has none that is fresh and knows the pool, it tries them all.
type Failover struct {
	south   Supervisor
	read    *mib.Store // Where south puts each member.
	domains Publisher  // Gets each domain, under its first address.
	log     *slog.Logger

	mu     sync.Mutex
	routes map[string]*route
}

// A Publisher takes the current snapshot of each target, as a store does.
type Publisher interface {
	Publish(target string, snapshot *mib.Snapshot)
}

type route struct {
	view
	members []rackvane.Target
	// chosen is the one member that needs to be read, if there is one.
	chosen string
}

// NewFailover returns a failover without domains.
func NewFailover(south Supervisor, read *mib.Store, domains Publisher, log *slog.Logger) *Failover {
	return &Failover{south: south, read: read, domains: domains, log: log}
}

// SetDomains takes the members of each domain, or on an error changes nothing.
func (f *Failover) SetDomains(domains [][]rackvane.Target) error {
	f.mu.Lock()
	defer f.mu.Unlock()

	routes, seen := map[string]*route{}, map[string]bool{}
	for _, members := range domains {
		for _, member := range members {
			if err := f.south.Check(member); err != nil {
				return err
			} else if seen[member.Address] {
				return fmt.Errorf("target %s is listed twice; keep one", member.Address)
			}
			seen[member.Address] = true
		}
		r := &route{members: members}
		if old := f.routes[members[0].Address]; old != nil {
			r.view = old.view
		}
		routes[members[0].Address] = r
	}

	for key := range f.routes {
		if routes[key] == nil {
			f.domains.Publish(key, nil)
		}
	}

	f.routes = routes
	f.settle()
	return f.assign()
}

// settle publishes each domain, and reports whether any has changed its member.
func (f *Failover) settle() (moved bool) {
	for key, r := range f.routes {
		var fresh reading
		var failures int
		for _, member := range r.members {
			if read := (reading{source: member.Address, snapshot: f.read.Snapshot(member.Address)}); read.fresh() {
				fresh = r.betterInformed(fresh, read)
			} else if read.failed() {
				failures++
			}
		}
		var failed *mib.Snapshot
		if failures == len(r.members) {
			failed = f.read.Snapshot(key)
		}
		r.update(time.Now(), fresh, failed)
		f.domains.Publish(key, r.shown)

		chosen := r.from.source
		if poolLag(r.from) > 0 {
			chosen = ""
		}
		moved = moved || chosen != r.chosen
		r.chosen = chosen
	}
	return moved
}

// betterInformed returns the one of two fresh readings that knows more of the pool.
func (r *route) betterInformed(best, other reading) reading {
	switch {
	case best.snapshot == nil || poolLag(other) < poolLag(best):
		return other
	case poolLag(other) > poolLag(best):
		return best
	}
	return r.prefer(best, other)
}

// poolLag ranks a member's pool: current, as last known, or not read.
func poolLag(member reading) int {
	switch local := mib.Get(member.snapshot, &yang.PoolLocal{}); {
	case local != nil && local.Epoch == nil:
		return 2
	case local.GetReason() != "":
		return 1
	}
	return 0
}

func (f *Failover) assign() error {
	var wanted []rackvane.Target
	for _, r := range f.routes {
		wanted = append(wanted, slices.DeleteFunc(slices.Clone(r.members), func(member rackvane.Target) bool {
			return r.chosen != "" && r.chosen != member.Address
		})...)
	}
	return f.south.SetTargets(wanted)
}

// Run follows the domains until ctx ends.
func (f *Failover) Run(ctx context.Context) error {
	read := f.read.Watch(mib.Others)
	defer read.Close()
	for due := false; pause(ctx, time.Second, read.Ready()); {
		read.Take()
		f.mu.Lock()
		due = f.settle() || due
		if due {
			err := f.assign()
			due = err != nil
			if due {
				f.log.Error("the domains' addresses stay as they were", "error", err)
			}
		}
		f.mu.Unlock()
	}
	return nil
}

// Send writes to a domain, through the member that is being read.
func (f *Failover) Send(ctx context.Context, key string, edit mib.Edit) error {
	for {
		address, moving := key, false
		f.mu.Lock()
		if r := f.routes[key]; r != nil {
			moving = r.waiting()
			if r.from.source != "" {
				address = r.from.source
			}
		}
		f.mu.Unlock()
		if !moving || !pause(ctx, tick/4, nil) {
			return f.south.Edit(ctx, address, edit)
		}
	}
}
