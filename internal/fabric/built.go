package fabric

import (
	"iter"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var builtTables = append([]*yang.Table{
	yang.TableFor[*yang.TopologyMemory](),
	yang.TableFor[*yang.TopologyBuiltNode](),
	yang.TableFor[*yang.TopologyBuiltLink](),
	yang.TableFor[*yang.TopologyLostNode](),
	yang.TableFor[*yang.TopologyLostLink](),
}, shapeTables...)

var built = mib.NewView(ReadBuilt, builtTables...)

// BuiltTables returns those that Built uses of a server that Remembers. Of any
// other it uses Tables.
func BuiltTables() []*yang.Table { return append([]*yang.Table(nil), builtTables...) }

// Remembers reports whether a server keeps the fabric as built. One of the first
// release does not.
func Remembers(s *mib.Snapshot) bool { return mib.Get(s, &yang.TopologyMemory{}) != nil }

// Built returns the fabric as built: the map, with all that should be on it. An
// outage changes only what is Lost. Its nodes have no remaining capacity, and are
// never stale. It is shared, like that of Read.
func Built(s *mib.Snapshot) *Fabric {
	if !Remembers(s) {
		return Read(s)
	}
	return built.Of(s)
}

// ReadBuilt is Built for a server that Remembers, as a graph of the caller's own, which is not kept.
func ReadBuilt(s *mib.Snapshot) *Fabric {
	f := ReadBuiltCables(s)
	f.readShape(s)
	f.readLosses(s)
	f.readUndecided(s)
	return f
}

func (f *Fabric) readLosses(s *mib.Snapshot) {
	nodes, links := byID[*yang.TopologyLostNode](s), byID[*yang.TopologyLostLink](s)
	for _, n := range f.Nodes {
		n.Lost = nodes[n.GetId()]
	}
	for _, link := range f.Links {
		link.Lost = links[link.GetId()]
	}
}

// ReadBuiltCables is ReadCables for the fabric as built.
func ReadBuiltCables(s *mib.Snapshot) *Fabric {
	if !Remembers(s) {
		return ReadCables(s)
	}
	return assemble(converted(s, NodeAsBuilt), converted(s, LinkAsBuilt))
}

func converted[From yang.Row, To any](s *mib.Snapshot, convert func(From) To) iter.Seq[To] {
	return func(yield func(To) bool) {
		for row := range mib.All[From](s) {
			if !yield(convert(row)) {
				return
			}
		}
	}
}

// NodeAsBuilt returns a remembered node as a row of the map. It has no role.
func NodeAsBuilt(row *yang.TopologyBuiltNode) *yang.TopologyNode {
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
	}
}

// LinkAsBuilt returns a remembered cable as a row of the map.
func LinkAsBuilt(row *yang.TopologyBuiltLink) *yang.TopologyLink {
	return &yang.TopologyLink{
		Id:    row.Id,
		ANode: row.ANode, APort: row.APort, ASpellings: row.ASpellings, ADoubt: row.ADoubt,
		BNode: row.BNode, BPort: row.BPort, BSpellings: row.BSpellings, BDoubt: row.BDoubt,
		SeenBy:     row.SeenBy,
		Medium:     row.Medium,
		Network:    row.Network,
		Speed:      row.Speed,
		Confidence: row.Confidence,
	}
}
