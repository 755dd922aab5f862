package main

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

func init() {
	register("qp", func() *cobra.Command { return group("policy", "Say when NICs swap, for all nodes or for some") })
	register("qp policy", qpPolicySetCommand, qpPolicyResetCommand, qpPolicyShowCommand)
}

func qpPolicySetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set",
		Short:   "Change the policy of all nodes, or with --node override it",
		Long:    "Change what the flags name, and leave the rest. It is stored, and outranks the settings.",
		Example: "  rackvane qp policy set --threshold 20000 --protected 'nvme*'\n  rackvane qp policy set --node 'gpu[01-04]' --mode swap",
	}

	var request api.QPPolicySet
	flags := cmd.Flags()
	threshold := flags.Uint32("threshold", 0, "the `activity`, in exchanges a second, above which a NIC swaps")
	hysteresis := flags.Uint32("hysteresis", 0, "how far below that, in `percent`, it must fall before the NIC shares again")
	flags.StringVar(&request.Mode, "mode", "", "auto, share or swap")
	protected := flags.StringSlice("protected", nil, "the `services` that need a QP to themselves; * and ? are wildcards, and '' is none")

	return changeQPPolicy(cmd, func(ctx context.Context, server *client.Client, nodes string) (*api.QPPolicyOutcome, error) {
		request.Nodes = nodes
		if flags.Changed("threshold") {
			request.Threshold = threshold
		}
		if flags.Changed("hysteresis") {
			request.Hysteresis = hysteresis
		}
		if flags.Changed("protected") {
			request.Protected = append([]string{}, *protected...)
		}
		return server.SetQPPolicy(ctx, request)
	})
}

func qpPolicyResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Remove the stored policy of all nodes, or with --node their overrides",
		Long: `Remove the stored policy of all nodes, or with --node their overrides. On an agent it also
releases the NICs from the modes that a collector has selected, as when that has gone for good.`,
	}

	return changeQPPolicy(cmd, func(ctx context.Context, server *client.Client, nodes string) (*api.QPPolicyOutcome, error) {
		return server.ResetQPPolicy(ctx, api.QPPolicyReset{Nodes: nodes})
	})
}

func changeQPPolicy(cmd *cobra.Command, change func(context.Context, *client.Client, string) (*api.QPPolicyOutcome, error)) *cobra.Command {
	cmd.Args = cobra.NoArgs
	nodes := cmd.Flags().String("node", "", "only these `nodes`, such as gpu[01-04]")
	summary := func(outcome *api.QPPolicyOutcome) string { return outcome.Summary }

	return changeCommand(cmd, summary, func(ctx context.Context, server *client.Client, _ []string) (*api.QPPolicyOutcome, error) {
		// An empty flag, as from a script's unset variable, must not change all nodes.
		if cmd.Flags().Changed("node") && *nodes == "" {
			return nil, errors.New("--node is empty; for all nodes, leave it out")
		}
		return change(ctx, server, *nodes)
	})
}

func qpPolicyShowCommand() *cobra.Command {
	return viewCommand(&api.QPPolicyShow{}, func(p *page, stored *api.QPPolicyAnswer) {
		if len(stored.Policies) == 0 {
			p.linef("No policy is stored, so the settings decide. 'rackvane qp show' has what is in force.")
			return
		}

		p.row("NODE", "THRESHOLD", "HYSTERESIS", "MODE", "PROTECTED")
		for _, policy := range stored.Policies {
			p.row(cmp.Or(policy.Node, "(all)"), unlessNil(policy.Threshold), unlessNil(policy.Hysteresis), policy.Mode, strings.Join(policy.Protected, ","))
		}
	})
}

func unlessNil(n *uint32) string {
	if n == nil {
		return ""
	}
	return strconv.FormatUint(uint64(*n), 10)
}
