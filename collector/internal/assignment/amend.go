package assignment

import (
	"fmt"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Amend is the running.Amendment of the reports. It gives each that is written the
// server's time, and removes the claims of each that is removed.
func Amend(_ string, change mib.Delta) (*mib.Snapshot, error) {
	txn := change.After.Begin()
	for before, after := range mib.Changes[*yang.TopologySchedulerReport](change) {
		if after != nil {
			stamped := *after
			stamped.Reported = new(uint32(time.Now().Unix()))
			txn.Put(&stamped)
			continue
		}

		for row := range mib.All[*claim](change.After) {
			if row.GetScheduler() == before.GetName() {
				txn.Delete(row)
			}
		}
	}
	return txn.Snapshot(), nil
}

// Check is the running.Check of the claims. One without a report could never go stale.
func Check(proposed *mib.Snapshot) error {
	for row := range mib.All[*claim](proposed) {
		if mib.Get(proposed, &yang.TopologySchedulerReport{Name: row.Scheduler}) == nil {
			return fmt.Errorf("%s has no row named %q; write that with its claims, or before them", reports.Path(), row.GetScheduler())
		}
	}
	return nil
}
