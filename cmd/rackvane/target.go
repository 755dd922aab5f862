package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/text"
)

func init() {
	register("", func() *cobra.Command { return group("target", "Add, list and remove what a collector reads") })
	register("target", targetAddCommand, targetListCommand, targetRemoveCommand)
}

func targetAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add HOST[:PORT]...",
		Short: "Read more agents or switches, or log in to them another way",
		Long: `Add targets, which the server stores with their logins. The default port is the protocol's:
9339, 161 or 830. --username and --password-file are your own login, not the target's.`,
		Example: "  rackvane target add 'gpu[01-16]'\n  rackvane target add 'leaf[1-4]' --protocol snmp --community lab",
		Args:    cobra.MinimumNArgs(1),
	}

	var request api.TargetAdd
	flags := cmd.Flags()
	secretFlag := func(secret *string, name, what string) {
		flags.Func(name, "a `file` that holds "+what, func(path string) (err error) {
			*secret, err = auth.Password("", path)
			return err
		})
	}

	flags.StringVar(&request.Protocol, "protocol", "gnmi", "gnmi, snmp or netconf")
	flags.StringVar(&request.Username, "target-username", "", "the gNMI, NETCONF or SNMPv3 `user` at the target")
	secretFlag(&request.Password, "target-password-file", "that user's gNMI or NETCONF password")
	flags.StringVar(&request.ServerName, "target-server-name", "", "the `name` in the target's certificate, if that is not its host")
	flags.StringVar(&request.HostKey, "host-key", "", "the `fingerprint` of the target's key, or accept-new")
	flags.BoolVar(&request.Plaintext, "plaintext", false, "speak gNMI to the target without TLS")
	flags.StringVar(&request.Community, "community", "", "the SNMPv2c `community`")
	secretFlag(&request.Community, "community-file", "it")
	flags.StringVar(&request.Auth, "auth", "", "the SNMPv3 authentication `protocol`; the default is sha256")
	secretFlag(&request.AuthPassword, "auth-password-file", "its password")
	flags.StringVar(&request.Priv, "priv", "", "the SNMPv3 privacy `protocol`; the default is aes")
	secretFlag(&request.PrivPassword, "priv-password-file", "its password")
	cmd.MarkFlagsMutuallyExclusive("community", "community-file")
	flags.SortFlags = false

	return changeCommand(cmd, targetSummary, func(ctx context.Context, server *client.Client, args []string) (*api.TargetOutcome, error) {
		request.Addresses = args
		return server.AddTargets(ctx, request)
	})
}

func targetRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove NAME|HOST[:PORT]...",
		Short:   "Stop reading targets, and forget what only they told of",
		Example: "  rackvane target remove 'gpu[07-08]' 192.0.2.21:161",
		Args:    cobra.MinimumNArgs(1),
	}

	return changeCommand(cmd, targetSummary, func(ctx context.Context, server *client.Client, args []string) (*api.TargetOutcome, error) {
		return server.RemoveTargets(ctx, api.TargetRemove{Targets: args})
	})
}

func targetSummary(outcome *api.TargetOutcome) string { return outcome.Summary }

func targetListCommand() *cobra.Command {
	return viewCommand(&api.TargetList{}, func(p *page, list *api.TargetListAnswer) {
		if len(list.Targets) == 0 {
			p.linef("No targets.")
		} else {
			p.row("ADDRESS", "NAME", "PROTOCOL", "ORIGIN", "STATE", "REASON")
		}
		for _, t := range list.Targets {
			p.row(t.Address, noteIf(t.Name != t.Address, t.Name), t.Protocol, t.Origin, t.State, strings.TrimPrefix(t.Reason, t.Address+": "))
		}

		if file := list.File; file != nil && file.Reason != "" {
			p.linef("")
			p.linef("Note: %s is not in force, and its %s from before stay: %s", file.Path, text.Counted(file.Targets, "target"), file.Reason)
		}
	})
}
