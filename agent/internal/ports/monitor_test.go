package ports

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

// A fakeMachine has one port, which receives a kilobyte between any two readings.
type fakeMachine struct {
	mu                       sync.Mutex
	readings, carrierChanges uint64
	failure                  error
	changed                  func()
}

func (f *fakeMachine) read(map[uint32]string) ([]reading, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		return nil, f.failure
	}

	f.readings++
	return []reading{{
		state: state{enabled: true, mtu: 9000},
		counters: &yang.ComputePortCounters{
			Index: new(uint32(2)), Name: new("eth0"), InOctets: new(1000 * f.readings), CarrierChanges: new(f.carrierChanges),
		},
	}}, nil
}

func (f *fakeMachine) watch(changed func()) (func(), error) {
	f.with(func() { f.changed = changed })
	return func() {}, nil
}

func (f *fakeMachine) with(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// onFake runs a test once the monitor has taken its first rates.
func onFake(t *testing.T, test func(*testing.T, *Monitor, *fakeMachine)) {
	synctest.Test(t, func(t *testing.T) {
		machine, store := new(fakeMachine), new(mib.Store)
		store.Publish(mib.Self, fixture.Snapshot(&yang.ComputePort{Index: new(uint32(2)), Name: new("eth0")}))
		m := newMonitor(store, machine, quiet)
		fixture.Run(t, m.Run)

		pass(sampleInterval)
		test(t, m, machine)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func portIn(s *mib.Snapshot) (*yang.ComputePort, *yang.ComputePortCounters, *yang.ComputePortRates) {
	index := new(uint32(2))
	return mib.Get(s, &yang.ComputePort{Index: index}), mib.Get(s, &yang.ComputePortCounters{Index: index}), mib.Get(s, &yang.ComputePortRates{Index: index})
}

func TestAnIdlePortChangesNothingHoweverOftenItIsPolled(t *testing.T) {
	onFake(t, func(t *testing.T, m *Monitor, _ *fakeMachine) {
		before := m.store.Snapshot(mib.Self)

		var last uint64
		for range 200 {
			pass(maxAge)
			_, first, _ := portIn(m.Current(before))
			_, second, _ := portIn(m.Current(before))
			if first.GetInOctets() != last+1000 && last > 0 || first != second {
				t.Fatalf("after %d octets, one walk got %d and %d", last, first.GetInOctets(), second.GetInOctets())
			}
			last = first.GetInOctets()
		}

		if after := m.store.Snapshot(mib.Self); after != before {
			t.Errorf("the store has changed: %v", fixture.Same(before, after))
		}
	})
}

func TestAStormOfEventsBringsFewSamplesAndLosesNoFlap(t *testing.T) {
	onFake(t, func(t *testing.T, m *Monitor, machine *fakeMachine) {
		for range 1000 {
			machine.with(func() { machine.carrierChanges++; machine.changed() })
			pass(time.Millisecond)
		}
		pass(2 * maxAge)

		port, _, rates := portIn(m.store.Snapshot(mib.Self))
		if rates.GetCarrierChanges() != 1000 || port.LastChange == nil || port.GetMtu() != 9000 {
			t.Errorf("got %s and %s", fixture.Describe(port), fixture.Describe(rates))
		}
		machine.with(func() {
			if machine.readings > 2+eventBurst+3 {
				t.Errorf("the machine was read %d times", machine.readings)
			}
		})
	})
}

func TestPortsThatCannotBeReadLoseTheirFigures(t *testing.T) {
	onFake(t, func(t *testing.T, m *Monitor, machine *fakeMachine) {
		machine.with(func() { machine.failure = errors.New("no answer") })
		pass(sampleInterval)

		if port, counters, rates := portIn(m.Current(m.store.Snapshot(mib.Self))); port.Mtu != nil || port.Enabled != nil || counters != nil || rates != nil {
			t.Errorf("got %s, %v and %v", fixture.Describe(port), counters, rates)
		}
	})
}
