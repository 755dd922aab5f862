package objects_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/northbound/internal/stdmib"
	"github.com/rackvane/rackvane/yang"
)

func collect(instances objects.Instances) (all []snmpwire.Varbind) {
	for name, value := range instances {
		all = append(all, snmpwire.Varbind{Name: slices.Clone(name), Value: value})
	}
	return all
}

// near draws a name that is served, or one a little off.
func near(t *rapid.T, all []snmpwire.Varbind) snmpwire.OID {
	name := slices.Clone(all[rapid.IntRange(0, len(all)-1).Draw(t, "instance")].Name)
	name = name[:max(1, len(name)-rapid.IntRange(0, 10).Draw(t, "cut"))]
	name[len(name)-1] += rapid.SampledFrom([]uint32{0, 0, 1, 1<<32 - 1}).Draw(t, "step")
	return append(name, rapid.SliceOfN(rapid.Uint32(), 0, 1).Draw(t, "more")...)
}

// next is GetNext, by a search of every instance.
func next(all []snmpwire.Varbind, r objects.Range) snmpwire.Varbind {
	for _, v := range all {
		order := slices.Compare(v.Name, r.Start)
		if (order > 0 || order == 0 && r.Include) && (r.End == nil || slices.Compare(v.Name, r.End) < 0) {
			return v
		}
	}
	return snmpwire.Varbind{Name: r.Start, Value: snmpwire.Value{Type: gosnmp.EndOfMibView}}
}

func bulk(all []snmpwire.Varbind, ranges []objects.Range, nonRepeaters, repetitions int) (want []snmpwire.Varbind) {
	nonRepeaters = min(nonRepeaters, len(ranges))
	for _, r := range ranges[:nonRepeaters] {
		want = append(want, next(all, r))
	}
	repeaters := slices.Clone(ranges[nonRepeaters:])
	for ended := 0; repetitions > 0 && ended < len(repeaters); repetitions-- {
		ended = 0
		for i, r := range repeaters {
			v := next(all, r)
			want = append(want, v)
			if v.Value.Type == gosnmp.EndOfMibView {
				ended++
			} else {
				repeaters[i] = objects.Range{Start: v.Name, End: r.End}
			}
		}
	}
	return want
}

// addNeighbors gives LLDP-MIB's address table rows, which random text would not.
func addNeighbors(t *rapid.T, s *mib.Snapshot) *mib.Snapshot {
	txn := s.Begin()
	for range rapid.IntRange(0, 4).Draw(t, "neighbours") {
		row := fixture.Row(t, yang.TableFor[*yang.ComputeRemote]()).(*yang.ComputeRemote)
		row.ManagementAddress = new(rapid.SampledFrom([]string{"192.0.2.1", "2001:db8::1", ""}).Draw(t, "address"))
		txn.Put(row)
	}
	return txn.Snapshot()
}

func TestSeekingEqualsSearching(t *testing.T) {
	tree := objects.NewTree(objects.Model(0, nil), stdmib.LLDP(compute.DefaultTLV, time.Now()), stdmib.Interfaces(nil, time.Now()))
	rapid.Check(t, func(t *rapid.T) {
		view := objects.View{Tree: tree, Snapshot: addNeighbors(t, fixture.Change(t, nil))}
		all := collect(view.Walk(objects.Range{}))
		for i := 1; i < len(all); i++ {
			if slices.Compare(all[i-1].Name, all[i].Name) >= 0 {
				t.Fatalf("%v comes before %v", all[i-1].Name, all[i].Name)
			}
		}
		ranges := make([]objects.Range, rapid.IntRange(0, 6).Draw(t, "ranges"))
		for i := range ranges {
			r := objects.Range{Start: near(t, all), Include: rapid.Bool().Draw(t, "include")}
			if rapid.Bool().Draw(t, "bounded") {
				r.End = near(t, all)
			}
			ranges[i] = r
			want := next(all, objects.Range{Start: r.Start, End: r.Start.Child(0), Include: true}).Value
			got := view.Get(r.Start)
			if absent := got.Type == gosnmp.NoSuchObject || got.Type == gosnmp.NoSuchInstance; absent {
				got.Type = gosnmp.EndOfMibView
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("Get(%v) = %v, want %v", r.Start, got, want)
			}
		}
		nonRepeaters, repetitions := rapid.IntRange(0, 7).Draw(t, "non-repeaters"), rapid.IntRange(0, 20).Draw(t, "repetitions")
		got, want := collect(view.Bulk(ranges, nonRepeaters, repetitions)), bulk(all, ranges, nonRepeaters, repetitions)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("Bulk(%v):\ngot  %v\nwant %v", ranges, got, want)
		}
	})
}

func TestBulkSeeksOnceForEachName(t *testing.T) {
	seeks := 0
	endless := objects.Object{OID: snmpwire.OID{1, 3}, From: func(_ *mib.Snapshot, _ snmpwire.OID, yield objects.Yield) {
		seeks++
		for i := uint32(0); yield(snmpwire.OID{i}, snmpwire.Gauge32(i)); {
			i++
		}
	}}
	view := objects.View{Tree: objects.NewTree([]objects.Object{endless})}
	for _, names := range []int{1, 3} {
		seeks = 0
		if got := len(collect(view.Bulk(make([]objects.Range, names), 0, 25))); got != 25*names || seeks != names {
			t.Errorf("%d names gave %d varbinds in %d seeks", names, got, seeks)
		}
	}
}
