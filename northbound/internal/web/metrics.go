package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// maxInfoBytes bounds a label that holds free text.
const maxInfoBytes = 200

// metrics serves the role's own tree and the process's figures to Prometheus.
type metrics struct {
	Config
	process *prometheus.Registry
}

func newMetrics(cfg Config, ready func() bool) http.Handler {
	m := metrics{Config: cfg, process: prometheus.NewRegistry()}
	m.process.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "rackvane_role_info", Help: "The role of the process, and its name.",
			ConstLabels: prometheus.Labels{"role": cfg.Role, "name": text.Clean(cfg.Name)},
		}, func() float64 { return 1 }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "rackvane_ready", Help: "1 once the first reading is complete.",
		}, func() float64 { return oneIf(ready()) }),
	)
	return atMost(maxScrapes, m)
}

func (m metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tables, err := chosenTables(r.URL.Query()["collect[]"])
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	gather := func() ([]*dto.MetricFamily, error) {
		families, err := m.process.Gather()
		own := m.Sampler.For(m.Store.Snapshot(mib.Self), tables...)
		return append(families, gatherTables(own, tables, m.MaxSeries)...), err
	}
	promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

// chosenTables returns the tables that paths name, or else the default ones.
func chosenTables(paths []string) ([]*yang.Table, error) {
	if len(paths) == 0 {
		return slices.DeleteFunc(slices.Collect(yang.Tables()), func(t *yang.Table) bool { return !metricname.Default(t) }), nil
	}

	var tables []*yang.Table
	for _, path := range paths {
		root, name, _ := strings.Cut(strings.Trim(path, "/"), "/")
		switch table := yang.Find(root, name); {
		case table == nil || table.Config:
			return nil, fmt.Errorf("collect[]=%.64q names no state table; give a path such as /topology/link", path)
		case !slices.Contains(tables, table):
			tables = append(tables, table)
		}
	}
	return tables, nil
}

// gatherTables builds the families itself, not through a registry, so that the
// series of a row share their labels.
func gatherTables(s *mib.Snapshot, tables []*yang.Table, maxSeries int) []*dto.MetricFamily {
	rows := newFamily("rackvane_table_rows", "The number of rows in a table.", dto.MetricType_GAUGE)
	omitted := newFamily("rackvane_table_omitted", "1 if a table is left out, or the findings cut short, because it would pass http.max-series.", dto.MetricType_GAUGE)
	families := []*dto.MetricFamily{rows, omitted}

	for _, table := range tables {
		if s.Len(table) == 0 {
			continue
		}
		exporter := newTableExporter(table)
		room := maxSeries / max(len(exporter.families), 1)
		labels := []*dto.LabelPair{{Name: new("table"), Value: new(table.Path())}}
		addSeries(rows, labels, float64(s.Len(table)))
		addSeries(omitted, labels, oneIf(s.Len(table) > room))

		switch {
		case s.Len(table) <= room:
			for _, row := range s.Rows(table) {
				exporter.add(row)
			}
		case table == yang.TableFor[*yang.TopologyFinding]():
			for _, row := range gravestFirst(s)[:room] {
				exporter.add(row)
			}
		}
		families = append(families, exporter.families...)
	}
	return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return len(f.Metric) == 0 })
}

// gravestFirst orders findings that are too many, so that the worst outage still alerts.
func gravestFirst(s *mib.Snapshot) []*yang.TopologyFinding {
	weight := func(f *yang.TopologyFinding) yang.Severity {
		if f.GetMuted() {
			return 0
		}
		return f.Severity
	}
	return slices.SortedStableFunc(mib.All[*yang.TopologyFinding](s), func(a, b *yang.TopologyFinding) int {
		return cmp.Compare(weight(b), weight(a))
	})
}

// A tableExporter turns rows into series.
type tableExporter struct {
	labels, texts []label
	values        []label
	families      []*dto.MetricFamily // One for each of values, and then one for texts if there are any.
}

type label struct {
	*yang.Column
	name *string
}

func newTableExporter(table *yang.Table) *tableExporter {
	e := new(tableExporter)
	identifying := metricname.Labels(table)
	for _, column := range table.Columns {
		named, metric := label{Column: column, name: new(metricname.Label(column))}, metricname.Of(column)
		switch {
		case slices.Contains(identifying, column):
			e.labels = append(e.labels, named)
		case metricname.Restless(column):
		case column.Kind == yang.String:
			e.texts = append(e.texts, named)
		case metric != "":
			kind := dto.MetricType_GAUGE
			if column.Kind == yang.Counter {
				kind = dto.MetricType_COUNTER
			}
			e.values = append(e.values, named)
			e.families = append(e.families, newFamily(metric, column.Description, kind))
		}
	}

	if len(e.texts) > 0 {
		e.families = append(e.families, newFamily(metricname.Info(table), table.Description, dto.MetricType_GAUGE))
	}
	return e
}

func (e *tableExporter) add(row yang.Row) {
	labels := make([]*dto.LabelPair, len(e.labels))
	for i, l := range e.labels {
		v, _ := l.Get(row)
		labels[i] = &dto.LabelPair{Name: l.name, Value: new(l.Format(v))}
	}

	for i, l := range e.values {
		switch v, present := l.Get(row); {
		case !present:
		case l.Kind == yang.Enum:
			addSeries(e.families[i], append(slices.Clip(labels), &dto.LabelPair{Name: l.name, Value: new(l.Format(v))}), 1)
		default:
			addSeries(e.families[i], labels, metricname.Value(l.Column, v))
		}
	}

	if len(e.texts) == 0 {
		return
	}
	info := slices.Clip(labels)
	for _, l := range e.texts {
		if v, _ := l.Get(row); v.Text != "" {
			info = append(info, &dto.LabelPair{Name: l.name, Value: new(text.Truncate(v.Text, maxInfoBytes))})
		}
	}
	addSeries(e.families[len(e.values)], info, 1)
}

func newFamily(name, help string, kind dto.MetricType) *dto.MetricFamily {
	return &dto.MetricFamily{Name: &name, Help: new(strings.Join(strings.Fields(help), " ")), Type: &kind}
}

func addSeries(family *dto.MetricFamily, labels []*dto.LabelPair, value float64) {
	series := &dto.Metric{Label: labels}
	if family.GetType() == dto.MetricType_COUNTER {
		series.Counter = &dto.Counter{Value: &value}
	} else {
		series.Gauge = &dto.Gauge{Value: &value}
	}
	family.Metric = append(family.Metric, series)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
