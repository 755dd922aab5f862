// Package live gives those who poll an agent its counters as they are now. In the store
// they are held back, so that a subscription to changes is no flood.
package live

import (
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var counters = yang.TableFor[*yang.ComputePortCounters]()

// A Sampler returns a role's own tree with a recent sample of the counters. A role
// that measures no ports has none.
type Sampler func(own *mib.Snapshot) *mib.Snapshot

// For returns the own tree as a reader of these tables is to see it. It takes a
// sample only if they need one.
func (s Sampler) For(own *mib.Snapshot, tables ...*yang.Table) *mib.Snapshot {
	if s == nil || !slices.Contains(tables, counters) {
		return own
	}
	return s(own)
}

// Counters is For, for a reader of the counters.
func (s Sampler) Counters(own *mib.Snapshot) *mib.Snapshot { return s.For(own, counters) }
