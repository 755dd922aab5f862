package rdma

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane/internal/text"
)

// MaxServiceBytes is the longest name of a service that the model can index.
const MaxServiceBytes = 48

// A Rule names the service of the processes that it matches. Cgroup and Process
// are regular expressions; where both are given, both must match.
type Rule struct {
	// Name may use ${1} and so on, for the groups of Cgroup or else of Process.
	Name string `mapstructure:"name"`
	// Cgroup is looked for in the paths of the process's control groups.
	Cgroup string `mapstructure:"cgroup"`
	// Process is looked for in its name, of which Linux keeps 15 bytes, or in the
	// name of the kernel module that owns the QP.
	Process string `mapstructure:"process"`
}

// A Namer names services by the first rule that matches, or else by their process.
type Namer struct{ rules []rule }

type rule struct {
	name            string
	cgroup, process *regexp.Regexp
}

type owner struct {
	pid        uint32
	kernelName string
}

// NewNamer checks the rules.
func NewNamer(rules []Rule) (*Namer, error) {
	n := &Namer{rules: make([]rule, len(rules))}
	for i, r := range rules {
		if r.Name == "" || r.Cgroup+r.Process == "" {
			return nil, fmt.Errorf("rule %d needs a name, and a cgroup or a process", i+1)
		}
		cgroup, cgroupErr := regexp.Compile(r.Cgroup)
		process, processErr := regexp.Compile(r.Process)
		if err := cmp.Or(cgroupErr, processErr); err != nil {
			return nil, fmt.Errorf("rule %d (%s) takes regular expressions, in which .* is the wildcard: %w", i+1, r.Name, err)
		}
		n.rules[i] = rule{r.Name, cgroup, process}
	}
	return n, nil
}

// ServiceName makes a name from outside fit for the model.
func ServiceName(name string) string {
	return cmp.Or(text.Shorten(text.Clean(name), MaxServiceBytes), "unknown")
}

func (n *Namer) name(root string, o owner) string {
	process, cgroups := o.kernelName, []string{""}
	if o.pid != 0 {
		process, cgroups = describe(root, int(o.pid))
	}
	for _, r := range n.rules {
		for _, cgroup := range cgroups {
			if !r.cgroup.MatchString(cgroup) || !r.process.MatchString(process) {
				continue
			}
			pattern, subject := r.process, process
			if r.cgroup.NumSubexp() > 0 {
				pattern, subject = r.cgroup, cgroup
			}
			return ServiceName(string(pattern.ExpandString(nil, r.name, subject, pattern.FindStringSubmatchIndex(subject))))
		}
	}
	return ServiceName(process)
}

// describe returns nothing for a process that has gone. The kernel records the
// thread that made a QP, whose name may not be its process's.
func describe(root string, thread int) (name string, cgroups []string) {
	fs, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return "", nil
	}
	p, err := fs.Proc(thread)
	if err != nil {
		return "", nil
	}
	if status, err := p.NewStatus(); err == nil {
		if leader, err := fs.Proc(status.TGID); err == nil {
			p = leader
		}
	}
	name, _ = p.Comm()
	groups, _ := p.Cgroups()
	for _, group := range groups {
		cgroups = append(cgroups, group.Path)
	}
	if len(cgroups) == 0 {
		cgroups = []string{""}
	}
	return name, cgroups
}
