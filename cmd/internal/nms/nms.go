// Package nms writes settings for network management systems. Every path, object
// identifier and metric name in them comes from the model's descriptors.
package nms

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

// A role is a kind of server. A controller counts as a collector.
type role string

const (
	agent     role = "agent"
	collector role = "collector"
)

// serves reports whether a table can be in the role's own tree.
func (r role) serves(t *yang.Table) bool {
	if r == agent {
		return yang.Agent.Serves(t)
	}
	return (yang.Collector | yang.Controller).Serves(t)
}

// measured returns the tables that are worth sampling, as /metrics does.
func measured() []*yang.Table {
	return yang.TablesWhere(metricname.Default)
}

// mustTable returns the table at a path that this package spells.
func mustTable(path string) *yang.Table {
	root, name, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	table := yang.Find(root, name)
	if table == nil {
		panic("the model lacks " + path)
	}
	return table
}

// mustColumns returns the leaves that this package names, separated by spaces.
func mustColumns(table *yang.Table, names string) (columns []*yang.Column) {
	for name := range strings.FieldsSeq(names) {
		if table.Column(name) == nil {
			panic("the model lacks " + table.Path() + "/" + name)
		}
		columns = append(columns, table.Column(name))
	}
	return columns
}

// dotted writes an object identifier without the leading dot.
func dotted(oid snmpwire.OID) string { return oid.String()[1:] }

func oneLine(description string) string { return strings.Join(strings.Fields(description), " ") }

// An object is a YAML mapping that is too small to deserve a type.
type object = map[string]any

// encodeYAML puts a line of comment above a document.
func encodeYAML(comment string, document any) ([]byte, error) {
	out := bytes.NewBufferString("# " + comment + "\n")
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}
