package gnmiwire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Dialect is a way to write the model in JSON.
type Dialect bool

const (
	// PlainJSON has bare names, and numbers for all integers.
	PlainJSON Dialect = false
	// IETFJSON is RFC 7951: the outermost names carry their module's, and 64-bit
	// integers are strings.
	IETFJSON Dialect = true
)

// AppendValue appends a leaf's value.
func (d Dialect) AppendValue(b []byte, column *yang.Column, v yang.Value) []byte {
	switch column.Kind {
	case yang.Bool:
		return strconv.AppendBool(b, v.Number != 0)
	case yang.Uint32:
		return strconv.AppendUint(b, v.Number, 10)
	case yang.Uint64, yang.Counter:
		if d == PlainJSON {
			return strconv.AppendUint(b, v.Number, 10)
		}
		return append(strconv.AppendUint(append(b, '"'), v.Number, 10), '"')
	}

	s := column.Format(v)
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(b, '"'), s...), '"')
	}
	quoted, _ := json.Marshal(s) // A string always marshals.
	return append(b, quoted...)
}

// AppendRow appends a row as an outermost object.
func (d Dialect) AppendRow(b []byte, row yang.Row) []byte {
	table := yang.TableOf(row)
	return d.appendRow(b, table, row, table.Module)
}

// AppendModule appends a module's root container as an outermost object, with
// the tables that keep accepts. A nil keep accepts all.
func (d Dialect) AppendModule(b []byte, snapshot *mib.Snapshot, module *yang.Module, keep func(*yang.Table) bool) []byte {
	return d.appendModule(b, snapshot, module, keep, module)
}

// AppendTree appends a whole snapshot, with the tables that keep accepts. A nil
// keep accepts all.
func (d Dialect) AppendTree(b []byte, snapshot *mib.Snapshot, keep func(*yang.Table) bool) []byte {
	b = append(b, '{')
	for _, module := range yang.Modules() {
		before := len(b)
		b = d.appendName(b, module, module.Root)
		start := len(b)
		b = d.appendModule(b, snapshot, module, keep, nil)
		if len(b)-start == len("{}") {
			b = b[:before]
		}
	}
	return append(b, '}')
}

func (d Dialect) appendModule(b []byte, snapshot *mib.Snapshot, module *yang.Module, keep func(*yang.Table) bool, qualifier *yang.Module) []byte {
	b = append(b, '{')
	for _, table := range module.Tables {
		if snapshot.Len(table) == 0 || (keep != nil && !keep(table)) {
			continue
		}

		b = d.appendName(b, qualifier, table.Name)
		if len(table.Keys) == 0 {
			b = d.appendRow(b, table, snapshot.Row(table, ""), nil)
			continue
		}

		b = append(b, '[')
		for _, row := range snapshot.Rows(table) {
			b = append(d.appendRow(b, table, row, nil), ',')
		}
		b[len(b)-1] = ']'
	}
	return append(b, '}')
}

func (d Dialect) appendRow(b []byte, table *yang.Table, row yang.Row, qualifier *yang.Module) []byte {
	b = append(b, '{')
	for _, column := range table.Columns {
		if v, ok := column.Get(row); ok {
			b = d.AppendValue(d.appendName(b, qualifier, column.Name), column, v)
		}
	}
	return append(b, '}')
}

// appendName begins a member of the object that b ends in.
func (d Dialect) appendName(b []byte, qualifier *yang.Module, name string) []byte {
	if b[len(b)-1] != '{' {
		b = append(b, ',')
	}
	b = append(b, '"')
	if qualifier != nil && d == IETFJSON {
		b = append(append(b, qualifier.Name...), ':')
	}
	return append(append(b, name...), '"', ':')
}

// scalarText returns a JSON string's content, or another scalar as it is written.
func scalarText(raw []byte) (string, bool) {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || raw[0] == '{' || raw[0] == '[' || raw[0] == 'n' {
		return "", false
	}
	if raw[0] != '"' {
		return string(raw), json.Valid(raw)
	}
	var s string
	err := json.Unmarshal(raw, &s)
	return s, err == nil
}

// parseJSONValue reads a leaf in either dialect.
func parseJSONValue(column *yang.Column, raw []byte) (yang.Value, error) {
	s, ok := scalarText(raw)
	if !ok {
		return yang.Value{}, fmt.Errorf("%s must be a JSON string, number or boolean", column.Path())
	}
	return column.Parse(s)
}

// parseObject returns an object's members. Like all errors here, its error does
// not quote the text, which may hold a secret.
func parseObject(path string, raw []byte) (map[string]json.RawMessage, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil || members == nil {
		return nil, fmt.Errorf("the value of %s must be a well-formed JSON object", path)
	}
	return members, nil
}

// parseRow returns like with the leaves of a JSON object added.
func parseRow(table *yang.Table, like yang.Row, raw []byte) (yang.Row, error) {
	members, err := parseObject(table.Path(), raw)
	if err != nil {
		return nil, err
	}

	row := table.Clone(like)
	for name, member := range members {
		column := table.Column(unqualified(name, table.Module))
		if column == nil {
			return nil, fmt.Errorf("%s has no leaf %s; 'rackvane yang' writes the model", table.Path(), quote(name))
		}

		v, err := parseJSONValue(column, member)
		if err != nil {
			return nil, err
		}
		if err := setLeaf(column, row, v); err != nil {
			return nil, err
		}
	}
	return row, nil
}

func setLeaf(column *yang.Column, row yang.Row, v yang.Value) error {
	if given, ok := column.Get(row); ok && given != v {
		return fmt.Errorf("%s is given twice, with different values", column.Path())
	}
	column.Set(row, v)
	return nil
}
