package dashboard

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

// withNetwork settles which network is drawn: the one asked for, if there is such a one
// and it has the node in question.
func (e *edition) withNetwork(q query) query {
	q.network, _ = e.known.FindNetwork(q.network)
	if n := cmp.Or(e.known.Node(q.node), e.known.Node(q.open)); n != nil {
		q.network = drawing.NetworkThatShows(e.known, n, q.network)
	}
	return q
}

func (e *edition) sceneOf(network string) *drawing.Scene {
	if e.scenes[network] == nil {
		e.scenes[network] = drawing.Read(e.snapshot, network)
	}
	return e.scenes[network]
}

// troubles returns the kinds of the findings and effects at a node of any network.
func (e *edition) troubles(n *fabric.Node) []string {
	scene := e.sceneOf(drawing.NetworkThatShows(e.known, n, ""))
	return scene.Troubles(scene.Node(n.GetId()))
}

// networks returns the choices, if there are several.
func (r reader) networks() (choices []cell) {
	if len(r.known.Networks) < 2 {
		return nil
	}

	shown := r.known.NetworksMeant(r.network)
	for _, row := range r.known.Networks {
		choices = append(choices, cell{
			Text:  row.GetName() + when(row.GetCompute() && row.GetName() != "compute", " (compute)"),
			Href:  query{network: row.GetName(), class: r.class}.address(),
			Class: when(slices.Contains(shown, row.GetName()), current),
		})
	}
	return choices
}
