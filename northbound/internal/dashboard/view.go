package dashboard

import (
	"cmp"
	"html/template"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A view is what page.html shows.
type view struct {
	Role, Name, Title, Search string

	Tabs, Networks, Colors []cell
	Figures                []figure

	Map, Legend template.HTML
	MapNote     string
	Back        string // The address of the whole fabric, while a part is shown.
	Main        []*section

	Heading *heading // Of the side panel, while it shows a node or a search.
	Side    []*section
}

type figure struct {
	Label, Value, Of, Class, Href string
	Meter                         *meter
}

type heading struct {
	Text, Close string
	Badges      []cell
}

// A reader makes the parts of one view.
type reader struct {
	*edition
	query
	controller bool
}

func (d *Dashboard) newView(e *edition, q query) *view {
	r := reader{edition: e, query: e.withNetwork(e.resolve(q)), controller: d.role == "controller"}
	v := &view{Role: d.role, Name: d.name, Search: r.search, Tabs: r.tabs(), Figures: r.figures()}

	v.Title = cmp.Or(d.name, d.role) + " · rackvane"
	if alarms := r.alarms(); alarms > 0 {
		v.Title = "(" + drawing.Number(alarms) + ") " + v.Title
	}

	switch q.tab {
	case findingsTab:
		v.Main = r.findingSections()
	case poolTab:
		v.Main = r.poolSections()
	case changesTab:
		v.Main = []*section{r.changes("", maxRows, wide)}
	default:
		r.addMap(v)
		if !e.sceneOf(r.network).Collapses() {
			v.Main = []*section{r.changes("", shortList, wide)}
		}
	}

	switch job, isJob := r.jobSearchedFor(); {
	case isJob:
		v.Heading = &heading{Text: "Diagnosis", Close: r.with(func(q *query) { q.search = "" })}
		v.Side = r.diagnosis(job)
	case r.search != "":
		v.Heading = &heading{Text: "Search", Close: r.with(func(q *query) { q.search = "" })}
		v.Side = []*section{r.searchResults(), r.findingsThatFit()}
	case r.node != "":
		v.Heading, v.Side = r.nodePanel()
	case q.tab == findingsTab:
		v.Side = []*section{r.room(), r.poolSummary()}
	case q.tab == fabricTab && e.sceneOf(r.network).Collapses():
		v.Side = []*section{r.attention(), r.room(), r.poolSummary(), r.changes("", shortList, narrow)}
	default:
		v.Side = []*section{r.attention(), r.room(), r.poolSummary()}
	}
	return v
}

// with returns the address of this view after a change.
func (r reader) with(change func(*query)) string {
	change(&r.query)
	return r.address()
}

// nodeCell links to a node on the map. For one that has gone it is plain text.
func (r reader) nodeCell(id, lastName string) cell {
	n := r.known.Node(id)
	if n == nil {
		return plain(cmp.Or(lastName, id))
	}
	return cell{Text: n.Label(), Href: query{node: id, class: r.class}.address()}
}

func (r reader) tabs() []cell {
	var tabs []cell
	for _, tab := range [][2]string{{fabricTab, "Fabric"}, {findingsTab, "Findings"}, {poolTab, "Pool"}, {changesTab, "Changes"}} {
		tabs = append(tabs, cell{Text: tab[1], Href: query{tab: tab[0], class: r.class}.address(), Class: when(tab[0] == r.tab, current)})
	}
	return tabs
}

func (r reader) figures() []figure {
	t := mib.Get(r.snapshot, &yang.TopologyTotals{})
	var figures []figure
	capacity := func(label string, free, most uint64) {
		if most > 0 {
			figures = append(figures, figure{Label: label, Value: drawing.Devices(free), Of: "of " + drawing.Devices(most), Meter: &meter{Value: free, Max: most}})
		}
	}

	capacity("GPUs free", t.GetGraphicsFree(), t.GetGraphicsMax())
	if t.GetGraphicsMax() > 0 {
		figures = append(figures, figure{Label: "GPUs idle", Value: drawing.Number(t.GetIdleGpus())})
	}
	capacity("Accelerators free", t.GetDedicatedFree(), t.GetDedicatedMax())
	capacity("CPUs free", t.GetGeneralFree(), t.GetGeneralMax())

	figures = append(figures,
		figure{Label: "Nodes", Value: drawing.Number(t.GetNodes())},
		figure{Label: "Cables", Value: drawing.Number(t.GetLinks())},
	)
	return append(figures, r.findingFigures()...)
}

// A mapKey is all that a drawing depends on, beside its scene.
type mapKey struct {
	network        string
	open, selected *fabric.Node
	class          drawing.Class
	width          int
}

func (r reader) addMap(v *view) {
	scene := r.sceneOf(r.network)
	key := mapKey{network: r.network, selected: scene.Node(r.node), class: r.class, width: r.width}
	if scene.Collapses() {
		key.open = cmp.Or(key.selected, scene.Node(r.open))
		v.MapNote = "A tile is a leaf group: a bar for each leaf, a cell for each host. Open one for its cables."
	}
	if key.open != nil {
		v.Back, v.MapNote = query{network: r.network, class: r.class}.address(), ""
	}

	if r.maps[key] == "" {
		// The drawing escapes every text that it is given.
		r.maps[key] = template.HTML(scene.Draw(drawing.Options{
			Open:     key.open,
			Selected: key.selected,
			Class:    key.class,
			Width:    key.width,
			Link: func(n *fabric.Node, open bool) string {
				if open {
					return query{network: key.network, open: n.GetId(), class: key.class}.address()
				}
				return query{network: key.network, node: n.GetId(), class: key.class}.address()
			},
		}))
		r.keptBytes += len(r.maps[key])
	}
	v.Map, v.Legend = r.maps[key], template.HTML(drawing.Legend(r.width))
	v.Networks = r.networks()

	for class, name := range []string{drawing.Main: "Auto", drawing.GPUs: "GPUs", drawing.Accelerators: "Accelerators", drawing.CPUs: "CPUs"} {
		v.Colors = append(v.Colors, cell{
			Text:  name,
			Href:  r.with(func(q *query) { q.class = drawing.Class(class) }),
			Class: when(drawing.Class(class) == r.class, current),
		})
	}
}
