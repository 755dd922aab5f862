package cabling

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/sorting"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A register tells which nodes of the fabric as built a name may mean, so that an excerpt can
// have them all. What the name means in that, it means in the whole.
type register struct {
	plan   []Cable
	cables map[string][]int // Indexes in the plan, by the keys of their ends' names.

	s     *mib.Snapshot
	nodes map[string][]string // IDs, by the keys of those and of the nodes' names.
	// unsettled are the keys under which a node has come or gone.
	unsettled []string
}

func newRegister(plan []Cable) register {
	r := register{plan: plan, cables: map[string][]int{}}
	for i, cable := range plan {
		for _, key := range slices.Concat(names.Keys(cable.A.Node), names.Keys(cable.B.Node)) {
			r.cables[key] = append(r.cables[key], i)
		}
	}
	return r
}

func (r *register) reset(s *mib.Snapshot) {
	r.nodes = map[string][]string{}
	r.follow(mib.Delta{After: s})
	r.unsettled = nil
}

func (r *register) follow(d mib.Delta) {
	r.s = d.After
	for before, after := range mib.Changes[*yang.TopologyBuiltNode](d) {
		if before != nil && after != nil && before.GetName() == after.GetName() {
			continue
		}

		for _, key := range keysOf(before) {
			r.nodes[key] = slices.DeleteFunc(r.nodes[key], func(id string) bool { return id == before.GetId() })
			if len(r.nodes[key]) == 0 {
				delete(r.nodes, key)
			}
			r.unsettled = append(r.unsettled, key)
		}
		for _, key := range keysOf(after) {
			r.nodes[key], r.unsettled = append(r.nodes[key], after.GetId()), append(r.unsettled, key)
		}
	}
}

func labelOf(row *yang.TopologyBuiltNode) string { return cmp.Or(row.GetName(), row.GetId()) }

func keysOf(row *yang.TopologyBuiltNode) []string {
	if row == nil {
		return nil
	}
	return sorting.Distinct(append(names.Keys(labelOf(row)), names.Fold(row.GetId())))
}

// takeUnsettled returns the cables whose names may mean other nodes than at the last call, and
// the IDs of all that they may mean, and of those that may have gained or lost a namesake.
func (r *register) takeUnsettled() (cables []int, ids []string) {
	cables, ids = filedUnder(r.cables, r.unsettled), filedUnder(r.nodes, r.unsettled)
	r.unsettled = nil

	for _, i := range cables {
		ids = append(append(ids, r.mayMean(r.plan[i].A.Node)...), r.mayMean(r.plan[i].B.Node)...)
	}
	return cables, ids
}

func (r *register) mayMean(name string) []string { return filedUnder(r.nodes, names.Keys(name)) }

// withNamesakes adds to some nodes those that decide whether they and their neighbours go by their names.
func (r *register) withNamesakes(atlas *fabric.Atlas, ids []string) []string {
	ids = sorting.Distinct(ids)
	near := map[string]bool{}
	for _, id := range ids {
		for _, other := range append(atlas.Neighbors(id), id) {
			near[other] = true
		}
	}

	for id := range near {
		namesakes := r.mayMean(labelOf(mib.Get(r.s, &yang.TopologyBuiltNode{Id: &id})))
		ids = append(ids, slices.DeleteFunc(namesakes, func(other string) bool { return near[other] })...)
	}
	return ids
}

// filedUnder returns what an index has under some keys, sorted and each once.
func filedUnder[T cmp.Ordered](index map[string][]T, keys []string) (all []T) {
	for _, key := range sorting.Distinct(keys) {
		all = append(all, index[key]...)
	}
	return sorting.Distinct(all)
}
