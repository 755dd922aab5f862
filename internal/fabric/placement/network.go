package placement

import (
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
)

func (r Request) working(s *mib.Snapshot) *fabric.Fabric { return fabric.Working(s).On(r.Network) }

// apartFrom returns, by ID, why hosts cannot use a network though they reach another.
func apartFrom(s *mib.Snapshot, network string) map[string]string {
	whole := fabric.Known(s)
	on := whole.On(network)
	if on == whole {
		return nil
	}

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
}
