package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
)

// patiently is the default of every export: a person can wait for a server that is starting.
var patiently = api.Export{Wait: 10 * time.Second}

func init() {
	register("", func() *cobra.Command { return group("export", "Write the topology for another program") })
	register("export",
		func() *cobra.Command { return exportCommand(&api.ExportSlurm{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportSlurmYAML{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportSlurmBlock{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportNFD{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportCSV{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportDOT{Export: patiently}) },
		func() *cobra.Command { return exportCommand(&api.ExportRFC8345{Export: patiently, Output: "json"}) },
		exportSVGCommand,
	)
}

func exportSVGCommand() *cobra.Command {
	cmd := exportCommand(&api.ExportSVG{Export: patiently, Color: "auto", Width: drawing.DefaultWidth})
	cmd.Long = `Draw the fabric by domain and tier, coloured by free capacity, as the web page does.
A large fabric collapses to a tile for each leaf group; --node draws one group in full.`
	cmd.Example = "  rackvane export svg --file fabric.svg --watch"
	return cmd
}
