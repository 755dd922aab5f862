// Package datatree describes YANG instance data whose lists are produced on
// demand, and writes it as XML or JSON without holding the whole in memory.
package datatree

import (
	"iter"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Kind is the shape of a node.
type Kind uint8

// The shapes of node.
const (
	Text      Kind = iota // A leaf that JSON quotes.
	Literal               // A leaf that JSON does not: a 32-bit number or a boolean.
	Container             // Has Members.
	List                  // Has Entries.
)

// A Node is a leaf, a container or a whole list.
type Node struct {
	// Module is nil where it is the parent's.
	Module *yang.Module
	Name   string
	Kind   Kind
	Key    bool

	Value   string
	Members []Node
	// Entries yields each entry's members, keys first, in a slice that the next
	// entry may reuse. It can be ranged over more than once.
	Entries iter.Seq[[]Node]
	// Attributes appear in XML alone.
	Attributes []Attribute
}

// An Attribute is an XML attribute, its name with any prefix.
type Attribute struct{ Name, Value string }

// Leaf returns a leaf of text.
func Leaf(name, value string) Node { return Node{Name: name, Value: value} }

// Key returns a leaf of text that is a key of its list.
func Key(name, value string) Node { return Node{Name: name, Value: value, Key: true} }

// Group returns a container.
func Group(name string, members ...Node) Node {
	return Node{Name: name, Kind: Container, Members: members}
}

// ListOf returns a list with an entry for each item. entry appends to members.
func ListOf[T any](name string, items iter.Seq[T], entry func(members []Node, item T) []Node) Node {
	return Node{Name: name, Kind: List, Entries: func(yield func([]Node) bool) {
		var members []Node
		for item := range items {
			members = entry(members[:0], item)
			if !yield(members) {
				return
			}
		}
	}}
}

// In returns the node as one of another module than its parent.
func (n Node) In(module *yang.Module) Node {
	n.Module = module
	return n
}

// IsLeaf reports whether the node has a value.
func (n *Node) IsLeaf() bool { return n.Kind < Container }

// IsEmptyList reports whether the node is a list with no entry.
func (n *Node) IsEmptyList() bool {
	if n.Kind != List {
		return false
	}
	for range n.Entries {
		return false
	}
	return true
}

// Instances yields each entry of a list as a container, and any other node as it is.
func (n Node) Instances() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		if n.Kind != List {
			yield(n)
			return
		}
		for members := range n.Entries {
			if !yield(Group(n.Name, members...).In(n.Module)) {
				return
			}
		}
	}
}

// AppendLeaves appends those of the columns that a row has.
func AppendLeaves(members []Node, row yang.Row, columns []*yang.Column) []Node {
	for _, column := range columns {
		v, ok := column.Get(row)
		if !ok {
			continue
		}

		leaf := Node{Name: column.Name, Key: column.Key, Value: column.Format(v)}
		if column.Kind == yang.Bool || column.Kind == yang.Uint32 {
			leaf.Kind = Literal
		}
		members = append(members, leaf)
	}
	return members
}

// Roots returns a root container for each module that has rows in a snapshot,
// with the tables that keep accepts. A nil keep accepts all.
func Roots(snapshot *mib.Snapshot, keep func(*yang.Table) bool) []Node {
	var roots []Node
	for _, module := range yang.Modules() {
		root := Group(module.Root).In(module)
		for _, table := range module.Tables {
			if snapshot.Len(table) > 0 && (keep == nil || keep(table)) {
				root.Members = append(root.Members, tableNode(snapshot, table))
			}
		}

		if root.Members != nil {
			roots = append(roots, root)
		}
	}
	return roots
}

func tableNode(snapshot *mib.Snapshot, table *yang.Table) Node {
	if len(table.Keys) == 0 {
		return Group(table.Name, AppendLeaves(nil, snapshot.Row(table, ""), table.Columns)...)
	}
	return Node{Name: table.Name, Kind: List, Entries: func(yield func([]Node) bool) {
		members := make([]Node, 0, len(table.Columns))
		for _, row := range snapshot.Rows(table) {
			if !yield(AppendLeaves(members, row, table.Columns)) {
				return
			}
		}
	}}
}
