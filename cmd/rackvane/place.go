package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

func init() { register("", placeCommand) }

// hostlistFormat prints only the chosen nodes, for a scheduler's command.
const hostlistFormat outputFormat = "hostlist"

var plainHostName = pattern.New(`^\w[\w.-]*$`)

type placer struct {
	*asker[api.PlaceAnswer]
	out *output
}

func placeCommand() *cobra.Command {
	p := &placer{asker: newAsker(&api.Place{})}
	cmd := p.Cmd
	p.out = addOutput(cmd, hostlistFormat)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return p.run(cmd.Context()) }
	cmd.Annotations = map[string]string{exitsLikeGrep: "true"}

	cmd.Use = "place --gpus N"
	cmd.Long = `Find the tightest set of fresh nodes that offer their capacity and have this many
whole devices idle, all of one model. With several kinds, each node gives its share
of every kind. None is cut off or in maintenance, and one with a finding is taken last.
A host with no agent counts as its scheduler says, or else only for --nodes.
The answer is advice: nothing is reserved. It exits 1 if there is no room, and 2 for
any other failure.`
	cmd.Example = "  rackvane place --gpus 16 --model H100 --cpus 128\n" +
		`  nodes=$(rackvane place --gpus 16 --whole-nodes -o hostlist) && sbatch -w "$nodes" job.sh`
	return cmd
}

func (p *placer) run(ctx context.Context) error {
	placed, err := p.place(ctx)
	if failure, isTyped := errors.AsType[*api.Error](err); isTyped && failure.Code == api.ErrNoRoom && p.out.format == jsonFormat {
		return cmp.Or(answer.WriteJSON(p.Cmd.OutOrStdout(), failure), err)
	}

	switch {
	case err != nil:
		return err
	case p.out.format == hostlistFormat:
		if slices.ContainsFunc(placed.Nodes, func(n api.Share) bool { return n.LoadUnknown }) {
			p.Cmd.PrintErrln("rackvane: chosen by the cables alone; it is not known whether these nodes are free")
		}
		return printHostlist(p.Cmd.OutOrStdout(), placed.Nodes)
	}
	return p.out.print(tabled(placed, tabulatePlacement))
}

// place does not take for all nodes a list that a script has found to be empty.
func (p *placer) place(ctx context.Context) (*api.PlaceAnswer, error) {
	if among := p.Cmd.Flags().Lookup("among"); among.Changed && strings.TrimSpace(among.Value.String()) == "" {
		return nil, cmp.Or[error](answer.Check(p.question), answer.Errorf(api.ErrNoRoom, "cannot place anything: `among` names no node"))
	}
	return p.ask(ctx)
}

// printHostlist names the nodes as their scheduler does, or else as 'export slurm' would.
func printHostlist(to io.Writer, shares []api.Share) error {
	var hosts []string
	for _, share := range shares {
		name := cmp.Or(share.SchedulerName, names.Short(share.Name))
		if !plainHostName.MatchString(name) || slices.Contains(hosts, name) {
			return fmt.Errorf("node %s is named %q, which is no host name of its own; set name in its agent's settings, or use -o json", share.ID, name)
		}
		hosts = append(hosts, name)
	}

	_, err := fmt.Fprintln(to, hostlist.Compress(hosts))
	return err
}

func tabulatePlacement(p *page, placed *api.PlaceAnswer) {
	p.row("NODE", "DOMAIN", "GROUP", "GPUS", "ACCEL", "CPUS", "MODEL", "NOTES")
	for _, n := range placed.Nodes {
		notes := joinNotes(
			noteIf(n.Fault, "in fault"),
			noteIf(len(n.Findings) > 0, "findings: "+strings.Join(n.Findings, ", ")),
			noteIf(n.Estimated, "estimated: lists no devices"),
			noteIf(n.ByScheduler, "no agent: free by its scheduler's word"),
			noteIf(n.LoadUnknown, "load not known"),
			noteIf(n.Simulated, "simulated"),
		)
		p.row(n.Name, n.Domain, n.Group, unlessZero(n.GPUs), unlessZero(n.Dedicated), unlessZero(n.CPUs), strings.Join(n.Models, ", "), notes)
	}

	p.linef("")
	p.linef("%s", placed.Reason)
}
