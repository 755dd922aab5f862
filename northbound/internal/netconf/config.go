package netconf

import (
	"slices"

	wire "github.com/rackvane/rackvane/internal/wire/netconfwire"
	"github.com/rackvane/rackvane/internal/wire/rfc8345"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// An action is the value of an operation attribute, stated or inherited.
type action string

const (
	merge   action = "merge"
	replace action = "replace"
	create  action = "create"
	drop    action = "delete"
	remove  action = "remove"
	none    action = "none" // Only as the default-operation.
)

func (a action) removes() bool { return a == drop || a == remove }

// actionOf returns an element's action, and whether the element itself states it.
func actionOf(e *wire.Element, inherited action) (_ action, stated bool, _ error) {
	bad := func(tag, attribute, format string, args ...any) error {
		return wire.Errorf(wire.ApplicationLayer, tag, format, args...).With("bad-attribute", attribute).With("bad-element", e.Name.Local)
	}
	for _, a := range e.Attr {
		if !wire.IsDeclaration(a) && !wire.IsAttribute(a, "operation") {
			return "", false, bad("unknown-attribute", a.Name.Local, "the only attribute is operation, in namespace %s", wire.Base.Namespace)
		}
	}

	value, stated := e.Attribute("operation")
	switch own := action(value); {
	case !stated:
		return inherited, false, nil
	case !slices.Contains([]action{merge, replace, create, drop, remove}, own):
		return "", false, bad("bad-attribute", "operation", "operation must be merge, replace, create, delete or remove")
	case inherited.removes() && !own.removes():
		return "", false, bad("bad-attribute", "operation", "%s contradicts the %s around it", own, inherited)
	default:
		return own, true, nil
	}
}

// require notes the condition that create or delete puts on a node.
func (p *plan) require(a action, module *yang.Module, path string, exists func(*mib.Snapshot) bool) {
	if a == create || a == drop {
		p.conditions = append(p.conditions, condition{module: module, path: path, exists: exists, wanted: a == drop})
	}
}

// empty has the rows of a module's configuration go before the edit.
func (p *plan) empty(module *yang.Module) {
	for _, table := range module.Tables {
		if p.writable(table) && !slices.Contains(p.emptied, table) {
			p.emptied = append(p.emptied, table)
		}
	}
}

// refuseText keeps a value in the wrong place from being dropped in silence.
func refuseText(e *wire.Element) error {
	if e.Word() != "" {
		return wire.Errorf(wire.ApplicationLayer, "bad-element", "%s holds elements, not text", e.Name.Local).With("bad-element", e.Name.Local)
	}
	return nil
}

func (p *plan) readConfig(config *wire.Element, byDefault action) error {
	modules := slices.DeleteFunc(yang.Modules(), func(m *yang.Module) bool { return m.Root == "" })
	var roots []string
	for _, module := range modules {
		roots = append(roots, module.Root)
		if byDefault == replace {
			p.empty(module)
		}
	}

	for _, root := range config.Children {
		i := slices.Index(roots, root.Name.Local)
		switch {
		case root.Is(rfc8345.Network, rfc8345.Network.Root):
			return notSupported("networks is a view of what was discovered, and cannot be written")
		case i < 0:
			return unknown(wire.ApplicationLayer, root, nil, roots...)
		case !root.Is(modules[i], roots[i]):
			return unknown(wire.ApplicationLayer, root, modules[i], roots[i])
		}

		if err := p.readRoot(root, modules[i], byDefault); err != nil {
			return err
		}
	}
	return refuseText(config)
}

func (p *plan) readRoot(root *wire.Element, module *yang.Module, inherited action) error {
	a, _, err := actionOf(root, inherited)
	if err != nil {
		return err
	}

	p.require(a, module, "/"+module.Root, func(running *mib.Snapshot) bool {
		return slices.ContainsFunc(module.Tables, func(t *yang.Table) bool { return p.writable(t) && running.Len(t) > 0 })
	})
	if a == replace || a.removes() {
		p.empty(module)
	}

	for _, e := range root.Children {
		table := yang.Find(module.Root, e.Name.Local)
		if table == nil || !e.Is(module, table.Name) {
			var names []string
			for _, table := range module.Tables {
				if p.writable(table) {
					names = append(names, table.Name)
				}
			}
			return unknown(wire.ApplicationLayer, e, module, names...).At(module, "/"+module.Root)
		}

		if err := p.readRow(e, table, a); err != nil {
			return err
		}
	}
	return refuseText(root)
}

// A rowEdit gathers what the leaves of one row ask for.
type rowEdit struct {
	table   *yang.Table
	action  action
	keys    yang.Row // The keys alone.
	values  yang.Row // The keys, and the leaves to set.
	sets    bool
	removed []*yang.Column
}

func (p *plan) readRow(e *wire.Element, table *yang.Table, inherited action) error {
	if !table.Config {
		return wire.Errorf(wire.ApplicationLayer, "invalid-value", "%s is state, and cannot be written", table.Path()).At(table.Module, table.Path())
	}

	a, stated, err := actionOf(e, inherited)
	if err != nil {
		return err
	}

	row := &rowEdit{table: table, action: a, keys: table.New(), values: table.New()}
	exists := func(running *mib.Snapshot) bool { return running.Row(table, mib.KeyOf(row.keys)) != nil }
	if stated {
		p.require(a, table.Module, table.Path(), exists)
	}

	if err := p.readLeaves(e, row); err != nil {
		return err
	}
	if a == none && len(table.Keys) > 0 && (row.sets || row.removed == nil) {
		p.require(drop, table.Module, table.Path(), exists) // An entry is not made on the way to a leaf.
	}

	p.edit.Ops = append(p.edit.Ops, row.ops()...)
	return refuseText(e)
}

func (r *rowEdit) ops() (ops []mib.Op) {
	switch {
	case r.action.removes():
		return []mib.Op{mib.Remove.Op(r.keys)}
	case r.action == replace || r.action == create:
		return []mib.Op{mib.Overwrite.Op(r.values)}
	case r.action == merge || r.sets:
		ops = append(ops, mib.Merge.Op(r.values))
	}

	for _, column := range r.removed {
		ops = append(ops, mib.Op{Verb: mib.Remove, Table: r.table, Row: r.keys, Column: column})
	}
	return ops
}

func (p *plan) readLeaves(e *wire.Element, row *rowEdit) error {
	table, seen := row.table, map[*yang.Column]bool{}
	for _, leaf := range e.Children {
		column := table.Column(leaf.Name.Local)
		switch {
		case column == nil || !leaf.Is(table.Module, column.Name):
			var names []string
			for _, column := range table.Columns {
				names = append(names, column.Name)
			}
			return unknown(wire.ApplicationLayer, leaf, table.Module, names...).At(table.Module, table.Path())
		case seen[column]:
			return repeated(wire.ApplicationLayer, leaf).At(table.Module, column.Path())
		}

		seen[column] = true
		if err := p.readLeaf(leaf, column, row); err != nil {
			return err
		}
	}

	for _, key := range table.Keys {
		if !seen[key] {
			return wire.Errorf(wire.ApplicationLayer, "missing-element", "%s needs its key %s", table.Path(), key.Name).
				At(table.Module, table.Path()).With("bad-element", key.Name)
		}
	}
	return nil
}

func (p *plan) readLeaf(leaf *wire.Element, column *yang.Column, row *rowEdit) error {
	module := row.table.Module
	a, stated, err := actionOf(leaf, row.action)
	switch {
	case err != nil:
		return err
	case column.Key && a.removes() && !row.action.removes():
		return wire.Errorf(wire.ApplicationLayer, "bad-attribute", "%s is a key; put the operation on its entry", column.Path()).
			At(module, column.Path()).With("bad-attribute", "operation").With("bad-element", column.Name)
	case stated && !column.Key && !column.Secret: // Whether a secret is set is a secret too.
		p.require(a, module, column.Path(), func(running *mib.Snapshot) bool { return has(running, row.keys, column) })
	}

	if a.removes() && !column.Key {
		row.removed = append(row.removed, column)
		return nil
	}

	v, err := leaf.Value(column)
	switch {
	case err != nil:
		return wire.Errorf(wire.ApplicationLayer, "invalid-value", "%v", err).At(module, column.Path())
	case column.Key:
		column.Set(row.keys, v)
		column.Set(row.values, v)
	case a != none:
		column.Set(row.values, v)
		row.sets = true
	}
	return nil
}

func has(running *mib.Snapshot, keys yang.Row, column *yang.Column) bool {
	row := running.Row(column.Table, mib.KeyOf(keys))
	if row == nil {
		return false
	}
	_, present := column.Get(row)
	return present
}
