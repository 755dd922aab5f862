package fabric

import (
	"iter"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var known = mib.NewView(buildKnown, KnownTables()...)

// KnownTables returns those that Known uses.
func KnownTables() []*yang.Table {
	return append(WorkingTables(), yang.TableFor[*yang.TopologyLostNode]())
}

// Known returns all that people may name: the map, and with it what is Lost. Unlike
// Built it has the nodes as they are now. It is shared, like that of Read.
func Known(s *mib.Snapshot) *Fabric {
	if s.Len(lostLinks)+s.Len(yang.TableFor[*yang.TopologyLostNode]()) == 0 {
		return Read(s) // One graph is enough to keep.
	}
	return known.Of(s)
}

func buildKnown(s *mib.Snapshot) *Fabric {
	f := assemble(withLost(s, lostNodeOnMap), withLost(s, lostLinkOnMap))
	f.readShape(s)
	f.readLosses(s)
	return f
}

// withLost yields the rows of a table of the map, and then those that it has lost.
func withLost[Lost, Row yang.Row](s *mib.Snapshot, onMap func(Lost) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for row := range mib.All[Row](s) {
			if !yield(row) {
				return
			}
		}
		for row := range converted(s, onMap) {
			if s.Row(yang.TableOf(row), mib.KeyOf(row)) == nil && !yield(row) {
				return
			}
		}
	}
}

func lostNodeOnMap(row *yang.TopologyLostNode) *yang.TopologyNode {
	return &yang.TopologyNode{
		Id:                  row.Id,
		Name:                row.Name,
		Domain:              row.Domain,
		Source:              row.Source,
		OtherIds:            row.OtherIds,
		EnabledCapabilities: row.EnabledCapabilities,
		MemberOf:            row.MemberOf,
		Simulated:           row.Simulated,
		Description:         row.Description,
		State:               row.State,
		GeneralMax:          row.GeneralMax,
		GraphicsMax:         row.GraphicsMax,
		DedicatedMax:        row.DedicatedMax,
		NvlinkDomain:        row.NvlinkDomain,
		Stale:               new(true),
		StaleSince:          row.Since,
	}
}

func lostLinkOnMap(row *yang.TopologyLostLink) *yang.TopologyLink {
	return &yang.TopologyLink{
		Id:    row.Id,
		ANode: row.ANode, APort: row.APort, ASpellings: row.ASpellings, ADoubt: row.ADoubt,
		BNode: row.BNode, BPort: row.BPort, BSpellings: row.BSpellings, BDoubt: row.BDoubt,
		SeenBy:     row.SeenBy,
		Medium:     row.Medium,
		Network:    row.Network,
		Confidence: row.Confidence,
	}
}
