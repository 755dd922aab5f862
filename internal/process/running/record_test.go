package running_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/yang"
)

func TestRecordReadsBackAsTheLeaves(t *testing.T) {
	rows := []yang.Row{&yang.TopologyMemory{}}
	for _, text := range []string{"", "leaf-1", `a "b"`, `c\d`, "\x00\n\x7f", "größe\u2028<&>", strings.Repeat("long", 500)} {
		rows = append(rows, &yang.TopologyBuiltLink{Id: &text, APort: &text, Speed: new(uint32(400)), Medium: yang.LinkMediumInfiniband})
	}

	for _, row := range rows {
		var got map[string]string
		record := running.Record(row)
		if err := json.Unmarshal(record, &got); err != nil || !maps.Equal(got, running.Leaves(row)) {
			t.Errorf("%s reads as %q, %v; want %q", record, got, err, running.Leaves(row))
		}
	}
}
