package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", topologyCommand) }

var topologyTables = tablesOf(&yang.TopologyTotals{}, &yang.TopologyNode{}, &yang.TopologyLink{}, &yang.TopologyAttachment{}, &yang.TopologyTarget{})

func topologyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topology",
		Short: "Show nodes, their free compute and their cables, from a collector or a controller",
		Args:  cobra.NoArgs,
	}
	v := addViewer(cmd)
	computeOnly := cmd.Flags().Bool("compute-only", false, "leave out the nodes that only forward, and show their segments instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), topologyTables, func(s *mib.Snapshot) (result, error) { return viewTopology(s, *computeOnly) })
	}
	return cmd
}

// needTopology refuses a snapshot that was read with /topology/totals and lacks them.
func needTopology(s *mib.Snapshot) error {
	if mib.Get(s, &yang.TopologyTotals{}) == nil {
		return errors.New("the server has no topology; ask a collector or a controller, not an agent")
	}
	return nil
}

type topologyView struct {
	Nodes    []nodeView    `json:"nodes"`
	Links    []linkView    `json:"links"`
	Segments []segmentView `json:"segments,omitzero"`
	Targets  []targetView  `json:"targets"`
	Totals   totalsView    `json:"totals"`

	labels map[string]string // By node ID.
}

type nodeView struct {
	ID                string        `json:"id"`
	Name              string        `json:"name"`
	Domain            string        `json:"domain"`
	Stale             bool          `json:"stale"`
	StaleSince        time.Time     `json:"stale-since,omitzero"`
	Source            string        `json:"source"`
	Simulated         bool          `json:"simulated,omitempty"`
	ManagementAddress string        `json:"management-address,omitempty"`
	MemberOf          string        `json:"member-of,omitempty"`
	Reason            string        `json:"reason,omitempty"`
	Compute           *capacityView `json:"compute,omitempty"`
}

type linkView struct {
	A           endView `json:"a"`
	B           endView `json:"b"`
	SeenBy      string  `json:"seen-by"`
	Stale       bool    `json:"stale"`
	CrossDomain bool    `json:"cross-domain"`
}

type endView struct {
	Node string `json:"node"`
	Port string `json:"port"`
}

type segmentView struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes"`
}

type targetView struct {
	Address  string `json:"address"`
	Protocol string `json:"protocol"`
	Name     string `json:"name,omitempty"`
	Origin   string `json:"origin"`
	State    string `json:"state"`
	Reason   string `json:"reason,omitempty"`
}

type totalsView struct {
	General         totalView `json:"general"`
	Graphics        totalView `json:"graphics"`
	Dedicated       totalView `json:"dedicated"`
	UnresolvedLinks uint32    `json:"unresolved-links"`
}

type totalView struct {
	Max  uint64 `json:"max"`
	Free uint64 `json:"free"`
}

func (t totalView) String() string { return units(t.Free) + " of " + units(t.Max) }

func viewTopology(s *mib.Snapshot, computeOnly bool) (*topologyView, error) {
	if err := needTopology(s); err != nil {
		return nil, err
	}
	totals := mib.Get(s, &yang.TopologyTotals{})
	view := &topologyView{
		Nodes: []nodeView{}, Links: []linkView{}, Targets: []targetView{}, labels: map[string]string{},
		Totals: totalsView{
			General:         totalView{totals.GetGeneralMax(), totals.GetGeneralFree()},
			Graphics:        totalView{totals.GetGraphicsMax(), totals.GetGraphicsFree()},
			Dedicated:       totalView{totals.GetDedicatedMax(), totals.GetDedicatedFree()},
			UnresolvedLinks: totals.GetUnresolvedLinks(),
		},
	}
	view.addNodes(s, computeOnly)
	view.addLinks(s, computeOnly)
	if computeOnly {
		view.addSegments(s)
	}
	for t := range mib.All[*yang.TopologyTarget](s) {
		view.Targets = append(view.Targets, targetView{t.GetAddress(), t.Protocol.String(), t.GetName(), t.Origin.String(), t.State.String(), t.GetReason()})
	}
	return view, nil
}

func (t *topologyView) addNodes(s *mib.Snapshot, computeOnly bool) {
	namesakes := map[string]int{}
	for row := range mib.All[*yang.TopologyNode](s) {
		if computeOnly && !compute.IsComputeNode(row) {
			continue
		}
		node := nodeView{
			ID: row.GetId(), Name: row.GetName(), Domain: row.GetDomain(), Stale: row.GetStale(),
			Source: row.Source.String(), Simulated: row.GetSimulated(), ManagementAddress: row.GetManagementAddress(),
			MemberOf: row.GetMemberOf(), Reason: row.GetReason(), Compute: viewCapacity(row),
		}
		if row.StaleSince != nil {
			node.StaleSince = time.Unix(int64(*row.StaleSince), 0).UTC()
		}
		t.Nodes = append(t.Nodes, node)
		namesakes[node.Name]++
	}
	for _, node := range t.Nodes {
		if t.labels[node.ID] = cmp.Or(node.Name, node.ID); node.Name != "" && namesakes[node.Name] > 1 {
			t.labels[node.ID] += " (" + node.ID + ")"
		}
	}
	slices.SortStableFunc(t.Nodes, func(a, b nodeView) int {
		return cmp.Or(text.CompareNatural(a.Domain, b.Domain), text.CompareNatural(a.Name, b.Name))
	})
}

