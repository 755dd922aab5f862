package nms

import (
	"fmt"

	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// placeholderCommunity stands in for the secret, which no flag should carry.
const placeholderCommunity = "CHANGE-ME"

type exporterModule struct {
	Version        int    `yaml:",omitempty"`
	Auth           object `yaml:",omitempty"`
	MaxRepetitions int    `yaml:"max_repetitions"`
	Walk           []string
	Metrics        []exporterMetric
}

type exporterMetric struct {
	Name, OID, Type, Help string

	Indexes []exporterLabel `yaml:",omitempty,flow"`
	Lookups []exporterLabel `yaml:",omitempty,flow"`
	Enums   map[int]string  `yaml:"enum_values,omitempty,flow"`
}

// An exporterLabel is an index or, with an OID, a leaf that is looked up by the indexes.
type exporterLabel struct {
	Labelname, Type string

	OID    string   `yaml:",omitempty"`
	Labels []string `yaml:",omitempty"`
}

// SNMPExporter returns snmp_exporter's modules rackvane_agent and
// rackvane_collector. The legacy form is that of releases before 0.23.
func SNMPExporter(enterprise mib.Enterprise, legacy bool) ([]byte, error) {
	modules := object{}
	for _, r := range []role{agent, collector} {
		module := newExporterModule(enterprise, r)
		if legacy {
			module.Version, module.Auth = 2, object{"community": placeholderCommunity}
		}
		modules["rackvane_"+string(r)] = module
	}

	const comment = "snmp_exporter modules for rackvane. Fill in the community, or an SNMPv3 user."
	if legacy {
		return encodeYAML(comment, modules)
	}
	auths := object{"rackvane": object{"version": 2, "community": placeholderCommunity}}
	return encodeYAML(comment, object{"auths": auths, "modules": modules})
}

func newExporterModule(enterprise mib.Enterprise, r role) exporterModule {
	module := exporterModule{MaxRepetitions: 50}
	for _, table := range measured() {
		if !r.serves(table) {
			continue
		}

		module.Walk = append(module.Walk, dotted(enterprise.Table(table)))
		indexes, lookups := exporterLabels(enterprise, table)
		for _, column := range table.Columns {
			if column.Key || column.Kind == yang.Binary || metricname.Restless(column) {
				continue
			}
			metric := newExporterMetric(enterprise, column)
			metric.Indexes, metric.Lookups = indexes, lookups
			module.Metrics = append(module.Metrics, metric)
		}
	}
	return module
}

// exporterLabels gives a list's series the labels that they have in /metrics.
func exporterLabels(enterprise mib.Enterprise, table *yang.Table) (indexes, lookups []exporterLabel) {
	var keys []string
	for _, column := range metricname.Labels(table) {
		label := exporterLabel{Labelname: metricname.Label(column), Type: "gauge"}
		if column.Kind == yang.String {
			label.Type = "DisplayString"
		}

		if column.Key {
			keys, indexes = append(keys, label.Labelname), append(indexes, label)
		} else if len(keys) > 0 {
			label.OID, label.Labels = dotted(enterprise.Column(column)), keys
			lookups = append(lookups, label)
		}
	}
	return indexes, lookups
}

func newExporterMetric(enterprise mib.Enterprise, column *yang.Column) exporterMetric {
	metric := exporterMetric{Name: column.Object, OID: dotted(enterprise.Column(column)), Type: "gauge", Help: oneLine(column.Description)}
	switch column.Kind {
	case yang.String:
		metric.Type = "DisplayString"
	case yang.Counter:
		metric.Type = "counter"
	case yang.Bool:
		metric.Help += " 1 is true, 2 is false."
	case yang.Enum:
		metric.Type, metric.Enums = "EnumAsInfo", map[int]string{}
		for i, name := range column.Enums {
			metric.Enums[i+1] = name
		}
	}

	if column.Units != "" {
		metric.Help += fmt.Sprintf(" In %s.", column.Units)
	}
	return metric
}
