package topology

import (
	"cmp"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A fact is a row of a report. What it says is worked out when the node or the pair
// that it concerns is settled, so the graph copies no rows.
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
