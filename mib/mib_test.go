package mib_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var portTable = yang.TableFor[*yang.ComputePort]()

func port(index uint32, name string) *yang.ComputePort {
	return &yang.ComputePort{Index: &index, Name: &name}
}

func portNames(s *mib.Snapshot) map[uint32]string {
	names := map[uint32]string{}
	for row := range mib.All[*yang.ComputePort](s) {
		names[row.GetIndex()] = row.GetName()
	}
	return names
}

func TestSnapshotsBehaveAsFrozenMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		txn := new(mib.Snapshot).Begin()
		model := map[uint32]string{}
		snapshots, models := []*mib.Snapshot{nil}, []map[uint32]string{{}}
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			// Long runs make trees of several levels, and empty whole branches of them.
			first := rapid.Uint32Range(0, 600).Draw(t, "first")
			end := first + rapid.SampledFrom([]uint32{1, 1, 20, 600}).Draw(t, "length")
			stride := rapid.Uint32Range(1, 3).Draw(t, "stride")
			name := rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "name")

			for index := first; index < end; index += stride {
				if name == "" {
					txn.Delete(port(index, ""))
					delete(model, index)
				} else {
					txn.Put(port(index, name))
					model[index] = name
				}
			}
			if rapid.Bool().Draw(t, "commit") {
				snapshots, models = append(snapshots, txn.Snapshot()), append(models, maps.Clone(model))
			}
		}

		start := rapid.Uint32Range(0, 1200).Draw(t, "start")
		startKey := mib.KeyOf(port(start, ""))
		for i, s := range snapshots {
			if got := portNames(s); !maps.Equal(got, models[i]) || s.Len(portTable) != len(got) {
				t.Fatalf("snapshot %d has %v (Len %d), want %v", i, got, s.Len(portTable), models[i])
			}

			var rest []uint32
			for _, row := range s.RowsFrom(portTable, func(key mib.Key) bool { return key >= startKey }) {
				rest = append(rest, row.(*yang.ComputePort).GetIndex())
			}
			want := slices.DeleteFunc(slices.Sorted(maps.Keys(models[i])), func(index uint32) bool { return index < start })
			if !slices.Equal(rest, want) {
				t.Fatalf("snapshot %d has %v from %d on, want %v", i, rest, start, want)
			}
		}

		pick := rapid.IntRange(0, len(snapshots)-1)
		from, to := pick.Draw(t, "from"), pick.Draw(t, "to")
		patched, last := maps.Clone(models[from]), -1
		for before, after := range mib.Changes[*yang.ComputePort](mib.Delta{Before: snapshots[from], After: snapshots[to]}) {
			index := max(before.GetIndex(), after.GetIndex())
			if int(index) <= last || before.GetName() != patched[index] || before.GetName() == after.GetName() {
				t.Fatalf("port %d: %q to %q is out of order, or no true change", index, before.GetName(), after.GetName())
			}
			last, patched[index] = int(index), after.GetName()
			if after == nil {
				delete(patched, index)
			}
		}
		if !maps.Equal(patched, models[to]) {
			t.Fatalf("the difference leads to %v, want %v", patched, models[to])
		}
	})
}

func TestRowsLieInIndexOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := fixture.Change(t, fixture.Change(t, nil))
		for table := range yang.Tables() {
			var previous []uint32
			for key := range s.Rows(table) {
				index := key.AppendIndex(nil, table)
				if slices.Compare(previous, index) >= 0 || mib.KeyOf(mib.RowAt(table, index)) != key {
					t.Fatalf("%s: index %v after %v", table.Path(), index, previous)
				}
				for next := range s.RowsFrom(table, func(k mib.Key) bool { return k.CompareIndex(table, previous) > 0 }) {
					if next != key {
						t.Fatalf("%s: the row after %v is not %v", table.Path(), previous, index)
					}
					break
				}
				previous = index
			}
		}
	})
}

