package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/cmd/internal/setup"
)

func init() { register("", joinCommand) }

func joinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join --server HOST:PORT --token TOKEN",
		Short: "Set up this node's agent, and have a collector read it",
		Long: `Make this node's key, check the collector against the token, get a certificate and write the
agent's settings. From the package, also start the agent. It renews the certificate by itself.

A repeat keeps all that is there, and works after the token has expired.`,
		Args: cobra.NoArgs,
	}

	request := setup.Join{Waiting: func(err error) { cmd.PrintErrln("rackvane: trying again:", oneLine(err)) }}
	cmd.Flags().StringSliceVar(&request.Servers, "server", nil, "the collector, as `HOST:PORT`; for a cluster, several members with commas")
	cmd.Flags().StringVar(&request.Token, "token", "", "the `token` that init or 'token create' printed; or set RACKVANE_TOKEN")
	cmd.Flags().StringVar(&request.Dir, "dir", setup.DefaultDir, "the `folder` of the settings and certificates")
	cmd.Flags().StringVar(&request.Name, "name", "", "the node's `name` (default: as in the settings, or the host name)")
	cmd.Flags().StringVar(&request.Listen, "listen", "", "where the agent serves gNMI, as `HOST:PORT` (default: as in the settings, or :9339)")
	cmd.Flags().DurationVar(&request.Wait, "wait", 5*time.Second, "how long to keep trying a collector that does not answer")
	requireFlags(cmd, "server")
	out := addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if request.Token = cmp.Or(request.Token, os.Getenv("RACKVANE_TOKEN")); request.Token == "" {
			return errors.New("--token is missing; 'rackvane init' or 'rackvane token create' prints one on the collector")
		}

		done, err := request.Run(cmd.Context())
		if err != nil {
			return err
		}
		return out.print(tabled(done, func(p *page, done *setup.Joined) {
			p.linef("%s has joined, and its agent is read at %s. %s", done.Name, done.Address, howItRuns("agent", done.Outcome))
		}))
	}
	return cmd
}
