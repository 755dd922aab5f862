package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/mib"
)

func init() { register("export", exportSVGCommand) }

func exportSVGCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "svg",
		Short: "Draw the fabric, as the web page does",
		Long: `Draw the fabric by domain and tier, coloured by free capacity, as the web page does.
A large fabric collapses to a tile for each leaf group; --node draws one group in full.`,
		Example: "  rackvane export svg --file fabric.svg --watch",
		Args:    cobra.NoArgs,
	}
	e := addExporter(cmd)
	node := cmd.Flags().String("node", "", "draw only the leaf group of the node of this `name`")
	color := cmd.Flags().String("color", "auto", "the `kind` whose free share gives the colour: auto, gpus, dedicated or cpus")
	width := cmd.Flags().Int("width", drawing.DefaultWidth, "the width to aim for, in `pixels`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		class, err := drawing.ParseClass(*color)
		if err != nil {
			return fmt.Errorf("--color: %w", err)
		}
		if *width < drawing.MinWidth || *width > drawing.MaxWidth {
			return fmt.Errorf("--width %d: give %d to %d pixels", *width, drawing.MinWidth, drawing.MaxWidth)
		}
		return e.export(cmd.Context(), fabric.Tables(), func(s *mib.Snapshot) (_ []byte, err error) {
			scene, options := drawing.Read(s), drawing.Options{Class: class, Width: *width}
			if *node != "" {
				if options.Open, err = scene.Directory().Find(*node); err != nil {
					return nil, err
				}
			}
			return scene.Draw(options), nil
		})
	}
	return cmd
}