func (t *topologyView) addLinks(s *mib.Snapshot, computeOnly bool) {
	for row := range mib.All[*yang.TopologyLink](s) {
		// In the midst of a change, a link may have arrived before its nodes.
		if t.labels[row.GetANode()] == "" || t.labels[row.GetBNode()] == "" || (computeOnly && !row.GetDirect()) {
			continue
		}
		t.Links = append(t.Links, linkView{
			A: endView{row.GetANode(), row.GetAPort()}, B: endView{row.GetBNode(), row.GetBPort()},
			SeenBy: row.SeenBy.String(), Stale: row.GetStale(), CrossDomain: row.GetCrossDomain(),
		})
	}
	slices.SortStableFunc(t.Links, func(x, y linkView) int {
		return cmp.Or(text.CompareNatural(t.labels[x.A.Node], t.labels[y.A.Node]), text.CompareNatural(x.A.Port, y.A.Port))
	})
}

func (t *topologyView) addSegments(s *mib.Snapshot) {
	t.Segments = []segmentView{}
	for row := range mib.All[*yang.TopologyAttachment](s) {
		if len(t.Segments) == 0 || t.Segments[len(t.Segments)-1].ID != row.GetSegment() {
			t.Segments = append(t.Segments, segmentView{ID: row.GetSegment()})
		}
		last := &t.Segments[len(t.Segments)-1]
		last.Nodes = append(last.Nodes, row.GetNode())
	}
}

func (t *topologyView) tabulate(p *page) {
	p.row(slices.Concat([]any{"NODE", "ID", "DOMAIN"}, capacityHeadings, []any{"NOTES"})...)
	for _, n := range t.Nodes {
		p.row(slices.Concat([]any{n.Name, n.ID, n.Domain}, n.Compute.cells(), []any{t.notes(n)})...)
	}
	if len(t.Links) > 0 {
		p.linef("")
		p.row("NODE", "PORT", "NODE", "PORT", "SEEN BY", "NOTES")
	}
	for _, l := range t.Links {
		a, b := t.labels[l.A.Node], t.labels[l.B.Node]
		witness := cmp.Or(map[string]string{"a": a, "b": b}[l.SeenBy], l.SeenBy)
		p.row(a, l.A.Port, b, l.B.Port, witness, joinNotes(noteIf(l.CrossDomain, "cross-domain"), noteIf(l.Stale, "stale")))
	}
	t.tabulateSegments(p)

	p.linef("")
	p.linef("%s, %s. Free: %s CPUs, %s GPUs, %s accelerators.", counted(len(t.Nodes), "node"), counted(len(t.Links), "link"),
		t.Totals.General, t.Totals.Graphics, t.Totals.Dedicated)
	if n := t.Totals.UnresolvedLinks; n > 0 {
		p.linef("Not shown: %s whose ends name no known node, or several.", counted(n, "listed link"))
	}
	for _, target := range t.Targets {
		if target.State == yang.TargetStateFailed.String() {
			p.linef("Target %s has failed: %s", target.Address, strings.TrimPrefix(target.Reason, target.Address+": "))
		}
	}
}

func (t *topologyView) tabulateSegments(p *page) {
	shared := slices.DeleteFunc(slices.Clone(t.Segments), func(s segmentView) bool { return len(s.Nodes) < 2 })
	if len(shared) > 0 {
		p.linef("")
		p.row("SEGMENT", "NODES THAT REACH EACH OTHER THROUGH IT")
	}
	for _, segment := range shared {
		var names []string
		for _, id := range segment.Nodes {
			names = append(names, t.labels[id])
		}
		slices.SortFunc(names, text.CompareNatural)
		p.row(segment.ID, strings.Join(names, " "))
	}
}

func (t *topologyView) notes(n nodeView) string {
	return joinNotes(
		noteIf(n.Stale, fmt.Sprintf("stale for %s", max(0, time.Since(n.StaleSince).Round(time.Second)))),
		noteIf(n.Source == yang.NodeSourceNeighbor.String(), "heard by a neighbour"),
		noteIf(n.MemberOf != "", "counted in "+cmp.Or(t.labels[n.MemberOf], n.MemberOf)),
		noteIf(n.Simulated, "simulated"),
		n.Reason,
	)
}

func noteIf(applies bool, note string) string {
	if applies {
		return note
	}
	return ""
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; ")
}
