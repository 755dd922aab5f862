package swap

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	policyTable    = yang.TableFor[*yang.QpCachePolicy]()
	overrideTable  = yang.TableFor[*yang.QpCacheOverride]()
	selectionTable = yang.TableFor[*yang.QpCacheSelection]()
)

// policyFor returns what the collector says of a node. The leaves that it leaves
// absent are up to the node's own settings.
func policyFor(settings *yang.QpCachePolicy, config *mib.Snapshot, nic *yang.QpCacheNic) *yang.QpCachePolicy {
	// An override whose name fits no better than another's does not apply.
	byName, _ := overrides.Of(config).Find(nic.GetNodeName())
	byID, _ := overrides.Of(config).Get(nic.GetNode())
	return qppolicy.Merge(settings, mib.Get(config, &yang.QpCachePolicy{}), qppolicy.OfOverride(byName), qppolicy.OfOverride(byID))
}

// overrides finds them by the node that each names.
var overrides = mib.NewView(func(config *mib.Snapshot) *names.Index[*yang.QpCacheOverride] {
	index := new(names.Index[*yang.QpCacheOverride])
	for row := range mib.All[*yang.QpCacheOverride](config) {
		mac, _ := lldpid.MAC(row.GetNode())
		index.Put(cmp.Or(mac, row.GetNode()), row.GetNode(), row)
	}
	return index
}, overrideTable)

// decide returns the policy and selection tables that an agent should have. The
// memory that hysteresis needs is the NIC's present mode, so a collector that
// has just started decides as the one before it would have.
func decide(policy *yang.QpCachePolicy, nics []*yang.QpCacheNic) *mib.Snapshot {
	wanted := new(mib.Snapshot).Begin()
	if !policyTable.Equal(policy, policyTable.New()) {
		wanted.Put(policy)
	}

	for _, nic := range nics {
		inForce := qppolicy.Merge(qppolicy.Defaults(), &yang.QpCachePolicy{
			Threshold:  nic.Threshold,
			Hysteresis: nic.Hysteresis,
		}, policy)
		above := nic.Mode == yang.QpModeSwap
		if nic.Activity != nil {
			above = qppolicy.Above(inForce, *nic.Activity, above)
		}
		wanted.Put(&yang.QpCacheSelection{Nic: nic.Name, Mode: qppolicy.Mode(inForce, above)})
	}
	return wanted.Snapshot()
}

// correction returns the steps that give an agent the wanted configuration.
func correction(has, wanted *mib.Snapshot) (ops []mib.Op) {
	for _, table := range []*yang.Table{policyTable, selectionTable} {
		for before, after := range (mib.Delta{Before: has, After: wanted}).Rows(table) {
			verb := mib.Overwrite
			if after == nil {
				verb = mib.Remove
			}
			ops = append(ops, verb.Op(cmp.Or(after, before)))
		}
	}
	return ops
}
