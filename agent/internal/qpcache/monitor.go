package qpcache

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent/internal/qpcache/driver"
	"github.com/rackvane/rackvane/agent/internal/qpcache/rdma"
	"github.com/rackvane/rackvane/agent/internal/qpcache/swap"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/yang"
)

// maxBlamed bounds the services whose misses one sample counts apart.
const maxBlamed = 4096

// A monitor runs one NIC's policy, and works out its activity.
type monitor struct {
	cfg    rackvane.NIC
	name   string // in the model
	driver driver.Driver

	// An external driver calls observe from its own goroutine.
	mu        sync.Mutex
	policy    *swap.Policy
	accesses  uint64
	swaps     uint64
	missesBy  map[string]uint64 // the shadow's misses in this sample, by service
	accessLog accessLog

	// As of the last sample.
	sample  sample
	reading *reading
	sight   sight
	actual  uint64 // exchanges so far, under the policy
	shadow  uint64 // and without it
	above   bool
	mode    yang.QpMode
	chooser yang.QpChooser
}

type sample struct {
	driver.Report
	busiest  []rdma.QP // as many active QPs as the NIC holds, or the model shows
	elapsed  time.Duration
	activity uint32
	source   yang.QpSource
	blind    bool // the estimate leaves out traffic
	missesBy map[string]uint64
}

// A reading is a value of the vendor's counter.
type reading struct {
	count uint64
	at    time.Time
}

func newMonitor(cfg rackvane.NIC) *monitor {
	m := &monitor{cfg: cfg, name: key(cfg.Name), policy: swap.NewPolicy(cfg.Capacity), missesBy: map[string]uint64{}}
	m.policy.Enable(false)
	m.driver = newDriver(cfg, m.observe)
	return m
}

func (m *monitor) observe(a swap.Access) *swap.Swap {
	m.mu.Lock()
	defer m.mu.Unlock()

	m.accesses++
	m.accessLog.add(a)

	_, before := m.policy.Cost()
	plan := m.policy.Observe(a)
	if _, after := m.policy.Cost(); after != before && (len(m.missesBy) < maxBlamed || m.missesBy[a.Service] > 0) {
		m.missesBy[a.Service]++
	}

	if plan != nil && plan.Service != "" {
		m.swaps++
	}
	return plan
}

// step ends a sample.
func (m *monitor) step(ctx context.Context, elapsed time.Duration, device rdma.Device) {
	s := sample{Report: m.driver.Step(ctx, elapsed, device.Pairs), elapsed: elapsed, source: yang.QpSourceEstimated}
	s.busiest = busiest(s.Pairs, max(m.cfg.Capacity, maxBusiest))

	m.mu.Lock()
	actual, shadow := m.policy.Cost()
	s.missesBy, m.missesBy = m.missesBy, map[string]uint64{}
	m.mu.Unlock()

	misses := shadow.Exchanges - m.shadow
	saved := misses - min(misses, actual.Exchanges-m.actual)
	m.actual, m.shadow = actual.Exchanges, shadow.Exchanges

	if !s.Exact {
		misses = m.estimate(&s, misses)
	}

	rate := perSecond(misses, elapsed)
	measured, ok, err := m.measure(ctx, s.Misses)
	switch {
	case s.Kind == yang.QpDriverSimulated:
		s.source = yang.QpSourceSimulated
	case ok && s.Kind == yang.QpDriverExternal && m.mode == yang.QpModeSwap:
		// The counter shows swapping's success, which must not switch it off.
		rate = measured + perSecond(saved, elapsed)
	case ok:
		rate, s.source = measured, yang.QpSourceMeasured
	}

	// A vendor's counter or driver sees what the kernel does not.
	unseen := m.sight.judge(device, elapsed)
	if ok || s.Exact {
		unseen = nil
	}

	s.blind = unseen != nil
	s.activity, s.Err = uint32(min(rate, math.MaxUint32)), errors.Join(device.Err, unseen, s.Err, err)
	m.sample = s
}

// busiest returns up to limit active QPs, busiest first, without sorting them all.
func busiest(qps []rdma.QP, limit int) (best []rdma.QP) {
	var floor uint64

	trim := func() {
		slices.SortFunc(best, func(a, b rdma.QP) int {
			return cmp.Or(cmp.Compare(b.Packets, a.Packets), cmp.Compare(a.Number, b.Number))
		})
		if len(best) >= limit {
			best, floor = best[:limit], best[limit-1].Packets
		}
	}

	for _, qp := range qps {
		if qp.Packets <= floor {
			continue
		}
		best = append(best, qp)
		if len(best) == 2*limit {
			trim()
		}
	}

	trim()
	return best
}

// estimate corrects the shadow's misses for seeing each QP only once a sample.
// Were the packets evenly mixed, even a cache that kept the busiest QPs would
// miss those of all the others. Every service that is active shares the blame.
func (m *monitor) estimate(s *sample, shadowMisses uint64) uint64 {
	var beyond uint64
	for _, qp := range s.Pairs {
		beyond += qp.Packets
	}

	for _, qp := range s.busiest[:min(m.cfg.Capacity, len(s.busiest))] {
		beyond -= qp.Packets
	}
	if beyond <= shadowMisses {
		return shadowMisses
	}

	clear(s.missesBy)
	for _, qp := range s.Pairs {
		s.missesBy[qp.Service] += min(qp.Packets, 1)
	}
	return beyond
}

// measure returns the rate of the vendor's counter, if it has two readings in a
// row and has not been reset between them.
func (m *monitor) measure(ctx context.Context, count *uint64) (rate uint64, ok bool, err error) {
	before := m.reading
	m.reading = nil
	if rdma.Counter(m.cfg.Misses).IsSet() {
		count = new(uint64)
		*count, err = rdma.Counter(m.cfg.Misses).Read(ctx)
	}

	if count == nil || err != nil {
		return 0, false, err
	}

	m.reading = &reading{*count, time.Now()}
	if before == nil || before.count > *count {
		return 0, false, nil
	}
	return perSecond(*count-before.count, m.reading.at.Sub(before.at)), true, nil
}

func perSecond(count uint64, elapsed time.Duration) uint64 {
	if elapsed <= 0 {
		return 0
	}
	return uint64(min(math.Round(float64(count)/elapsed.Seconds()), 1<<62))
}

// applyPolicy puts a policy in force. selected is the collector's mode, or 0.
func (m *monitor) applyPolicy(policy *yang.QpCachePolicy, selected yang.QpMode) {
	m.above = qppolicy.Above(policy, m.sample.activity, m.above)
	m.mode, m.chooser = selected, yang.QpChooserCollector
	if selected == 0 {
		m.mode, m.chooser = qppolicy.Mode(policy, m.above), yang.QpChooserAgent
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.policy.Enable(m.mode == yang.QpModeSwap)
}
