package capacity

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

// A fakeProbe answers as it is told.
type fakeProbe struct {
	mu      sync.Mutex
	devices []hardware.Device
	err     error
	stuck   chan struct{} // if set, it ignores its context and waits for this
	calls   int
}

func (p *fakeProbe) Measure(context.Context) ([]hardware.Device, error) {
	p.mu.Lock()
	p.calls++
	devices, err, stuck := p.devices, p.err, p.stuck
	p.mu.Unlock()
	if stuck != nil {
		<-stuck
	}
	return devices, err
}

// set changes the answer, and waits for the next measurement.
func (p *fakeProbe) set(stuck chan struct{}, err error, devices ...hardware.Device) {
	p.mu.Lock()
	p.devices, p.err, p.stuck = devices, err, stuck
	p.mu.Unlock()
	time.Sleep(DefaultInterval)
	synctest.Wait()
}

func gpu(name, fault string) hardware.Device {
	return hardware.Device{Name: name, Class: hardware.Graphics, Max: 100, Remaining: 60, Fault: fault}
}

func monitored(t *testing.T, test func(t *testing.T, m *Monitor, cpus, gpus *fakeProbe)) {
	synctest.Test(t, func(t *testing.T) {
		cpus, gpus := &fakeProbe{}, &fakeProbe{}
		m := NewMonitor([]Source{
			{Name: "cpus", Classes: []hardware.Class{hardware.General}, Probe: cpus},
			{Name: "gpus", Classes: []hardware.Class{hardware.Graphics}, Probe: gpus},
		}, Policy{Offer: true}, DefaultInterval, DefaultTimeout)
		if !m.Reading().Pending {
			t.Error("a reading before any measurement is not pending")
		}
		fixture.Run(t, func(ctx context.Context) error { m.Run(ctx); return nil })
		synctest.Wait()
		test(t, m, cpus, gpus)
	})
}

func wantGraphics(t *testing.T, m *Monitor, state compute.State, most, remaining uint32, faults ...string) {
	t.Helper()
	r := m.Reading()
	if r.Pending || r.Capacity.State != state || r.Capacity.Graphics != (compute.Amount{Max: most, Remaining: remaining}) || !slices.Equal(r.Faults, faults) {
		t.Errorf("got %+v; want %v, %d of %d, %q", r, state, remaining, most, faults)
	}
}

func TestStates(t *testing.T) {
	monitored(t, func(t *testing.T, m *Monitor, _, gpus *fakeProbe) {
		wantGraphics(t, m, compute.Forwarding, 0, 0)
		m.SetPolicy(Policy{})
		wantGraphics(t, m, compute.Forwarding, 0, 0)
		gpus.set(nil, nil, gpu("a", ""), gpu("b", ""))
		wantGraphics(t, m, compute.Reserved, 200, 120)
		gpus.set(nil, nil, gpu("a", ""), gpu("b", "hot"))
		wantGraphics(t, m, compute.Fault, 100, 0, "b: hot")
		m.SetPolicy(Policy{Offer: true})
		wantGraphics(t, m, compute.Fault, 100, 60, "b: hot")
		gpus.set(nil, nil, gpu("b", ""))
		wantGraphics(t, m, compute.Fault, 100, 60, "a: it is no longer listed")
		gpus.set(nil, errors.New("no driver"))
		wantGraphics(t, m, compute.Fault, 0, 0, "gpus: no driver")
		gpus.set(nil, nil, gpu("a", ""), gpu("b", ""))
		wantGraphics(t, m, compute.Serving, 200, 120)

		<-m.Changed()
		gpus.set(nil, nil, gpu("a", ""), gpu("b", ""))
		if len(m.Changed()) > 0 {
			t.Error("the same answer counted as a change")
		}
	})
}

func TestStuckProbeIsAFaultAndDoesNotPileUp(t *testing.T) {
	monitored(t, func(t *testing.T, m *Monitor, cpus, gpus *fakeProbe) {
		gpus.set(nil, nil, gpu("a", ""))
		kernel := make(chan struct{})
		gpus.set(kernel, nil, gpu("a", ""))
		wantGraphics(t, m, compute.Serving, 100, 60)
		calls := gpus.calls
		time.Sleep(time.Hour)
		cpus.set(nil, nil, hardware.Device{Name: "cpu", Max: 400, Remaining: 300})
		wantGraphics(t, m, compute.Fault, 0, 0, "gpus: no answer within 10s")
		if got := m.Reading().Capacity.General.Remaining; gpus.calls != calls || got != 300 {
			t.Errorf("%d more calls; %d CPU remaining", gpus.calls-calls, got)
		}
		close(kernel)
		gpus.set(nil, nil, gpu("a", ""))
		wantGraphics(t, m, compute.Serving, 100, 60)
	})
}

func TestWhatIsLentDoesNotRemain(t *testing.T) {
	monitored(t, func(t *testing.T, m *Monitor, _, gpus *fakeProbe) {
		whole, sliced := gpu("a", ""), gpu("b", "")
		whole.Address, sliced.Slices = "0000:18:00.0", []hardware.Slice{{UUID: "MIG-1", Share: 14, Processes: new(uint32)}}
		m.SetLent(whole.Address, true)
		m.SetLent("MIG-1", true)
		gpus.set(nil, nil, whole, sliced)
		wantGraphics(t, m, compute.Serving, 200, 46)

		m.SetLent(whole.Address, false)
		calls, start := gpus.calls, time.Now()
		r, err := m.Refresh(t.Context())
		if err != nil || r.Capacity.Graphics.Remaining != 106 || gpus.calls != calls+1 || time.Since(start) > 0 {
			t.Errorf("got %+v, %v after %d calls and %v", r, err, gpus.calls-calls, time.Since(start))
		}
	})
}

func TestStatedClassIsNotProbed(t *testing.T) {
	monitored(t, func(t *testing.T, m *Monitor, _, gpus *fakeProbe) {
		gpus.set(nil, errors.New("no driver"))
		m.SetPolicy(Policy{Offer: true, Stated: [3]*compute.Amount{hardware.Graphics: {Max: 800, Remaining: 400}}})
		calls := gpus.calls
		gpus.set(nil, nil, gpu("a", ""))
		wantGraphics(t, m, compute.Serving, 800, 400)
		if gpus.calls != calls {
			t.Error("the probe ran")
		}
		m.SetPolicy(Policy{Offer: true})
		synctest.Wait()
		wantGraphics(t, m, compute.Serving, 100, 60)
	})
}
