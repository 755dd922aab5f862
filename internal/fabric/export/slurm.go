package export

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/text"
)

// Slurm returns topology.conf, for the plug-in topology/tree.
func (t *Tree) Slurm() ([]byte, error) {
	conf := t.heading()
	for _, b := range t.branches {
		if b.hosts != nil {
			conf = fmt.Appendf(conf, "SwitchName=%s Nodes=%s\n", b.name, hostList(b.hosts))
		} else {
			conf = fmt.Appendf(conf, "SwitchName=%s Switches=%s\n", b.name, hostList(b.children))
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
		only.Tree.Switches = append(only.Tree.Switches, node{b.name, hostList(b.children), hostList(b.hosts)})
	}
	document, err := yaml.Marshal([]topology{only})
	return append(t.heading(), document...), err
}

// Slurm 22.05 takes a range only at the end of a name.
var numbered = regexp.MustCompile(`^(.*\D)(\d{1,9})$`)

// hostList folds names into Slurm's ranges, such as gpu[01-03,07].
func hostList(names []string) string {
	type series struct {
		prefix string
		digits int
	}
	var parts []string
	numbers := map[series][]int{}
	for _, name := range names {
		if match := numbered.FindStringSubmatch(name); match == nil {
			parts = append(parts, name)
		} else {
			n, _ := strconv.Atoi(match[2])
			s := series{match[1], len(match[2])}
			numbers[s] = append(numbers[s], n)
		}
	}
	for s, all := range numbers {
		slices.Sort(all)
		var runs []string
		for first := 0; first < len(all); {
			last := first
			for last+1 < len(all) && all[last+1] == all[last]+1 {
				last++
			}
			run := fmt.Sprintf("%0*d", s.digits, all[first])
			if last > first {
				run += fmt.Sprintf("-%0*d", s.digits, all[last])
			}
			runs, first = append(runs, run), last+1
		}
		if len(all) == 1 {
			parts = append(parts, s.prefix+runs[0])
		} else {
			parts = append(parts, s.prefix+"["+strings.Join(runs, ",")+"]")
		}
	}
	slices.SortFunc(parts, text.CompareNatural)
	return strings.Join(parts, ",")
}
