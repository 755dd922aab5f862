package kube

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/rackvane/rackvane/cmd/internal/adapter"
)

const (
	taintKey    = "rackvane/unfit"
	taintEffect = "NoSchedule"
	// reasonAnnotation says why, which a taint's value has no room for.
	reasonAnnotation = "rackvane/reason"
)

type taint map[string]any

func (t taint) isOurs() bool { return t["key"] == taintKey && t["effect"] == taintEffect }

// mark returns the reason for our taint, if the node has it.
func (n *node) mark() string {
	if !slices.ContainsFunc(n.Spec.Taints, taint.isOurs) {
		return ""
	}
	return cmp.Or(n.Annotations[reasonAnnotation], adapter.MarkPrefix+"tainted")
}

// TakeOut implements adapter.Scheduler. The node's running pods stay.
func (c *Cluster) TakeOut(ctx context.Context, name, reason string) error {
	return c.setTaint(ctx, name, &reason)
}

// PutBack implements adapter.Scheduler.
func (c *Cluster) PutBack(ctx context.Context, name string) error {
	return c.setTaint(ctx, name, nil)
}

// setTaint adds our taint or, with no reason, removes it. To server-side apply a node's taints
// are one value with one owner, so this patches the version of the list that it has just read.
func (c *Cluster) setTaint(ctx context.Context, name string, reason *string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := c.api.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		read, err := decode[node](object)
		if err != nil {
			return err
		}

		taints := slices.DeleteFunc(read.object.Spec.Taints, taint.isOurs)
		if reason != nil {
			taints = append(taints, taint{"key": taintKey, "effect": taintEffect})
		}
		return c.patch(ctx, name, types.MergePatchType, metav1.PatchOptions{}, map[string]any{
			"metadata": map[string]any{"resourceVersion": object.GetResourceVersion(), "annotations": map[string]any{reasonAnnotation: reason}},
			"spec":     map[string]any{"taints": taints},
		})
	})
}
