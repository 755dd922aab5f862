package swap

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	nicTable = yang.TableFor[*yang.QpCacheNic]()
	// detailTables are shown as the agents give them. Each has the node as its first key.
	detailTables = yang.TablesWhere(func(t *yang.Table) bool {
		return t.Module == nicTable.Module && t != nicTable && !t.Config && yang.Collector.Serves(t)
	})
)

// A node is an agent that has NICs. Several targets may lead to it.
type node struct {
	id        string
	addresses []string
	shown     *mib.Snapshot // the target's tables, as last copied

	// The push that is under way, or whose effect has not been seen yet.
	sent    *mib.Snapshot
	pushing bool
	retry   backoff.Backoff
	retryAt time.Time
	failure string
}

// nodeOf returns the node that a target speaks for, or "".
func nodeOf(target *mib.Snapshot) string {
	for nic := range mib.All[*yang.QpCacheNic](target) {
		return nic.GetNode()
	}
	return ""
}

// nodeIn returns the node that a row of state is about.
func nodeIn(row yang.Row) string {
	id, _ := yang.TableOf(row).Keys[0].Get(row)
	return id.Text
}

// owns keeps one target from changing the rows of another's node.
func (n *node) owns(row yang.Row) bool { return nodeIn(row) == n.id }

func (n *node) nics(target *mib.Snapshot) []*yang.QpCacheNic {
	return slices.DeleteFunc(slices.Collect(mib.All[*yang.QpCacheNic](target)), func(nic *yang.QpCacheNic) bool {
		return nic.GetNode() != n.id || nic.GetName() == ""
	})
}

// show copies what has changed of the node into the collector's own tree.
func (n *node) show(txn *mib.Txn, target *mib.Snapshot) {
	delta := mib.Delta{Before: n.shown, After: target}
	n.shown = target
	for _, table := range detailTables {
		for before, after := range delta.Rows(table) {
			if after != nil && n.owns(after) {
				txn.Put(after)
			} else if after == nil && n.owns(before) {
				txn.Delete(before)
			}
		}
	}

	for before, after := range delta.Rows(nicTable) {
		if after == nil && n.owns(before) {
			txn.Delete(before)
		}
	}

	for _, nic := range n.nics(target) {
		row := *nic
		row.Stale = new(!target.Contact().Fresh)
		if n.failure != "" {
			problem := "the collector cannot set its policy: " + n.failure
			if nic.Problem != nil {
				problem = *nic.Problem + "; " + problem
			}
			row.Problem = new(nicTable.Column("problem").Fit(problem))
		}
		txn.Put(&row)
	}
}
