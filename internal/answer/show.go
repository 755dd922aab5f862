package answer

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func show(src source, q api.Show) (*api.ShowAnswer, error) {
	if q.Node == "" {
		return nil, Errorf(api.ErrInvalid, "`node` is missing; name the node to show")
	}

	s, err := src.readTopology(fabric.KnownTables(), findingTables, maintenanceTables, poolgap.Tables(), tablesOf(
		&yang.TopologyTarget{}, &yang.TopologyBuiltTarget{}, &yang.TopologyCutOff{}, &yang.TopologyInventory{}, &yang.PoolEntity{},
	))
	if err != nil {
		return nil, err
	}
	f := fabric.Known(s)
	n, err := f.Directory().Find(q.Node)
	if err != nil {
		return nil, nameError(err)
	}

	var own *mib.Snapshot // What the server has read from the node itself.
	if tree, isRead := fabric.Trees(s).Get(n.GetId()); isRead {
		own, err = src.read(tree, tablesOf(&yang.ComputeDevice{}, &yang.ComputeSlice{}, &yang.ComputePort{}, &yang.ComputePortCounters{}, &yang.ComputePortRates{}))
		if err != nil {
			return nil, err
		}
	}

	ports := portsOf(n, own)
	if err := addSwept(src, s, n, ports); err != nil {
		return nil, err
	}

	isNode := func(name, domain string) bool {
		return slices.Contains(poolNodes(f.Directory().Matches(name), domain), n)
	}
	return &api.ShowAnswer{
		Node:        nodeOf(n.TopologyNode),
		Description: n.GetDescription(),
		Lost:        n.Lost != nil,
		CutOff:      mib.Get(s, &yang.TopologyCutOff{Node: n.Id}) != nil,
		Position:    positionOf(n),
		Devices:     devicesOf(n, own),
		Stock:       stockOf(s, n),
		Ports:       ports,
		Findings:    append([]api.Finding{}, findingsAt(s, n)...),
		Maintenance: Windows(s, func(row *yang.TopologyMaintenance) bool { return row.GetNode() == n.GetId() }),
		Borrowed:    Entities(s, func(e *yang.PoolEntity) bool { return e.Request != nil && isNode(e.GetHost(), e.GetDomain()) }),
		Lent:        Entities(s, func(e *yang.PoolEntity) bool { return e.Request != nil && isNode(e.GetNode(), e.GetDomain()) }),
		Unknown:     unknownOf(s, n, own),
	}, nil
}

func positionOf(n *fabric.Node) api.Position {
	position := api.Position{Rail: n.Rail, Groups: []string{}, Management: n.Management}
	if n.Tier != fabric.NoTier {
		position.Tier = new(n.Tier)
	}
	for group := n.Group; group != nil; group = group.Parent {
		position.Groups = append(position.Groups, group.GetName())
	}
	return position
}

func devicesOf(n *fabric.Node, own *mib.Snapshot) []api.Device {
	devices := each(slices.Collect(mib.All[*yang.ComputeDevice](own)), func(row *yang.ComputeDevice) api.Device {
		device := deviceOf(row)
		device.Slices, device.Affinity = slicesOf(own, row), affinityOf(n, row)
		return device
	})
	slices.SortStableFunc(devices, func(a, b api.Device) int { return text.CompareNatural(a.Name, b.Name) })
	return devices
}

func deviceOf(row *yang.ComputeDevice) api.Device {
	state := "healthy"
	if row.Healthy != nil && !*row.Healthy {
		state = "failed"
	} else if row.Warning != nil {
		state = "degraded"
	}

	return api.Device{
		Name:    row.GetName(),
		Class:   wordOf(row.Class),
		Model:   row.GetModel(),
		State:   state,
		Compute: api.Amount{Max: row.GetMax(), Remaining: row.GetRemaining()},
		Memory:  row.GetMemory(),
		Reason:  cmp.Or(row.GetReason(), row.GetWarning()),
		Note:    row.GetNote(),

		UUID: row.GetUuid(), Processes: row.Processes, Lent: row.GetLent(),
	}
}

func slicesOf(own *mib.Snapshot, device *yang.ComputeDevice) (all []api.Slice) {
	byIndex := func(a, b *yang.ComputeSlice) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) }
	for _, row := range slices.SortedFunc(mib.All[*yang.ComputeSlice](own), byIndex) {
		if row.GetDevice() == device.GetName() {
			all = append(all, api.Slice{
				UUID: row.GetName(), Profile: row.GetProfile(), Memory: row.GetMemory(), Processes: row.Processes, Lent: row.GetLent(),
			})
		}
	}
	return all
}

func stockOf(s *mib.Snapshot, n *fabric.Node) []api.Stock {
	stock := []api.Stock{}
	for row := range mib.All[*yang.TopologyInventory](s) {
		if row.GetNode() == n.GetId() {
			stock = append(stock, api.Stock{Class: wordOf(row.Class), Model: row.GetModel(), Devices: row.GetDevices(), Idle: row.GetIdle()})
		}
	}
	return stock
}

// unknownOf keeps what the server cannot see from reading as empty, or as current.
func unknownOf(s *mib.Snapshot, n *fabric.Node, own *mib.Snapshot) []string {
	unknown := []string{}
	switch {
	case n.Lost != nil:
		unknown = append(unknown, "The node has left the map, and this is what is remembered of it")
	case n.GetStale():
		unknown = append(unknown, "The node is silent, and this is what was last told of it")
	}

	switch {
	case own != nil || n.Lost != nil:
	case isAwaited(s, n.GetId()):
		unknown = append(unknown, "Single devices, and the state and counters of ports, are not known, since the node has not answered")
	case n.Source == yang.NodeSourceSweep:
		unknown = append(unknown, "Only a sweep tells of the node, so its devices, its traffic and any counter that is not shown are not known")
	case n.Source == yang.NodeSourceSelf:
		unknown = append(unknown, "Single devices, and the state and counters of ports, are known only to the collector of "+cmp.Or(n.GetDomain(), "its domain"))
	default:
		unknown = append(unknown, "Single devices, and the state and counters of ports, are not known, since the node is no target")
	}

	if mib.Get(s, &yang.TopologyHealth{}) == nil {
		unknown = append(unknown, "Findings are not known, since the server is of a release that has none")
	}
	for _, gap := range poolgap.In(s) {
		if gap.Blind() && (gap.Domain == "" || gap.Domain == n.GetDomain()) {
			unknown = append(unknown, "Grants may be missing: "+gap.Error())
		}
	}
	return unknown
}
