// Package routing lets controllers list each other, in any shape.
//
// In a loop, a domain's rows would come back to the controller that passed them
// on, and outlive their source. So each controller says by way of which others it
// knows each domain, as BGP does for a prefix. From a controller that reads it in
// turn, it takes only the domains to which that one has the best route.
package routing

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// idLength is that of a controller's ID.
const idLength = 8

// maxHops is how many IDs, with a space after each, fit in a route.
var maxHops = yang.ColumnFor[*yang.TopologyRoute]("via").MaxLength / (idLength + 1)

// A Router stands between what a controller hears of its targets and what it believes.
type Router struct {
	id       string
	served   *mib.Store // Gets the routes.
	believed *mib.Store // Gets each target, under its address.

	mu      sync.Mutex
	names   map[string]string
	targets map[string]*target
}

type target struct {
	heard *mib.Snapshot
	// filter is nil unless the target reads this controller, directly or not.
	filter *filter
}

// A destination is a domain or a controller. Only a domain may be nameless.
type destination struct{ domain, controller string }

// A route is one target's way to a destination.
type route struct {
	address string
	via     []string
	stale   bool
	looped  bool // Whether the target reads this controller.
}

// New returns a router without targets.
func New(served, believed *mib.Store) *Router {
	r := &Router{id: rand.Text()[:idLength], served: served, believed: believed, targets: map[string]*target{}}
	r.reroute()
	return r
}

// ID returns the name by which routes know this controller. Each start has a new one.
func (r *Router) ID() string { return r.id }

// IsPeer reports whether a target reads this controller, directly or not.
func (r *Router) IsPeer(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets[address] != nil && r.targets[address].filter != nil
}

// SetNames takes, by address, what to call a domain that does not name itself.
func (r *Router) SetNames(names map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.names = names
	r.reroute()
}

// Publish takes a target's snapshot. Nil removes the target.
func (r *Router) Publish(address string, snapshot *mib.Snapshot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := cmp.Or(r.targets[address], new(target))
	delta := mib.Delta{Before: t.heard, After: snapshot}
	t.heard, r.targets[address] = snapshot, t

	switch {
	case snapshot == nil:
		delete(r.targets, address)
		r.believed.Publish(address, nil)
		r.reroute()
	case movesRoutes(delta):
		r.reroute()
	default:
		r.pass(address, t)
	}
}

func movesRoutes(d mib.Delta) bool {
	for range mib.Changes[*yang.TopologyRoute](d) {
		return true
	}
	for before, after := range mib.Changes[*yang.TopologyDomain](d) {
		if before == nil || after == nil {
			return true
		}
	}
	return d.Before == nil || d.Before.Contact().Fresh != d.After.Contact().Fresh || ownName(d.Before) != ownName(d.After)
}

func ownName(s *mib.Snapshot) string { return mib.Get(s, &yang.PoolLocal{}).GetName() }

func (r *Router) pass(address string, t *target) {
	if t.filter == nil {
		r.believed.Publish(address, t.heard)
	} else {
		r.believed.Publish(address, t.filter.apply(t.heard))
	}
}

// reroute chooses the way to each destination, and passes on what follows from that.
func (r *Router) reroute() {
	self := destination{controller: r.id}
	best := map[destination]route{self: {}}
	looped := map[string]map[destination]bool{} // By address, those that are reached through it.
	for address, t := range r.targets {
		offered := r.offers(address, t.heard)
		_, readsThis := offered[self]
		if readsThis {
			looped[address] = map[destination]bool{}
		}
		for to, way := range offered {
			way.address, way.looped = address, readsThis
			usable := to != self && !slices.Contains(way.via, r.id) && len(way.via) < maxHops
			if known, has := best[to]; usable && (!has || compare(way, known) < 0) {
				best[to] = way
			}
		}
	}

	rows := make([]*yang.TopologyRoute, 0, len(best))
	for to, way := range best {
		rows = append(rows, &yang.TopologyRoute{
			Key: new(text.Digest(to.domain, to.controller)), Domain: yang.Optional(to.domain), Controller: yang.Optional(to.controller),
			Via: new(strings.Join(append(way.via, r.id), " ")), Stale: new(way.stale),
		})
		if way.looped {
			looped[way.address][to] = true
		}
	}
	r.served.Update(func(txn *mib.Txn) { mib.Replace(txn, rows) })

	for address, t := range r.targets {
		switch sources := looped[address]; {
		case sources == nil:
			t.filter = nil
		case t.filter == nil || !maps.Equal(t.filter.sources, sources) || t.filter.unnamed != r.names[address]:
			t.filter = &filter{sources: sources, unnamed: r.names[address]}
		}
		r.pass(address, t)
	}
}

// offers returns where a target leads. One without routes is itself the source of its domains.
func (r *Router) offers(address string, heard *mib.Snapshot) map[destination]route {
	offered, silent := map[destination]route{}, !heard.Contact().Fresh
	for row := range mib.All[*yang.TopologyRoute](heard) {
		to := destination{controller: row.GetController()}
		if to.controller == "" {
			to.domain = cmp.Or(row.GetDomain(), r.names[address])
		}
		offered[to] = route{via: strings.Fields(row.GetVia()), stale: silent || row.GetStale()}
	}
	if len(offered) > 0 {
		if silent { // The news of that goes under the target's own name.
			offered[destination{domain: r.names[address]}] = route{stale: true}
		}
		return offered
	}

	offered[destination{domain: cmp.Or(ownName(heard), r.names[address])}] = route{stale: silent}
	for row := range mib.All[*yang.TopologyDomain](heard) {
		offered[destination{domain: row.GetName()}] = route{stale: silent}
	}
	return offered
}

// compare puts the best first: one that is fresh, then one outside any loop, then the shortest.
func compare(a, b route) int {
	return cmp.Or(cmp.Compare(a.penalty(), b.penalty()), cmp.Compare(len(a.via), len(b.via)), cmp.Compare(a.address, b.address))
}

func (r route) penalty() (sum int) {
	if r.stale {
		sum += 2
	}
	if r.looped {
		sum++
	}
	return sum
}
