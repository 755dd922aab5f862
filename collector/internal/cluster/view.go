package cluster

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// handoverGrace is how long a target stays fresh between the loss of one way to
// it and the first word on another.
const handoverGrace = 5 * time.Second

// A reading is a target as one source has it. The zero value is none.
type reading struct {
	source   string
	snapshot *mib.Snapshot
}

func (r reading) fresh() bool  { return r.snapshot.Contact().Fresh }
func (r reading) failed() bool { return !r.fresh() && r.snapshot.Contact().Reason != "" }

// A view is what is shown of a target that several sources may read. A change
// of source alters neither its rows nor its Contact.
type view struct {
	shown *mib.Snapshot
	from  reading   // The fresh reading that is shown, if any.
	lost  time.Time // When that went, while shown is still fresh.
}

// prefer returns the better of two fresh readings: to change source might step back in time.
func (v *view) prefer(best, other reading) reading {
	if best.snapshot == nil || other.source == v.from.source {
		return other
	}
	return best
}

// update takes a fresh reading or, failing that, one that shows the target to be silent.
func (v *view) update(now time.Time, fresh reading, failed *mib.Snapshot) {
	contact := v.shown.Contact()
	mayWait := contact.Fresh && (v.lost.IsZero() || now.Sub(v.lost) < handoverGrace)
	if mayWait && fresh.snapshot != nil && fresh.source != v.from.source && lags(fresh.snapshot, v.shown) {
		fresh, failed = reading{}, nil
	}
	if fresh.snapshot != nil {
		if !contact.Fresh {
			contact = fresh.snapshot.Contact()
		}
		if fresh != v.from {
			*v = view{shown: fresh.snapshot.WithContact(contact), from: fresh}
		}
		return
	}

	v.from = (reading{})
	if contact.Fresh {
		if v.lost.IsZero() {
			v.lost = now
		}
		if failed == nil && mayWait {
			return
		}
		contact = mib.Contact{Since: v.lost, Reason: "its reader was lost, and no other has reached it yet"}
	}

	rows := v.shown
	if !hasRows(rows) && hasRows(failed) { // Another member knew it before it fell silent.
		rows, contact = failed, failed.Contact()
	}

	contact.Reason = cmp.Or(failed.Contact().Reason, contact.Reason)
	if contact.Since.IsZero() {
		contact.Since = now
	}
	*v = view{shown: rows.WithContact(contact)}
}

// lags reports whether a source has yet to hear of a grant, or of its end, that
// is shown. The pool's manager would adopt a grant that seemed to come back.
func lags(source, shown *mib.Snapshot) bool {
	for before, after := range mib.Changes[*yang.PoolEntity](mib.Delta{Before: shown, After: source}) {
		if before == nil || after == nil || before.Domain != nil { // Only a device's own rows count.
			continue
		}
		was, is := grant.StatusOf(before), grant.StatusOf(after)
		if is.Generation < was.Generation || (was.Ending(was.Generation) && !is.Ending(was.Generation)) {
			return true
		}
	}
	return false
}

// waiting reports whether time alone will change the view.
func (v *view) waiting() bool { return !v.lost.IsZero() }

func hasRows(s *mib.Snapshot) bool {
	for range (mib.Delta{After: s}).Tables() {
		return true
	}
	return false
}
