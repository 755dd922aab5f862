// Package ifmib reads the state and the counters of a device's ports from IF-MIB,
// EtherLike-MIB and IEEE8021-PFC-MIB. It does no I/O of its own.
package ifmib

import (
	"sync"
	"time"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/yang"
)

const tick = 10 * time.Millisecond // of TimeTicks

// A Reader follows one device from poll to poll. The zero value is ready for use.
type Reader struct {
	// Interval is the time between two regular polls.
	Interval time.Duration

	mu     sync.Mutex
	uptime *uint64   // sysUpTime at the last poll
	polled time.Time // when that was
	links  map[uint32]link

	meter     portrate.Meter
	sampled   time.Time
	restarted bool // since then
	rows      []yang.Row
}

// A link is what is remembered of a port.
type link struct {
	up *bool
	// lastChange is ifLastChange. Its date is worked out once, so that the port's
	// row does not move with the delay of each poll.
	lastChange, discontinuity *uint64
	date                      *uint32
}

// ReadState completes the rows of ports, which have their ifIndex as their index.
// Like ReadCounters, it remembers nothing of an agent that fails.
func (r *Reader) ReadState(agent Agent, ports []*yang.ComputePort, now time.Time) error {
	lastChanges := readState(agent, ports)
	uptime := readUptime(agent) // Last, so that no change is later.
	if err := agent.Err(); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()

	restarted := r.hasRestarted(uptime, now)
	links := make(map[uint32]link, len(ports))
	for _, port := range ports {
		was, known := r.links[port.GetIndex()]
		is := link{up: port.Up, lastChange: lastChanges[port.GetIndex()], discontinuity: was.discontinuity, date: was.date}
		if !known || restarted || !yang.SameLeaf(was.lastChange, is.lastChange) || !yang.SameLeaf(was.up, is.up) {
			is.date = dateOf(is.lastChange, uptime, now)
			r.sampled = time.Time{} // The meter must see each change of a link.
		}
		links[port.GetIndex()], port.LastChange = is, is.date
	}

	r.uptime, r.polled, r.links, r.restarted = uptime, now, links, r.restarted || restarted
	return nil
}

// hasRestarted also knows a restart after which the device has been up for longer
// than before. The wrap of sysUpTime, every 497 days, counts as one.
func (r *Reader) hasRestarted(uptime *uint64, now time.Time) bool {
	if uptime == nil || r.uptime == nil || *uptime == *r.uptime {
		return false
	}
	return *uptime < *r.uptime || time.Duration(*uptime)*tick < now.Sub(r.polled)
}

// dateOf returns nil for a change from before the agent's start, or its clock's wrap.
func dateOf(ticks, uptime *uint64, now time.Time) *uint32 {
	if ticks == nil || uptime == nil || *ticks == 0 || *ticks > *uptime {
		return nil
	}
	return new(uint32(now.Add(-time.Duration(*uptime-*ticks) * tick).Unix()))
}

// ReadCounters returns the rows of /compute/port-counters and /compute/port-rates for
// the ports that ReadState has just completed. A poll that a trap brings forward gets the
// last rows, unless a link has changed.
func (r *Reader) ReadCounters(agent Agent, ports []*yang.ComputePort, now time.Time) ([]yang.Row, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.sampled) < r.Interval/2 && len(r.rows) == 2*len(ports) {
		return r.rows, nil
	}

	rows, discontinuities := readCounters(agent, ports, r.Interval)
	if err := agent.Err(); err != nil {
		return nil, err
	}

	samples := make([]portrate.Sample, len(ports))
	for i, port := range ports {
		l, discontinuity := r.links[port.GetIndex()], discontinuities[port.GetIndex()]
		samples[i] = portrate.Sample{Counters: rows[i], Up: l.up, Restarted: r.restarted}
		if l.lastChange != nil {
			samples[i].LastChange = *l.lastChange + 1 // Zero is a value too.
		}

		if discontinuity != nil {
			samples[i].Restarted = r.restarted || l.discontinuity != nil && *l.discontinuity != *discontinuity
			l.discontinuity = discontinuity
			r.links[port.GetIndex()] = l
		}
	}

	r.meter.Period = r.Interval / 2
	counters, rates := r.meter.Read(now, samples)
	r.sampled, r.restarted, r.rows = now, false, make([]yang.Row, 0, 2*len(ports))
	for i := range counters {
		r.rows = append(r.rows, counters[i], rates[i])
	}
	return r.rows, nil
}
