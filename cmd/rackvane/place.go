package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
)

func init() { register("", placeCommand) }

func placeCommand() *cobra.Command {
	cmd := newViewer(&api.Place{}, tabulatePlacement).cmd
	cmd.Use = "place --gpus N"
	cmd.Long = `Find the tightest set of fresh nodes that offer their capacity and have this many
whole devices idle, all of one model. With several kinds, each node gives its share
of every kind. None is cut off or in maintenance, and one with a finding is taken last.
The answer is advice: nothing is reserved.`
	cmd.Example = "  rackvane place --gpus 16 --model H100 --cpus 128"
	return cmd
}

func tabulatePlacement(p *page, placed *api.PlaceAnswer) {
	p.row("NODE", "DOMAIN", "GROUP", "GPUS", "ACCEL", "CPUS", "MODEL", "NOTES")
	for _, n := range placed.Nodes {
		notes := joinNotes(
			noteIf(n.Fault, "in fault"),
			noteIf(len(n.Findings) > 0, "findings: "+strings.Join(n.Findings, ", ")),
			noteIf(n.Estimated, "estimated: lists no devices"),
			noteIf(n.Simulated, "simulated"),
		)
		p.row(n.Name, n.Domain, n.Group, unlessZero(n.GPUs), unlessZero(n.Dedicated), unlessZero(n.CPUs), strings.Join(n.Models, ", "), notes)
	}

	p.linef("")
	p.linef("%s", placed.Reason)
}
