package client

import (
	"context"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Forget takes nodes or cables out of the fabric as built, and returns once that is
// stored. What still works stays, and whatever comes back is remembered anew.
func (c *Client) Forget(ctx context.Context, request api.Forget) (*api.ForgetOutcome, error) {
	_, parts, err := answer.ReadBuilt(ctx, fetcher{c}, request.Nodes)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, answer.Errorf(api.ErrInvalid, "name what to forget, as NODE or NODE:PORT")
	}

	troubled, err := answer.ReadTroubled(ctx, fetcher{c})
	if err != nil {
		return nil, err
	}

	var ops []mib.Op
	for _, part := range parts {
		row := &yang.TopologyForget{Subject: new(fabric.Subject(part.Node.GetId(), part.Port))}
		if request.Reason != "" {
			row.Reason = new(text.Clean(request.Reason))
		}
		ops = append(ops, mib.Merge.Op(row))
	}
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}

	left, _, err := answer.ReadBuilt(ctx, fetcher{c}, "")
	if err != nil {
		return nil, err
	}
	return forgotten(parts, left, troubled), nil
}

// forgotten compares parts of the fabric as built with what is left of it. troubled has,
// by kind, the IDs of the nodes that had findings.
func forgotten(parts []fabric.Part, left *fabric.Fabric, troubled map[string]map[string]bool) *api.ForgetOutcome {
	accounted := map[string]bool{}
	for _, link := range left.Links {
		accounted[link.GetId()] = true
	}

	outcome := &api.ForgetOutcome{Nodes: []string{}, Links: []api.Cable{}}
	var staying []string
	for _, part := range parts {
		isGone := part.Port == "" && left.Node(part.Node.GetId()) == nil
		if isGone {
			outcome.Nodes = append(outcome.Nodes, part.Node.Label())
		}
		if isGone && troubled[health.FailedTarget][part.Node.GetId()] {
			outcome.FailedTargets = append(outcome.FailedTargets, part.Node.Label())
		}
		if !isGone && part.Port == "" && troubled[health.LostDevice][part.Node.GetId()] {
			outcome.DevicesOf = append(outcome.DevicesOf, part.Node.Label())
		}
		if !isGone && (part.Port == "" || slices.ContainsFunc(part.Links(), func(l *fabric.Link) bool { return isIn(left, l) })) {
			staying = append(staying, part.String())
		}

		for _, link := range part.Links() {
			if !accounted[link.GetId()] {
				accounted[link.GetId()] = true
				outcome.Links = append(outcome.Links, api.Cable{
					A: api.End{Node: link.A.Label(), Port: link.GetAPort()},
					B: api.End{Node: link.B.Label(), Port: link.GetBPort()},
				})
			}
		}
	}

	outcome.Summary = forgetSummary(outcome, staying)
	return outcome
}

func isIn(f *fabric.Fabric, link *fabric.Link) bool {
	n := f.Node(link.GetANode())
	return n != nil && slices.ContainsFunc(n.Links, func(other *fabric.Link) bool { return other.GetId() == link.GetId() })
}

func forgetSummary(outcome *api.ForgetOutcome, staying []string) string {
	var gone []string
	if len(outcome.Nodes) > 0 {
		gone = append(gone, hostlist.Compress(outcome.Nodes))
	}
	if len(outcome.Links) > 0 {
		gone = append(gone, text.Counted(len(outcome.Links), "cable"))
	}
	if len(outcome.DevicesOf) > 0 {
		gone = append(gone, "the lost devices of "+hostlist.Compress(outcome.DevicesOf))
	}

	summary := "Nothing was forgotten"
	if len(gone) > 0 {
		summary = "Forgotten: " + strings.Join(gone, " and ")
	}
	if len(staying) > 0 {
		summary += ". Still there, and so still remembered: " + hostlist.Compress(staying)
	}
	if len(outcome.FailedTargets) > 0 {
		summary += ". A target stays a finding until it is removed; see 'rackvane target remove': " + hostlist.Compress(outcome.FailedTargets)
	}
	return summary
}
