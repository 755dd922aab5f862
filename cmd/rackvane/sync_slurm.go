package main

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/cmd/internal/slurm"
)

func init() { register("sync", syncSlurmCommand) }

// A slurmSync is the flags of 'sync slurm'.
type slurmSync struct {
	*settings.Connection
	adapter adapter.Config
	file    string
	export  api.ExportSlurm
}

func syncSlurmCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "slurm",
		Short: "Report Slurm's jobs and drains, keep its topology.conf, and drain unfit nodes",
		Long: `Tell the server what Slurm holds, until stopped, through sinfo, squeue and scontrol.
A node that has had a critical finding of its own, or has been in maintenance, for 15
seconds is drained, and is resumed once it has been fit for as long. Without --drain
that is only logged. A person's drain is never touched.`,
		Example: "  rackvane sync slurm --config client.yaml --topology /etc/slurm/topology.conf --drain",
		Args:    cobra.NoArgs,
	}

	s, flags := &slurmSync{Connection: settings.AddConnection(cmd)}, cmd.Flags()
	flags.BoolVar(&s.adapter.Act, "drain", false, "drain unfit nodes, and resume them once they are fit")
	s.adapter.AddFlags(flags, "slurm")
	flags.StringVar(&s.file, "topology", "", "keep this `file`, Slurm's topology.conf, current, and have Slurm read it")
	flags.StringVar(&s.export.Network, "network", "", "the `name` of the network whose tree that file has (default: the compute network)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) }
	return cmd
}

func (s *slurmSync) run(ctx context.Context) (err error) {
	if err := s.adapter.CheckFlags(); err != nil {
		return err
	}
	if err := slurm.CheckCommands(); err != nil {
		return err
	}

	var logging settings.Logging
	if err := s.Load(&logging); err != nil {
		return err
	}
	if s.adapter.Log, err = logging.Logger(s.Cmd.ErrOrStderr()); err != nil {
		return err
	}

	server, err := s.Dial()
	if err != nil {
		return err
	}
	defer server.Close()

	var following sync.WaitGroup
	defer following.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	cluster := new(slurm.Cluster)
	if s.file != "" {
		cluster.Topology = slurm.NewTopology(s.file, s.adapter.Log)
		following.Go(func() { cluster.Topology.Follow(ctx, server, s.export) })
	}
	return adapter.New(server, cluster, s.adapter).Run(ctx)
}
