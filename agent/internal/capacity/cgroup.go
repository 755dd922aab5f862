package capacity

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// controlGroups locates the agent's own control groups, of version 1 or 2.
type controlGroups struct {
	mount string
	// paths holds the group of each version 1 controller, and of version 2 under "".
	paths map[string]string
}

func readControlGroups(root string) controlGroups {
	g := controlGroups{filepath.Join(root, "sys/fs/cgroup"), map[string]string{}}
	for line := range strings.Lines(optionalText(root, "proc/self/cgroup")) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 {
			for controller := range strings.SplitSeq(fields[1], ",") {
				g.paths[controller] = fields[2]
			}
		}
	}
	return g
}

// lineage yields a controller's group and its ancestors. In a container only
// the last may exist: the mount point, which is then the container's own group.
func (g controlGroups) lineage(controller string) iter.Seq[string] {
	return func(yield func(string) bool) {
		group, ok := g.paths[controller]
		for group = path.Join("/", group); ok && yield(group); group = path.Dir(group) {
			ok = group != "/"
		}
	}
}

// A quota is a limit on a group's CPU time. The zero value is no limit.
type quota struct {
	group string
	cpus  float64
	used  float64 // seconds, so far
}

// quota returns the tightest limit, and of equal ones the outermost.
func (g controlGroups) quota() quota {
	var tightest quota
	consider := func(group string, allowed, period float64, used func() float64) {
		if allowed > 0 && period > 0 && (tightest.cpus == 0 || allowed/period <= tightest.cpus) {
			tightest = quota{group: group, cpus: allowed / period, used: used()}
		}
	}

	// cgroup v2.
	for group := range g.lineage("") {
		var allowed, period float64 // "max" leaves them zero
		_, _ = fmt.Sscan(optionalText(g.mount, group, "cpu.max"), &allowed, &period)
		consider(group, allowed, period, func() (microseconds float64) {
			_, _ = fmt.Sscanf(optionalText(g.mount, group, "cpu.stat"), "usage_usec %f", &microseconds)
			return microseconds / 1e6
		})
	}

	// cgroup v1.
	for group := range g.lineage("cpu") {
		allowed, _ := readNumber(g.mount, "cpu", group, "cpu.cfs_quota_us")
		period, _ := readNumber(g.mount, "cpu", group, "cpu.cfs_period_us")
		consider(group, allowed, period, func() float64 {
			nanoseconds, _ := readNumber(g.mount, "cpuacct", group, "cpuacct.usage")
			return nanoseconds / 1e9
		})
	}

	return tightest
}

// A cpuset is a list of CPUs such as "0-3,8". The empty one has them all.
type cpuset string

func (g controlGroups) cpuset() cpuset {
	for group := range g.lineage("cpuset") {
		dir := filepath.Join(g.mount, "cpuset", group)
		if list := cmp.Or(optionalText(dir, "cpuset.effective_cpus"), optionalText(dir, "cpuset.cpus")); list != "" {
			return cpuset(list)
		}
	}
	for group := range g.lineage("") {
		if list := optionalText(g.mount, group, "cpuset.cpus.effective"); list != "" {
			return cpuset(list)
		}
	}
	return ""
}

// of returns the CPUs that are in the set.
func (s cpuset) of(cpus map[int64]procfs.CPUStat) map[int64]procfs.CPUStat {
	var ranges [][2]int64
	size := int64(0)
	for item := range strings.SplitSeq(string(s), ",") {
		var first, last int64
		if n, _ := fmt.Sscanf(item, "%d-%d", &first, &last); n > 0 {
			ranges = append(ranges, [2]int64{first, max(first, last)})
			size += max(first, last) - first + 1
		}
	}

	// LXCFS shows a container only its own CPUs, numbered from zero.
	if size == 0 || size >= int64(len(cpus)) {
		return cpus
	}

	maps.DeleteFunc(cpus, func(id int64, _ procfs.CPUStat) bool {
		return !slices.ContainsFunc(ranges, func(r [2]int64) bool { return r[0] <= id && id <= r[1] })
	})
	return cpus
}
