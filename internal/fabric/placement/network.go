package placement

import (
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// working has the nodes without their load.
func (r Request) working(s *mib.Snapshot) *fabric.Fabric {
	return fabric.Working(fabric.Steady(s)).On(r.Network)
}

// apartFrom returns, by ID, why hosts cannot use a network though they reach another.
func apartFrom(s *mib.Snapshot, network string) map[string]string {
	if s.Len(yang.TableFor[*yang.TopologyNetwork]()) < 2 {
		return nil
	}

	type key struct{}
	on := fabric.Known(fabric.Steady(s)).On(network)
	return fabric.Derived(on, key{}, func() map[string]string {
		apart := map[string]string{}
		for _, n := range on.CutOff() {
			apart[n.GetId()] = cutOff
		}
		for _, n := range on.Nodes {
			if network != "" && n.Group == nil {
				apart[n.GetId()] = "on nodes of other networks"
			}
		}
		return apart
	})
}

// segmentsOf returns those of all links, or of the intact ones.
func segmentsOf(f *fabric.Fabric, onlyIntact bool) fabric.Segments {
	type key bool
	return fabric.Derived(f, key(onlyIntact), func() fabric.Segments {
		return f.Segments(func(link *fabric.Link) bool { return !onlyIntact || fabric.Intact(link) })
	})
}
