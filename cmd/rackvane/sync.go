package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

func init() {
	register("", func() *cobra.Command {
		return group("sync", "Keep a scheduler and rackvane told of each other")
	})
	register("sync", syncShowCommand, syncForgetCommand)
}

func syncShowCommand() *cobra.Command {
	return viewCommand(&api.SyncShow{}, func(p *page, shown *api.SyncAnswer) {
		if len(shown.Schedulers) == 0 {
			p.linef("No scheduler reports. Run 'rackvane sync slurm' or rackvane-kube.")
			return
		}

		p.row("SCHEDULER", "NODE", "JOBS", "GPUS", "FITNESS", "NOTES")
		for _, scheduler := range shown.Schedulers {
			for _, n := range scheduler.Nodes {
				jobs, gpus := []string{}, 0
				for _, job := range n.Jobs {
					jobs, gpus = append(jobs, job.ID), gpus+job.GPUs
				}
				p.row(scheduler.Name, n.Name, strings.Join(jobs, ","), unlessZero(gpus), n.Fitness, notesOnJudged(n))
			}
		}

		for _, scheduler := range shown.Schedulers {
			if scheduler.Stale {
				p.linef("The rows of %s are stale: its adapter last reported at %s.", scheduler.Name, scheduler.StaleSince.Format(time.RFC3339))
			}
			if scheduler.Problem != "" {
				p.linef("The adapter of %s says: %s", scheduler.Name, scheduler.Problem)
			}
		}
	})
}

func notesOnJudged(n api.JudgedNode) string {
	trouble := cmp.Or(n.Trouble, new(api.Trouble))
	return joinNotes(
		noteIf(n.ID == "", "not one node of the fabric"),
		noteIf(n.Trouble != nil, trouble.Kind),
		noteIf(n.Action != "", string(n.Action)),
		noteIf(n.Drained, "drained: "+cmp.Or(n.Reason, "no reason given")),
	)
}

func syncForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget SCHEDULER",
		Short: "Drop what a scheduler has reported, once its adapter has stopped for good",
		Args:  cobra.ExactArgs(1),
	}

	c := settings.AddConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		if err := server.ForgetScheduler(cmd.Context(), args[0]); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Forgotten: %s. What it held counts as free again.\n", args[0])
		return err
	}
	return cmd
}
