package mib_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestWatcherCoalesces(t *testing.T) {
	var store mib.Store
	first, last := fixture.Snapshot(port(1, "a")), fixture.Snapshot(port(1, "c"))
	store.Publish("gpu01", first)
	w := store.Watch(mib.Others)
	defer w.Close()
	expect := func(want ...mib.Delta) {
		t.Helper()
		if got := w.Take(); len(got) != len(want) || (len(want) > 0 && got[0] != want[0]) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	expect(mib.Delta{Target: "gpu01", After: first})

	store.Publish("gpu01", fixture.Snapshot(port(1, "b")))
	store.Publish("gpu01", last)
	expect(mib.Delta{Target: "gpu01", Before: first, After: last})

	store.Publish("brief", first)
	store.Publish("brief", nil)
	store.Update(func(txn *mib.Txn) { txn.Put(port(1, "own")) })
	expect()

	store.Publish("gpu01", nil)
	expect(mib.Delta{Target: "gpu01", Before: last})
}

func TestWatcherSleepsThroughOnlyTheLeavesThatItOverlooks(t *testing.T) {
	var store mib.Store
	store.Publish("gpu01", fixture.Snapshot(port(1, "a")))
	w := store.Watch("gpu01", portTable)
	w.Overlook(portTable.Column("name"))
	w.Take()

	for _, step := range []struct {
		what  string
		rows  []yang.Row
		wakes bool
	}{
		{what: "that leaf", rows: []yang.Row{port(1, "b")}},
		{what: "that leaf, and a new row", rows: []yang.Row{port(1, "c"), port(2, "c")}, wakes: true},
		{what: "that leaf and another", rows: []yang.Row{port(1, "d"), &yang.ComputePort{Index: new(uint32(2)), Up: new(true)}}, wakes: true},
		{what: "a row less", rows: []yang.Row{port(1, "d")}, wakes: true},
	} {
		store.Publish("gpu01", fixture.Snapshot(step.rows...))
		if woken := len(w.Take()) > 0; woken != step.wakes {
			t.Errorf("after a change of %s, woken is %v", step.what, woken)
		}
	}
}

func TestWhatOneWatcherOverlooksStillWakesAnother(t *testing.T) {
	var store mib.Store
	store.Publish("gpu01", fixture.Snapshot(port(1, "a")))

	overlooked := []string{"name", "name", "up", "name"}
	var watchers []*mib.Watcher
	for _, leaf := range overlooked {
		w := store.Watch("gpu01", portTable)
		w.Overlook(portTable.Column(leaf))
		w.Take()
		watchers = append(watchers, w)
	}

	store.Publish("gpu01", fixture.Snapshot(port(1, "b")))
	for i, w := range watchers {
		if woken := len(w.Take()) > 0; woken != (overlooked[i] != "name") {
			t.Errorf("watcher %d overlooks %s; after a change of name, woken is %v", i, overlooked[i], woken)
		}
	}
}

func TestWatcherWakesOnlyForItsTablesAndContact(t *testing.T) {
	var store mib.Store
	store.Publish("gpu01", fixture.Snapshot(port(1, "a")))
	w := store.Watch("gpu01", yang.TableFor[*yang.ComputeLocal]())
	w.Next(t.Context())

	store.Publish("gpu01", fixture.Snapshot(port(1, "b")))
	if len(w.Take()) != 0 {
		t.Error("woken by another table")
	}
	store.Publish("gpu01", store.Snapshot("gpu01").WithContact(mib.Contact{Reason: "refused"}))
	if len(w.Take()) != 1 {
		t.Error("not woken by a lost contact")
	}
}

func TestRowsOfOtherTablesAreNotKeptAlive(t *testing.T) {
	locals := []*yang.Table{yang.TableFor[*yang.ComputeLocal]()}
	var store mib.Store
	w := store.Watch("gpu01", locals...)

	old := port(1, "a")
	gone := weak.Make(old)
	store.Publish("gpu01", fixture.Snapshot(old))
	narrowed := w.Next(t.Context())[0].After.Narrowed(locals)
	store.Publish("gpu01", fixture.Snapshot(port(1, "b")))

	runtime.GC()
	if gone.Value() != nil {
		t.Error("a row that has been replaced is still held")
	}
	runtime.KeepAlive(w)
	runtime.KeepAlive(narrowed)
}

func addedTarget(community string) *yang.TopologyAddedTarget {
	return &yang.TopologyAddedTarget{Address: new("leaf1:161"), Protocol: yang.TargetProtocolSnmp, Community: &community}
}

func TestStoreDropsSecrets(t *testing.T) {
	var store mib.Store
	store.Update(func(txn *mib.Txn) { txn.Put(addedTarget("hush")) })
	if row := mib.Get(store.Snapshot(mib.Self), addedTarget("")); row == nil || row.Community != nil {
		t.Errorf("got %s", fixture.Describe(row))
	}
}

func TestEditVerbs(t *testing.T) {
	config := yang.TableFor[*yang.ComputeConfig]()
	base := fixture.Snapshot(&yang.ComputeConfig{Offer: new(true)}, addedTarget("hush"))
	stated := &yang.ComputeConfig{GraphicsMax: new(uint32(800))}
	for name, c := range map[string]struct {
		op   mib.Op
		want *mib.Snapshot
	}{
		"merge":        {mib.Merge.Op(stated), fixture.Snapshot(&yang.ComputeConfig{Offer: new(true), GraphicsMax: new(uint32(800))}, addedTarget("hush"))},
		"overwrite":    {mib.Overwrite.Op(stated), fixture.Snapshot(stated, addedTarget("hush"))},
		"remove row":   {mib.Remove.Op(addedTarget("")), fixture.Snapshot(&yang.ComputeConfig{Offer: new(true)})},
		"remove table": {mib.Op{Verb: mib.Remove, Table: config}, fixture.Snapshot(addedTarget("hush"))},
		"remove last leaf": {
			mib.Op{Verb: mib.Remove, Table: config, Row: config.New(), Column: config.Column("offer")}, fixture.Snapshot(addedTarget("hush")),
		},
	} {
		got, err := mib.Edit{Ops: []mib.Op{c.op}}.Apply(base)
		if err = errors.Join(err, fixture.Same(c.want, got)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEditRefusals(t *testing.T) {
	for want, row := range map[string]yang.Row{
		"is state":           port(1, "eth0"),
		"outside":            &yang.ComputeConfig{GraphicsMax: new(uint32(1 << 21))},
		"address is require": &yang.TopologyAddedTarget{Protocol: yang.TargetProtocolSnmp},
		"protocol is requir": &yang.TopologyAddedTarget{Address: new("a:1")},
		"control characters": addedTarget("hush\x1b"),
		"at most 1024 bytes": addedTarget(strings.Repeat("hush", 300)),
	} {
		_, err := mib.Edit{Ops: []mib.Op{mib.Merge.Op(row)}}.Apply(nil)
		if !errors.Is(err, mib.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want an error with %q and no secret", err, want)
		}
	}
}
