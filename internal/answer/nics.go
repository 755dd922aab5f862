package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A nic is a row of /qp-cache/nic, with the tree that has its other rows.
type nic struct {
	*yang.QpCacheNic
	tree *mib.Snapshot
}

// readNICs returns each NIC once, by the name of its node. A controller has none in
// its own tree, so there the tables are read from those of its domains.
func (src source) readNICs(own *mib.Snapshot, tables []*yang.Table) ([]nic, error) {
	trees := []*mib.Snapshot{own}
	if len(domainsWithNICs(own)) > 0 {
		var err error
		if trees, err = src.reader.Read(src.ctx, mib.Others, tables); err != nil {
			return nil, err
		}
	}

	var nics []nic
	for _, tree := range trees {
		for row := range mib.All[*yang.QpCacheNic](tree) {
			nics = append(nics, nic{QpCacheNic: row, tree: tree})
		}
	}

	compare := func(a, b nic) int {
		return cmp.Or(
			cmp.Compare(a.GetNodeName(), b.GetNodeName()),
			cmp.Compare(a.GetName(), b.GetName()),
			cmp.Compare(a.GetNode(), b.GetNode()),
		)
	}
	slices.SortStableFunc(nics, compare)
	return slices.CompactFunc(nics, func(a, b nic) bool { return compare(a, b) == 0 }), nil
}

// domainsWithNICs returns the targets whose trees may have NICs that the server's own lacks.
func domainsWithNICs(own *mib.Snapshot) []*yang.TopologyTarget {
	if own.Len(yang.TableFor[*yang.QpCacheNic]()) > 0 {
		return nil
	}

	var domains []*yang.TopologyTarget
	for target := range mib.All[*yang.TopologyTarget](own) {
		if target.Node == nil && target.Name != nil {
			domains = append(domains, target)
		}
	}
	return domains
}
