package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

func init() { register("", forgetCommand) }

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NODE[:PORT]...",
		Short: "Stop expecting nodes or cables that are gone for good",
		Long: `Take nodes or cables out of the fabric as built, and so out of the exports and the findings.
Of a node that still answers, only the cables and devices that it has lost go. Whatever
comes back is remembered anew. A target stays until it is removed from the settings.`,
		Example: "  rackvane forget 'gpu[07-08]' leaf1:swp7",
		Args:    cobra.MinimumNArgs(1),
	}

	var request api.Forget
	cmd.Flags().StringVar(&request.Reason, "reason", "", "`text` that says why, for the server's log")
	c, out := settings.AddConnection(cmd), addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		request.Nodes = strings.Join(args, ",")
		outcome, err := server.Forget(cmd.Context(), request)
		if err != nil {
			return err
		}
		return out.print(tabled(outcome, func(p *page, outcome *api.ForgetOutcome) { p.linef("%s.", outcome.Summary) }))
	}
	return cmd
}
