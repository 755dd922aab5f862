package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/internal/text"
)

// maxChips is the most entities of one device that are shown one by one.
const maxChips = 64

func entityName(e api.Entity) string { return e.Node + " " + e.Device + "/" + e.Name }

func isTroubled(e api.Entity) bool { return e.State == "quarantined" || e.Fault != "" }

func troubleOf(e api.Entity) string { return join(e.Fault, when(e.Reason != e.Fault, e.Reason)) }

func entityClass(e api.Entity) string {
	switch {
	case isTroubled(e):
		return bad
	case e.Free():
		return "badge free"
	case e.State == "active" && !e.Stale:
		return neutral
	}
	return doubtful
}

func freeMeter(entities []api.Entity) cell {
	var free uint64
	for _, e := range entities {
		if e.Free() {
			free++
		}
	}

	return cell{
		Text:  fmt.Sprintf("%s of %s free", drawing.Number(free), drawing.Number(len(entities))),
		Meter: &meter{Value: free, Max: uint64(len(entities))},
	}
}

func (r reader) entitiesBy(key func(api.Entity) string) map[string][]api.Entity {
	groups := map[string][]api.Entity{}
	for _, e := range r.pool().Entities {
		groups[key(e)] = append(groups[key(e)], e)
	}
	return groups
}

func (r reader) poolSummary() *section {
	byKind := r.entitiesBy(func(e api.Entity) string { return cmp.Or(e.Kind, "unknown") })

	s := &section{Title: "Pool", limit: shortList}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		name := cell{Text: kind, Href: query{tab: poolTab, class: r.class}.address()}
		if slices.ContainsFunc(byKind[kind], func(e api.Entity) bool { return e.Simulated }) {
			name.Chips = []cell{{Text: "simulated", Class: quiet}}
		}
		s.add(name, freeMeter(byKind[kind]))
	}
	return s.unlessEmpty()
}

// poolSections returns those of the pool's tab.
func (r reader) poolSections() []*section {
	gaps := &section{Title: "Not known", limit: longList}
	for _, gap := range poolgap.In(r.snapshot) {
		gaps.add(cell{Text: gap.Kind.String(), Class: cmp.Or(when(gap.Stalled(), bad), doubtful)}, plain(gap.Summary()).above(gap.Reason))
	}

	devices, requests := r.poolDevices(), r.requests()
	if len(gaps.Rows) > 0 {
		devices.Empty = "None that is known."
	}
	if poolgap.Doubt(r.snapshot) != nil {
		requests.Empty = "None that is known."
	}
	return []*section{gaps.unlessEmpty(), devices, requests}
}

func (r reader) poolDevices() *section {
	byDevice := r.entitiesBy(func(e api.Entity) string { return e.DeviceGUID })
	devices := slices.SortedFunc(slices.Values(r.pool().Devices), func(a, b api.PoolDevice) int {
		return cmp.Or(text.CompareNatural(a.Node, b.Node), text.CompareNatural(a.Name, b.Name))
	})

	s := &section{
		Title: "Devices",
		Head:  []string{"Node", "Device", "Entities, and who holds them", ""},
		Empty: "No agent offers a pooled device; see pool.devices in an agent's settings.",
		limit: maxRows,
	}
	for _, d := range devices {
		entities, about := byDevice[d.GUID], ""
		if len(entities) > 0 {
			about = join(entities[0].Kind, when(entities[0].Size > 0, humanize.IBytes(entities[0].Size)))
		}
		s.add(
			searchFor(d.Node).above(d.Domain),
			plain(d.Name).above(join(about, d.Backend, when(d.Stale, "stale"), d.Fault)),
			cell{Chips: chips(entities)},
			freeMeter(entities),
		)
	}
	return s
}

// searchFor links to a node that the pool knows only by its name, which need not be unique.
func searchFor(name string) cell {
	return cell{Text: name, Href: query{tab: poolTab, search: text.Truncate(name, maxQueryBytes)}.address()}
}

func chips(entities []api.Entity) []cell {
	var all []cell
	for _, e := range entities[:min(len(entities), maxChips)] {
		all = append(all, cell{
			Text:  cmp.Or(when(e.Fault != "", "fault"), when(e.State == "active", e.Host), e.State),
			Class: entityClass(e),
			Tip:   join(entityName(e), e.State, e.Host, e.Request, troubleOf(e), when(e.Stale, "stale")),
		})
	}

	if len(entities) > maxChips {
		all = append(all, cell{Text: fmt.Sprintf("and %d more", len(entities)-maxChips), Class: quiet})
	}
	return all
}

// requests lists first those that are not met, which a full list would otherwise hide.
func (r reader) requests() *section {
	var unmet, met []api.PoolRequest
	for _, request := range r.pool().Requests {
		if request.State == "active" {
			met = append(met, request)
		} else {
			unmet = append(unmet, request)
		}
	}
	slices.SortFunc(met, func(a, b api.PoolRequest) int { return text.CompareNatural(a.ID, b.ID) })

	s := &section{
		Title: "Requests",
		Head:  []string{"ID", "Host", "Kind", "State", "Granted", "Lease ends"},
		Empty: "None; 'rackvane pool allocate' makes one.",
		limit: maxRows,
	}
	for _, request := range slices.Concat(unmet, met) {
		state := cell{
			Text:  request.State,
			Class: cmp.Or(when(request.State == "active", good), doubtful),
			Below: join(request.Reason, when(request.Stale, "stale")),
		}
		granted := plain(fmt.Sprintf("%d of %d", request.Active, request.Wanted))
		s.add(plain(request.ID), searchFor(request.Host), plain(request.Kind), state, granted, timeCell(request.Expires))
	}
	return s
}

// grants lists the entities that a node holds, and those that it has lent.
func (r reader) grants(n *fabric.Node) *section {
	s := &section{Title: "Grants", limit: longList}
	for _, e := range r.pool().Entities {
		var what string
		switch {
		case e.Host == "" || (r.controller && e.Domain != n.GetDomain()):
			continue
		case e.Host == n.Label():
			what = "holds " + entityName(e)
		case e.Node == n.Label():
			what = fmt.Sprintf("lends %s/%s to %s", e.Device, e.Name, e.Host)
		default:
			continue
		}

		about := join(e.Kind, e.Request, e.LocalDevice, when(e.Simulated, "simulated"), e.Reason)
		s.add(plain(what).above(about), cell{Text: e.State, Class: entityClass(e)})
	}
	return s.unlessEmpty()
}
