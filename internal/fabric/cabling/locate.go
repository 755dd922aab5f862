package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// A socket identifies a port, whatever its spelling.
type socket struct {
	node       *fabric.Node
	name, port string // name is for a node that is not in the fabric.
}

func at(n *fabric.Node, port string) socket { return socket{node: n, port: portname.Fold(port)} }

func ends(link *fabric.Link) (a, b socket) {
	return at(link.A, link.GetAPort()), at(link.B, link.GetBPort())
}

// A checker finds in a fabric what a plan names.
type checker struct {
	directory *names.Index[*fabric.Node]
	live      map[socket][]*fabric.Link
	ports     map[*fabric.Node]*portname.Index
}

func newChecker(f *fabric.Fabric) *checker {
	c := &checker{directory: f.Directory(), live: make(map[socket][]*fabric.Link, 2*len(f.Links)), ports: map[*fabric.Node]*portname.Index{}}
	for _, link := range f.Links {
		if !pulled(link) {
			a, b := ends(link)
			c.live[a] = append(c.live[a], link)
			c.live[b] = append(c.live[b], link)
		}
	}
	return c
}

// pulled reports whether only a silent end still tells of a link, while the
// other end answers and does not hear it.
func pulled(link *fabric.Link) bool {
	answers := func(n *fabric.Node) bool { return n.Source == yang.NodeSourceSelf && !n.GetStale() }
	return link.GetStale() && (answers(link.A) || answers(link.B))
}

// name returns what a plan calls a node: its name where that finds it alone.
func (c *checker) name(n *fabric.Node) string {
	if found := c.directory.Matches(strings.TrimSpace(n.Label())); len(found) == 1 && found[0] == n {
		return n.Label()
	}
	return n.GetId()
}

func (c *checker) cable(link *fabric.Link) Cable {
	return Cable{A: End{Node: c.name(link.A), Port: link.GetAPort()}, B: End{Node: c.name(link.B), Port: link.GetBPort()}}.directed()
}

func (c Cable) directed() Cable {
	if c.A.compare(c.B) > 0 {
		return Cable{A: c.B, B: c.A}
	}
	return c
}

func (e End) compare(other End) int {
	return cmp.Or(text.CompareNatural(e.Node, other.Node), text.CompareNatural(e.Port, other.Port))
}

func (c Cable) compare(other Cable) int { return cmp.Or(c.A.compare(other.A), c.B.compare(other.B)) }

// Cables returns a fabric's cables as a plan would list them.
func Cables(f *fabric.Fabric) []Cable {
	c := newChecker(f)
	var cables []Cable
	for _, link := range f.Links {
		if !pulled(link) {
			cables = append(cables, c.cable(link))
		}
	}
	slices.SortFunc(cables, Cable.compare)
	return cables
}

// locate returns a planned end's socket, and the end in the fabric's spelling.
func (c *checker) locate(e End) (socket, End, error) {
	if len(c.directory.Matches(e.Node)) == 0 {
		s := at(nil, e.Port)
		s.name = names.Fold(e.Node)
		return s, End{Node: s.name, Port: strings.ToLower(e.Port)}, nil
	}

	n, err := c.directory.Find(e.Node)
	if err != nil {
		return socket{}, End{}, err
	}

	port := c.portOf(n, e.Port)
	return at(n, port), End{Node: c.name(n), Port: port}, nil
}

// portOf returns the name of the node's cabled port that a spelling means, or else that in lower case.
func (c *checker) portOf(n *fabric.Node, planned string) string {
	if c.ports[n] == nil {
		c.ports[n] = portname.NewIndex(n.CabledPorts())
	}

	if name, isCabled := c.ports[n].Find(planned); isCabled {
		return name
	}
	return strings.ToLower(planned)
}
