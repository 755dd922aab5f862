package fabric

import (
	"fmt"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
)

// A Directory finds nodes by what people call them.
type Directory struct {
	fabric *Fabric
	// Each holds the nodes under one spelling of their names; the strictest is first.
	exact, folded, short map[string][]*Node
}

// Directory indexes the fabric's names.
func (f *Fabric) Directory() *Directory {
	d := &Directory{f, map[string][]*Node{}, map[string][]*Node{}, map[string][]*Node{}}
	for _, n := range f.Nodes {
		name := foldHost(n.Label())
		d.exact[n.Label()] = append(d.exact[n.Label()], n)
		d.folded[name] = append(d.folded[name], n)
		d.short[shortHost(name)] = append(d.short[shortHost(name)], n)
	}
	return d
}

func foldHost(name string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(name)), ".")
}

func shortHost(name string) string {
	host, _, _ := strings.Cut(name, ".")
	return host
}

// SameHost reports whether two names differ at most in letter case, and in one of
// them having a DNS domain.
func SameHost(a, b string) bool {
	a, b = foldHost(a), foldHost(b)
	return a == b || a == shortHost(b) || shortHost(a) == b
}

// Matches returns the nodes that a chassis ID or a name best fits, in any letter
// case and with or without its DNS domain.
func (d *Directory) Matches(name string) []*Node {
	mac, _ := lldpid.MAC(name)
	for _, id := range []string{name, mac} {
		if n := d.fabric.Node(id); n != nil {
			return []*Node{n}
		}
	}
	folded := foldHost(name)
	for _, found := range [][]*Node{d.exact[name], d.folded[folded], d.short[folded], d.folded[shortHost(folded)]} {
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// Find returns the one node that Matches gives.
func (d *Directory) Find(name string) (*Node, error) {
	switch found := d.Matches(name); len(found) {
	case 0:
		return nil, fmt.Errorf("no node is named %q; 'rackvane topology' lists them", name)
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("%d nodes are named %q; give a chassis ID, such as %s or %s", len(found), name, found[0].GetId(), found[1].GetId())
	}
}
