// Package gnmiwire is the model as gNMI spells it: paths, values, RFC 7951 JSON,
// notifications and refusals, for both the server and the client.
//
// Requests use openconfig/gnmi's protos. Notifications, which are most of the
// traffic, go straight between rows and bytes.
package gnmiwire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// MaxPathElements bounds a path together with its prefix.
const MaxPathElements = 16

// The wildcards: for one name or key, and for any number of levels.
const (
	anyOne    = "*"
	anyLevels = "..."
)

// A Level is a depth in the model's tree.
type Level int

// The levels, as in /, /compute, /compute/local and /compute/local/name.
const (
	TreeLevel Level = iota
	ModuleLevel
	TableLevel
	LeafLevel
)

// A Pattern is what a path selects in one table.
type Pattern struct {
	Table *yang.Table
	// Like has the keys that the path gives. Those that it lacks are wildcards.
	Like yang.Row
	// Columns is never empty.
	Columns []*yang.Column
	// Level is where the path ends.
	Level Level
}

// Exact reports whether the pattern names one row.
func (p Pattern) Exact() bool {
	for _, key := range p.Table.Keys {
		if _, ok := key.Get(p.Like); !ok {
			return false
		}
	}
	return true
}

// Matches reports whether a row of the table has the pattern's keys.
func (p Pattern) Matches(row yang.Row) bool {
	for _, key := range p.Table.Keys {
		if _, ok := key.Get(p.Like); ok && key.Differs(p.Like, row) {
			return false
		}
	}
	return true
}

// Join returns a path with its prefix put in front. Either may be nil.
func Join(prefix, path *gpb.Path) (*gpb.Path, error) {
	joined := &gpb.Path{Origin: prefix.GetOrigin(), Elem: slices.Concat(prefix.GetElem(), path.GetElem())}
	if origin := path.GetOrigin(); origin != "" {
		if joined.Origin != "" && joined.Origin != origin {
			return nil, errors.New("the prefix and a path give different origins; give one")
		}
		joined.Origin = origin
	}

	if len(joined.Elem) > MaxPathElements {
		return nil, fmt.Errorf("a path has %d elements; the limit is %d", len(joined.Elem), MaxPathElements)
	}
	for _, part := range []*gpb.Path{prefix, path} {
		if len(part.GetElem()) == 0 && len(part.GetElement()) > 0 { //nolint:staticcheck // Ignoring it would select everything.
			return nil, errors.New("a path uses the field element, which gNMI 0.4 retired; use elem")
		}
	}

	// Some clients spell "/" or a trailing slash as an element without a name.
	joined.Elem = slices.DeleteFunc(joined.Elem, func(e *gpb.PathElem) bool { return e.GetName() == "" && len(e.GetKey()) == 0 })
	return joined, nil
}

// Resolve returns what a joined path selects, in the model's order: nothing if
// the model has no such path. It fails on a key that the list cannot have.
func Resolve(path *gpb.Path) ([]Pattern, error) {
	var patterns []Pattern
	for table := range yang.Tables() {
		if !InOrigin(path.GetOrigin(), table.Module.Name) {
			continue
		}

		pattern := Pattern{Table: table, Like: table.New(), Level: LeafLevel}
		var keyed *gpb.PathElem
		for _, column := range table.Columns {
			if found, ok := match(path.GetElem(), column, TreeLevel); ok {
				pattern.Columns, pattern.Level, keyed = append(pattern.Columns, column), min(pattern.Level, found.level), found.table
			}
		}

		if pattern.Columns == nil {
			continue
		}
		if err := setKeys(table, pattern.Like, keyed.GetKey()); err == nil {
			patterns = append(patterns, pattern)
		} else if keyed.GetName() != anyOne {
			return nil, err
		}
	}
	return patterns, nil
}

// InOrigin reports whether a module's data can be reached through an origin.
func InOrigin(origin, module string) bool {
	return origin == "" || origin == "openconfig" || origin == module
}

type matched struct {
	level Level
	table *gpb.PathElem // The element that named the table, if any did.
}

// match reports whether elements lead from a level to a column or an ancestor of it.
func match(elements []*gpb.PathElem, column *yang.Column, at Level) (matched, bool) {
	if len(elements) == 0 {
		return matched{level: at}, true
	}
	first, table := elements[0], column.Table

	if first.GetName() == anyLevels {
		for ; at <= LeafLevel; at++ {
			if found, ok := match(elements[1:], column, at); ok {
				return found, true
			}
		}
	}

	if at >= LeafLevel || (len(first.GetKey()) > 0 && at+1 != TableLevel) {
		return matched{}, false
	}
	name := [...]string{table.Module.Root, table.Name, column.Name}[at]
	if first.GetName() != anyOne && unqualified(first.GetName(), table.Module) != name {
		return matched{}, false
	}

	found, ok := match(elements[1:], column, at+1)
	if at+1 == TableLevel {
		found.table = first
	}
	return found, ok
}

func unqualified(name string, module *yang.Module) string {
	if prefix, local, ok := strings.Cut(name, ":"); ok && prefix == module.Name {
		return local
	}
	return name
}

func setKeys(table *yang.Table, row yang.Row, keys map[string]string) error {
	for name, spelled := range keys {
		column := table.Column(unqualified(name, table.Module))
		if column == nil || !column.Key {
			return fmt.Errorf("%s has no key %s; %s", table.Path(), quote(name), describeKeys(table))
		}

		if spelled == anyOne {
			continue
		}
		v, err := column.Parse(spelled)
		if err != nil {
			return err
		}
		column.Set(row, v)
	}
	return nil
}

func describeKeys(table *yang.Table) string {
	if len(table.Keys) == 0 {
		return "it is not a list"
	}
	names := make([]string, len(table.Keys))
	for i, key := range table.Keys {
		names[i] = key.Name
	}
	return "its keys are " + strings.Join(names, ", ")
}

// RowPath returns the elements of a row's path, or of its table's for a nil row.
func RowPath(table *yang.Table, row yang.Row) []*gpb.PathElem {
	last := &gpb.PathElem{Name: table.Name}
	if row != nil && len(table.Keys) > 0 {
		last.Key = make(map[string]string, len(table.Keys))
		for _, key := range table.Keys {
			v, _ := key.Get(row)
			last.Key[key.Name] = key.Format(v)
		}
	}
	return []*gpb.PathElem{{Name: table.Module.Root}, last}
}

// Describe spells a path for a message.
func Describe(path *gpb.Path) string {
	var parts []string
	for _, element := range path.GetElem() {
		var keys []string
		for name, value := range element.GetKey() {
			keys = append(keys, "["+name+"="+value+"]")
		}
		slices.Sort(keys)
		parts = append(parts, element.GetName()+strings.Join(keys, ""))
	}

	spelled := "/" + strings.Join(parts, "/")
	if path.GetOrigin() != "" {
		spelled = path.GetOrigin() + ":" + spelled
	}
	return text.Clean(text.Truncate(spelled, 256))
}

// quote makes a peer's word fit for a message.
func quote(word string) string { return fmt.Sprintf("%.64q", word) }
