package fabric

import (
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var lostLinks = yang.TableFor[*yang.TopologyLostLink]()

var working = mib.NewView(buildWorking, WorkingTables()...)

// WorkingTables returns those that Working uses.
func WorkingTables() []*yang.Table { return append(Tables(), lostLinks) }

// Working returns the fabric as it works now: the nodes of the map, with only the
// links that are live. It is shared, like that of Read.
func Working(s *mib.Snapshot) *Fabric { return working.Of(s) }

func buildWorking(s *mib.Snapshot) *Fabric {
	lost := byID[*yang.TopologyLostLink](s)
	live := slices.DeleteFunc(slices.Collect(mib.All[*yang.TopologyLink](s)), func(link *yang.TopologyLink) bool {
		return link.GetStale() || lost[link.GetId()] != nil
	})
	if len(live) == s.Len(yang.TableFor[*yang.TopologyLink]()) {
		return Read(s) // One graph is enough to keep.
	}

	f := assemble(mib.All[*yang.TopologyNode](s), slices.Values(live))
	f.readShape(s)
	return f
}

// IsLive reports whether a link of the map is known to work now: a target that
// answers tells of it, and it is not lost.
func IsLive(s *mib.Snapshot, link *yang.TopologyLink) bool {
	return link != nil && !link.GetStale() && (s.Len(lostLinks) == 0 || mib.Get(s, &yang.TopologyLostLink{Id: link.Id}) == nil)
}
