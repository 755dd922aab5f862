package client

import (
	"context"
	"slices"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/qppolicy"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// SetQPPolicy changes the policy of all nodes, or the overrides of some, and returns once
// that is stored. A controller passes it to each of its domains.
func (c *Client) SetQPPolicy(ctx context.Context, request api.QPPolicySet) (*api.QPPolicyOutcome, error) {
	policy, err := qppolicy.Parse(rackvane.QPPolicy{
		Threshold: request.Threshold, Hysteresis: request.Hysteresis, Mode: request.Mode, Protected: request.Protected,
	})
	if err != nil {
		return nil, answer.Errorf(api.ErrInvalid, "%s", strings.ReplaceAll(err.Error(), "qp-cache.", ""))
	}
	if request.Protected != nil {
		policy.Protected = new(policy.GetProtected()) // An empty list replaces the old one too.
	}
	if policy.Threshold == nil && policy.Hysteresis == nil && policy.Mode == 0 && policy.Protected == nil {
		return nil, answer.Errorf(api.ErrInvalid, "nothing to set; give `threshold`, `hysteresis`, `mode` or `protected`")
	}

	if request.Nodes == "" {
		return c.changeQPPolicy(ctx, "The policy is stored", mib.Merge.Op(policy))
	}

	s, nodes, err := c.readOverrides(ctx, request.Nodes)
	if err != nil {
		return nil, err
	}

	var ops []mib.Op
	for _, node := range nodes {
		ops = append(ops, mib.Merge.Op(&yang.QpCacheOverride{
			Node: &node, Threshold: policy.Threshold, Hysteresis: policy.Hysteresis, Mode: policy.Mode, Protected: policy.Protected,
		}))
	}
	return c.changeQPPolicy(ctx, "The override is stored: "+hostlist.Compress(nodes)+mention("With no known RDMA NIC yet", withoutNIC(s, nodes)), ops...)
}

// ResetQPPolicy removes what SetQPPolicy has stored.
func (c *Client) ResetQPPolicy(ctx context.Context, request api.QPPolicyReset) (*api.QPPolicyOutcome, error) {
	if request.Nodes == "" {
		s, err := c.readQPPolicy(ctx)
		if err != nil {
			return nil, err
		}

		ops := []mib.Op{mib.Remove.Op(&yang.QpCachePolicy{})}
		for selection := range mib.All[*yang.QpCacheSelection](s) {
			ops = append(ops, mib.Remove.Op(selection))
		}
		return c.changeQPPolicy(ctx, "The stored policy is removed", ops...)
	}

	s, nodes, err := c.readOverrides(ctx, request.Nodes)
	if err != nil {
		return nil, err
	}

	// A controller shows only what all its domains have, so a row that is not seen is removed too.
	var (
		ops    []mib.Op
		unseen []string
	)
	for _, node := range nodes {
		row := &yang.QpCacheOverride{Node: &node}
		ops = append(ops, mib.Remove.Op(row))
		if mib.Get(s, row) == nil {
			unseen = append(unseen, node)
		}
	}
	return c.changeQPPolicy(ctx, "Without an override: "+hostlist.Compress(nodes)+mention("None was listed for", unseen), ops...)
}

func (c *Client) changeQPPolicy(ctx context.Context, summary string, ops ...mib.Op) (*api.QPPolicyOutcome, error) {
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}
	return &api.QPPolicyOutcome{Summary: summary}, nil
}

func (c *Client) readQPPolicy(ctx context.Context) (*mib.Snapshot, error) {
	trees, err := fetcher{c}.Read(ctx, mib.Self, []*yang.Table{
		yang.TableFor[*yang.QpCacheOverride](), yang.TableFor[*yang.QpCacheSelection](),
		yang.TableFor[*yang.QpCacheNic](), yang.TableFor[*yang.TopologyTotals](),
	})
	if err != nil {
		return nil, err
	}
	return trees[0], nil
}

// readOverrides also returns the key of each node in a host list.
func (c *Client) readOverrides(ctx context.Context, list string) (s *mib.Snapshot, nodes []string, err error) {
	if s, err = c.readQPPolicy(ctx); err != nil {
		return nil, nil, err
	}
	if mib.Get(s, &yang.TopologyTotals{}) == nil {
		return nil, nil, answer.Errorf(api.ErrWrongServer, "an agent has one policy, and no overrides; leave out `node`, or ask its collector")
	}

	var spelled []string
	for row := range mib.All[*yang.QpCacheOverride](s) {
		spelled = append(spelled, row.GetNode())
	}
	nodes, err = keysOf(list, spelled)
	return s, nodes, err
}

func withoutNIC(s *mib.Snapshot, nodes []string) []string {
	var known names.Index[bool]
	for nic := range mib.All[*yang.QpCacheNic](s) {
		known.Put(nic.GetNode(), nic.GetNodeName(), true)
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return len(known.Matches(node)) > 0 })
}
