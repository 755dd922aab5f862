package placement

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/tally"
	"github.com/rackvane/rackvane/internal/text"
)

// A host with no agent tells nothing of its capacity, and neither does a sweep. Its scheduler
// may. With none, it can still be chosen by its cables, if the request is only for nodes.

// A Listing is what a scheduler says of a node.
type Listing struct {
	Name string // The scheduler's own for it.
	// Has is all that it can give out, and Held what jobs have of that.
	Has, Held Amount
	// Occupied is true if it has a job, whatever that holds.
	Occupied, Drained, Stale bool
}

// A Basis is what says that a share is free.
type Basis int

// The bases.
const (
	ByAgent Basis = iota
	ByScheduler
	ByNothing
)

func (r Request) basis(n *fabric.Node) Basis {
	_, isListed := r.Listed[n.GetId()]
	switch {
	case n.State != 0:
		return ByAgent
	case isListed:
		return ByScheduler
	}
	return ByNothing
}

// idleUntold is idle for a node that no agent tells of. A scheduler names no models.
func (r Request) idleUntold(n *fabric.Node, class int) int {
	switch {
	case r.basis(n) == ByNothing && class == Nodes && r.usualCables > 0 && n.IsLiveSweptHost():
		return 1
	case class == r.lead() && !r.choice.takes(""):
		return 0
	}

	listing := r.Listed[n.GetId()]
	return max(listing.Has[class]-listing.Held[class], 0)
}

// untoldExclusion is the part of exclusion for such a node.
func (r Request) untoldExclusion(n *fabric.Node) string {
	switch listing := r.Listed[n.GetId()]; {
	case listing.Drained:
		return "on drained nodes"
	case listing.Stale:
		return "on nodes that only a stale scheduler tells of"
	case r.basis(n) == ByNothing && r.Among == nil && 2*liveCables(n) <= r.usualCables:
		return "on hosts with half the usual cables or fewer, as storage and head nodes have"
	}
	return ""
}

// mayGoByCables reports whether hosts may be taken whose load is not known. Where a scheduler
// reports, those that it lacks run no jobs.
func (r Request) mayGoByCables() bool {
	return r.lead() == Nodes && len(r.Listed) == 0 && r.usualCables == 0
}

func (r Request) untoldHosts() (hosts []*fabric.Node) {
	for _, n := range r.fabric.Nodes {
		if r.basis(n) == ByNothing && n.IsLiveSweptHost() {
			hosts = append(hosts, n)
		}
	}
	return hosts
}

func liveCables(n *fabric.Node) int { return tally.Of(n.Links, (*fabric.Link).IsLive) }

// medianCables returns how many a host has, or 0 if there is none.
func medianCables(hosts []*fabric.Node) int {
	if len(hosts) == 0 {
		return 0
	}

	counts := make([]int, len(hosts))
	for i, n := range hosts {
		counts[i] = liveCables(n)
	}
	slices.Sort(counts)
	return counts[len(counts)/2]
}

// Untold has a phrase, or none, for the hosts of the request's network of which only a sweep tells.
func (r Request) Untold(known *fabric.Fabric) string {
	r.fabric = known.On(r.Network)
	return r.untold()
}

func (r Request) untold() string {
	hosts := len(r.untoldHosts())
	if hosts == 0 || r.usualCables > 0 {
		return ""
	}
	return text.Counted(hosts, "host") + " that only a sweep shows, whose GPUs and load are not known"
}

// IsBlind reports whether a placement has a node that is not known to be free.
func (p Placement) IsBlind() bool {
	return slices.ContainsFunc(p.Shares, func(s *Share) bool { return s.Basis == ByNothing })
}
