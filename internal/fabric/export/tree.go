// Package export writes a fabric for other programs. Each export is valid for
// its reader, or is refused with the cause.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
)

const maxNameBytes = 63 // That of a Kubernetes label's value; Slurm takes 64.

var (
	hostName   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
	unfitInner = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
)

// ErrNamesakes is matched by the error for two hosts that would have one name.
var ErrNamesakes = errors.New("rename one")

// A Tree is the fabric's groups that hold compute, as a scheduler sees them.
type Tree struct {
	branches []*branch // Children before their parents.
	hosts    []host
	// ungrouped counts the compute nodes that no known cable leads to.
	ungrouped int
}

type branch struct {
	name     string
	parent   *branch
	children []string
	hosts    []string
}

type host struct {
	*fabric.Node
	name   string
	branch *branch
}

// NewTree returns a fabric's tree. Hosts go by their short names unless
// fullNames is set. Stale ones stay: a scheduler knows by itself what is down.
func NewTree(f *fabric.Fabric, fullNames bool) (*Tree, error) {
	t, branches, owners := new(Tree), map[*fabric.Group]*branch{}, map[string]*fabric.Node{}
	for _, machine := range machines(f) {
		if machine.group == nil {
			t.ungrouped++
			continue
		}

		name := machine.GetName()
		if !fullNames {
			name = names.Short(name)
		}
		if !hostName.MatchString(name) {
			return nil, fmt.Errorf("node %s is named %q, which is no host name; set name in its agent's settings", machine.GetId(), machine.GetName())
		}
		if other := owners[names.Fold(name)]; other != nil {
			return nil, fmt.Errorf("nodes %s and %s are both named %s; %w", other.GetId(), machine.GetId(), name, ErrNamesakes)
		}
		owners[names.Fold(name)] = machine.Node

		for group := machine.group; group != nil && branches[group] == nil; group = group.Parent {
			branches[group] = new(branch)
		}
		b := branches[machine.group]
		b.hosts = append(b.hosts, name)
		t.hosts = append(t.hosts, host{Node: machine.Node, name: name, branch: b})
	}

	if len(t.hosts) == 0 {
		return nil, errors.New("no compute node has a known cable; see 'rackvane topology'")
	}

	taken := map[string]bool{}
	for _, group := range f.Groups {
		b := branches[group]
		if b == nil {
			continue
		}
		b.name = switchName(group, taken)
		t.branches = append(t.branches, b)
		b.parent = branches[group.Parent]
		if b.parent != nil {
			b.parent.children = append(b.parent.children, b.name)
		}
	}
	return t, nil
}

type machine struct {
	*fabric.Node
	group *fabric.Group // Of level 1, or nil.
}

// machines returns the compute nodes. One that stands for others gives way to
// them, and they take its place in the fabric.
func machines(f *fabric.Fabric) []machine {
	var all []machine
	standsFor := map[string]bool{}
	for _, n := range f.Nodes {
		group := n.Group
		if egress := f.Node(n.GetMemberOf()); egress != nil {
			standsFor[egress.GetId()] = true
			group = cmp.Or(group, egress.Group)
		}

		// Only a leaf group holds hosts, and a node that stands for them may be in none.
		if n.Computes() && (group == nil || group.GetLevel() == 1) {
			all = append(all, machine{Node: n, group: group})
		}
	}
	return slices.DeleteFunc(all, func(m machine) bool { return standsFor[m.GetId()] })
}

// switchName fits a group's name to both Slurm and Kubernetes. It is only a
// label to them, so unlike a host's it may be changed.
func switchName(group *fabric.Group, taken map[string]bool) string {
	name := strings.Trim(unfitInner.ReplaceAllString(group.GetName(), "-"), "._-")
	if taken[name] {
		name = fmt.Sprintf("%s-level%d", name, group.GetLevel())
	}
	if taken[name] || !hostName.MatchString(name) {
		name = strings.TrimLeft(text.Truncate(name, maxNameBytes-len(group.GetId())-1)+"-"+group.GetId(), "-")
	}
	taken[name] = true
	return name
}

func (t *Tree) heading() []byte {
	heading := []byte("# Written by rackvane from the cabling that LLDP shows.\n")
	if t.ungrouped > 0 {
		heading = fmt.Appendf(heading, "# Compute nodes left out, with no known cable: %d.\n", t.ungrouped)
	}
	return heading
}
