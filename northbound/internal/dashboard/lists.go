package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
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
	groups := slices.DeleteFunc(slices.Clone(r.scene.Groups), func(g *fabric.Group) bool {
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

func labels(nodes []*fabric.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Label()
	}
	return strings.Join(names, ", ")
}

// searchResults lists the nodes that fit the search.
func (r reader) searchResults() *section {
	found := r.matches()
	s := &section{
		Title: drawing.Counted(len(found), "node"),
		Empty: "Try a name, a MAC, an address, a domain, or a word such as fault, stale or spine.",
		limit: longList,
		more:  max(0, len(found)-longList),
	}

	for _, n := range found[:len(found)-s.more] {
		load := drawing.LoadOf(n.TopologyNode, r.class)
		about := join(n.GetDomain(), drawing.TierName(n.Tier), when(load.Max > 0, load.String()))
		s.add(r.nodeCell(n.GetId(), "").above(about), cell{Chips: badges(n)})
	}
	return s
}

// matches returns the nodes that the search names, and then those that every word of it fits.
func (r reader) matches() []*fabric.Node {
	words := strings.Fields(strings.ToLower(r.search))
	for i, word := range words {
		if mac, ok := lldpid.MAC(word); ok {
			words[i] = mac
		}
	}

	named := r.scene.Directory().Matches(r.search)
	found := slices.Clone(named)
	for _, n := range r.scene.Nodes {
		about := r.searchText(n)
		isMissing := func(word string) bool { return !strings.Contains(about, word) }
		if !slices.ContainsFunc(words, isMissing) && !slices.Contains(named, n) {
			found = append(found, n)
		}
	}
	return found
}

func (r reader) searchText(n *fabric.Node) string {
	return strings.ToLower(join(
		n.GetName(), n.GetId(), n.GetDomain(), n.GetManagementAddress(), n.GetReason(), drawing.TierName(n.Tier),
		when(n.State != 0, n.State.String()),
		when(n.GetStale(), "stale"),
		when(n.GetSimulated(), "simulated"),
		when(r.scene.Gaps(n) != nil, "gap"),
	))
}
