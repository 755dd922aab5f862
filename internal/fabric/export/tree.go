// Package export writes a fabric for other programs. Each export is valid for
// its reader, or is refused with the cause.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

const maxNameBytes = 63 // That of a Kubernetes label's value; Slurm takes 64.

var (
	hostName   = pattern.New(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?$`)
	unfitInner = pattern.New(`[^A-Za-z0-9._-]+`)
)

// ErrNamesakes is matched by the error for two hosts that would have one name.
var ErrNamesakes = errors.New("rename one")

// catchAll names the leaf of the hosts whose place is not known.
const catchAll = "unplaced"

// A Tree is the fabric's groups that hold compute, as a scheduler sees them. All its
// hosts have the same number of levels above them.
type Tree struct {
	branches []*branch // Children before their parents.
	hosts    []host
	taken    map[string]bool // The branches' names.
	// leftOut counts the compute nodes that have no name of their own, and can be done without.
	leftOut int
	// nameless counts the InfiniBand adapters that are in no known host.
	nameless int
	networks []string
}

type branch struct {
	name     string
	height   int // 1 for a leaf.
	parent   *branch
	children []string
	hosts    []string
}

type host struct {
	*fabric.Node
	name   string
	branch *branch
}

// NewTree returns the tree of a network, as Fabric.On means that. Hosts go by their short names unless
// fullNames is set. Stale and lost ones stay: a scheduler knows by itself what is down.
func NewTree(whole *fabric.Fabric, network string, fullNames bool) (*Tree, error) {
	f := whole.On(network)
	t := &Tree{taken: map[string]bool{}, networks: f.NetworksMeant(network)}
	for _, n := range f.Nodes {
		if !n.IsSwitch() && n.IsSwept() && !n.MayCompute() {
			t.nameless++
		}
	}

	named, err := t.name(machines(f), fullNames)
	if err != nil {
		return nil, err
	}

	branches := t.grow(f, named)
	switch {
	case len(branches) == 0 && t.nameless > 0:
		return nil, errors.New("no InfiniBand adapter names its host; run rdma-ndd or the agent on the hosts, or give ibnetdiscover a node-name map")
	case len(branches) == 0:
		return nil, errors.New("no compute node has a known cable; see 'rackvane topology'")
	}
	roots := t.level()

	for _, m := range named {
		if branches[m.group] == nil {
			branches[m.group] = t.addCatchAll(roots)
		}
		b := branches[m.group]
		b.hosts = append(b.hosts, m.name)
		t.hosts = append(t.hosts, host{Node: m.Node, name: m.name, branch: b})
	}

	slices.SortStableFunc(t.branches, func(a, b *branch) int { return a.height - b.height })
	for _, b := range t.branches {
		if b.parent != nil {
			b.parent.children = append(b.parent.children, b.name)
		}
	}
	return t, nil
}

// name gives the machines their names. One with no known place is left out sooner than
// have the export refused, and so is one that is lost and has a namesake.
func (t *Tree) name(all []machine, fullNames bool) ([]machine, error) {
	owners := map[string]*machine{}
	for _, claim := range []int{cabled, lost, unplaced} {
		for i := range all {
			m := &all[i]
			if m.claim() != claim {
				continue
			}

			name := strings.TrimSuffix(m.GetName(), ".")
			if !fullNames {
				name = names.Short(name)
			}

			switch other := owners[names.Fold(name)]; {
			case hostName.MatchString(name) && other == nil:
				m.name, owners[names.Fold(name)] = name, m
			case claim == unplaced, other != nil && other.claim() != claim:
				t.leftOut++
			case other != nil:
				return nil, fmt.Errorf("nodes %s and %s are both named %s; %w", other.GetId(), m.GetId(), name, ErrNamesakes)
			default:
				return nil, fmt.Errorf("node %s is named %q, which is no host name; set name in its agent's settings", m.GetId(), m.GetName())
			}
		}
	}
	return slices.DeleteFunc(all, func(m machine) bool { return m.name == "" }), nil
}

// grow makes a branch of each group that holds a machine.
func (t *Tree) grow(f *fabric.Fabric, machines []machine) map[*fabric.Group]*branch {
	branches := map[*fabric.Group]*branch{}
	for _, m := range machines {
		for group := m.group; group != nil && branches[group] == nil; group = group.Parent {
			branches[group] = &branch{height: 1}
		}
	}

	for _, group := range f.Groups {
		b := branches[group]
		if b == nil {
			continue
		}

		b.name, b.parent = t.switchName(group.GetName(), int(group.GetLevel()), group.GetId()), branches[group.Parent]
		t.branches = append(t.branches, b)
		if b.parent != nil {
			b.parent.height = max(b.parent.height, b.height+1)
		}
	}
	return branches
}

// level fills in the levels that some parts lack, and returns the roots.
func (t *Tree) level() (roots []*branch) {
	top := slices.MaxFunc(t.branches, func(a, b *branch) int { return a.height - b.height }).height
	for _, b := range t.branches {
		if b.parent != nil {
			t.raise(b, b.parent.height-1)
		} else {
			roots = append(roots, t.raise(b, top))
		}
	}
	return roots
}

// raise puts branches of one child above a branch, up to a height, and returns the highest.
func (t *Tree) raise(b *branch, height int) *branch {
	for stem := b.name; b.height < height; b = b.parent {
		name := t.switchName(stem, b.height+1, text.Digest(stem, strconv.Itoa(b.height+1)))
		b.parent = &branch{name: name, height: b.height + 1, parent: b.parent}
		t.branches = append(t.branches, b.parent)
	}
	return b
}

// addCatchAll returns a new leaf, under the root if there is just one.
func (t *Tree) addCatchAll(roots []*branch) *branch {
	leaf := &branch{name: t.switchName(catchAll, 1, text.Digest(catchAll)), height: 1}
	t.branches = append(t.branches, leaf)

	height := roots[0].height
	if len(roots) == 1 && height > 1 {
		leaf.parent = roots[0]
		height--
	}
	t.raise(leaf, height)
	return leaf
}

type machine struct {
	*fabric.Node
	group *fabric.Group // Of level 1, or nil.
	name  string
}

// The claims to a name, the best first.
const (
	cabled = iota
	lost
	unplaced
)

func (m *machine) claim() int {
	switch {
	case m.group == nil:
		return unplaced
	case m.Lost != nil:
		return lost
	}
	return cabled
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

		if group != nil && group.GetLevel() != 1 {
			group = nil // Only a leaf group holds hosts.
		}
		if n.MayCompute() {
			all = append(all, machine{Node: n, group: group})
		}
	}
	return slices.DeleteFunc(all, func(m machine) bool { return standsFor[m.GetId()] })
}

// switchName fits a group's name to both Slurm and Kubernetes. It is only a
// label to them, so unlike a host's it may be changed.
func (t *Tree) switchName(wanted string, level int, id string) string {
	name := strings.Trim(unfitInner.ReplaceAllString(wanted, "-"), "._-")
	if t.taken[name] {
		name = fmt.Sprintf("%s-level%d", name, level)
	}
	if t.taken[name] || !hostName.MatchString(name) {
		name = strings.TrimLeft(text.Truncate(name, maxNameBytes-len(id)-1)+"-"+id, "-")
	}
	t.taken[name] = true
	return name
}

func (t *Tree) heading() []byte {
	heading := []byte("# Written by rackvane from the fabric as built.\n")
	if len(t.networks) > 0 {
		heading = fmt.Appendf(heading, "# Network: %s.\n", text.Clean(strings.Join(t.networks, ", ")))
	}
	if t.leftOut > 0 {
		heading = fmt.Appendf(heading, "# Compute nodes left out, with no host name of their own: %d.\n", t.leftOut)
	}
	if t.nameless > 0 {
		heading = fmt.Appendf(heading, "# InfiniBand adapters left out, which name no host: %d.\n", t.nameless)
	}
	return heading
}
