package topology

import (
	"github.com/rackvane/rackvane/collector/internal/tally"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var maxDomainBytes = yang.ColumnFor[*yang.TopologyDomain]("name").MaxLength

type totals struct {
	all     tally.Sums
	links   int
	domains map[string]*tally.Sums
	changed set[string]
}

func (t *totals) replace(was, is *yang.TopologyNode) {
	t.all.Replace(was, is)
	t.domain(was).Replace(was, nil)
	t.domain(is).Replace(nil, is)
}

// domain returns the sums, about to change, of a node's domain.
func (t *totals) domain(row *yang.TopologyNode) *tally.Sums {
	name := text.Shorten(row.GetDomain(), maxDomainBytes)
	if name == "" {
		return new(tally.Sums)
	}
	if t.domains[name] == nil {
		t.domains[name] = new(tally.Sums)
	}
	t.changed.add(name)
	return t.domains[name]
}

func (t *totals) publish(txn *mib.Txn, unresolvedLinks int) {
	for name := range t.changed {
		row := &yang.TopologyDomain{Name: &name}
		if t.domains[name].Empty() {
			txn.Delete(row)
			delete(t.domains, name)
		} else {
			txn.Put(t.domains[name].Fill(row))
		}
	}
	clear(t.changed)

	txn.Put(t.all.Fill(&yang.TopologyTotals{Links: new(uint32(t.links)), UnresolvedLinks: new(uint32(unresolvedLinks))}))
}
