package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/setup"
)

func init() { register("", initCommand) }

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init --address HOST:PORT",
		Short: "Set up a collector that nodes can join",
		Long: `Make the authority, the collector's certificates and settings, and a client's file, and print the
command with which nodes join. From the package, also start the collector.

A repeat keeps all that is there, and prints the same token until that is revoked or about to expire.`,
		Example: "  sudo rackvane init --address 192.0.2.1:9340",
		Args:    cobra.NoArgs,
	}

	var request setup.Init
	cmd.Flags().StringVar(&request.Address, "address", "", "where nodes and clients reach this collector, as `HOST:PORT`")
	cmd.Flags().StringVar(&request.Dir, "dir", setup.DefaultDir, "the `folder` of the settings and certificates")
	cmd.Flags().StringVar(&request.Authority, "pki", "", "the authority's `folder`, as 'rackvane pki' keeps it (default DIR/pki)")
	cmd.Flags().StringVar(&request.Domain, "domain", "", "the domain's `name`")
	requireFlags(cmd, "address")
	out := addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		done, err := request.Run(cmd.Context())
		if err != nil {
			return err
		}
		return out.print(tabled(done, tabulateInit))
	}
	return cmd
}

func tabulateInit(p *page, done *setup.Initialized) {
	p.linef("The collector is set up. %s", howItRuns("collector", done.Outcome))
	p.linef("For the map: rackvane topology --config %s", done.Client)
	if done.AuthorityKey != "" {
		p.linef("%s can make any certificate, and the collector does not need it: keep it off the network.", done.AuthorityKey)
	}
	p.linef("")
	tabulateInvitation(p, done.Server, done.Token, done.Expires)
}

func howItRuns(role string, outcome setup.Outcome) string {
	if outcome.Service != "" {
		return "It runs as " + outcome.Service + "."
	}
	return "Run it with: rackvane " + role + " --config " + outcome.Settings
}

func tabulateInvitation(p *page, server, token string, expires time.Time) {
	p.linef("On each node, as root, before %s:", expires.Format(time.RFC3339))
	p.linef("")
	p.linef("rackvane join --server %s --token %s", shellWord(server), token)
}
