package topology

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A fact is a row of a report, filed under the node or the pair that it concerns.
// What it says is worked out when that is settled, so the graph copies no rows.
type fact struct {
	report *report
	row    yang.Row
}

// compare gives facts an order that does not depend on their history.
func (f fact) compare(other fact) int {
	if f.report != other.report {
		return cmp.Compare(f.report.address, other.report.address)
	}
	return cmp.Or(cmp.Compare(yang.TableOf(f.row).Name, yang.TableOf(other.row).Name), cmp.Compare(mib.KeyOf(f.row), mib.KeyOf(other.row)))
}

type facts []fact

// index finds f, or another version of its row.
func (all facts) index(f fact) int {
	return slices.IndexFunc(all, func(other fact) bool { return other.report == f.report && other.compare(f) == 0 })
}

func (all *facts) assert(f fact) { *all = append(*all, f) }

func (all *facts) retract(f fact) {
	if i := all.index(f); i >= 0 {
		*all = slices.Delete(*all, i, i+1)
	}
}
