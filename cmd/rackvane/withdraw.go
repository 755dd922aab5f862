package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/agent/offline"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

func init() { register("", withdrawCommand) }

func withdrawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "withdraw --config AGENT.yaml",
		Short: "Have lldpd stop advertising the capacity of an agent that was killed",
		Args:  cobra.NoArgs,
	}

	given := settings.Add(cmd)
	given.Flag("state-dir", "state-dir", "the agent's state `folder`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var cfg agent.Config
		if err := given.Load(&cfg); err != nil {
			return err
		}
		cfg.StateDir = cmp.Or(cfg.StateDir, defaultStateDir(given.File))

		return offline.Withdraw(cmd.Context(), cfg)
	}
	return cmd
}
