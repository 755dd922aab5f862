// Package capacity measures a machine's CPUs, GPUs and accelerators, and works
// out the capacity that its node advertises.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// The defaults of a Monitor.
const (
	DefaultInterval = 5 * time.Second
	DefaultTimeout  = 10 * time.Second
)

// A Source is a probe, with what it measures.
type Source struct {
	// Name begins the reason for a fault.
	Name    string
	Classes []hardware.Class
	Probe   hardware.Probe

	// interval, if set, replaces the monitor's.
	interval time.Duration
	// expire, if set, has the probe's next measurement rest on no earlier one.
	expire func()
	// reset, if set, resets one of its devices.
	reset func(ctx context.Context, uuid string) error
}

// A Monitor runs each source at an interval. A source that fails or hangs is a
// fault, and holds up no other.
type Monitor struct {
	interval, timeout time.Duration
	changed           chan struct{}

	mu      sync.Mutex
	policy  Policy
	sources []*source
	lent    map[string]bool
	// recorded is closed, and replaced, at each result.
	recorded chan struct{}
}

type source struct {
	Source
	wake chan struct{}
	// turn is held by a measurement or a reset.
	turn *semaphore.Weighted
	// The Monitor's lock guards the rest.
	measured bool
	devices  []hardware.Device
	err      error
	// begun and ended count its measurements.
	begun, ended uint64
}

// NewMonitor returns a monitor that has measured nothing yet.
func NewMonitor(sources []Source, policy Policy, interval, timeout time.Duration) *Monitor {
	m := &Monitor{interval: interval, timeout: timeout, policy: policy, changed: make(chan struct{}, 1)}
	m.lent, m.recorded = map[string]bool{}, make(chan struct{})
	for _, s := range sources {
		m.sources = append(m.sources, &source{Source: s, wake: make(chan struct{}, 1), turn: semaphore.NewWeighted(1)})
	}
	return m
}

func raise(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Changed delivers a value after the reading may have changed.
func (m *Monitor) Changed() <-chan struct{} { return m.changed }

// SetPolicy replaces the policy. A class that is no longer stated is measured at once.
func (m *Monitor) SetPolicy(p Policy) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sources {
		if m.policy.statesAll(s.Classes) && !p.statesAll(s.Classes) {
			s.measured, s.devices, s.err = false, nil, nil
			raise(s.wake)
		}
	}
	m.policy = p
	raise(m.changed)
}

// Reading returns the latest measurements under the policy.
func (m *Monitor) Reading() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()

	var r Reading
	for _, s := range m.sources {
		if m.policy.statesAll(s.Classes) {
			continue
		}

		r.Pending = r.Pending || !s.measured
		if s.err != nil {
			r.Faults = append(r.Faults, s.Name+": "+s.err.Error())
		}
		for _, d := range s.devices {
			if m.policy.Stated[d.Class] == nil {
				r.add(m.lessLent(d), s.err)
			}
		}
	}

	r.Capacity = m.policy.capacity(r.Devices, len(r.Faults) > 0)
	return r
}

// Run measures until ctx ends. It does not wait for a probe that is stuck.
func (m *Monitor) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	for _, s := range m.sources {
		tasks.Go(func() { m.follow(ctx, s) })
	}
	tasks.Wait()
}

func (m *Monitor) follow(ctx context.Context, s *source) {
	ticker := time.NewTicker(cmp.Or(s.interval, m.interval))
	defer ticker.Stop()

	for s.turn.Acquire(ctx, 1) == nil {
		m.mu.Lock()
		stated := m.policy.statesAll(s.Classes)
		s.begun++
		m.mu.Unlock()
		if !stated {
			m.measure(ctx, s)
		}
		s.turn.Release(1)

		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-s.wake:
		}
	}
}

// measure returns only when the probe does, or ctx ends. So a probe that is
// stuck in the kernel, where no signal reaches it, is never joined by a second.
func (m *Monitor) measure(ctx context.Context, s *source) {
	probeCtx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()

	var (
		devices []hardware.Device
		err     error
		done    = make(chan struct{})
	)
	go func() {
		defer close(done)
		devices, err = s.Probe.Measure(probeCtx)
	}()
	select {
	case <-done:
	case <-probeCtx.Done():
	}

	switch cause := probeCtx.Err(); {
	case cause == nil:
		m.record(s, devices, err)
	case errors.Is(cause, context.DeadlineExceeded) && ctx.Err() == nil:
		m.record(s, nil, fmt.Errorf("no answer within %v", m.timeout))
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
}

// record stores a result. A device that was known and is now missing has failed.
func (m *Monitor) record(s *source, devices []hardware.Device, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()

	devices = slices.Clone(devices)
	for _, known := range s.devices {
		i := slices.IndexFunc(devices, func(d hardware.Device) bool { return d.Name == known.Name })
		switch {
		case i < 0:
			known.Fault = "it is no longer listed"
			if err != nil {
				known.Fault = err.Error()
			}
			known.Unanswered, known.Processes = err != nil, nil
			devices = append(devices, known)
		case devices[i].Fault != "":
			devices[i].Model, devices[i].UUID = cmp.Or(devices[i].Model, known.Model), cmp.Or(devices[i].UUID, known.UUID)
		}
	}

	if !s.measured || !reflect.DeepEqual(devices, s.devices) || fmt.Sprint(err) != fmt.Sprint(s.err) {
		raise(m.changed)
	}
	s.measured, s.devices, s.err = true, devices, err

	s.ended = s.begun
	close(m.recorded)
	m.recorded = make(chan struct{})
}
