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
	// ports has the name of each port that has a link, and byPosition their other spellings.
	ports      map[socket]string
	byPosition map[socket][]spelling
	indexed    map[*fabric.Node]bool
}

// A spelling is one of a port's names.
type spelling struct{ text, port string }

func newChecker(f *fabric.Fabric) *checker {
	c := &checker{
		directory: f.Directory(), live: map[socket][]*fabric.Link{}, ports: map[socket]string{},
		byPosition: map[socket][]spelling{}, indexed: map[*fabric.Node]bool{},
	}

	for _, link := range f.Links {
		a, b := ends(link)
		c.ports[a], c.ports[b] = link.GetAPort(), link.GetBPort()
		if !pulled(link) {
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

	port := c.portCalled(n, e.Port)
	return at(n, port), End{Node: c.name(n), Port: port}, nil
}

// portCalled returns the name of the node's cabled port that a spelling means. The
// closest fit counts. Where none fits, or several do, it returns the spelling.
func (c *checker) portCalled(n *fabric.Node, planned string) string {
	if name, isName := c.ports[at(n, planned)]; isName {
		return name
	}

	c.indexSpellings(n)
	for _, fits := range []func(a, b string) bool{
		func(a, b string) bool { return portname.Fold(a) == portname.Fold(b) },
		portname.Same,
	} {
		for _, wanted := range []string{planned, portname.Physical(planned)} {
			var found []string
			for _, s := range c.byPosition[position(n, wanted)] {
				if fits(s.text, wanted) && !slices.Contains(found, s.port) {
					found = append(found, s.port)
				}
			}
			if len(found) == 1 {
				return found[0]
			}
		}
	}
	return strings.ToLower(planned)
}

func position(n *fabric.Node, port string) socket {
	_, position := portname.Split(port)
	return socket{node: n, port: position}
}

func (c *checker) indexSpellings(n *fabric.Node) {
	if c.indexed[n] {
		return
	}

	c.indexed[n] = true
	for _, link := range n.Links {
		for _, end := range link.Ends() {
			if end.Node != n {
				continue
			}
			for _, text := range append(end.Spellings(), end.Port) {
				c.byPosition[position(n, text)] = append(c.byPosition[position(n, text)], spelling{text: text, port: end.Port})
			}
		}
	}
}
