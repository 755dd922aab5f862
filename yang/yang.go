// Package yang is rackvane's model: the YANG modules, a Go type for the rows of
// each table, and the descriptors against which every protocol is written.
//
// A module is one root container of tables. A table is a container (one row) or
// a keyed list, and its columns are scalar leaves. Descriptors are shared and
// must not be changed.
//
// It is a layer of this module and no public API: it may change in any release.
package yang

import (
	"embed"
	"io/fs"
	"iter"
	"path"
	"slices"
	"testing/fstest"

	"github.com/openconfig/ygot/ygot"
)

//go:generate go run ../cmd/modelgen -root ..

//go:embed modules/*.yang views/*.yang
var sources embed.FS

// Sources returns the modules' text, as files named MODULE.yang. Beside those
// that Modules describes are the ones that augment the IETF's.
func Sources() fs.FS {
	flat := fstest.MapFS{}
	names, _ := fs.Glob(sources, "*/*.yang") // Neither call can fail on embedded files.
	for _, name := range names {
		content, _ := sources.ReadFile(name)
		flat[path.Base(name)] = &fstest.MapFile{Data: content, Mode: 0o444}
	}
	return flat
}

// A Row is a pointer to one of this package's row types, which ygot generates.
// A nil field is an absent leaf; the Get methods are safe on nil rows. Rows share
// leaves, so a field may be given another, and what it points to never changes.
type Row = ygot.ValidatedGoStruct

// A Module describes a YANG module. Root is empty for one that holds no data.
type Module struct {
	Name, Namespace, Revision string

	Root          string
	Arc           uint32
	Tables        []*Table        // In order of arc.
	Notifications []*Notification // In order of arc.
}

// Modules returns every module, in order of arc.
func Modules() []*Module { return slices.Clone(modules) }

// Tables yields every table, in order of object identifier.
func Tables() iter.Seq[*Table] {
	return func(yield func(*Table) bool) {
		for _, module := range modules {
			for _, table := range module.Tables {
				if !yield(table) {
					return
				}
			}
		}
	}
}

// Find returns the table at /root/name, or nil.
func Find(root, name string) *Table {
	for _, module := range modules {
		if module.Root != root {
			continue
		}
		for _, table := range module.Tables {
			if table.Name == name {
				return table
			}
		}
	}
	return nil
}

// TableFor returns the table whose rows have type R.
func TableFor[R Row]() *Table {
	var none R
	return TableOf(none)
}

// A Notification describes an event that a change to one row raises.
type Notification struct {
	Name        string
	Object      string // The descriptor in the MIB.
	Arc         uint32
	Description string

	Table    *Table
	When     RowChange
	Columns  []*Column // What the event carries, the row's keys first.
	Triggers []*Column // For Changed, the columns that raise it.
	Unless   *Column   // If not nil, a row counts as absent while this is true.
}

// A RowChange is a way in which a row differs from before.
type RowChange uint8

// The ways in which a row differs from before.
const (
	Added RowChange = iota + 1
	Removed
	Changed
)

// link completes the generated descriptors with their references upward.
func link(all ...*Module) []*Module {
	for _, module := range all {
		for _, table := range module.Tables {
			table.Module = module
			table.byName = make(map[string]*Column, len(table.Columns))
			for _, column := range table.Columns {
				column.Table = table
				table.byName[column.Name] = column
				if column.Key {
					table.Keys = append(table.Keys, column)
				}
			}
		}
	}
	return all
}
