package portrate

import "github.com/rackvane/rackvane/yang"

// A counter is one of those from which a rate is made.
type counter uint8

const (
	carrierChanges counter = iota
	inErrors
	outErrors
	crcErrors
	symbolErrors
	linkRecoveries
	inOctets
	outOctets
	inDiscards
	outDiscards
	inPauses
	outPauses
	paused
	outWaits
	ecnMarked
	inCNPs
	numCounters
)

// A reading has a number for some of the counters. It is a fraction of the size of
// a row, and a collector keeps two for each port of each switch.
type reading struct {
	values [numCounters]uint64
	known  uint32 // A bit for each counter.
}

func readingOf(row *yang.ComputePortCounters) (r reading) {
	for c, value := range [numCounters]*uint64{
		carrierChanges: row.CarrierChanges,
		inErrors:       row.InErrors,
		outErrors:      row.OutErrors,
		crcErrors:      row.CrcErrors,
		symbolErrors:   row.SymbolErrors,
		linkRecoveries: row.LinkRecoveries,
		inOctets:       row.InOctets,
		outOctets:      row.OutOctets,
		inDiscards:     row.InDiscards,
		outDiscards:    row.OutDiscards,
		inPauses:       row.InPauses,
		outPauses:      row.OutPauses,
		paused:         row.Paused,
		outWaits:       row.OutWaits,
		ecnMarked:      row.EcnMarked,
		inCNPs:         row.InCnps,
	} {
		if value != nil {
			r.add(counter(c), *value)
		}
	}
	return r
}

func (r *reading) add(c counter, n uint64) {
	r.values[c] += n
	r.known |= 1 << c
}

// has reports whether any of the counters is known.
func (r *reading) has(counters ...counter) bool {
	for _, c := range counters {
		if r.known&(1<<c) != 0 {
			return true
		}
	}
	return false
}

// riseSince returns how far each counter has risen, and whether any has fallen.
//
// A fall is a wrap of 32 bits if the counter was near their end, and no other fall
// shows that the counters were cleared. Any other fall leaves the rise unknown.
func (r *reading) riseSince(before *reading) (rise reading, fell bool) {
	const (
		wrapsAt     = 1 << 32
		longestWrap = wrapsAt / 4
	)
	wrapped, cleared := map[counter]uint64{}, false

	for c := range numCounters {
		was, is := before.values[c], r.values[c]
		switch {
		case !before.has(c) || !r.has(c):
		case is >= was:
			rise.add(c, is-was)
		case was < wrapsAt && is+wrapsAt-was <= longestWrap:
			wrapped[c] = is + wrapsAt - was
		default:
			cleared = true
		}
	}

	if !cleared {
		for c, n := range wrapped {
			rise.add(c, n)
		}
	}
	return rise, cleared || len(wrapped) > 0
}

// errorCounters are those that errors sums up.
var errorCounters = []counter{inErrors, outErrors, crcErrors, symbolErrors, linkRecoveries}

// errors counts once a packet that several counters tell of.
func (r *reading) errors() uint64 {
	v := &r.values
	return max(v[inErrors], v[crcErrors], v[symbolErrors]) + v[outErrors] + v[linkRecoveries]
}
