package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

func init() { register("", forgetCommand) }

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NODE[:PORT]...",
		Short: "Stop expecting nodes or cables that are gone for good",
		Long: `Take nodes or cables out of the fabric as built, and so out of the exports and the findings.
Of a node that still answers, only the cables and devices that it has lost go. Whatever
comes back is remembered anew. A target stays until it is removed.`,
		Example: "  rackvane forget 'gpu[07-08]' leaf1:swp7",
		Args:    cobra.MinimumNArgs(1),
	}

	var request api.Forget
	cmd.Flags().StringVar(&request.Reason, "reason", "", "`text` that says why, for the server's log")
	summary := func(outcome *api.ForgetOutcome) string { return outcome.Summary }

	return changeCommand(cmd, summary, func(ctx context.Context, server *client.Client, args []string) (*api.ForgetOutcome, error) {
		request.Nodes = strings.Join(args, ",")
		return server.Forget(ctx, request)
	})
}
