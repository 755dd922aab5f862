package export

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
)

// Slurm returns topology.conf, for the plug-in topology/tree.
func (t *Tree) Slurm() ([]byte, error) {
	conf := t.heading()
	for _, b := range t.branches {
		if b.hosts != nil {
			conf = fmt.Appendf(conf, "SwitchName=%s Nodes=%s\n", b.name, hostlist.Compress(b.hosts))
		} else {
			conf = fmt.Appendf(conf, "SwitchName=%s Switches=%s\n", b.name, hostlist.Compress(b.children))
		}
	}
	return conf, nil
}

// SlurmYAML returns topology.yaml, which Slurm reads from 25.05 on.
func (t *Tree) SlurmYAML() ([]byte, error) {
	type node struct {
		Switch   string `yaml:"switch"`
		Children string `yaml:"children,omitempty"`
		Nodes    string `yaml:"nodes,omitempty"`
	}
	type topology struct {
		Name    string `yaml:"topology"`
		Default bool   `yaml:"cluster_default"`
		Tree    struct {
			Switches []node `yaml:"switches"`
		} `yaml:"tree"`
	}

	only := topology{Name: "rackvane", Default: true}
	for _, b := range slices.Backward(t.branches) {
		only.Tree.Switches = append(only.Tree.Switches, node{
			Switch:   b.name,
			Children: hostlist.Compress(b.children),
			Nodes:    hostlist.Compress(b.hosts),
		})
	}

	document, err := yaml.Marshal([]topology{only})
	return append(t.heading(), document...), err
}
