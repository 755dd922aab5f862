package gnmiwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	gpb "github.com/openconfig/gnmi/proto/gnmi"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// MaxSetOps bounds the paths of a Set, and the rows that it changes.
const MaxSetOps = 10_000

var errNoSuchPath = errors.New("is not in the model")

// ParseSet returns the edit that a request asks for. Wildcards in its deletes
// stand for rows of current, and paths above a table for the tables that are
// writable. The error matches mib.ErrInvalid.
func ParseSet(request *gpb.SetRequest, current *mib.Snapshot, writable func(*yang.Table) bool) (mib.Edit, error) {
	p := setParser{prefix: request.GetPrefix(), current: current, writable: writable}
	if err := p.request(request); err != nil {
		return mib.Edit{}, mib.Refuse(mib.ErrInvalid, "%w", err)
	}
	return p.edit, nil
}

type setParser struct {
	prefix   *gpb.Path
	current  *mib.Snapshot
	writable func(*yang.Table) bool
	edit     mib.Edit
}

var errTooManyOps = fmt.Errorf("a Set may have %d paths or rows; send several", MaxSetOps)

func (p *setParser) request(request *gpb.SetRequest) error {
	if len(request.GetDelete())+len(request.GetReplace())+len(request.GetUpdate()) > MaxSetOps {
		return errTooManyOps
	}

	for _, extension := range request.GetExtension() {
		if arbitration := extension.GetMasterArbitration(); arbitration != nil {
			id := arbitration.GetElectionId()
			if id == nil || id.GetHigh() != 0 || arbitration.GetRole().GetId() != "" {
				return errors.New("master arbitration takes an election ID below 2^64, and the default role")
			}
			p.edit.Epoch = id.GetLow()
		}
	}

	// gNMI fixes this order: deletes, replaces, updates.
	for _, path := range request.GetDelete() {
		if err := p.delete(path); err != nil {
			return err
		}
	}
	for _, update := range request.GetReplace() {
		if err := p.write(mib.Overwrite, update); err != nil {
			return err
		}
	}
	for _, update := range request.GetUpdate() {
		if err := p.write(mib.Merge, update); err != nil {
			return err
		}
	}
	return nil
}

func (p *setParser) add(op mib.Op) error {
	if len(p.edit.Ops) == MaxSetOps {
		return errTooManyOps
	}
	p.edit.Ops = append(p.edit.Ops, op)
	return nil
}

func (p *setParser) resolve(path *gpb.Path) (*gpb.Path, []Pattern, error) {
	path, err := Join(p.prefix, path)
	if err != nil {
		return nil, nil, err
	}
	patterns, err := Resolve(path)
	if err != nil {
		return nil, nil, err
	}

	if len(patterns) == 0 {
		return nil, nil, fmt.Errorf("%s %w; 'rackvane yang' writes it", Describe(path), errNoSuchPath)
	}

	if len(patterns) > 1 {
		patterns = slices.DeleteFunc(patterns, func(pattern Pattern) bool { return !p.writable(pattern.Table) })
	}
	if len(patterns) == 0 {
		return nil, nil, fmt.Errorf("nothing under %s is written here; send it to the role that serves it", Describe(path))
	}
	return path, patterns, nil
}

func (p *setParser) delete(path *gpb.Path) error {
	_, patterns, err := p.resolve(path)
	for _, pattern := range patterns {
		if err == nil {
			err = p.remove(pattern)
		}
	}
	return err
}

