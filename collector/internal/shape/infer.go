package shape

import (
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// infer makes the shape tables in txn those of the fabric as built. It goes by what nodes
// tell of themselves, and never by their roles or their links' being for
// management, which follow from its result.
func infer(txn *mib.Txn, topology *mib.Snapshot, cfg Config) *model {
	f := fabric.ReadBuiltCables(topology)
	rules := cfg.markManagement(f)
	m := &model{config: cfg, climbed: inferTiers(f, cfg)}
	for _, n := range f.Nodes {
		n.TopologyNode = new(*n.TopologyNode)
		n.Role = fabric.RoleOf(n.TopologyNode, position(n))
	}
	m.unsettled, m.division = unsettledSwitches(f), inferNetworks(f, cfg)
	shapeNetworks(f, cfg)

	for old := range mib.All[*yang.TopologyPosition](txn.Snapshot()) {
		if f.Node(old.GetNode()) == nil {
			txn.Delete(old)
		}
	}

	var further []*yang.TopologyFurtherGroup
	for _, n := range f.Nodes {
		txn.Put(position(n))
		further = append(further, furtherGroups(n)...)
	}
	mib.Replace(txn, further)
	mib.Replace(txn, f.Networks)

	var rows []yang.Row // Of the small tables.
	for link, rule := range rules {
		rows = append(rows, &yang.TopologyManagementLink{Id: link.Id, Rule: &rule})
	}
	m.accounts = openAccounts(f, topology)
	for _, a := range m.accounts.byPlace {
		rows = append(rows, a.balance())
	}

	replace[*yang.TopologyManagementLink](txn, rows)
	replace[*yang.TopologyGroup](txn, rows)
	replace[*yang.TopologyLeaf](txn, rows)
	replace[*yang.TopologyRail](txn, rows)

	m.graph = graphOf(f, topology)
	m.breakage = &breakage{graph: m.graph, outdated: true}
	m.hasLooseCables = len(f.Links) != topology.Len(yang.TableFor[*yang.TopologyBuiltLink]())
	return m
}

func furtherGroups(n *fabric.Node) (rows []*yang.TopologyFurtherGroup) {
	for _, group := range n.FurtherGroups {
		rows = append(rows, &yang.TopologyFurtherGroup{Node: n.Id, Group: group.Id, Network: group.Network})
	}
	return rows
}

// replace makes those of the rows that are of type R the whole of their table.
func replace[R yang.Row](txn *mib.Txn, rows []yang.Row) {
	var table []R
	for _, row := range rows {
		if row, ok := row.(R); ok {
			table = append(table, row)
		}
	}
	mib.Replace(txn, table)
}

func position(n *fabric.Node) *yang.TopologyPosition {
	row := &yang.TopologyPosition{Node: n.Id, Management: new(n.Management)}
	if n.Tier != fabric.NoTier {
		row.Tier = new(uint32(n.Tier))
	}
	if n.Group != nil {
		row.Group = n.Group.Id
	}
	if n.Network != "" {
		row.Network = new(n.Network)
	}
	if n.Rail != "" {
		row.Rail = new(n.Rail)
	}
	return row
}
