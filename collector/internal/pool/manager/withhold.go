package manager

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/collector/internal/pool/allocation"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// withholdingTables are those of the topology that keep a lender from lending.
var withholdingTables = []*yang.Table{yang.TableFor[*yang.TopologyMaintenance](), yang.TableFor[*yang.TopologyCutOff]()}

func changesAny(delta mib.Delta, tables []*yang.Table) bool {
	for table := range delta.Tables() {
		if slices.Contains(tables, table) {
			return true
		}
	}
	return false
}

func offers(agent *mib.Snapshot) bool {
	local := mib.Only[*yang.ComputeLocal](agent)
	return local == nil || local.Offer == nil || *local.Offer
}

// followWithholding tells the engine of the lenders that stop lending, or start again.
func (o *observer) followWithholding(txn *mib.Txn, delta mib.Delta) {
	if changesAny(delta, withholdingTables) {
		for _, guid := range slices.Sorted(maps.Keys(o.sources)) {
			o.checkWithholding(txn, guid)
		}
	}

	for _, target := range mib.Changes[*yang.TopologyTarget](delta) { // It may have become another node.
		if guid := o.guids[target.GetAddress()]; guid != "" {
			o.checkWithholding(txn, guid)
		}
	}
}

func (o *observer) checkWithholding(txn *mib.Txn, guid string) {
	if s := o.sources[guid]; s.withheld != o.withholding(s) {
		o.followAgent(txn, guid)
	}
}

// withholding says why an agent must lend nothing more, if anything does.
func (o *observer) withholding(s *source) allocation.Withholding {
	target := mib.Get(o.fabric, &yang.TopologyTarget{Address: &s.believed})
	node := cmp.Or(target.GetNode(), mib.Only[*yang.ComputeLocal](s.told).GetChassisId())

	switch {
	case fabric.InMaintenance(o.fabric, node, "") != nil:
		return allocation.InMaintenance
	case mib.Get(o.fabric, &yang.TopologyCutOff{Node: &node}) != nil:
		return allocation.CutOff
	case !offers(s.told):
		return allocation.NotOffered
	}
	return 0
}
