package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
)

func init() {
	register("", func() *cobra.Command {
		return group("maintenance", "Mute nodes or ports for a time, and keep new work off them")
	})
	register("maintenance", maintenanceStartCommand, maintenanceEndCommand, maintenanceListCommand)
}

func maintenanceStartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start NODE[:PORT]... --for DURATION",
		Short: "Put nodes or ports in maintenance, or give theirs a new end",
		Long: `Mute the findings of nodes or ports. A node in maintenance is not placed, and lends
nothing new; the grants that it has made stay. Maintenance ends by itself.`,
		Example: "  rackvane maintenance start 'gpu[01-04]' leaf1:swp7 --for 2h --reason 'new optics'",
	}

	var request api.MaintenanceStart
	cmd.Flags().Func("for", "how long it lasts, as a `duration` such as 90m, 2h or 7d", func(given string) (err error) {
		if request.For, err = answer.ParseDuration(given); err != nil {
			return errors.New("give a duration such as 90m, 2h or 7d")
		}
		return nil
	})
	cmd.Flags().StringVar(&request.Reason, "reason", "", "`text` that says why")
	requireFlags(cmd, "for")

	return changeMaintenance(cmd, func(ctx context.Context, server *client.Client, nodes string) (*api.MaintenanceOutcome, error) {
		request.Nodes = nodes
		return server.StartMaintenance(ctx, request)
	})
}

func maintenanceEndCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "end NODE[:PORT]...", Short: "End maintenance before its time"}
	return changeMaintenance(cmd, func(ctx context.Context, server *client.Client, nodes string) (*api.MaintenanceOutcome, error) {
		return server.EndMaintenance(ctx, api.MaintenanceEnd{Nodes: nodes})
	})
}

// changeMaintenance completes a command whose arguments are one host list.
func changeMaintenance(cmd *cobra.Command, change func(context.Context, *client.Client, string) (*api.MaintenanceOutcome, error)) *cobra.Command {
	cmd.Args = cobra.MinimumNArgs(1)
	summary := func(outcome *api.MaintenanceOutcome) string { return outcome.Summary }

	return changeCommand(cmd, summary, func(ctx context.Context, server *client.Client, args []string) (*api.MaintenanceOutcome, error) {
		return change(ctx, server, strings.Join(args, ","))
	})
}

func maintenanceListCommand() *cobra.Command {
	return viewCommand(&api.MaintenanceList{}, func(p *page, list *api.MaintenanceAnswer) {
		if len(list.Windows) == 0 {
			p.linef("Nothing is in maintenance.")
			return
		}

		p.row("NODE", "PORT", "DOMAIN", "SINCE", "UNTIL", "USER", "REASON")
		for _, w := range list.Windows {
			p.row(w.Name, w.Port, w.Domain, w.Since.Format(time.RFC3339), w.Until.Format(time.RFC3339), w.User, w.Reason)
		}
	})
}