func TestRowAtRefusesOtherIndexes(t *testing.T) {
	nodes, local := yang.TableFor[*yang.TopologyNode](), yang.TableFor[*yang.ComputeLocal]()
	for _, c := range []struct {
		table *yang.Table
		index []uint32
	}{
		{nodes, nil}, {nodes, []uint32{2, 'a'}}, {nodes, []uint32{1, 'a', 'b'}}, {nodes, []uint32{1, 256}},
		{nodes, []uint32{1<<32 - 1}}, {local, nil}, {local, []uint32{1}}, {local, []uint32{0, 0}},
	} {
		if row := mib.RowAt(c.table, c.index); row != nil {
			t.Errorf("%s %v: got %s", c.table.Path(), c.index, fixture.Describe(row))
		}
	}
}

func TestFollowReproducesADelta(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := fixture.Change(t, nil)
		after := fixture.Change(t, rapid.SampledFrom([]*mib.Snapshot{nil, before}).Draw(t, "base"))
		txn := before.Begin()
		txn.Follow(mib.Delta{Before: before, After: after})
		if err := fixture.Same(after, txn.Snapshot()); err != nil {
			t.Fatal(err)
		}
	})
}

func TestReplaceLeavesEqualRowsAlone(t *testing.T) {
	s := fixture.Snapshot(port(1, "a"), port(2, "b"))
	txn := s.Begin()
	mib.Replace(txn, []*yang.ComputePort{port(2, "b"), port(1, "a")})
	if txn.Snapshot() != s {
		t.Error("equal rows made a new snapshot")
	}
	mib.Replace(txn, []*yang.ComputePort{port(2, "c"), port(3, "d")})
	if got, want := portNames(txn.Snapshot()), map[uint32]string{2: "c", 3: "d"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEventsFollowTheirTriggers(t *testing.T) {
	neighbor := func(name string, remaining uint32) *mib.Snapshot {
		return fixture.Snapshot(&yang.ComputeRemote{LocalPortIndex: new(uint32(1)), Index: new(uint32(1)), SystemName: &name, GraphicsRemaining: &remaining})
	}
	for want, d := range map[string]mib.Delta{
		"[neighbor-added]":            {After: neighbor("a", 1)},
		"[neighbor-removed]":          {Before: neighbor("a", 1)},
		"[neighbor-capacity-changed]": {Before: neighbor("a", 1), After: neighbor("a", 2)},
		"[]":                          {Before: neighbor("a", 1), After: neighbor("b", 1)},
	} {
		var names []string
		for n := range d.Events() {
			names = append(names, n.Name)
		}
		if got := fmt.Sprint(names); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAMutedFindingRaisesNoEvent(t *testing.T) {
	finding := func(muted bool) *mib.Snapshot {
		return fixture.Snapshot(&yang.TopologyFinding{Id: new("0123456789abcdef"), Muted: &muted})
	}

	for _, c := range []struct {
		before, after *mib.Snapshot
		want          string
	}{
		{after: finding(false), want: "[finding-raised]"},
		{after: finding(true), want: "[]"},
		{before: finding(false), after: finding(true), want: "[finding-cleared]"},
		{before: finding(true), after: finding(false), want: "[finding-raised]"},
		{before: finding(true), want: "[]"},
		{before: finding(false), want: "[finding-cleared]"},
	} {
		var names []string
		for n := range (mib.Delta{Before: c.before, After: c.after}).Events() {
			names = append(names, n.Name)
		}
		if got := fmt.Sprint(names); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// BenchmarkOneChange commits one row, and takes the difference as a subscriber does.
func BenchmarkOneChange(b *testing.B) {
	for _, rows := range []uint32{1_000, 100_000} {
		b.Run(fmt.Sprintf("rows=%d", rows), func(b *testing.B) {
			var store mib.Store
			store.Update(func(txn *mib.Txn) {
				for i := range rows {
					txn.Put(port(i, "eth"))
				}
			})
			watcher := store.Watch(mib.Self)
			watcher.Take()
			b.ReportAllocs()
			for i := uint32(0); b.Loop(); i++ {
				row := port(i%rows*7919%rows, "eth")
				row.Up = new(i/rows%2 == 0)
				store.Update(func(txn *mib.Txn) { txn.Put(row) })
				changes := 0
				for range watcher.Take()[0].Rows(portTable) {
					changes++
				}
				if changes != 1 {
					b.Fatalf("%d changes", changes)
				}
			}
		})
	}
}
