package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/internal/fabric/names"
)

type labels = map[string]string

// A labelExport is what 'export nfd' last gave.
type labelExport struct {
	hosts map[string][]labelledHost // By names.Stem.
	// whole is false while a target is silent, so that a host may be missing for that alone.
	whole bool
	err   error
}

type labelledHost struct {
	name   string
	labels labels
}

// Follow keeps the latest labels at hand, until ctx ends. Without it, none is written.
func (c *Cluster) Follow(ctx context.Context, server *client.Client, question api.ExportNFD) {
	question.FullNames = true
	for document, err := range client.Watch(ctx, server, question) {
		if err != nil {
			c.export.Store(&labelExport{err: err})
		} else {
			c.export.Store(parseExport(document))
		}
	}
}

func parseExport(document *api.Document) *labelExport {
	export := &labelExport{hosts: map[string][]labelledHost{}, whole: len(document.Silent) == 0}
	for decoder := yaml.NewDecoder(bytes.NewReader(document.Content)); ; {
		var feature struct{ Metadata, Spec struct{ Labels labels } }
		switch err := decoder.Decode(&feature); {
		case errors.Is(err, io.EOF):
			return export
		case err != nil:
			return &labelExport{err: err}
		}

		host := labelledHost{name: feature.Metadata.Labels["nfd.node.kubernetes.io/node-name"], labels: feature.Spec.Labels}
		export.hosts[names.Stem(host.name)] = append(export.hosts[names.Stem(host.name)], host)
	}
}

// of returns the labels that a node should have, which may be none, if that is known.
func (e *labelExport) of(node string) (_ labels, isKnown bool) {
	var matches []labels
	for _, host := range e.hosts[names.Stem(node)] {
		if host.name == node {
			return host.labels, true
		}
		if names.Same(host.name, node) {
			matches = append(matches, host.labels)
		}
	}

	if len(matches) == 1 {
		return matches[0], true
	}
	return nil, len(matches) == 0 && e.whole
}

// labelWrites has none while the server is away or starting. Its error does not hold the writes up.
func (c *Cluster) labelWrites(nodes []*node) (writes []write, _ error) {
	export := c.export.Load()
	switch {
	case export == nil, errors.Is(export.err, api.ErrNotReady), errors.Is(export.err, api.ErrUnreachable), errors.Is(export.err, api.ErrTimeout):
		return nil, nil
	case export.err != nil:
		return nil, fmt.Errorf("the labels stay as they are: %w", export.err)
	}

	var disputes []error
	for _, n := range nodes {
		wanted, isKnown := export.of(n.Name)
		if !isKnown {
			continue
		}

		ours, others := n.labelsByOwner()
		free := labels{}
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			switch value, isTaken := others[key]; {
			case !isTaken:
				free[key] = wanted[key]
			case value != wanted[key]:
				disputes = append(disputes, fmt.Errorf("somebody else has given %s the label %s=%s, where the fabric has %s; remove it", n.Name, key, value, wanted[key]))
			}
		}

		if !maps.Equal(free, ours) {
			writes = append(writes, c.labelWrite(n, free))
		}
	}
	return writes, adapter.Summary(disputes)
}

// labelWrite also removes those of our labels that are no longer wanted.
func (c *Cluster) labelWrite(n *node, wanted labels) write {
	object, metadata := n.applied()
	if len(wanted) > 0 {
		metadata["labels"] = wanted
	}
	return write{node: n.Name, what: "labels", send: func(ctx context.Context) error {
		return c.patch(ctx, n.Name, types.ApplyPatchType, metav1.PatchOptions{}, object)
	}}
}

// labelsByOwner parts a node's labels into those that only we have set, and the rest.
func (n *node) labelsByOwner() (ours, others labels) {
	onlyOurs := map[string]bool{}
	for _, entry := range n.ManagedFields {
		var fields struct {
			Metadata struct {
				Labels map[string]struct{} `json:"f:labels"`
			} `json:"f:metadata"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &fields) != nil {
			continue
		}

		for field := range fields.Metadata.Labels {
			key := strings.TrimPrefix(field, "f:")
			_, hasOwner := onlyOurs[key]
			onlyOurs[key] = !hasOwner && entry.Manager == fieldManager
		}
	}

	ours, others = labels{}, labels{}
	for key, value := range n.Labels {
		if onlyOurs[key] {
			ours[key] = value
		} else {
			others[key] = value
		}
	}
	return ours, others
}
