package rdma

import (
	"cmp"
	"path/filepath"
	"regexp"

	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane"

	"github.com/rackvane/rackvane/internal/faults"
	"github.com/rackvane/rackvane/yang"
)

var serviceName = yang.ColumnFor[*yang.QpCacheService]("name")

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

// A user is the process behind an owner, which may be one of its threads.
type user struct {
	service string
	pid     uint32
}

// NewNamer checks the rules, and returns a fault for each that is wrong.
func NewNamer(rules []rackvane.ServiceRule) (*Namer, error) {
	var found faults.List
	n := &Namer{rules: make([]rule, len(rules))}

	for i, r := range rules {
		cgroup, cgroupErr := regexp.Compile(r.Cgroup)
		process, processErr := regexp.Compile(r.Process)
		switch err := cmp.Or(cgroupErr, processErr); {
		case r.Name == "" || r.Cgroup+r.Process == "":
			found.Addf("rule %d needs a name, and a cgroup or a process", i+1)
		case err != nil:
			found.Addf("rule %d (%s) takes regular expressions, in which .* is the wildcard: %w", i+1, r.Name, err)
		}
		n.rules[i] = rule{name: r.Name, cgroup: cgroup, process: process}
	}
	return n, found.Err()
}

// ServiceName makes a name from outside fit for the model.
func ServiceName(name string) string {
	return cmp.Or(serviceName.Fit(name), "unknown")
}

func (n *Namer) identify(root string, o owner) user {
	if o.pid == 0 {
		return user{service: n.name(o.kernelName, []string{""})}
	}
	pid, process, cgroups := describe(root, int(o.pid))
	return user{service: n.name(process, cgroups), pid: uint32(pid)}
}

func (n *Namer) name(process string, cgroups []string) string {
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

// describe returns no name for a process that has gone. The kernel records the
// thread that made a QP, whose name may not be its process's.
func describe(root string, thread int) (pid int, name string, cgroups []string) {
	fs, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return thread, "", nil
	}
	p, err := fs.Proc(thread)
	if err != nil {
		return thread, "", nil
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
	return p.PID, name, cgroups
}
