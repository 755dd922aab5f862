package shape

import (
	"github.com/rackvane/rackvane/collector/internal/tally"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// accounts holds, for each host, those in which it counts.
type accounts map[string][]*account

// An account is the row of a leaf, a rail or a group, and the sums that go in it.
type account struct {
	row  yang.Row
	sums tally.Sums
}

func (a *account) balance() yang.Row { return a.sums.Fill(yang.TableOf(a.row).Clone(a.row)) }

// recount follows the hosts' capacity.
func (s *Shaper) recount(d mib.Delta) {
	changed := map[*account]bool{}
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		for _, a := range s.byHost[max(before.GetId(), after.GetId())] {
			a.sums.Replace(before, after)
			changed[a] = true
		}
	}

	if len(changed) > 0 {
		s.store.Update(func(txn *mib.Txn) {
			for a := range changed {
				txn.Put(a.balance())
			}
		})
	}
}

// openAccounts returns an account for each group, leaf and rail, by what it is for.
// The hosts count as they are on the map.
func openAccounts(f *fabric.Fabric, topology *mib.Snapshot) (all map[any]*account, byHost accounts) {
	all, byHost = map[any]*account{}, accounts{}
	for _, group := range f.Groups {
		all[group] = &account{row: group.TopologyGroup}
	}

	for _, leaf := range f.Nodes {
		if leaf.Tier != fabric.Leaf {
			continue
		}
		all[leaf] = &account{row: &yang.TopologyLeaf{Node: leaf.Id, Name: leaf.Name, Rail: position(leaf).Rail}}
		if leaf.Rail != "" {
			if all[leaf.Rail] == nil {
				all[leaf.Rail] = &account{row: &yang.TopologyRail{Name: new(leaf.Rail), Leaves: new(uint32)}}
			}
			*all[leaf.Rail].row.(*yang.TopologyRail).Leaves++
		}
	}

	for _, host := range f.Nodes {
		if host.Tier != fabric.Host {
			continue
		}
		places := map[any]bool{}
		for leaf := range peersIn(host, fabric.Leaf) {
			places[leaf], places[leaf.Rail] = true, true
		}
		for _, group := range host.Groups() {
			for ; group != nil; group = group.Parent {
				places[group] = true
			}
		}

		onMap := mib.Get(topology, &yang.TopologyNode{Id: host.Id})
		for place := range places {
			if a := all[place]; a != nil {
				a.sums.Replace(nil, onMap)
				byHost[host.GetId()] = append(byHost[host.GetId()], a)
			}
		}
	}
	return all, byHost
}
