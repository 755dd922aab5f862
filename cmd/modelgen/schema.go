package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/openconfig/goyang/pkg/yang"
)

// A schema is the modules as the templates see them.
type schema struct {
	Modules []*module
	Enums   []*enum
}

// A node is what tables, columns and notifications have in common.
type node struct {
	Name        string // In YANG.
	GoName      string
	Object      string // In SMI.
	Arc         uint32
	Description string
}

func (n node) arc() uint32 { return n.Arc }

type module struct {
	node                        // The root container, if there is one.
	Module, Namespace, Revision string
	Tables                      []*table
	Notifications               []*notification
}

type table struct {
	node
	YgotName string
	Config   bool
	ServedBy []string // The names of yang.Roles.
	PassedUp bool
	Columns  []*column
	Keys     []*column
}

type column struct {
	node
	Position               int    // In its table's columns.
	Kind                   string // The name of a yang.Kind.
	Enum                   *enum
	MinLength, MaxLength   uint64
	Units                  string
	Key, Mandatory, Secret bool
}

type enum struct {
	node
	YgotName string
	Values   []node
}

type notification struct {
	node
	Table             *table
	When              string // The name of a yang.RowChange.
	Columns, Triggers []*column
	Unless            *column
}

// Revision returns the date of the newest module.
func (s *schema) Revision() string {
	return slices.MaxFunc(s.Modules, func(a, b *module) int { return cmp.Compare(a.Revision, b.Revision) }).Revision
}

// MaxText returns the length of a string whose leaf states none.
func (*schema) MaxText() int { return maxTextBytes }

// Var returns the name of the table's descriptor in package yang.
func (t *table) Var() string { return "table" + t.GoName }

// InMIB returns the columns that SNMP knows of.
func (t *table) InMIB() []*column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c *column) bool { return c.Secret })
}

// Readable returns the columns that SNMP serves as objects; keys are in the index.
func (t *table) Readable() []*column { return t.InMIB()[len(t.Keys):] }

// Objects returns the columns that a trap carries as variables.
func (n *notification) Objects() []*column { return n.Columns[len(n.Table.Keys):] }

func sortByArc[N interface{ arc() uint32 }](nodes []N) {
	slices.SortFunc(nodes, func(a, b N) int { return cmp.Compare(a.arc(), b.arc()) })
}

// extension returns the argument of one of rackvane-types' extensions.
func extension(e *yang.Entry, name string) (argument string, present bool) {
	for _, statement := range e.Exts {
		if statement.Keyword == "rv:"+name {
			return statement.Argument, true
		}
	}
	return "", false
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
