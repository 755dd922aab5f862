package driver

import (
	"context"
	"fmt"
	"time"

	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/yang"
)

// The simulated load. Services take turns, of three passes over a set that is a
// quarter of the cache. When all run, LRU misses a third of the accesses, which
// is twice the default threshold; the quiet ones fit.
const (
	accessesPerSecond = 60_000
	passes            = 3
	quietServices     = 3
	maxSimulatedSet   = 4096
)

var simulatedServices = []string{"inference", "storage", "metadata", "all-reduce", "checkpoint", "loader", "shuffle", "embedding"}

type simulated struct {
	policy  Policy
	nic     *swap.NIC
	period  time.Duration
	setSize int

	age           time.Duration
	service, done int // whose turn it is, and its accesses so far
}

// NewSimulated returns a simulated NIC, which is overloaded in the middle half
// of each period.
func NewSimulated(policy Policy, capacity int, period time.Duration) Driver {
	return &simulated{policy: policy, nic: swap.NewNIC(capacity), period: period, setSize: min(max(capacity/4, 1), maxSimulatedSet)}
}

func (s *simulated) Close() {}

func (s *simulated) Step(_ context.Context, elapsed time.Duration, _ []rdma.QP) Report {
	s.age += elapsed
	running := quietServices
	if phase := s.age % s.period; phase >= s.period/4 && phase < s.period/4*3 {
		running = len(simulatedServices)
	}

	qps := s.inventory()
	for range int(min(elapsed, time.Minute).Seconds() * accessesPerSecond) {
		qp := &qps[s.service*s.setSize+s.done%s.setSize]
		if plan := s.policy(swap.Access{Service: qp.Service, QP: qp.Number}); plan != nil {
			s.nic.Apply(plan)
		}

		s.nic.Use(qp.Number)
		qp.Packets++

		s.done++
		if s.done == passes*s.setSize {
			s.service, s.done = s.service+1, 0
			if s.service >= running {
				s.service = 0
			}
		}
	}
	return Report{Kind: yang.QpDriverSimulated, Pairs: qps, Exact: true, Cost: new(s.nic.Cost())}
}

func (s *simulated) inventory() []rdma.QP {
	var peers [8]string
	for i := range peers {
		peers[i] = fmt.Sprintf("192.0.2.%d", i+1)
	}
	qps := make([]rdma.QP, len(simulatedServices)*s.setSize)
	for i := range qps {
		qps[i] = rdma.QP{Number: uint32(1000 + i), Service: simulatedServices[i/s.setSize], Peer: peers[i%len(peers)]}
	}
	return qps
}
