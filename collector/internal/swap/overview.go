package swap

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rackvane/rackvane/collector/internal/derive"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// stateTables are all that is shown of a node.
var stateTables = append([]*yang.Table{nicTable}, detailTables...)

// An Overview shows the NICs of a controller's domains as one /qp-cache. A change
// costs the rows of its node.
type Overview struct {
	served, domains *mib.Store
	loop            *derive.Loop
	changes         *mib.Watcher
}

// NewOverview returns the overview of the domains in a store.
func NewOverview(served, domains *mib.Store) *Overview {
	o := &Overview{served: served, domains: domains}
	o.loop = derive.New(o.step)
	o.changes = o.loop.Watch(domains, mib.Others, stateTables...)
	return o
}

// Run keeps the tables current until ctx ends.
func (o *Overview) Run(ctx context.Context) error { return o.loop.Run(ctx) }

func (o *Overview) step(time.Time) (due time.Time) {
	changed := map[string]bool{}
	for _, delta := range o.changes.Take() {
		for _, table := range stateTables {
			for before, after := range delta.Rows(table) {
				changed[nodeIn(cmp.Or(after, before))] = true
			}
		}

		if delta.Before.Contact().Fresh != delta.After.Contact().Fresh {
			for nic := range mib.All[*yang.QpCacheNic](delta.After) {
				changed[nic.GetNode()] = true
			}
		}
	}

	own, addresses := o.served.Snapshot(mib.Self), o.domains.Targets()
	shown := map[string][]yang.Row{}
	for id := range changed {
		shown[id] = o.rowsFor(own, addresses, id)
	}

	o.served.Update(func(txn *mib.Txn) {
		for id, rows := range shown {
			replaceNode(txn, own, id, rows)
		}
	})
	return due
}

// rowsFor takes all of a node's rows from one domain: the first that has it fresh,
// or else the first that has it.
func (o *Overview) rowsFor(own *mib.Snapshot, addresses []string, id string) (rows []yang.Row) {
	var source *mib.Snapshot
	for _, address := range slices.Sorted(slices.Values(addresses)) {
		domain := o.domains.Snapshot(address)
		nics := rowsOfNode(domain, nicTable, id)
		if len(nics) == 0 {
			continue
		}

		stale := !domain.Contact().Fresh || nics[0].(*yang.QpCacheNic).GetStale()
		if stale && source != nil {
			continue
		}

		source, rows = domain, nil
		name := cmp.Or(mib.Get(domain, &yang.PoolLocal{}).GetName(), mib.Get(own, &yang.TopologyTarget{Address: &address}).GetName())
		for _, row := range nics {
			nic := *row.(*yang.QpCacheNic)
			nic.Stale, nic.Domain = &stale, new(cmp.Or(nic.GetDomain(), name))
			rows = append(rows, &nic)
		}
		if !stale {
			break
		}
	}

	for _, table := range detailTables {
		rows = append(rows, rowsOfNode(source, table, id)...)
	}
	return rows
}

// replaceNode makes rows all that there is of a node.
func replaceNode(txn *mib.Txn, before *mib.Snapshot, id string, rows []yang.Row) {
	kept := new(mib.Snapshot).Begin()
	for _, row := range rows {
		txn.Put(row)
		kept.Put(row)
	}

	for _, table := range stateTables {
		for _, row := range rowsOfNode(before, table, id) {
			if kept.Row(table, mib.KeyOf(row)) == nil {
				txn.Delete(row)
			}
		}
	}
}

func rowsOfNode(tree *mib.Snapshot, table *yang.Table, id string) (rows []yang.Row) {
	first := table.New()
	table.Keys[0].Set(first, yang.Value{Text: id})
	from := mib.KeyOf(first)

	for _, row := range tree.RowsFrom(table, func(key mib.Key) bool { return key >= from }) {
		if nodeIn(row) != id {
			break
		}
		rows = append(rows, row)
	}
	return rows
}
