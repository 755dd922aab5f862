package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const offersAtOnce = 8

// SetOffer has nodes offer their capacity, or keep it. Once it has returned, a node that
// keeps it is no longer placed. If some nodes fail, the others still change, and the error
// names both.
func (c *Client) SetOffer(ctx context.Context, request api.Offer) (*api.OfferOutcome, error) {
	if request.Nodes == "" {
		return c.setOwnOffer(ctx, request.Offer)
	}

	parts, _, err := answer.ReadParts(ctx, fetcher{c}, request.Nodes)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 || slices.ContainsFunc(parts, func(part fabric.Part) bool { return part.Port != "" }) {
		return nil, answer.Errorf(api.ErrInvalid, "an offer is that of a whole node; name nodes, and no ports")
	}

	var writes errgroup.Group
	writes.SetLimit(offersAtOnce)
	failures := make([]error, len(parts))
	for i, part := range parts {
		writes.Go(func() error {
			failures[i] = c.write(ctx, mib.Overwrite.Op(&yang.TopologyNodeOffer{Node: new(part.Node.GetId()), Offer: request.Offer}))
			return failures[i]
		})
	}
	if writes.Wait() != nil {
		return nil, cmp.Or(ctx.Err(), partlyOffered(request.Offer, parts, failures))
	}

	var labels []string
	for _, part := range parts {
		labels = append(labels, part.Node.Label())
	}
	if request.Offer == nil {
		return offered(nil, labels), nil
	}

	former := compute.Serving
	if *request.Offer {
		former = compute.Reserved
	}
	err = c.awaitShown(ctx, yang.TableFor[*yang.TopologyNode](), "topology", func(s *mib.Snapshot) bool {
		return !slices.ContainsFunc(parts, func(part fabric.Part) bool {
			node := mib.Get(s, &yang.TopologyNode{Id: new(part.Node.GetId())})
			return node != nil && stateOf(node) == former
		})
	})
	if err != nil {
		return nil, err
	}
	return offered(request.Offer, labels), nil
}

func stateOf(node *yang.TopologyNode) compute.State {
	capacity, _ := compute.Of(node)
	return capacity.State
}

func (c *Client) setOwnOffer(ctx context.Context, offer *bool) (*api.OfferOutcome, error) {
	trees, err := fetcher{c}.Read(ctx, mib.Self, []*yang.Table{yang.TableFor[*yang.ComputeLocal]()})
	if err != nil {
		return nil, err
	}
	local := mib.Get(trees[0], &yang.ComputeLocal{})
	if local == nil {
		return nil, answer.Errorf(api.ErrWrongServer, "the server is no agent; name the nodes")
	}

	op := mib.Merge.Op(&yang.ComputeConfig{Offer: offer})
	if offer == nil {
		op.Verb, op.Column = mib.Remove, yang.ColumnFor[*yang.ComputeConfig]("offer")
	}
	if err := c.write(ctx, op); err != nil {
		return nil, err
	}
	return offered(offer, []string{local.GetName()}), nil
}

func offered(offer *bool, nodes []string) *api.OfferOutcome {
	state := "Offered as their settings say"
	switch {
	case offer == nil:
	case *offer:
		state = "Offered"
	default:
		state = "No longer offered"
	}
	return &api.OfferOutcome{Summary: state + ": " + hostlist.Compress(nodes), Nodes: nodes}
}

// partlyOffered names the nodes by what became of them. It has the code of the first failure.
func partlyOffered(offer *bool, parts []fabric.Part, failures []error) error {
	var done, causes, sentences []string
	failed := map[string][]string{}
	for i, part := range parts {
		if failures[i] == nil {
			done = append(done, part.Node.Label())
			continue
		}

		cause := failures[i].Error()
		if failed[cause] == nil {
			causes = append(causes, cause)
		}
		failed[cause] = append(failed[cause], part.Node.Label())
	}

	for _, cause := range causes {
		sentences = append(sentences, fmt.Sprintf("failed for %s: %s", hostlist.Compress(failed[cause]), cause))
	}
	message := strings.Join(sentences, "; ")
	if len(done) > 0 {
		message += ". " + offered(offer, done).Summary
	}

	code, _ := errors.AsType[api.Code](cmp.Or(failures...))
	return answer.Errorf(code, "%s", message)
}