func (p *setParser) remove(pattern Pattern) error {
	table, rows := pattern.Table, []yang.Row{pattern.Like}
	columns := pattern.Columns
	if len(columns) == len(table.Columns) {
		columns = []*yang.Column{nil} // The whole row.
	}

	switch {
	case pattern.Exact():
	case !p.writable(table), columns[0] == nil && isEmpty(table, pattern.Like):
		return p.add(mib.Op{Verb: mib.Remove, Table: table})
	default:
		var selection Selection
		selection.Add(pattern)
		rows = slices.Collect(selection.Rows(p.current, table))
	}

	for _, row := range rows {
		for _, column := range columns {
			if err := p.add(mib.Op{Verb: mib.Remove, Table: table, Row: row, Column: column}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *setParser) write(verb mib.Verb, update *gpb.Update) error {
	path, patterns, err := p.resolve(update.GetPath())
	if err != nil {
		return err
	}
	if slices.ContainsFunc(path.GetElem(), func(e *gpb.PathElem) bool {
		return e.GetName() == anyOne || e.GetName() == anyLevels || slices.Contains(slices.Collect(maps.Values(e.GetKey())), anyOne)
	}) {
		return fmt.Errorf("%s has a wildcard, which only a delete may have", Describe(path))
	}

	first := patterns[0]
	if first.Level == LeafLevel {
		return p.leaf(first, update.GetVal())
	}

	raw, ok := JSONOf(update.GetVal())
	if !ok {
		return fmt.Errorf("%s is not a leaf; give its value as JSON or JSON_IETF", Describe(path))
	}
	if first.Level == TableLevel && first.Exact() {
		return p.table(verb, first, raw)
	}

	// Replacing a subtree removes what the value leaves out.
	for _, pattern := range patterns {
		if verb == mib.Overwrite {
			if err := p.remove(pattern); err != nil {
				return err
			}
		}
	}

	switch first.Level {
	case TreeLevel:
		return p.tree(verb, raw)
	case ModuleLevel:
		return p.module(verb, first.Table.Module, raw)
	}
	return p.table(verb, first, raw)
}

func (p *setParser) leaf(pattern Pattern, value *gpb.TypedValue) error {
	column := pattern.Columns[0]
	v, err := parseValue(column, value)
	if err != nil {
		return err
	}
	if err := setLeaf(column, pattern.Like, v); err != nil {
		return err
	}
	return p.row(mib.Merge, pattern.Table, pattern.Like)
}

func (p *setParser) tree(verb mib.Verb, raw []byte) error {
	members, err := parseObject("/", raw)
	if err != nil {
		return err
	}

	modules := yang.Modules()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		i := slices.IndexFunc(modules, func(m *yang.Module) bool { return m.Root != "" && unqualified(name, m) == m.Root })
		if i < 0 {
			return fmt.Errorf("%s %w", quote("/"+name), errNoSuchPath)
		}
		if err := p.module(verb, modules[i], members[name]); err != nil {
			return err
		}
	}
	return nil
}

func (p *setParser) module(verb mib.Verb, module *yang.Module, raw []byte) error {
	members, err := parseObject("/"+module.Root, raw)
	if err != nil {
		return err
	}

	for _, name := range slices.Sorted(maps.Keys(members)) {
		table := yang.Find(module.Root, unqualified(name, module))
		if table == nil {
			return fmt.Errorf("%s %w", quote("/"+module.Root+"/"+name), errNoSuchPath)
		}
		if err := p.table(verb, Pattern{Table: table, Like: table.New()}, members[name]); err != nil {
			return err
		}
	}
	return nil
}

// table takes a row, an array of rows, or an object whose one member is that array.
func (p *setParser) table(verb mib.Verb, pattern Pattern, raw []byte) error {
	table := pattern.Table
	if members, _ := parseObject("", raw); len(members) == 1 {
		for name, member := range members {
			if unqualified(name, table.Module) == table.Name && member[0] == '[' {
				raw = member
			}
		}
	}

	objects := []json.RawMessage{raw}
	if len(table.Keys) > 0 && bytes.HasPrefix(bytes.TrimSpace(raw), []byte("[")) {
		objects = nil
		if json.Unmarshal(raw, &objects) != nil {
			return fmt.Errorf("the value of %s must be a well-formed JSON array", table.Path())
		}
	}

	for _, object := range objects {
		row, err := parseRow(table, pattern.Like, object)
		if err != nil {
			return err
		}
		if err := p.row(verb, table, row); err != nil {
			return err
		}
	}
	return nil
}

func (p *setParser) row(verb mib.Verb, table *yang.Table, row yang.Row) error {
	if err := checkKeys(table, row); err != nil {
		return err
	}
	return p.add(verb.Op(row))
}

// checkKeys makes sure that a row's path names that row and no other.
func checkKeys(table *yang.Table, row yang.Row) error {
	for _, key := range table.Keys {
		if v, ok := key.Get(row); !ok {
			return fmt.Errorf("%s is required", key.Path())
		} else if v.Text == anyOne {
			return fmt.Errorf("%s cannot be *, which is gNMI's wildcard", key.Path())
		}
	}
	return nil
}
