// Package portrate turns samples of a device's ports into the rows of
// /compute/port-counters and /compute/port-rates. Every source uses it, so that a
// rate means the same whether an agent measured it or a collector polled it.
//
// It also decides how often those rows change, and so what they cost all who
// follow them: never for an idle port, once a period for a busy one, and at once
// for trouble.
package portrate

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/yang"
)

// Window is how long a port's errors and carrier changes are remembered.
const Window = 10 * time.Minute

// A Sample is one reading of one port.
type Sample struct {
	// Counters has the port's index and name, and whichever counters the device
	// gives, wrapped or not. The meter takes the row over, and sets its times.
	Counters *yang.ComputePortCounters

	// Up and LastChange stand in for carrier-changes where the device has no such
	// counter. LastChange is in any unit, such as ifLastChange's own, and is only
	// compared with that of the sample before. Nil and zero are unknown.
	Up         *bool
	LastChange uint64

	// Restarted is true if the device says that its counters have started over since
	// the last sample, as by sysUpTime or ifCounterDiscontinuityTime.
	Restarted bool
}

// A Meter follows the ports of one device. The zero value is ready for use, by
// one goroutine.
type Meter struct {
	// Period is the least time over which a rate is taken, after a port's first.
	// With none, each sample renews the rates.
	Period time.Duration

	ports map[uint32]*port
}

// Read takes a sample of each of the device's ports, and returns all rows of the
// two tables. A row that need not change is the very one that it returned before.
func (m *Meter) Read(now time.Time, samples []Sample) ([]*yang.ComputePortCounters, []*yang.ComputePortRates) {
	ports := make(map[uint32]*port, len(samples))
	counters := make([]*yang.ComputePortCounters, len(samples))
	rates := make([]*yang.ComputePortRates, len(samples))

	for i, sample := range samples {
		index := sample.Counters.GetIndex()
		p := m.ports[index]

		// An index under another name has gone to another interface.
		if p == nil || p.counters.GetName() != sample.Counters.GetName() {
			p = newPort(now, sample)
		} else {
			p.take(now, sample, m.Period)
		}
		ports[index], counters[i], rates[i] = p, p.counters, p.rates
	}

	m.ports = ports
	return counters, rates
}

func timestamp(t time.Time) *uint32 { return new(uint32(t.Unix())) }

// Sum adds two counters that make one, such as both kinds of pause. It is absent
// only if both are.
func Sum(a, b *uint64) *uint64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}
