package topology

import (
	"github.com/rackvane/rackvane/collector/internal/totals"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var maxDomainBytes = yang.ColumnFor[*yang.TopologyDomain]("name").MaxLength

// A census keeps /topology/totals and /topology/domain.
type census struct {
	all     totals.Sums
	links   int
	domains map[string]*totals.Sums
	changed set[string]
}

func (c *census) replace(was, is *yang.TopologyNode) {
	c.all.Replace(was, is)
	c.domain(was).Replace(was, nil)
	c.domain(is).Replace(nil, is)
}

// domain returns the sums, about to change, of a node's domain.
func (c *census) domain(row *yang.TopologyNode) *totals.Sums {
	name := text.Shorten(row.GetDomain(), maxDomainBytes)
	if name == "" {
		return new(totals.Sums)
	}
	if c.domains[name] == nil {
		c.domains[name] = new(totals.Sums)
	}
	c.changed.add(name)
	return c.domains[name]
}

func (c *census) publish(txn *mib.Txn, unresolvedLinks int) {
	for name := range c.changed {
		row := &yang.TopologyDomain{Name: &name}
		if c.domains[name].Empty() {
			txn.Delete(row)
			delete(c.domains, name)
		} else {
			txn.Put(c.domains[name].Fill(row))
		}
	}
	clear(c.changed)

	txn.Put(c.all.Fill(&yang.TopologyTotals{Links: new(uint32(c.links)), UnresolvedLinks: new(uint32(unresolvedLinks))}))
}
