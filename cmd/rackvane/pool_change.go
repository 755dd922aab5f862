package main

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/domain/grant"
)

func poolAllocateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allocate --id ID --host NAME --kind KIND --count N",
		Short: "Give a host entities, all or none",
		Args:  cobra.NoArgs,
	}

	var request api.PoolAllocate
	flags := cmd.Flags()
	flags.StringVar(&request.ID, "id", "", "names the request, so that repeating it is safe; the default is a new `name`")
	flags.StringVar(&request.Host, "host", "", "the host's `name` or GUID")
	flags.StringVar(&request.Kind, "kind", "", "ai, memory, storage or network")
	flags.IntVar(&request.Count, "count", 1, "how many entities")
	minSize := flags.String("min-size", "", "the least `size` of each, such as 16GiB")
	flags.StringVar(&request.Model, "model", "", "the `model` of each")
	flags.StringVar(&request.Policy, "policy", "", "nearest, pack or spread; the default is the collector's")
	flags.DurationVar(&request.Lease, "lease", 0, "take the entities back after this long")
	flags.BoolVar(&request.Repeat, "repeat", false, "queue again after each lease")
	flags.BoolVar(&request.Queue, "queue", false, "wait in line if the request cannot be met now")
	flags.BoolVar(&request.ReplaceOnFault, "replace-on-fault", false, "let a fault wipe and replace a memory or storage entity, as for scratch space")
	requireFlags(cmd, "host", "kind")

	return changePool(cmd, func(ctx context.Context, server *client.Client, wait client.Wait) (_ *api.PoolOutcome, err error) {
		if !flags.Changed("id") {
			request.ID = "r-" + strings.ToLower(rand.Text()[:8])
		}
		if request.MinSize, err = grant.ParseSize(*minSize); err != nil {
			return nil, err
		}
		return server.Allocate(ctx, request, wait)
	})
}

func poolReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release --id ID [--entity GUID]",
		Short: "Take back and wipe a request's entities, or some of them",
		Args:  cobra.NoArgs,
	}

	var request api.PoolRelease
	flags := cmd.Flags()
	flags.StringVar(&request.ID, "id", "", "the request's `ID`")
	entities := flags.StringSlice("entity", nil, "release only the entity with this `GUID`; may be repeated")
	flags.BoolVar(&request.Force, "force", false, "vouch that the host has stopped using them, which ends a quarantine")
	requireFlags(cmd, "id")

	return changePool(cmd, func(ctx context.Context, server *client.Client, wait client.Wait) (*api.PoolOutcome, error) {
		// An empty flag, as from a script's unset variable, must not release everything.
		if flags.Changed("entity") {
			request.Entities = append([]string{}, *entities...)
		}
		return server.Release(ctx, request, wait)
	})
}

func poolDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain DEVICE",
		Short: "Keep new grants off a device, given as NAME, NODE/NAME or GUID",
		Args:  cobra.ExactArgs(1),
	}

	var request api.PoolDrain
	cmd.Flags().BoolVar(&request.Evict, "evict", false, "also take back and wipe its entities, and meet their requests elsewhere")
	cmd.Flags().BoolVar(&request.Undo, "undo", false, "put the device back in use")
	cmd.MarkFlagsMutuallyExclusive("evict", "undo")

	return changePool(cmd, func(ctx context.Context, server *client.Client, wait client.Wait) (*api.PoolOutcome, error) {
		request.Device = cmd.Flags().Arg(0)
		return server.Drain(ctx, request, wait)
	})
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.MarkFlagRequired(name) // Fails only for a flag that does not exist.
	}
}

// changePool completes a command that writes to the pool, tells of the progress and prints the outcome.
func changePool(cmd *cobra.Command, change func(context.Context, *client.Client, client.Wait) (*api.PoolOutcome, error)) *cobra.Command {
	c, out := settings.AddConnection(cmd), addOutput(cmd)
	noWait := cmd.Flags().Bool("no-wait", false, "return once the collector has stored the change")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		outcome, err := change(cmd.Context(), server, client.Wait{
			Skip:     *noWait,
			Timeout:  c.Timeout,
			Progress: func(line string) { cmd.PrintErrln(line) },
		})
		if err != nil {
			return err
		}
		return out.print(tabled(outcome, tabulateOutcome))
	}
	return cmd
}

func tabulateOutcome(p *page, outcome *api.PoolOutcome) {
	if len(outcome.Entities) > 0 {
		tabulateEntities(p, outcome.Entities)
		p.linef("")
	}
	p.linef("%s.", outcome.Summary)
}
