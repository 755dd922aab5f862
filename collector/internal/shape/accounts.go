package shape

import (
	"slices"

	"github.com/rackvane/rackvane/collector/internal/totals"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// accounts are those of the leaves, the rails and the groups.
type accounts struct {
	byPlace map[any]*account
	// byHost holds those in which each counts.
	byHost map[string][]*account
}

// An account is the row of a leaf, a rail or a group, and the sums that go in it.
type account struct {
	row  yang.Row
	sums totals.Sums
}

func (a *account) balance() yang.Row { return a.sums.Fill(yang.TableOf(a.row).Clone(a.row)) }

// recount follows the hosts' capacity, and returns the rows that it changes.
func (all *accounts) recount(d mib.Delta) (rows []yang.Row) {
	changed := map[*account]bool{}
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		for _, a := range all.byHost[max(before.GetId(), after.GetId())] {
			a.sums.Replace(before, after)
			changed[a] = true
		}
	}

	for a := range changed {
		rows = append(rows, a.balance())
	}
	return rows
}

// move counts a host where it is cabled now.
func (all *accounts) move(txn *mib.Txn, host *fabric.Node, topology *mib.Snapshot) {
	onMap, left := mib.Get(topology, &yang.TopologyNode{Id: host.Id}), all.byHost[host.GetId()]
	for _, a := range left {
		a.sums.Replace(onMap, nil)
	}

	delete(all.byHost, host.GetId())
	all.enter(host, onMap)
	for _, a := range slices.Concat(left, all.byHost[host.GetId()]) {
		txn.Put(a.balance())
	}
}

// enter counts a host as it is on the map.
func (all *accounts) enter(host *fabric.Node, onMap *yang.TopologyNode) {
	var own []*account
	enter := func(place any) {
		if a := all.byPlace[place]; a != nil && !slices.Contains(own, a) {
			a.sums.Replace(nil, onMap)
			own = append(own, a)
		}
	}

	for _, leaf := range leavesOf(host) {
		enter(leaf)
		enter(railKeyOf(leaf))
	}
	for _, group := range host.Groups() {
		for ; group != nil; group = group.Parent {
			enter(group)
		}
	}

	if own != nil {
		all.byHost[host.GetId()] = slices.Clone(own)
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

func openAccounts(f *fabric.Fabric, topology *mib.Snapshot) *accounts {
	all := map[any]*account{}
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

	opened := &accounts{byPlace: all, byHost: map[string][]*account{}}
	for _, host := range f.Nodes {
		if host.Tier == fabric.Host {
			opened.enter(host, mib.Get(topology, &yang.TopologyNode{Id: host.Id}))
		}
	}
	return opened
}
