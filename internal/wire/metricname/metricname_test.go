package metricname_test

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/wire/metricname"
	"github.com/rackvane/rackvane/yang"
)

func TestNamesAndUnits(t *testing.T) {
	for path, want := range map[string]struct {
		name  string
		value float64
	}{
		"compute/local/graphics-remaining": {"rackvane_compute_local_graphics_remaining", 4.5},
		"compute/device/memory-free":       {"rackvane_compute_device_memory_free_bytes", 450},
		"compute/statistics/frames-in":     {"rackvane_compute_statistics_frames_in_total", 450},
		"topology/node/stale-since":        {"rackvane_topology_node_stale_since_seconds", 450},
		"qp-cache/nic/activity":            {"rackvane_qp_cache_nic_activity_per_second", 450},
		"qp-cache/nic/hysteresis":          {"rackvane_qp_cache_nic_hysteresis_ratio", 4.5},
		"qp-cache/trace/time":              {"rackvane_qp_cache_trace_time_seconds", 0.00045},
		"topology/node/reason":             {"", 450},
		"compute/port/index":               {"", 450},
	} {
		parts := strings.Split(path, "/")
		column := yang.Find(parts[0], parts[1]).Column(parts[2])
		if name, value := metricname.Of(column), metricname.Value(column, yang.Value{Number: 450}); name != want.name || value != want.value {
			t.Errorf("%s: got %s %v, want %v", path, name, value, want)
		}
	}
}

func TestNoTwoLeavesShareAName(t *testing.T) {
	owners := map[string]string{}
	for table := range yang.Tables() {
		owners[metricname.Info(table)] = table.Path()
		for _, column := range table.Columns {
			name := metricname.Of(column)
			if name != "" && owners[name] != "" {
				t.Errorf("%s and %s are both %s", owners[name], column.Path(), name)
			}
			owners[name] = column.Path()
		}
	}
}
