package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

func init() {
	register("", func() *cobra.Command { return group("offer", "Have nodes offer their capacity, or keep it") })
	register("offer",
		offerCommand("on", new(true), "Offer the nodes' capacity"),
		offerCommand("off", new(false), "Keep placements and new grants off the nodes, until further notice"),
		offerCommand("reset", nil, "Let each node's setting compute.offer decide again"),
	)
}

func offerCommand(name string, offer *bool, short string) func() *cobra.Command {
	return func() *cobra.Command {
		cmd := &cobra.Command{
			Use:     name + " [NODE...]",
			Short:   short,
			Long:    short + ".\nEach agent stores that. Name the nodes to a collector or a controller, and none to an agent.",
			Example: "  rackvane offer " + name + " 'gpu[01-04]'",
		}
		summary := func(outcome *api.OfferOutcome) string { return outcome.Summary }

		return changeCommand(cmd, summary, func(ctx context.Context, server *client.Client, args []string) (*api.OfferOutcome, error) {
			if len(args) > 0 && strings.Join(args, "") == "" {
				return nil, errors.New("the list of nodes is empty")
			}
			return server.SetOffer(ctx, api.Offer{Nodes: strings.Join(args, ","), Offer: offer})
		})
	}
}
