package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
)

func init() { register("", impactCommand) }

func impactCommand() *cobra.Command {
	cmd := viewCommand(&api.Impact{}, tabulateImpact)
	cmd.Use = "impact NODE[:PORT]..."
	cmd.Example = "  rackvane impact 'spine[1-2]' leaf3:swp49"
	return cmd
}

func tabulateImpact(p *page, impact *api.ImpactAnswer) {
	tabulateAffected(p, impact)

	p.section(len(impact.SplitRails), "RAIL THAT SPLITS", "PART", "LEAVES", "HOSTS")
	for _, split := range impact.SplitRails {
		for i, part := range split.Parts {
			p.row(split.Rail, i+1, hostlist.Compress(part.Leaves), hostlist.Compress(part.Hosts))
		}
	}

	p.section(len(impact.LessBandwidth), "LESS BANDWIDTH", "UPLINKS")
	for _, n := range impact.LessBandwidth {
		p.row(n.Name, fmt.Sprintf("from %d to %d", n.Before, n.After))
	}

	p.section(len(impact.LostEntities), "LOSES AN ENTITY", "REQUEST", "KIND", "LENDER", "DEVICE", "ENTITY")
	for _, e := range impact.LostEntities {
		p.row(e.Host, e.Request, e.Kind, e.Node, e.Device, e.Name)
	}

	p.section(len(impact.Jobs), "JOB", "SCHEDULER", "LOSES", "DEGRADED", "NOTES")
	for _, job := range impact.Jobs {
		p.row(job.ID, job.Scheduler, hostlist.Compress(job.Lost), hostlist.Compress(job.Degraded), noteIf(job.Stale, "stale"))
	}

	p.linef("")
	p.linef("Cut off: %s. Losing a path: %s.", sumAffected(impact.CutOff), sumAffected(impact.Degraded))
	if impact.Network != "" {
		p.linef("Network: %s.%s", impact.Network,
			noteIf(len(impact.OtherNetworks) > 0, " Not counted: its cables in "+strings.Join(impact.OtherNetworks, ", ")+"; see --network."))
	}
	if impact.NotLive > 0 {
		p.linef("Not counted: %s of what fails, already lost or stale.", text.Counted(impact.NotLive, "cable"))
	}
}

func tabulateAffected(p *page, impact *api.ImpactAnswer) {
	row := func(n api.AffectedNode, effect string) {
		effect = joinNotes(effect, noteIf(n.Stale, "stale"))
		p.row(slices.Concat([]any{fabric.Subject(n.Name, n.Port), n.Domain, effect}, capacityCells(n.Compute))...)
	}

	rails := map[string]string{}
	for _, lost := range impact.LostRails {
		rails[lost.ID] = joinNotes(rails[lost.ID], "loses rail "+cmp.Or(lost.Rail, lost.Port))
	}

	p.row(slices.Concat([]any{"NODE", "DOMAIN", "EFFECT"}, capacityHeadings)...)
	for _, n := range append([]api.AffectedNode{impact.Node}, impact.Others...) {
		row(n, "fails")
	}
	for _, n := range impact.CutOff {
		row(n, "cut off")
	}
	for _, n := range impact.Degraded {
		row(n, cmp.Or(rails[n.ID], "loses a path"))
	}
}

func sumAffected(nodes []api.AffectedNode) string {
	var gpus uint64
	untold := 0
	for _, n := range nodes {
		if n.Compute != nil {
			gpus += uint64(n.Compute.Graphics.Max)
		} else {
			untold++
		}
	}

	if untold > 0 && untold == len(nodes) {
		return text.Counted(untold, "host") + ", whose GPUs are not known"
	}
	return text.Counted(len(nodes), "compute node") + ", " + units(gpus) + " GPUs" + noteIf(untold > 0, " that are known")
}
