// Package driver connects the swap policy to a NIC: a simulated one, one that
// another process controls, or one that can only be given advice.
package driver

import (
	"cmp"
	"context"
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
	// QPs are the kernel's, unless the driver knows better.
	QPs []rdma.QP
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
	active map[string]bool // the services that had traffic in the last sample
}

// NewAdvice returns the driver for a NIC that takes no swaps.
func NewAdvice(policy Policy) Driver { return &advice{policy: policy} }

func (a *advice) Close() {}

func (a *advice) Step(_ context.Context, _ time.Duration, qps []rdma.QP) Report {
	for _, access := range a.accesses(qps) {
		a.policy(access)
	}
	return Report{Kind: yang.QpDriverAdvice, QPs: qps}
}

// accesses gives one for each active QP. A sample does not say in which order
// they came, and grouping them by service would invent a schedule. So services
// are evenly mixed, except that those that have just woken come last.
func (a *advice) accesses(qps []rdma.QP) []swap.Access {
	type placed struct {
		swap.Access
		at float64
	}
	var mixed []placed
	sizes := map[string]float64{}
	for _, qp := range qps {
		if qp.Packets > 0 {
			mixed = append(mixed, placed{swap.Access{Service: qp.Service, QP: qp.Number}, sizes[qp.Service] + 0.5})
			sizes[qp.Service]++
		}
	}
	for i, p := range mixed {
		if mixed[i].at /= sizes[p.Service]; !a.active[p.Service] {
			mixed[i].at++
		}
	}
	slices.SortStableFunc(mixed, func(x, y placed) int { return cmp.Compare(x.at, y.at) })

	a.active = make(map[string]bool, len(sizes))
	accesses := make([]swap.Access, len(mixed))
	for i, p := range mixed {
		accesses[i], a.active[p.Service] = p.Access, true
	}
	return accesses
}
