package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

func init() {
	register("pool", func() *cobra.Command { return group("quota", "Limit how many entities a host holds") })
	register("pool quota", quotaSetCommand, quotaRemoveCommand, quotaListCommand)
}

func quotaSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set HOST... --kind KIND --limit N",
		Short: "Set the quota of some hosts, or with 'default' that of all others",
		Long: `Set quotas, which outrank those in the collector's settings. Lowering one takes back the
host's newest ai and network entities. Of memory and storage it only stops new grants.`,
		Example: "  rackvane pool quota set 'gpu[01-04]' --kind ai --limit 8\n  rackvane pool quota set default --kind ai --limit 2",
	}

	limit := cmd.Flags().Uint32("limit", 0, "the most `entities` that each host may hold")
	requireFlags(cmd, "limit")
	return changeQuota(cmd, limit)
}

func quotaRemoveCommand() *cobra.Command {
	return changeQuota(&cobra.Command{Use: "remove HOST... --kind KIND", Short: "Remove quotas that were set"}, nil)
}

func changeQuota(cmd *cobra.Command, limit *uint32) *cobra.Command {
	cmd.Args = cobra.MinimumNArgs(1)
	kind := cmd.Flags().String("kind", "", "ai, memory, storage or network")
	requireFlags(cmd, "kind")
	summary := func(outcome *api.QuotaOutcome) string { return outcome.Summary }

	return changeCommand(cmd, summary, func(ctx context.Context, server *client.Client, args []string) (*api.QuotaOutcome, error) {
		return server.SetQuota(ctx, api.PoolQuota{Hosts: strings.Join(args, ","), Kind: *kind, Limit: limit})
	})
}

func quotaListCommand() *cobra.Command {
	return viewCommand(&api.PoolQuotaList{}, func(p *page, list *api.PoolQuotaAnswer) {
		if len(list.Quotas) == 0 {
			p.linef("No quotas.")
			return
		}

		p.row("HOST", "KIND", "LIMIT", "ORIGIN")
		for _, q := range list.Quotas {
			p.row(q.Host, q.Kind, q.Limit, q.Origin)
		}
	})
}
