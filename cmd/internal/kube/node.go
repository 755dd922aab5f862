package kube

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// A node is what is read of a v1.Node.
type node struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Unschedulable bool `json:"unschedulable"`
		// Taints stay whole, since the list is written back.
		Taints []taint `json:"taints"`
	} `json:"spec"`
	Status struct {
		Conditions  []condition                  `json:"conditions"`
		Allocatable map[string]resource.Quantity `json:"allocatable"`
	} `json:"status"`
}

type condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

// condition returns the zero value if the node has none of that type.
func (n *node) condition(conditionType string) condition {
	for _, c := range n.Status.Conditions {
		if c.Type == conditionType {
			return c
		}
	}
	return condition{}
}

// allocatable sums some of a node's resources.
func (n *node) allocatable(resources []string) (sum int) {
	for _, name := range resources {
		amount := n.Status.Allocatable[name]
		sum += int(amount.Value())
	}
	return sum
}

// closed says why no pod starts on a node. Others' taints are no such reason: GPU nodes
// commonly have one, which their pods tolerate.
func (n *node) closed() string {
	switch ready := n.condition("Ready").Status; {
	case n.Spec.Unschedulable:
		return "cordoned"
	case ready == metav1.ConditionFalse, ready == metav1.ConditionUnknown:
		return "not ready"
	}
	return ""
}

// patch writes to a node, and has the mirror show the outcome at once.
func (c *Cluster) patch(ctx context.Context, name string, kind types.PatchType, options metav1.PatchOptions, body any, subresource ...string) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}

	options.FieldManager = fieldManager
	written, err := c.api.Patch(ctx, name, kind, content, options, subresource...)
	if err != nil {
		return err
	}
	return c.nodes.take(watch.Modified, written)
}
