package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/impact"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
)

func init() { register("", impactCommand) }

func impactCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "impact NODE",
		Short: "Show which compute is cut off, or loses a path, if a node fails",
		Args:  cobra.ExactArgs(1),
	}
	v := addViewer(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return v.show(cmd.Context(), southbound.Query{Tables: fabric.Tables()}, func(s *mib.Snapshot) (result, error) {
			if err := needTopology(s); err != nil {
				return nil, err
			}
			f := fabric.Read(s)
			failed, err := f.Directory().Find(args[0])
			if err != nil {
				return nil, err
			}
			found := impact.Of(f, failed)
			return impactView{viewAffected(failed)[0], viewAffected(found.CutOff...), viewAffected(found.Degraded...)}, nil
		})
	}
	return cmd
}

type impactView struct {
	Node     affectedView   `json:"node"`
	CutOff   []affectedView `json:"cut-off"`
	Degraded []affectedView `json:"degraded"`
}

type affectedView struct {
	Name    string        `json:"name"`
	ID      string        `json:"id"`
	Domain  string        `json:"domain"`
	Compute *capacityView `json:"compute,omitempty"`
}

func viewAffected(nodes ...*fabric.Node) []affectedView {
	views := []affectedView{}
	for _, n := range nodes {
		views = append(views, affectedView{n.Label(), n.GetId(), n.GetDomain(), viewCapacity(n.TopologyNode)})
	}
	return views
}

func (v impactView) tabulate(p *page) {
	p.row(slices.Concat([]any{"NODE", "DOMAIN", "EFFECT"}, capacityHeadings)...)
	list := func(effect string, nodes ...affectedView) (gpus uint64) {
		for _, n := range nodes {
			p.row(slices.Concat([]any{n.Name, n.Domain, effect}, n.Compute.cells())...)
			if n.Compute != nil {
				gpus += uint64(n.Compute.Graphics.Max)
			}
		}
		return gpus
	}
	list("fails", v.Node)
	lost, weakened := list("cut off", v.CutOff...), list("loses a path", v.Degraded...)
	p.linef("")
	p.linef("Cut off: %s, %s GPUs. Losing a path: %s, %s GPUs.",
		counted(len(v.CutOff), "compute node"), units(lost), counted(len(v.Degraded), "compute node"), units(weakened))
}
