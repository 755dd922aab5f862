package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() {
	register("", func() *cobra.Command { return group("cluster", "Look after a domain's collectors on etcd") })
	register("cluster", clusterShowCommand, clusterMigrateCommand)
}

func clusterShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show the members, the leader and each one's share", Args: cobra.NoArgs}
	v := addViewer(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), tablesOf(&yang.ClusterLocal{}, &yang.ClusterMember{}), viewCluster)
	}
	return cmd
}

type clusterView struct {
	Member  string              `json:"member"`
	Leader  string              `json:"leader,omitempty"`
	Reason  string              `json:"reason,omitempty"`
	Loss    string              `json:"loss,omitempty"`
	Members []clusterMemberView `json:"members"`
}

type clusterMemberView struct {
	Address   string `json:"address"`
	Reachable bool   `json:"reachable"`
	Targets   uint32 `json:"targets"`
	Reason    string `json:"reason,omitempty"`
}

func viewCluster(s *mib.Snapshot) (result, error) {
	local := mib.Get(s, &yang.ClusterLocal{})
	if local == nil {
		return nil, errors.New("the server is no member of a cluster; ask a collector that has etcd.endpoints")
	}
	view := &clusterView{Member: local.GetAddress(), Leader: local.GetLeader(), Reason: local.GetReason(), Loss: local.GetLoss(), Members: []clusterMemberView{}}
	for m := range mib.All[*yang.ClusterMember](s) {
		view.Members = append(view.Members, clusterMemberView{m.GetAddress(), m.GetReachable(), m.GetTargets(), m.GetReason()})
	}
	return view, nil
}

func (v *clusterView) tabulate(p *page) {
	p.row("MEMBER", "ROLE", "TARGETS", "STATE")
	for _, m := range v.Members {
		role, state := "follower", "reachable"
		if m.Address == v.Leader {
			role = "leader"
		}
		if m.Address == v.Member {
			state = "answering"
		} else if !m.Reachable {
			state = cmp.Or(m.Reason, "connecting")
		}
		p.row(m.Address, role, m.Targets, state)
	}
	if v.Reason != "" {
		p.linef("")
		p.linef("Writes are refused: %s.", v.Reason)
	}
	if v.Loss != "" {
		p.linef("")
		p.linef("Data was lost: %s.", v.Loss)
	}
}

func clusterMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate --config COLLECTOR.yaml",
		Short: "Move a stopped collector's ledger and running configuration to etcd",
		Args:  cobra.NoArgs,
	}
	given, out := addSettings(cmd), addOutput(cmd)
	given.flag("state-dir", "state-dir", "the collector's state `folder`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var cfg collector.Config
		if err := given.load(&cfg); err != nil {
			return err
		}
		cfg.StateDir = cmp.Or(cfg.StateDir, defaultStateDir(given.file))
		kept, err := collector.MoveToEtcd(cmd.Context(), cfg)
		if err != nil {
			return err
		}
		return out.print(&migrationView{Domain: cfg.Domain, Kept: kept})
	}
	return cmd
}

type migrationView struct {
	Domain string   `json:"domain"`
	Kept   []string `json:"kept"`
}

func (v *migrationView) tabulate(p *page) {
	p.linef("Domain %s is now in etcd; start its members.", v.Domain)
	for _, path := range v.Kept {
		p.linef("The old file is kept as %s.", path)
	}
}
