// Package kube is the adapter for Kubernetes. It uses client-go's dynamic client and
// small types of its own, which spares every build the types of all API groups.
package kube

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
)

const (
	// fieldManager is the owner of what is written, in managedFields.
	fieldManager = "rackvane"
	// requestsPerSecond bounds the first labelling of a large cluster.
	requestsPerSecond = 200

	placedAndNotEnded = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
)

// Config says what to look for in a cluster.
type Config struct {
	// GPUResources are the names under which pods request whole GPUs.
	GPUResources []string
	Log          *slog.Logger
	// Now is the clock. The default is time.Now.
	Now func() time.Time
}

// A Cluster is Kubernetes as an adapter.Scheduler.
type Cluster struct {
	cfg   Config
	api   dynamic.ResourceInterface // Of nodes.
	nodes *mirror[node]
	pods  *mirror[pod]

	export atomic.Pointer[labelExport]

	heard   time.Time            // When the server last judged the nodes.
	doubted map[string]time.Time // Since when it has not known a node's fitness.
}

// New returns a cluster that has not been read yet. The caller closes it.
func New(access *rest.Config, cfg Config) (*Cluster, error) {
	access = rest.CopyConfig(access)
	access.QPS, access.Burst = requestsPerSecond, requestsPerSecond
	client, err := dynamic.NewForConfig(access)
	if err != nil {
		return nil, err
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}

	nodes := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"})
	pods := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "pods"})
	return &Cluster{
		cfg:   cfg,
		api:   nodes,
		nodes: &mirror[node]{api: nodes},
		pods:  &mirror[pod]{api: pods, selector: placedAndNotEnded},
		heard: cfg.Now(),
	}, nil
}

// Close ends the watches.
func (c *Cluster) Close() {
	c.nodes.close()
	c.pods.close()
}

// Nodes implements adapter.Scheduler. A node's jobs are its pods that request GPUs.
func (c *Cluster) Nodes(ctx context.Context) ([]adapter.Node, error) {
	// A watch stays open and silent while the API server hangs, or has lost its etcd.
	if _, err := c.api.List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return nil, err
	}
	if err := c.nodes.follow(ctx); err != nil {
		return nil, fmt.Errorf("nodes: %w", err)
	}
	if err := c.pods.follow(ctx); err != nil {
		return nil, fmt.Errorf("pods: %w", err)
	}

	jobs := map[string][]api.Job{}
	pods := c.pods.all()
	for _, id := range slices.Sorted(maps.Keys(pods)) {
		p := pods[id]
		if job := p.job(id, c.cfg.GPUResources); job.GPUs > 0 {
			jobs[p.Spec.NodeName] = append(jobs[p.Spec.NodeName], job)
		}
	}

	var nodes []adapter.Node
	for _, n := range c.sortedNodes() {
		nodes = append(nodes, adapter.Node{
			Name: n.Name, Jobs: jobs[n.Name], GPUs: n.allocatable(c.cfg.GPUResources), Closed: n.closed(), Mark: n.mark(),
		})
	}
	return nodes, nil
}

func (c *Cluster) sortedNodes() (nodes []*node) {
	byName := c.nodes.all()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		nodes = append(nodes, byName[name])
	}
	return nodes
}
