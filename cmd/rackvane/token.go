package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/settings"
	"github.com/rackvane/rackvane/internal/answer"
)

func init() {
	register("", func() *cobra.Command { return group("token", "Make, list and revoke the tokens with which nodes join") })
	register("token", tokenCreateCommand, tokenListCommand, tokenRevokeCommand)
}

func tokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Make a token, and print the command that joins with it",
		Long:    "Make a token, and print the command that joins with it. It is shown only now: the collector keeps a digest.",
		Example: "  rackvane token create --for 7d --note 'hall 2'",
		Args:    cobra.NoArgs,
	}

	var request api.TokenCreate
	cmd.Flags().Func("for", "how long it lasts, as a `duration` such as 2h or 7d (default 24h)", func(given string) (err error) {
		if request.For, err = answer.ParseDuration(given); err != nil || request.For <= 0 {
			return errors.New("give a duration such as 2h or 7d")
		}
		return nil
	})
	cmd.Flags().StringVar(&request.Note, "note", "", "`text` that says what it is for")
	c, out := settings.AddConnection(cmd), addOutput(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		server, err := c.Dial()
		if err != nil {
			return err
		}
		defer server.Close()

		made, err := server.CreateToken(cmd.Context(), request)
		if err != nil {
			return err
		}
		return out.print(tabled(made, func(p *page, made *api.NewToken) {
			p.linef("Token %s is made.", made.ID)
			tabulateInvitation(p, made.Server, made.Token, made.Expires)
		}))
	}
	return cmd
}

func tokenListCommand() *cobra.Command {
	return viewCommand(&api.TokenList{}, func(p *page, list *api.TokenListAnswer) {
		if len(list.Tokens) == 0 {
			p.linef("There is no token; make one with 'rackvane token create'.")
			return
		}

		p.row("ID", "STATE", "EXPIRES", "NODES", "NOTE")
		for _, t := range list.Tokens {
			p.row(t.ID, t.State, t.Expires.Format(time.RFC3339), t.Nodes, t.Note)
		}
	})
}

func tokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke ID|TOKEN...",
		Short: "Let no more nodes in with these tokens",
		Long:  "Let no more nodes in with these tokens. Those that have joined stay; 'rackvane target remove' removes one.",
		Args:  cobra.MinimumNArgs(1),
	}
	return changeCommand(cmd, func(o *api.TokenOutcome) string { return o.Summary },
		func(ctx context.Context, server *client.Client, args []string) (*api.TokenOutcome, error) {
			return server.RevokeTokens(ctx, api.TokenRevoke{Tokens: args})
		})
}
