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

type railKey struct{ network, name string }

func railKeyOf(leaf *fabric.Node) railKey { return railKey{network: leaf.Network, name: leaf.Rail} }

// railRows gives a rail's plain name to the best network that has one so called.
func railRows(f *fabric.Fabric) map[railKey]*yang.TopologyRail {
	rows, taken := map[railKey]*yang.TopologyRail{}, map[string]bool{}
	for _, network := range f.Networks {
		leaves := map[railKey]uint32{}
		for _, n := range f.Nodes {
			if n.Rail != "" && n.Network == network.GetName() {
				leaves[railKeyOf(n)]++
			}
		}

		for key, count := range leaves {
			name := key.name
			if taken[name] {
				name = railName.Fit(key.network + "/" + name)
			}
			rows[key], taken[key.name] = &yang.TopologyRail{Name: &name, Network: network.Name, Leaves: &count}, true
		}
	}
	return rows
}

// openAccounts returns an account for each group, leaf and rail, by what it is for.
// The hosts count as they are on the map.
func openAccounts(f *fabric.Fabric, topology *mib.Snapshot) (all map[any]*account, byHost accounts) {
	all, byHost = map[any]*account{}, accounts{}
	for _, group := range f.Groups {
		all[group] = &account{row: group.TopologyGroup}
	}

	rails := railRows(f)
	for key, row := range rails {
		all[key] = &account{row: row}
	}

	for _, leaf := range f.Nodes {
		if leaf.Tier != fabric.Leaf {
			continue
		}

		row := &yang.TopologyLeaf{Node: leaf.Id, Name: leaf.Name}
		if rail := rails[railKeyOf(leaf)]; rail != nil {
			row.Rail = rail.Name
		}
		all[leaf] = &account{row: row}
	}

	for _, host := range f.Nodes {
		if host.Tier != fabric.Host {
			continue
		}
		places := map[any]bool{}
		for leaf := range peersIn(host, fabric.Leaf) {
			places[leaf], places[railKeyOf(leaf)] = true, true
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
