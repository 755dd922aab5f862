package fabric

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/text"
)

// A Part is a node, or one of its ports. People write it as NODE[:PORT].
type Part struct {
	Node *Node
	// Port is empty for the whole node. One that has a cable goes by the name that
	// its link gives it, and any other as it was written.
	Port string
}

func (p Part) String() string { return Subject(p.Node.Label(), p.Port) }

// Subject writes a node's name or ID with a port, which may be empty.
func Subject(node, port string) string {
	if port == "" {
		return node
	}
	return node + ":" + port
}

// Links returns the cables of the port, or all of the node's.
func (p Part) Links() []*Link {
	links := slices.Clone(p.Node.Links)
	if p.Port == "" {
		return links
	}

	return slices.DeleteFunc(links, func(link *Link) bool {
		ends := link.Ends()
		return !slices.ContainsFunc(ends[:], func(end End) bool { return end.Node == p.Node && end.Port == p.Port })
	})
}

// CheckCabled returns an error for a port that has no cable.
func (p Part) CheckCabled() error {
	if p.Port == "" || len(p.Links()) > 0 {
		return nil
	}

	const mostListed = 8
	ports := slices.SortedFunc(maps.Keys(p.Node.CabledPorts()), text.CompareNatural)
	switch {
	case len(ports) == 0:
		return fmt.Errorf("no cable is known on any port of %s; name the node alone", p.Node.Label())
	case len(ports) > mostListed:
		ports = append(ports[:mostListed], fmt.Sprintf("and %d more", len(ports)-mostListed))
	}
	return fmt.Errorf("no cable is known on port %q of %s; it has cables on %s", p.Port, p.Node.Label(), strings.Join(ports, ", "))
}

// CabledPorts returns the further spellings of each port that has a link.
func (n *Node) CabledPorts() map[string][]string {
	ports := map[string][]string{}
	for _, link := range n.Links {
		for _, end := range link.Ends() {
			if end.Node == n {
				ports[end.Port] = append(ports[end.Port], end.Spellings()...)
			}
		}
	}
	return ports
}

// Port returns the part that a spelling of one of the node's ports names.
func (n *Node) Port(spelling string) Part {
	if spelling == "" {
		return Part{Node: n}
	}
	if name, isCabled := portname.Find(n.CabledPorts(), spelling); isCabled {
		return Part{Node: n, Port: name}
	}
	return Part{Node: n, Port: spelling}
}

// Find returns the part that NODE[:PORT] names. Both halves may have colons of their
// own. Its error is one of package names; see also CheckCabled.
func (f *Fabric) Find(subject string) (Part, error) {
	name, port := f.cut(subject)
	n, err := f.Directory().Find(name)
	if err != nil {
		return Part{}, err
	}
	return n.Port(port), nil
}

// cut takes the longest start of a subject that names a node. A colon with nothing
// after it, as from a script's unset variable, does not name the whole node.
func (f *Fabric) cut(subject string) (name, port string) {
	for end := len(subject); end > 0; end = strings.LastIndexByte(subject[:end], ':') {
		port := strings.TrimSpace(strings.TrimPrefix(subject[end:], ":"))
		if (port != "" || end == len(subject)) && len(f.Directory().Matches(subject[:end])) > 0 {
			return subject[:end], port
		}
	}
	return subject, ""
}

// FindAll is Find for each item of a Slurm host list, such as gpu[01-04],leaf1:swp[1-2].
// It returns each part once. Its error may also be a *hostlist.Error.
func (f *Fabric) FindAll(list string) ([]Part, error) {
	// Names are free text, so one part's may look like a list.
	if part, err := f.Find(list); err == nil && part.CheckCabled() == nil {
		return []Part{part}, nil
	}

	subjects, err := hostlist.Expand(list)
	if err != nil {
		return nil, err
	}

	var parts []Part
	found := map[Part]bool{}
	for _, subject := range subjects {
		part, err := f.Find(subject)
		if err != nil {
			return nil, err
		}
		if !found[part] {
			found[part] = true
			parts = append(parts, part)
		}
	}
	return parts, nil
}
