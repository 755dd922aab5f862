package export

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/fabric"
)

// The keys are Topograph's, so that what is written for its labels works on ours.
const (
	tierLabel   = "fabric.topograph.run/tier-%d"
	domainLabel = "accelerator.topograph.run/domain"
)

// tiers returns the names of the groups that hold a host, the smallest first.
func (h host) tiers() (names []string) {
	for b := h.branch; b != nil; b = b.parent {
		names = append(names, b.name)
	}
	return names
}

// FeatureFile returns one node's labels, for Node Feature Discovery's features.d.
func (t *Tree) FeatureFile(n *fabric.Node) ([]byte, error) {
	for _, h := range t.hosts {
		if h.GetId() != n.GetId() {
			continue
		}
		var file []byte
		for tier, name := range h.tiers() {
			file = fmt.Appendf(file, tierLabel+"=%s\n", tier, name)
		}
		if h.domain() != "" {
			file = fmt.Appendf(file, "%s=%s\n", domainLabel, h.domain())
		}
		return file, nil
	}
	return nil, fmt.Errorf("%s is no compute node with a host name of its own, so it has no labels", n.Label())
}

// NodeFeatures returns every host's labels, as NodeFeature objects for kubectl.
func (t *Tree) NodeFeatures() ([]byte, error) {
	objects := bytes.NewBuffer(t.heading())
	encoder := yaml.NewEncoder(objects)
	encoder.SetIndent(2)

	for _, h := range t.hosts {
		name := strings.ToLower(h.name)
		if strings.Contains(name, "_") {
			return nil, fmt.Errorf("%s cannot be a Kubernetes node's name; set name in its agent's settings", h.name)
		}

		labels := map[string]string{}
		for tier, group := range h.tiers() {
			labels[fmt.Sprintf(tierLabel, tier)] = group
		}
		if h.domain() != "" {
			labels[domainLabel] = h.domain()
		}

		err := encoder.Encode(map[string]any{
			"apiVersion": "nfd.k8s-sigs.io/v1alpha1",
			"kind":       "NodeFeature",
			"metadata":   map[string]any{"name": "rackvane-" + name, "labels": map[string]string{"nfd.node.kubernetes.io/node-name": name}},
			"spec":       map[string]any{"labels": labels, "features": struct{}{}},
		})
		if err != nil {
			return nil, err
		}
	}

	err := encoder.Close()
	return objects.Bytes(), err
}
