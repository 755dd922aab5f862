package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/fabric/placement"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", placeCommand) }

func placeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "place --gpus N",
		Short: "Find the tightest set of nodes that has this much compute free",
		Long: `Find the tightest set of fresh nodes that offer their capacity and have this many
whole devices free. With several kinds, each node gives its share of every kind.
The answer is advice: nothing is reserved.`,
		Example: "  rackvane place --gpus 16 --model H100 --cpus 128",
		Args:    cobra.NoArgs,
	}
	c, out := addClient(cmd), addOutput(cmd)
	var request placement.Request
	cmd.Flags().IntVar(&request.Amount[placement.GPUs], "gpus", 0, "the `number` of whole GPUs")
	cmd.Flags().IntVar(&request.Amount[placement.Accelerators], "dedicated", 0, "the `number` of whole FPGAs, NPUs or other accelerators")
	cmd.Flags().IntVar(&request.Amount[placement.CPUs], "cpus", 0, "the `number` of logical CPUs")
	cmd.Flags().StringVar(&request.Model, "model", "", "`text` that the devices' model must contain")
	cmd.Flags().StringVar(&request.Domain, "domain", "", "search only the domain of this `name`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := request.Check(); err != nil {
			return err
		}
		snapshot, err := c.fetchTopology(cmd.Context(), southbound.Query{Tables: placement.Tables()})
		if err != nil {
			return err
		}
		view, err := viewPlacement(snapshot, request)
		if err != nil {
			return err
		}
		return out.print(view)
	}
	return cmd
}

type placementView struct {
	Nodes  []shareView `json:"nodes"`
	Reason string      `json:"reason"`
}

type shareView struct {
	Name      string `json:"name"`
	ID        string `json:"id"`
	Domain    string `json:"domain"`
	Group     string `json:"group"`
	GPUs      int    `json:"gpus"`
	Dedicated int    `json:"dedicated"`
	CPUs      int    `json:"cpus"`
	Fault     bool   `json:"fault,omitempty"`
	Estimated bool   `json:"estimated,omitempty"`
	Simulated bool   `json:"simulated,omitempty"`
}

func viewPlacement(s *mib.Snapshot, request placement.Request) (view placementView, err error) {
	placed, err := placement.Place(s, request)
	if err != nil {
		return view, err
	}
	faults := 0
	for _, share := range placed.Shares {
		n := share.Node
		shown := shareView{
			Name: n.Label(), ID: n.GetId(), Domain: n.GetDomain(),
			GPUs: share.Take[placement.GPUs], Dedicated: share.Take[placement.Accelerators], CPUs: share.Take[placement.CPUs],
			Fault: n.State == yang.ComputeStateFault, Estimated: share.Estimated, Simulated: n.GetSimulated(),
		}
		if n.Group != nil {
			shown.Group = n.Group.GetName()
		}
		if shown.Fault {
			faults++
		}
		view.Nodes = append(view.Nodes, shown)
	}
	view.Reason = fmt.Sprintf("%s on %s", request.Amount, closeness(placed))
	if faults > 0 {
		view.Reason += fmt.Sprintf(" Healthy nodes have too little, so it uses the working part of %s in fault.", counted(faults, "node"))
	}
	return view, nil
}

func closeness(placed placement.Placement) string {
	nodes := counted(len(placed.Shares), "node")
	switch {
	case len(placed.Shares) == 1:
		return "one node, the one that fits most closely."
	case placed.Within == nil:
		return nodes + "; no known path joins them all, and no connected set has enough."
	case placed.Blocks == 1:
		return fmt.Sprintf("%s in the leaf group %s; no fewer nodes of one leaf group have enough.", nodes, placed.Within.GetName())
	}
	return fmt.Sprintf("%s in %d leaf groups, which meet at level %d (%s); nothing closer has enough.",
		nodes, placed.Blocks, placed.Within.GetLevel(), placed.Within.GetName())
}

func (v placementView) tabulate(p *page) {
	p.row("NODE", "DOMAIN", "GROUP", "GPUS", "ACCEL", "CPUS", "NOTES")
	shown := func(n int) string { return noteIf(n > 0, fmt.Sprint(n)) }
	for _, n := range v.Nodes {
		p.row(n.Name, n.Domain, n.Group, shown(n.GPUs), shown(n.Dedicated), shown(n.CPUs), joinNotes(
			noteIf(n.Fault, "in fault"), noteIf(n.Estimated, "estimated: lists no devices"), noteIf(n.Simulated, "simulated")))
	}
	p.linef("")
	p.linef("%s", v.Reason)
}
