package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/collector/offline"
)

func init() {
	register("", func() *cobra.Command { return group("cluster", "Look after a domain's collectors on etcd") })
	register("cluster", clusterShowCommand, clusterMigrateCommand)
}

func clusterShowCommand() *cobra.Command { return viewCommand(&api.ClusterShow{}, tabulateCluster) }

func tabulateCluster(p *page, cluster *api.ClusterShowAnswer) {
	p.row("MEMBER", "ROLE", "TARGETS", "STATE")
	for _, m := range cluster.Members {
		role := "follower"
		if m.Address == cluster.Leader {
			role = "leader"
		}

		state := "reachable"
		switch {
		case m.Address == cluster.Member:
			state = "answering"
		case !m.Reachable:
			state = cmp.Or(m.Reason, "connecting")
		}
		p.row(m.Address, role, m.Targets, state)
	}

	if cluster.Reason != "" {
		p.linef("")
		p.linef("Writes are refused: %s.", cluster.Reason)
	}
	if cluster.Loss != "" {
		p.linef("")
		p.linef("Data was lost: %s.", cluster.Loss)
	}
}

func clusterMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --config COLLECTOR.yaml",
		Short: "Move a stopped collector's ledger and running configuration to etcd",
		Args:  cobra.NoArgs,
	}
	given, out := settings.Add(cmd), addOutput(cmd)
	given.Flag("state-dir", "state-dir", "the collector's state `folder`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var cfg collector.Config
		if err := given.Load(&cfg); err != nil {
			return err
		}
		cfg.StateDir = cmp.Or(cfg.StateDir, defaultStateDir(given.File))

		kept, err := offline.MoveToEtcd(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		return out.print(&migration{Domain: cfg.Domain, Kept: kept})
	}
	return cmd
}

// A migration says what was moved to etcd.
type migration struct {
	Domain string   `json:"domain"`
	Kept   []string `json:"kept"`
}

func (m *migration) tabulate(p *page) {
	p.linef("Domain %s is now in etcd; start its members.", m.Domain)
	for _, path := range m.Kept {
		p.linef("The old file is kept as %s.", path)
	}
}
