package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// maxChips is the most entities of one device that are shown one by one.
const maxChips = 64

func entityName(e *yang.PoolEntity) string {
	return e.GetNode() + " " + e.GetDevice() + "/" + e.GetName()
}

func isFree(e *yang.PoolEntity) bool {
	return e.State == yang.EntityStateFree && e.GetFault() == "" && !e.GetStale()
}

func compareEntities(a, b *yang.PoolEntity) int {
	return text.CompareNatural(entityName(a), entityName(b))
}

func entityClass(e *yang.PoolEntity) string {
	switch {
	case e.State == yang.EntityStateQuarantined || e.GetFault() != "":
		return bad
	case isFree(e):
		return "badge free"
	case e.State == yang.EntityStateActive && !e.GetStale():
		return neutral
	}
	return doubtful
}

func freeMeter(entities []*yang.PoolEntity) cell {
	var free uint64
	for _, e := range entities {
		if isFree(e) {
			free++
		}
	}
	return cell{Text: fmt.Sprintf("%s of %s free", drawing.Number(free), drawing.Number(len(entities))), Meter: &meter{free, uint64(len(entities))}}
}

func (r reader) poolSummary() *section {
	byKind := map[yang.PoolKind][]*yang.PoolEntity{}
	for e := range mib.All[*yang.PoolEntity](r.snapshot) {
		byKind[e.Kind] = append(byKind[e.Kind], e)
	}
	s := &section{Title: "Pool", limit: shortList}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		name := cell{Text: kind.String(), Href: query{tab: "pool", class: r.class}.address()}
		if slices.ContainsFunc(byKind[kind], (*yang.PoolEntity).GetSimulated) {
			name.Chips = []cell{{Text: "simulated", Class: quiet}}
		}
		s.add(name, freeMeter(byKind[kind]))
	}
	return s.unlessEmpty()
}

// pool returns the sections of the pool's tab.
func (r reader) pool() []*section {
	gaps := &section{Title: "Not known", limit: longList}
	for _, gap := range poolgap.In(r.snapshot) {
		gaps.add(cell{Text: gap.Kind.String(), Class: cmp.Or(when(gap.Stalled(), bad), doubtful)}, plain(gap.Summary()).above(gap.Reason))
	}

	devices, demands := r.poolDevices(), r.demands()
	if len(gaps.Rows) > 0 {
		devices.Empty = "None that is known."
	}
	if poolgap.Doubt(r.snapshot) != nil {
		demands.Empty = "None that is known."
	}
	return []*section{gaps.unlessEmpty(), devices, demands}
}

func (r reader) poolDevices() *section {
	byDevice := map[string][]*yang.PoolEntity{}
	for e := range mib.All[*yang.PoolEntity](r.snapshot) {
		byDevice[e.GetDeviceGuid()] = append(byDevice[e.GetDeviceGuid()], e)
	}
	s := &section{
		Title: "Devices", Head: []string{"Node", "Device", "Entities, and who holds them", ""}, limit: maxRows,
		Empty: "No agent offers a pooled device; see pool.devices in an agent's settings.",
	}
	for _, d := range slices.SortedFunc(mib.All[*yang.PoolDevice](r.snapshot), func(a, b *yang.PoolDevice) int {
		return cmp.Or(text.CompareNatural(a.GetNode(), b.GetNode()), text.CompareNatural(a.GetName(), b.GetName()))
	}) {
		entities, about := byDevice[d.GetGuid()], ""
		if len(entities) > 0 {
			about = join(entities[0].Kind.String(), when(entities[0].GetSize() > 0, size(entities[0].GetSize())))
		}
		s.add(searchFor(d.GetNode()).above(d.GetDomain()),
			plain(d.GetName()).above(join(about, d.GetBackend(), when(d.GetStale(), "stale"), d.GetFault())),
			cell{Chips: chips(entities)}, freeMeter(entities))
	}
	return s
}

// searchFor links to a node that the pool knows only by its name, which need not be unique.
func searchFor(name string) cell {
	return cell{Text: name, Href: query{tab: "pool", search: text.Truncate(name, maxQueryBytes)}.address()}
}

func chips(entities []*yang.PoolEntity) []cell {
	slices.SortFunc(entities, func(a, b *yang.PoolEntity) int { return text.CompareNatural(a.GetName(), b.GetName()) })
	var all []cell
	for _, e := range entities[:min(len(entities), maxChips)] {
		label := cmp.Or(when(e.GetFault() != "", "fault"), when(e.State == yang.EntityStateActive, e.GetHost()), e.State.String())
		all = append(all, cell{Text: label, Class: entityClass(e), Tip: join(
			entityName(e), e.State.String(), e.GetHost(), e.GetRequest(), e.GetFault(), e.GetReason(), when(e.GetStale(), "stale"),
		)})
	}
	if len(entities) > maxChips {
		all = append(all, cell{Text: fmt.Sprintf("and %d more", len(entities)-maxChips), Class: quiet})
	}
	return all
}

func (r reader) demands() *section {
	s := &section{
		Title: "Requests", Head: []string{"ID", "Host", "Kind", "State", "Granted", "Lease ends"}, limit: maxRows,
		Empty: "None; 'rackvane pool allocate' makes one.",
	}
	for _, d := range slices.SortedFunc(mib.All[*yang.PoolDemand](r.snapshot), func(a, b *yang.PoolDemand) int {
		return cmp.Or(cmp.Compare(a.State, b.State), text.CompareNatural(a.GetId(), b.GetId()))
	}) {
		s.add(plain(d.GetId()), searchFor(d.GetHost()), plain(d.Kind.String()),
			cell{Text: d.State.String(), Class: cmp.Or(when(d.State == yang.DemandStateActive, good), doubtful), Below: join(d.GetReason(), when(d.GetStale(), "stale"))},
			plain(fmt.Sprintf("%d of %d", d.GetActive(), d.GetWanted())), moment(d.GetExpires()))
	}
	return s
}

// grants lists the entities that a node holds, and those that it has lent.
func (r reader) grants(n *fabric.Node) *section {
	var concerned []*yang.PoolEntity
	for e := range mib.All[*yang.PoolEntity](r.snapshot) {
		inDomain := !r.controller || e.GetDomain() == n.GetDomain()
		if inDomain && e.GetHost() != "" && (e.GetHost() == n.Label() || e.GetNode() == n.Label()) {
			concerned = append(concerned, e)
		}
	}
	slices.SortFunc(concerned, compareEntities)
	s := &section{Title: "Grants", limit: longList}
	for _, e := range concerned {
		what := "holds " + entityName(e)
		if e.GetHost() != n.Label() {
			what = fmt.Sprintf("lends %s/%s to %s", e.GetDevice(), e.GetName(), e.GetHost())
		}
		s.add(plain(what).above(join(e.Kind.String(), e.GetRequest(), e.GetLocalDevice(), when(e.GetSimulated(), "simulated"), e.GetReason())),
			cell{Text: e.State.String(), Class: entityClass(e)})
	}
	return s.unlessEmpty()
}
