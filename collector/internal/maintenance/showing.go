package maintenance

import (
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// clockCheck bounds how long a step of the clock, which no timer sees, delays an end.
const clockCheck = time.Minute

// A showing is the next content of /topology/maintenance. The zero value is empty.
type showing struct {
	rows map[string]*yang.TopologyMaintenance
}

// add takes a row unless it has ended, or another covers its part for as long.
func (s *showing) add(row *yang.TopologyMaintenance, now time.Time) {
	if !now.Before(timeOf(row.GetUntil())) || row.GetUntil() <= s.rows[row.GetId()].GetUntil() {
		return
	}

	if s.rows == nil {
		s.rows = map[string]*yang.TopologyMaintenance{}
	}
	s.rows[row.GetId()] = row
}

// publish returns when the first row ends.
func (s *showing) publish(served *mib.Store) (due time.Time) {
	served.Update(func(txn *mib.Txn) { mib.Replace(txn, slices.Collect(maps.Values(s.rows))) })

	for _, row := range s.rows {
		due = derive.Earliest(due, timeOf(row.GetUntil()))
	}
	return due
}

// nextLook returns when a step is due, given the first end.
func nextLook(end, now time.Time) time.Time {
	if end.IsZero() {
		return derive.Never
	}
	return derive.Earliest(end, now.Add(clockCheck))
}

func timeOf(timestamp uint32) time.Time { return time.Unix(int64(timestamp), 0) }
