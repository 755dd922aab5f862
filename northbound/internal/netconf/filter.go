package netconf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/wire/datatree"
	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/yang"
)

// A filter is an element of a subtree filter (RFC 6241, 6). A nil filter selects everything.
type filter struct {
	element    *wire.Element
	value      string    // Makes it a content match node.
	children   []*filter // All of them.
	conditions []*filter // The content match nodes among them.
	// unsatisfiable is true if it asks for an attribute, which none of our data has.
	unsatisfiable bool
}

func readFilter(parameter *wire.Element) (*filter, error) {
	if parameter == nil {
		return nil, nil
	}
	if kind, stated := parameter.Attribute("type"); stated && kind != "subtree" {
		return nil, wire.Errorf(wire.ProtocolLayer, "bad-attribute", "only subtree filters are supported").
			With("bad-attribute", "type").With("bad-element", "filter")
	}
	if parameter.Word() != "" {
		return nil, invalidValue("a filter holds elements, not text")
	}

	elements := -1
	f := compile(parameter, &elements)
	if elements > maxFilterElements {
		return nil, wire.Errorf(wire.ProtocolLayer, "too-big", "a filter may have at most %d elements; ask in several requests", maxFilterElements)
	}
	return f, nil
}

func compile(e *wire.Element, elements *int) *filter {
	*elements++
	f := &filter{element: e}
	for _, attribute := range e.Attr {
		f.unsatisfiable = f.unsatisfiable || !wire.IsDeclaration(attribute)
	}
	if len(e.Children) == 0 {
		f.value = e.Word()
	}

	for _, child := range e.Children {
		compiled := compile(child, elements)
		f.children = append(f.children, compiled)
		if compiled.value != "" {
			f.conditions = append(f.conditions, compiled)
		}
	}
	return f
}

// apply returns what the filter selects of the top-level nodes.
func (f *filter) apply(roots []datatree.Node) []datatree.Node {
	if f == nil {
		return roots
	}
	return selectMembers(roots, nil, []*filter{f})
}

// names reports whether the filter speaks of a node, and any value in it agrees.
func (f *filter) names(n *datatree.Node, parent *yang.Module) bool {
	switch {
	case !f.element.Is(cmp.Or(n.Module, parent), n.Name) || f.unsatisfiable:
		return false
	case n.IsLeaf():
		return len(f.children) == 0 && (f.value == "" || f.value == strings.TrimSpace(n.Value))
	}
	return f.value == ""
}

// holds reports whether the members meet all of the filter's conditions.
func (f *filter) holds(members []datatree.Node, module *yang.Module) bool {
next:
	for _, condition := range f.conditions {
		for i := range members {
			if condition.names(&members[i], module) {
				continue next
			}
		}
		return false
	}
	return true
}

// narrow returns the union of what several filters select of a container or an entry.
func narrow(members []datatree.Node, module *yang.Module, filters []*filter) (_ []datatree.Node, selected bool) {
	var holding []*filter
	for _, f := range filters {
		switch {
		case !f.holds(members, module):
		case len(f.children) == len(f.conditions):
			return members, true
		default:
			holding = append(holding, f)
		}
	}

	if holding == nil {
		return nil, false
	}
	members = selectMembers(members, module, holding)
	return members, members != nil
}

// selectMembers returns nil if the filters' children select nothing. Otherwise
// the keys come too, without which an entry could not be told from others.
func selectMembers(members []datatree.Node, module *yang.Module, filters []*filter) []datatree.Node {
	var kept []datatree.Node
	found := false
	for i := range members {
		var naming []*filter
		for _, f := range filters {
			for _, child := range f.children {
				if child.names(&members[i], module) {
					naming = append(naming, child)
				}
			}
		}

		if member, ok := selectNode(members[i], module, naming); ok || member.Key {
			kept, found = append(kept, member), found || ok
		}
	}

	if !found {
		return nil
	}
	return kept
}

func selectNode(n datatree.Node, parent *yang.Module, filters []*filter) (_ datatree.Node, selected bool) {
	module := cmp.Or(n.Module, parent)
	switch {
	case filters == nil:
		return n, false
	case n.IsLeaf():
		return n, true
	case n.Kind == datatree.Container:
		n.Members, selected = narrow(n.Members, module, filters)
		return n, selected
	}

	if all := n.Entries; !slices.ContainsFunc(filters, func(f *filter) bool { return len(f.children) == 0 }) {
		n.Entries = func(yield func([]datatree.Node) bool) {
			for members := range all {
				if members, ok := narrow(members, module, filters); ok && !yield(members) {
					return
				}
			}
		}
	}
	return n, !n.IsEmptyList()
}
