package dashboard

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// totals is a row that uses the model's grouping of that name.
type totals interface {
	GetName() string
	GetGraphicsFree() uint64
	GetGraphicsMax() uint64
	GetDedicatedFree() uint64
	GetDedicatedMax() uint64
	GetGeneralFree() uint64
	GetGeneralMax() uint64
}

func loadOf(t totals, class drawing.Class) drawing.Load {
	return class.Choose(func(class drawing.Class) drawing.Load {
		return [...]drawing.Load{
			drawing.GPUs:         {Class: class, Free: t.GetGraphicsFree(), Max: t.GetGraphicsMax()},
			drawing.Accelerators: {Class: class, Free: t.GetDedicatedFree(), Max: t.GetDedicatedMax()},
			drawing.CPUs:         {Class: class, Free: t.GetGeneralFree(), Max: t.GetGeneralMax()},
		}[class]
	})
}

// room lists the leaf groups that have the most free.
func (r reader) room() *section {
	const shown = 6
	class := r.fabricClass()
	groups := slices.DeleteFunc(slices.Clone(r.sceneOf(r.network).Groups), func(g *fabric.Group) bool {
		return g.GetLevel() != fabric.Leaf || len(g.Nodes) == 0 || loadOf(g, class).Free == 0
	})
	slices.SortStableFunc(groups, func(a, b *fabric.Group) int { return cmp.Compare(loadOf(b, class).Free, loadOf(a, class).Free) })

	s := &section{Title: "Most room, by leaf group", limit: shown}
	for _, group := range groups[:min(shown, len(groups))] {
		load := loadOf(group, class)
		leaf := slices.MaxFunc(group.Nodes, func(a, b *fabric.Node) int { return a.Tier - b.Tier })
		s.add(
			cell{Text: group.GetName(), Href: r.nodeCell(leaf.GetId(), "").Href},
			cell{Text: load.String() + " free", Meter: &meter{Value: load.Free, Max: load.Max}},
		)
	}
	return s.unlessEmpty()
}

// fabricClass returns the chosen kind of compute, or else the first that any domain is measured by.
func (r reader) fabricClass() drawing.Class {
	if r.class != drawing.Main {
		return r.class
	}

	class := drawing.Main
	for domain := range mib.All[*yang.TopologyDomain](r.snapshot) {
		if own := loadOf(domain, drawing.Main).Class; class == drawing.Main || own < class {
			class = own
		}
	}
	return class
}
