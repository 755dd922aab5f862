package placement

import "github.com/rackvane/rackvane/internal/fabric"

// apartFrom returns, by ID, why hosts cannot use a network though they reach another.
func apartFrom(on *fabric.Fabric, network string) map[string]string {
	if len(on.Networks) < 2 {
		return nil
	}

	type key struct{}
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
