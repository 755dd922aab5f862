package mib_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestNoReaderCanTellAPackedRowFromAnother(t *testing.T) {
	tables := slices.Collect(yang.Tables())

	rapid.Check(t, func(t *rapid.T) {
		table := rapid.SampledFrom(tables).Draw(t, "table")
		plain, mixed := new(mib.Snapshot).Begin(), new(mib.Snapshot).Begin()
		for range rapid.IntRange(1, 40).Draw(t, "rows") {
			row := fixture.Row(t, table)
			plain.Put(row)
			rapid.SampledFrom([]func(yang.Row){mixed.Put, mixed.Pack}).Draw(t, "way")(row)

			if got := mixed.Row(table, mib.KeyOf(row)); !table.Equal(got, row) {
				t.Fatalf("%s came back as %s", fixture.Describe(row), fixture.Describe(got))
			}
		}

		want := plain.Snapshot()
		for key, row := range mixed.Snapshot().Rows(table) {
			if !table.Equal(row, want.Row(table, key)) {
				t.Fatalf("a walk gives %s", fixture.Describe(row))
			}
		}
		if err := fixture.Same(want, mixed.Snapshot()); err != nil || mixed.Len(table) != want.Len(table) {
			t.Fatalf("%d rows for %d: %v", mixed.Len(table), want.Len(table), err)
		}
	})
}

func TestAPackedRowThatComesAgainChangesNothing(t *testing.T) {
	txn := new(mib.Snapshot).Begin()
	txn.Pack(port(1, "eth0"))
	before := txn.Snapshot()

	txn.Pack(port(1, "eth0"))
	txn.Put(port(1, "eth0"))
	if txn.Snapshot() != before {
		t.Error("it made a new snapshot")
	}
}

func TestACopyCanBeChanged(t *testing.T) {
	txn := new(mib.Snapshot).Begin()
	txn.Put(port(1, "eth0"))
	txn.Pack(port(2, "eth1"))

	for key := range txn.Snapshot().Rows(portTable) {
		txn.Copy(portTable, key).(*yang.ComputePort).Name = nil
	}
	if names := portNames(txn.Snapshot()); names[1] != "eth0" || names[2] != "eth1" {
		t.Errorf("the snapshot now has %v", names)
	}
	if row := txn.Copy(portTable, mib.KeyOf(port(3, ""))); row != nil {
		t.Errorf("a row that is not there has the copy %v", row)
	}
}
