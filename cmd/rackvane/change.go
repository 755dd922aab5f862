package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

// changeCommand completes a command that makes one request of a server. It prints the
// outcome, or for people its summary.
func changeCommand[O any](cmd *cobra.Command, summary func(*O) string, change func(context.Context, *client.Client, []string) (*O, error)) *cobra.Command {
	c, out := settings.AddConnection(cmd), addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		outcome, err := change(cmd.Context(), server, args)
		if err != nil {
			return err
		}
		return out.print(tabled(outcome, func(p *page, outcome *O) { p.linef("%s.", summary(outcome)) }))
	}
	return cmd
}
