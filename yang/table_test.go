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

func TestEqualSeesEveryLeaf(t *testing.T) {
	for table := range yang.Tables() {
		for _, column := range table.Columns {
			with := func(v yang.Value) yang.Row {
				row := table.New()
				column.Set(row, v)
				return row
			}

			zero, other := yang.Value{}, yang.Value{Text: "a", Number: 1000}
			if !table.Equal(with(other), with(other)) || table.Equal(with(zero), with(other)) || table.Equal(with(zero), table.New()) {
				t.Errorf("%s is not compared by its presence and value", column.Path())
			}
		}
	}
}

func TestSharedLeavesKeepTheirValues(t *testing.T) {
	const moreThanAreKept = 100_000
	leaves := make([]*uint32, moreThanAreKept)
	for i := range leaves {
		leaves[i] = yang.NumberLeaf(uint32(i))
	}

	for i, leaf := range leaves {
		if *leaf != uint32(i) {
			t.Fatalf("the leaf of %d holds %d", i, *leaf)
		}
	}
	if first, second := yang.TextLeaf("eth0"), yang.TextLeaf("eth0"); first != second {
		t.Error("two leaves hold one text")
	}
}

func TestWhatIsPassedUpIsServed(t *testing.T) {
	for _, table := range yang.TablesWhere(func(table *yang.Table) bool { return table.PassedUp }) {
		if !(yang.Collector | yang.Controller).Serves(table) {
			t.Errorf("no domain has %s", table.Path())
		}
	}
}
