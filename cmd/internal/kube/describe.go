package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
)

const (
	// writingTime is a round's share for labels and conditions. What is left waits for
	// the next, so that a large cluster's first labels delay neither reports nor taints.
	writingTime = 10 * time.Second
	writers     = 8
)

// A write brings one thing about one node up to date.
type write struct {
	node, what string
	send       func(context.Context) error
}

// Describe implements adapter.Describer.
func (c *Cluster) Describe(ctx context.Context, judged []api.JudgedNode) error {
	nodes := c.sortedNodes()
	labelling, problem := c.labelWrites(nodes)
	return errors.Join(problem, c.send(ctx, slices.Concat(c.conditionWrites(nodes, judged), labelling)))
}

func (c *Cluster) send(ctx context.Context, writes []write) error {
	var group errgroup.Group
	group.SetLimit(writers)

	failures, start := make([]error, len(writes)), time.Now()
	for i, w := range writes {
		if time.Since(start) > writingTime {
			c.cfg.Log.Info("more nodes are written in the next round", "done", i, "left", len(writes)-i)
			break
		}

		group.Go(func() error {
			if err := w.send(ctx); err != nil {
				failures[i] = fmt.Errorf("the %s of %s cannot be set: %w", w.what, w.node, err)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), adapter.Summary(failures))
}

// applied returns the start of an object for server-side apply. With the UID, that cannot
// bring back a node that has just been deleted.
func (n *node) applied() (object, metadata map[string]any) {
	metadata = map[string]any{"name": n.Name, "uid": n.UID}
	return map[string]any{"apiVersion": "v1", "kind": "Node", "metadata": metadata}, metadata
}
