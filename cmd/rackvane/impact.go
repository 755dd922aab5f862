package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

func init() { register("", impactCommand) }

func impactCommand() *cobra.Command { return viewCommand(&api.Impact{}, tabulateImpact) }

func tabulateImpact(p *page, impact *api.ImpactAnswer) {
	list := func(effect string, nodes ...api.AffectedNode) {
		for _, n := range nodes {
			p.row(slices.Concat([]any{n.Name, n.Domain, effect}, capacityCells(n.Compute))...)
		}
	}
	p.row(slices.Concat([]any{"NODE", "DOMAIN", "EFFECT"}, capacityHeadings)...)
	list("fails", impact.Node)
	list("cut off", impact.CutOff...)
	list("loses a path", impact.Degraded...)

	p.linef("")
	p.linef("Cut off: %s. Losing a path: %s.", sumAffected(impact.CutOff), sumAffected(impact.Degraded))
}

func sumAffected(nodes []api.AffectedNode) string {
	var gpus uint64
	for _, n := range nodes {
		if n.Compute != nil {
			gpus += uint64(n.Compute.Graphics.Max)
		}
	}
	return text.Counted(len(nodes), "compute node") + ", " + units(gpus) + " GPUs"
}
