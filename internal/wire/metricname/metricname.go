// Package metricname gives the model's leaves their names in Prometheus. The
// server that exports them and the rules that refer to them both ask here.
package metricname

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/yang"
)

// details are the tables that grow with cables or queue pairs, not with nodes, and those that repeat the map.
var details = []*yang.Table{
	yang.TableFor[*yang.TopologyLink](), yang.TableFor[*yang.TopologyManagementLink](),
	yang.TableFor[*yang.TopologyAttachment](), yang.TableFor[*yang.TopologyPosition](),
	yang.TableFor[*yang.TopologyBuiltNode](), yang.TableFor[*yang.TopologyBuiltLink](),
	yang.TableFor[*yang.TopologyBuiltTarget](), yang.TableFor[*yang.TopologyBuiltDevice](),
	yang.TableFor[*yang.TopologyEffect](),
	yang.TableFor[*yang.TopologyTargetFile](), // A finding tells of its faults.
	yang.Find("qp-cache", "set"), yang.Find("qp-cache", "peer"), yang.Find("qp-cache", "busiest"),
}

// findings are the tables of what is wrong. Alerts are routed by more than a row's name.
var (
	findings      = []*yang.Table{yang.TableFor[*yang.TopologyFinding](), yang.TableFor[*yang.TopologyEffect]()}
	findingLabels = []string{"kind", "severity", "subject", "domain", "node", "node-name", "port"}
	rowLabels     = []string{"name", "node-name", "domain"}
)

// ends respells the ends of a link at the start of a name, since Prometheus's linter takes a lone b for bytes.
var ends = strings.NewReplacer("^a_", "first_", "^b_", "second_")

// Default reports whether a scrape that names no tables gets this one. Details
// are left out, and so are logs, whose every row would be a new series.
func Default(table *yang.Table) bool {
	isLog := slices.Contains(table.Keys, table.Column("sequence"))
	return !table.Config && !isLog && !slices.Contains(details, table)
}

// Of returns the name of a leaf's metric, or "" if the leaf is only a label or
// is not exported.
func Of(column *yang.Column) string {
	if column.Key || column.Kind == yang.String || column.Kind == yang.Binary {
		return ""
	}
	name := prefix(column.Table) + strings.TrimPrefix(ends.Replace("^"+Label(column)), "^")
	if suffix, _ := baseUnit(column.Units); !strings.HasSuffix(name, suffix) {
		name += suffix
	}
	if column.Kind == yang.Counter {
		name += "_total"
	}
	return name
}

// Value returns a number or a boolean in the unit of its metric.
func Value(column *yang.Column, v yang.Value) float64 {
	_, divisor := baseUnit(column.Units)
	return float64(v.Number) / divisor
}

// Info returns the name of the metric whose labels are a row's strings.
func Info(table *yang.Table) string { return prefix(table) + "info" }

// Label returns a leaf's name as a label.
func Label(column *yang.Column) string { return snake(column.Name) }

// Labels returns the leaves that label each series of a table: its keys, and
// those by which people know a row.
func Labels(table *yang.Table) []*yang.Column {
	names := rowLabels
	if slices.Contains(findings, table) {
		names = findingLabels
	}
	return slices.DeleteFunc(slices.Clone(table.Columns), func(c *yang.Column) bool {
		return !c.Key && !slices.Contains(names, c.Name)
	})
}

// Restless reports whether a leaf is text with figures in it. As a label it would
// make a new series of each reading, so it is not exported.
func Restless(column *yang.Column) bool {
	return slices.Contains(findings, column.Table) && (column.Name == "evidence" || column.Name == "effects")
}

func prefix(table *yang.Table) string {
	return "rackvane_" + snake(table.Module.Root) + "_" + snake(table.Name) + "_"
}

func snake(name string) string { return strings.ReplaceAll(name, "-", "_") }

func baseUnit(units string) (suffix string, divisor float64) {
	switch {
	case units == "hundredths":
		return "", 100
	case units == "percent":
		return "_ratio", 100
	case units == "milliseconds":
		return "_seconds", 1e3
	case units == "microseconds":
		return "_seconds", 1e6
	case units == "seconds", units == "bytes":
		return "_" + units, 1
	case units == "megabits per second":
		return "_bytes_per_second", 8e-6
	case strings.HasSuffix(units, " per second"):
		return "_per_second", 1
	}
	return "", 1
}
