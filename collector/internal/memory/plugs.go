package memory

import (
	"slices"

	"github.com/rackvane/rackvane/collector/internal/byport"
	"github.com/rackvane/rackvane/internal/fabric/portname"
)

// plugs are a node's cables by the folded names of their ports. A port without a name has none.
type plugs struct{ byport.List[*cable] }

// at returns those at a port, which hold until the next keep.
func (p *plugs) at(port string) byport.List[*cable] { return p.At(portname.Fold(port)) }

// keep files a cable at a port, or takes it out.
func (p *plugs) keep(port string, c *cable, wanted bool) {
	folded := portname.Fold(port)
	isThere := slices.Contains(p.At(folded), byport.Entry[*cable]{Port: folded, Value: c})

	switch {
	case port == "", wanted == isThere:
	case wanted:
		p.List = p.With(folded, c)
	default:
		p.List = p.Without(folded, c)
	}
}

// appendCablesAt appends the cables at a port of a node, which may be nil.
func (n *node) appendCablesAt(cables []*cable, port string) []*cable {
	if n == nil || port == "" {
		return cables
	}

	for _, plug := range n.plugs.at(port) {
		cables = append(cables, plug.Value)
	}
	return cables
}
