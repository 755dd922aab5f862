package yang_test

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestFitMakesAnyTextAValue(t *testing.T) {
	long := "\x1b" + strings.Repeat("é", yang.MaxText)
	for table := range yang.Tables() {
		for _, column := range table.Columns {
			if column.Kind != yang.String {
				continue
			}

			fitted := column.Fit(long)
			if err := column.Check(yang.Value{Text: fitted}); err != nil || column.Fits(long) || !column.Fits(fitted) {
				t.Errorf("%s: got %q, %v", column.Path(), fitted, err)
			}
		}
	}

	if key := yang.ColumnFor[*yang.TopologyNode]("id"); key.Fit(long+"1") == key.Fit(long+"2") {
		t.Error("two long keys have become one")
	}
}

func TestWhatIsPassedUpIsServed(t *testing.T) {
	for _, table := range yang.TablesWhere(func(table *yang.Table) bool { return table.PassedUp }) {
		if !(yang.Collector | yang.Controller).Serves(table) {
			t.Errorf("no domain has %s", table.Path())
		}
	}
}
