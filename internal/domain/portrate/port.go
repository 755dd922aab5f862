package portrate

import (
	"cmp"
	"math"
	"time"

	"github.com/rackvane/rackvane/yang"
)

// shortestPeriod is the least time over which any rate is taken. Devices update
// their counters about this often.
const shortestPeriod = 900 * time.Millisecond

var ratesTable = yang.TableFor[*yang.ComputePortRates]()

// A port is what a meter remembers of one.
type port struct {
	// The last sample.
	last          reading
	carrier       carrier
	discontinuity *uint32

	// The period that is under way, and whether one has ended before.
	began   time.Time
	risen   reading
	renewed bool

	changes, errors tally

	// The rows in force.
	counters *yang.ComputePortCounters
	rates    *yang.ComputePortRates
}

func newPort(now time.Time, sample Sample) *port {
	row := sample.Counters
	row.Sampled = timestamp(now)

	return &port{
		last:     readingOf(row),
		carrier:  carrier{up: sample.Up, lastChange: sample.LastChange},
		began:    now,
		counters: row,
		rates:    &yang.ComputePortRates{Index: row.Index, Name: row.Name, Saturated: row.Saturated},
	}
}

// take accounts for a sample, and renews the rows if there is reason to.
func (p *port) take(now time.Time, sample Sample, period time.Duration) {
	row := sample.Counters
	rise := p.advance(now, sample)
	row.Sampled, row.Discontinuity = timestamp(now), p.discontinuity

	rates := *p.rates
	rates.Saturated = row.Saturated
	p.noteTrouble(now, &rise, &rates)

	elapsed := now.Sub(p.began)
	periodOver := elapsed >= shortestPeriod && (elapsed >= period || !p.renewed)
	if periodOver {
		p.endPeriod(now, &rates)
	}

	restarted := row.GetDiscontinuity() != p.counters.GetDiscontinuity()
	if !periodOver && !restarted && !p.isNews(&rates) {
		return
	}

	changed := !ratesTable.Equal(p.rates, &rates)
	if changed {
		p.rates = &rates
	}
	if changed || restarted || isBusy(&rates) {
		p.counters = row
	}
}

// advance makes a sample the last, and returns the rise since the one before.
func (p *port) advance(now time.Time, sample Sample) reading {
	current, link := readingOf(sample.Counters), carrier{up: sample.Up, lastChange: sample.LastChange}

	rise, fell := current.riseSince(&p.last)
	if changes, known := link.changesSince(p.carrier); known && !current.has(carrierChanges) {
		rise.add(carrierChanges, changes)
	}
	p.last, p.carrier = current, link

	if fell || sample.Restarted {
		p.discontinuity = timestamp(now)
	}
	if sample.Restarted {
		p.began, p.risen = now, reading{}
		return reading{}
	}

	for c := range numCounters {
		if rise.has(c) {
			p.risen.add(c, rise.values[c])
		}
	}
	return rise
}

// noteTrouble sets the leaves that look back over the window.
func (p *port) noteTrouble(now time.Time, rise *reading, rates *yang.ComputePortRates) {
	p.changes = p.changes.add(now, rise.values[carrierChanges])
	p.errors = p.errors.add(now, rise.errors())

	rates.CarrierChanges, rates.Errors, rates.LastError = nil, nil, p.errors.latest()
	if rise.has(carrierChanges) || len(p.changes) > 0 {
		rates.CarrierChanges = new(p.changes.sum())
	}
	if rise.has(errorCounters...) || len(p.errors) > 0 {
		rates.Errors = new(p.errors.sum())
	}
}

// isNews reports whether rates should not wait for the end of the period. Errors
// do until they double, so that a fabric full of them is no flood.
func (p *port) isNews(rates *yang.ComputePortRates) bool {
	return rates.GetCarrierChanges() > p.rates.GetCarrierChanges() ||
		uint64(rates.GetErrors()) > 2*uint64(p.rates.GetErrors()) ||
		rates.GetSaturated() != p.rates.GetSaturated()
}

// endPeriod sets the leaves that are means over the period, and begins the next.
func (p *port) endPeriod(now time.Time, rates *yang.ComputePortRates) {
	const (
		megabitsInAnOctet     = 8 / 1e6
		percentInAMicrosecond = 100 / 1e6
	)
	seconds := now.Sub(p.began).Seconds()
	mean := func(unit float64, counters ...counter) *uint32 {
		if !p.risen.has(counters...) {
			return nil
		}

		var sum float64
		for _, c := range counters {
			sum += float64(p.risen.values[c])
		}
		return new(twoDigits(sum * unit / seconds))
	}

	rates.InTraffic, rates.OutTraffic = mean(megabitsInAnOctet, inOctets), mean(megabitsInAnOctet, outOctets)
	rates.Discards = mean(1, inDiscards, outDiscards)
	rates.InPauses, rates.OutPauses = mean(1, inPauses), mean(1, outPauses)
	rates.OutWaits = mean(1, outWaits)
	rates.EcnMarked, rates.InCnps = mean(1, ecnMarked), mean(1, inCNPs)

	// Several priorities can be paused at once.
	rates.Paused = mean(percentInAMicrosecond, paused)
	if rates.GetPaused() > 100 {
		rates.Paused = new(uint32(100))
	}

	rates.PausingSince = nil
	if rates.GetInPauses() > 0 || rates.GetOutPauses() > 0 {
		rates.PausingSince = cmp.Or(p.rates.PausingSince, timestamp(p.began))
	}

	p.began, p.risen, p.renewed = now, reading{}, true
}

// twoDigits rounds to two significant digits. Less than one is none: the chatter
// of LLDP and ARP leaves a port idle.
func twoDigits(rate float64) uint32 {
	if rate < 1 {
		return 0
	}
	step := math.Pow10(max(int(math.Log10(rate))-1, 0))
	return uint32(min(math.Round(rate/step)*step, math.MaxUint32))
}

func isBusy(rates *yang.ComputePortRates) bool {
	return max(rates.GetInTraffic(), rates.GetOutTraffic(), rates.GetDiscards(), rates.GetInPauses(), rates.GetOutPauses()) > 0
}
