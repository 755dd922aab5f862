// Package driver connects the swap policy to a NIC: a simulated one, one that
// another process controls, or one that can only be given advice.
package driver

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/yang"
)

// A Policy takes each access in turn, as swap.Policy's Observe does. A driver may
// call it from any goroutine, but never from two at once.
type Policy func(swap.Access) *swap.Swap

// A Driver shows a NIC's accesses to a Policy, and carries out what swaps it can.
type Driver interface {
	// Step ends a sample, given the QPs that the kernel lists.
	Step(ctx context.Context, elapsed time.Duration, qps []rdma.QP) Report
	// Close ends all calls of the Policy.
	Close()
}

// A Report is a driver's account of one sample.
type Report struct {
	// Kind is advice if nothing carried out the swaps.
	Kind yang.QpDriver
	// Pairs are the kernel's, unless the driver knows better.
	Pairs []rdma.QP
	// Exact is true if the policy saw every access, not one for each active QP.
	Exact bool
	// Misses is the NIC's own count, if the driver has it.
	Misses *uint64
	// Cost is what a simulated NIC has counted.
	Cost *swap.Cost
	Err  error
}

// advice learns from the kernel's samples, and acts on nothing.
type advice struct {
	policy Policy
	order  rand.PCG
	active map[string]*group // the services that had traffic in the last sample
}

// NewAdvice returns the driver for a NIC that takes no swaps.
func NewAdvice(policy Policy) Driver { return &advice{policy: policy} }

func (a *advice) Close() {}

func (a *advice) Step(_ context.Context, _ time.Duration, qps []rdma.QP) Report {
	for _, access := range a.accesses(qps) {
		a.policy(access)
	}
	return Report{Kind: yang.QpDriverAdvice, Pairs: qps}
}

// accesses gives one for each active QP. A sample does not say in which order
// they came, and any that recurred would invent a schedule. So a service's QPs are
// shuffled, and services evenly mixed, except that those that have just woken come last.
func (a *advice) accesses(qps []rdma.QP) []swap.Access {
	groups := map[string]*group{}
	var steady, woken []*group
	for _, qp := range qps {
		if qp.Packets == 0 {
			continue
		}

		g := groups[qp.Service]
		if g == nil {
			g = &group{service: qp.Service}
			groups[qp.Service] = g
			if a.active[qp.Service] != nil {
				steady = append(steady, g)
			} else {
				woken = append(woken, g)
			}
		}
		g.qps = append(g.qps, qp.Number)
	}

	for _, g := range slices.Concat(steady, woken) {
		rand.New(&a.order).Shuffle(len(g.qps), func(i, j int) { g.qps[i], g.qps[j] = g.qps[j], g.qps[i] })
	}

	a.active = groups
	return appendMixed(appendMixed(nil, steady), woken)
}

// A group is one service's active QPs.
type group struct {
	service string
	qps     []swap.QP
}

// appendMixed deals the groups out in rounds, each in proportion to its size.
func appendMixed(accesses []swap.Access, groups []*group) []swap.Access {
	total := 0
	for _, g := range groups {
		total += len(g.qps)
	}

	accesses = slices.Grow(accesses, total)
	rounds := total/max(len(groups), 1) + 1
	for round := range rounds {
		for _, g := range groups {
			for _, qp := range g.qps[round*len(g.qps)/rounds : (round+1)*len(g.qps)/rounds] {
				accesses = append(accesses, swap.Access{Service: g.service, QP: qp})
			}
		}
	}
	return accesses
}
