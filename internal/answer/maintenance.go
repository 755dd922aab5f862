package answer

import (
	"cmp"
	"context"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var maintenanceTables = tablesOf(&yang.TopologyMaintenance{})

func maintenanceList(src source, _ api.MaintenanceList) (*api.MaintenanceAnswer, error) {
	s, err := src.readTopology(maintenanceTables)
	if err != nil {
		return nil, err
	}
	return &api.MaintenanceAnswer{Windows: Windows(s, func(*yang.TopologyMaintenance) bool { return true })}, nil
}

// Windows returns some of a snapshot's maintenance, in order.
func Windows(s *mib.Snapshot, keep func(*yang.TopologyMaintenance) bool) []api.Window {
	windows := []api.Window{}
	for row := range mib.All[*yang.TopologyMaintenance](s) {
		if keep(row) {
			windows = append(windows, windowOf(row))
		}
	}

	slices.SortStableFunc(windows, func(a, b api.Window) int {
		return cmp.Or(text.CompareNatural(a.Name, b.Name), text.CompareNatural(a.Port, b.Port))
	})
	return windows
}

func windowOf(row *yang.TopologyMaintenance) api.Window {
	return api.Window{
		Name:   cmp.Or(row.GetNodeName(), row.GetNode()),
		ID:     row.GetNode(),
		Port:   row.GetPort(),
		Domain: row.GetDomain(),
		Since:  timeOf(row.Since),
		Until:  timeOf(row.Until),
		User:   row.GetUser(),
		Reason: row.GetReason(),
	}
}

// ReadParts comes before a write that names nodes or ports. It returns those of a host
// list, and a snapshot with the maintenance. They include a node that only its window
// still tells of.
func ReadParts(ctx context.Context, from Reader, list string) ([]fabric.Part, *mib.Snapshot, error) {
	s, err := source{ctx: ctx, reader: from}.readTopology(fabric.KnownTables(), maintenanceTables)
	if err != nil {
		return nil, nil, err
	}

	known, txn := fabric.Known(s), s.Begin()
	for row := range mib.All[*yang.TopologyMaintenance](s) {
		if known.Node(row.GetNode()) == nil {
			txn.Put(&yang.TopologyLostNode{Id: row.Node, Name: row.NodeName})
		}
	}

	parts, err := fabric.Known(txn.Snapshot()).FindAll(list)
	if err != nil {
		return nil, nil, nameError(err)
	}
	return parts, s, nil
}
