package slurm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
)

const (
	// strayLeaf holds the nodes that Slurm has and the fabric lacks, which would else get no job.
	strayLeaf = "not-in-fabric"
	// strayRoot joins it to a fabric of one leaf.
	strayRoot = "whole-cluster"
)

// A tree is the switches of a topology.conf, or of 'scontrol show topology'.
type tree struct {
	comments []string
	switches []*treeSwitch
}

// A treeSwitch has either nodes or children.
type treeSwitch struct {
	name            string
	nodes, children []string
}

func parseTree(conf string) (*tree, error) {
	t := new(tree)
	for line := range strings.Lines(conf) {
		if strings.HasPrefix(line, "#") {
			t.comments = append(t.comments, line)
			continue
		}

		values := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(field, "=")
			values[key] = value
		}
		if values["SwitchName"] == "" {
			continue
		}

		var err error
		s := &treeSwitch{name: values["SwitchName"]}
		if values["Switches"] != "" {
			s.children, err = hostlist.Expand(values["Switches"])
		} else if values["Nodes"] != "" {
			s.nodes, err = hostlist.Expand(values["Nodes"])
		}
		if err != nil {
			return nil, fmt.Errorf("switch %s: %w", s.name, err)
		}
		t.switches = append(t.switches, s)
	}
	return t, nil
}

// fit spells the nodes as Slurm does, and gives a leaf to those of Slurm's that have none.
func (t *tree) fit(slurmNames []string) {
	var directory names.Index[string]
	for _, name := range slurmNames {
		directory.Put(name, name, name)
	}

	placed := map[string]bool{}
	for _, s := range t.switches {
		for i, name := range s.nodes {
			if found := directory.Matches(name); len(found) == 1 {
				s.nodes[i], placed[found[0]] = found[0], true
			}
		}
	}

	strays := slices.DeleteFunc(slices.Clone(slurmNames), func(name string) bool { return placed[name] })
	if len(strays) == 0 {
		return
	}

	roots := t.roots()
	t.switches = slices.Insert(t.switches, 0, &treeSwitch{name: strayLeaf, nodes: strays})
	switch {
	case len(roots) != 1: // They belong to no tree more than to another.
	case roots[0].children != nil:
		roots[0].children = append(roots[0].children, strayLeaf)
	default:
		t.switches = append(t.switches, &treeSwitch{name: strayRoot, children: []string{roots[0].name, strayLeaf}})
	}
}

func (t *tree) roots() []*treeSwitch {
	isChild := map[string]bool{}
	for _, s := range t.switches {
		for _, name := range s.children {
			isChild[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.switches), func(s *treeSwitch) bool { return isChild[s.name] })
}

func (t *tree) String() string {
	lines := slices.Clone(t.comments)
	for _, s := range t.switches {
		if s.children != nil {
			lines = append(lines, fmt.Sprintf("SwitchName=%s Switches=%s\n", s.name, hostlist.Compress(s.children)))
		} else {
			lines = append(lines, fmt.Sprintf("SwitchName=%s Nodes=%s\n", s.name, hostlist.Compress(s.nodes)))
		}
	}
	return strings.Join(lines, "")
}

// agrees reports whether two trees put some nodes, and all switches, under the same switches.
func (t *tree) agrees(other *tree, nodes []string) bool {
	return maps.Equal(t.parents(nodes), other.parents(nodes))
}

func (t *tree) parents(nodes []string) map[string]string {
	parents := map[string]string{}
	for _, name := range nodes {
		parents["node "+name] = ""
	}

	for _, s := range t.switches {
		for _, name := range s.children {
			parents["switch "+name] = s.name
		}
		for _, name := range s.nodes {
			if _, counts := parents["node "+name]; counts {
				parents["node "+name] = s.name
			}
		}
	}
	return parents
}
