package snmp

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/gosnmp/gosnmp"

	"github.com/rackvane/rackvane/internal/wire/snmpwire"
)

const (
	maxRepetitions = 25
	// fewRepetitions nearly always fit one Ethernet frame.
	fewRepetitions = 5

	// The limits of one poll.
	maxValues = 250_000
	maxOctets = 32 << 20
	maxWait   = 2 * time.Minute
)

// A walker walks one device for one poll. It does its own GetBulks, because
// gosnmp's BulkWalk takes an error in mid-walk for the end of the table.
type walker struct {
	getBulk     func(after snmpwire.OID, repetitions int) ([]snmpwire.Varbind, error)
	proceed     func() error // called before each request
	repetitions int
	err         error

	// The last request and its answer, which often holds the next column's start.
	asked  snmpwire.OID
	answer []snmpwire.Varbind

	values, octets int
	waited         time.Duration
}

// Err returns the first failure. What was walked must then be thrown away.
func (w *walker) Err() error { return w.err }

// neverAnswered reports whether the agent ignored or refused the very first request.
func (w *walker) neverAnswered() bool {
	var status statusError
	return w.values == 0 && (errors.Is(w.err, errSilent) || errors.As(w.err, &status))
}

// Walk yields the values under prefix, each with the rest of its name. It bears
// with an agent whose rows are out of order, unless they go round in a circle.
func (w *walker) Walk(prefix snmpwire.OID) iter.Seq2[snmpwire.OID, snmpwire.Value] {
	return func(yield func(snmpwire.OID, snmpwire.Value) bool) {
		last, stepsBack := prefix, map[string]bool{}
		for batch := w.start(prefix); len(batch) > 0; batch = w.next(last) {
			for _, b := range batch {
				if b.Value.Type == gosnmp.EndOfMibView || !b.Name.HasPrefix(prefix) {
					return
				}
				if slices.Compare(b.Name, last) <= 0 {
					if stepsBack[b.Name.String()] {
						w.err = fmt.Errorf("cut off: the agent loops, coming back to %.120s again and again", b.Name)
						return
					}
					stepsBack[b.Name.String()] = true
				}

				last = b.Name
				absent := b.Value.Type == gosnmp.NoSuchObject || b.Value.Type == gosnmp.NoSuchInstance
				if !absent && !yield(b.Name[len(prefix):], b.Value) {
					return
				}
			}
		}
	}
}

// start returns the first values under prefix, from the last answer if it has them.
func (w *walker) start(prefix snmpwire.OID) []snmpwire.Varbind {
	if w.err == nil && slices.Compare(w.asked, prefix) <= 0 {
		if i := slices.IndexFunc(w.answer, func(b snmpwire.Varbind) bool { return b.Name.HasPrefix(prefix) }); i >= 0 {
			return w.answer[i:]
		}
	}
	return w.next(prefix)
}

// next returns the values that follow a name, or after a failure none.
func (w *walker) next(after snmpwire.OID) []snmpwire.Varbind {
	for w.asked, w.answer = after, nil; w.err == nil && w.answer == nil; {
		w.err = w.proceed()
		if w.err != nil {
			break
		}

		size, began := w.repetitions, time.Now()
		if w.values == 0 { // So that silence at the start is never a matter of size.
			size = min(size, fewRepetitions)
		}
		answer, err := w.getBulk(after, size)
		w.waited += time.Since(began)

		if err != nil && !w.shrink(size, err) {
			w.err = fmt.Errorf("%w (after %.120s)", err, after)
			break
		}
		w.err = w.spend(answer, after)
		if w.err == nil {
			w.answer = answer
		}
	}
	return w.answer
}

// shrink makes requests smaller, if that may cure err. An agent may say tooBig or
// genErr for an answer that does not fit, and a firewall drops its fragments.
func (w *walker) shrink(size int, err error) bool {
	var status statusError
	switch {
	case errors.As(err, &status) && size > 1:
		w.repetitions = size / 2
	case errors.Is(err, errSilent) && size > fewRepetitions:
		w.repetitions = fewRepetitions
	default:
		return false
	}
	return true
}

// spend counts an answer against the poll's limits.
func (w *walker) spend(answer []snmpwire.Varbind, after snmpwire.OID) error {
	w.values += len(answer)
	for _, b := range answer {
		w.octets += 4*(len(b.Name)+len(b.Value.OID)) + len(b.Value.Octets)
	}

	var limit string
	switch {
	case w.values > maxValues:
		limit = fmt.Sprintf("%d values", maxValues)
	case w.octets > maxOctets:
		limit = fmt.Sprintf("%d MiB", maxOctets>>20)
	case w.waited > maxWait:
		limit = maxWait.String()
	default:
		return nil
	}
	return fmt.Errorf("cut off: the walk does not end within %s (at %.120s)", limit, after)
}
