package gnmiwire

import (
	"slices"
	"strings"
	"testing"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// expected builds with the real protos what an Encoder must write.
func expected(e Encoder, table *yang.Table, before, after yang.Row) *gpb.SubscribeResponse {
	n := &gpb.Notification{Timestamp: e.Timestamp, Prefix: &gpb.Path{Origin: e.Origin, Target: e.Target}}
	if after == nil {
		path := RowPath(table, before)
		n.Prefix.Elem, n.Delete = path[:1], []*gpb.Path{{Elem: path[1:]}}
		return response(n)
	}
	n.Prefix.Elem = RowPath(table, after)
	if before == nil {
		before = table.New()
	}
	for _, column := range table.Columns {
		leaf := &gpb.Path{Elem: []*gpb.PathElem{{Name: column.Name}}}
		if v, ok := column.Get(after); ok && column.Differs(before, after) {
			n.Update = append(n.Update, &gpb.Update{Path: leaf, Val: TypedValue(e.Encoding, column, v)})
		} else if column.Differs(before, after) {
			n.Delete = append(n.Delete, leaf)
		}
	}
	return response(n)
}

func response(n *gpb.Notification) *gpb.SubscribeResponse {
	return &gpb.SubscribeResponse{Response: &gpb.SubscribeResponse_Update{Update: n}}
}

func TestNotificationsAgreeWithTheRealProtos(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		encoder := Encoder{
			Encoding: rapid.SampledFrom(Encodings()).Draw(rt, "encoding"), Timestamp: 1 << 60,
			Origin: "openconfig", Target: strings.Repeat("t", rapid.SampledFrom([]int{0, 1, 127, 128, 20_000}).Draw(rt, "target")),
		}
		ofOurs, ofTheirs := NewDecoder(), NewDecoder()
		var delta mib.Delta
		for range 3 {
			delta = mib.Delta{Before: delta.After, After: fixture.Change(rt, delta.After)}
			for table := range delta.Tables() {
				for before, after := range delta.Rows(table) {
					wire := encoder.Append(nil, RowChange{Table: table, Columns: table.Columns, Before: before, After: after})
					got, want := new(gpb.SubscribeResponse), expected(encoder, table, before, after)
					if err := proto.Unmarshal(wire, got); err != nil || !proto.Equal(got, want) {
						rt.Fatalf("got %v (%v), want %v", got, err, want)
					}
					if ofOurs.Decode(wire) != nil || ofTheirs.Decode(marshal(t, want)) != nil {
						rt.Fatal(ofOurs.err, ofTheirs.err)
					}
				}
			}
			for _, decoder := range []*Decoder{ofOurs, ofTheirs} {
				if err := fixture.Same(delta.After, decoder.Snapshot()); err != nil {
					rt.Fatal(err)
				}
			}
		}
	})
}

func stringValue(s string) *gpb.TypedValue {
	return &gpb.TypedValue{Value: &gpb.TypedValue_StringVal{StringVal: s}}
}

func uintValue(n uint64) *gpb.TypedValue {
	return &gpb.TypedValue{Value: &gpb.TypedValue_UintVal{UintVal: n}}
}

func TestDecoderTakesWhatItKnowsAndNoMore(t *testing.T) {
	local := &yang.ComputeLocal{Name: new("n"), State: yang.ComputeStateServing, GraphicsMax: new(uint32(8))}
	port := &yang.ComputePort{Index: new(uint32(1)), Name: new("eth0")}
	long := strings.Repeat("é", 600)
	for _, tt := range []struct {
		path  string
		value *gpb.TypedValue // Nil deletes.
		want  []yang.Row
	}{
		{path: "/newer/table/leaf", value: uintValue(1), want: []yang.Row{local, port}},
		{path: "/compute/newer[k=1]/leaf", value: uintValue(1), want: []yang.Row{local, port}},
		{path: "/compute/port[index=2]/newer", value: uintValue(1), want: []yang.Row{local, port}},
		{path: "/compute/port[index=2][newer=1]/name", value: stringValue("x"), want: []yang.Row{local, port}},
		{path: "/compute/port/name", value: stringValue("x"), want: []yang.Row{local, port}},
		{path: "/compute/port[index=1]/index", value: uintValue(2), want: []yang.Row{local, port}},
		{path: "/topology/added-target[address=a]/password", value: stringValue("secret"), want: []yang.Row{local, port}},
		{
			path:  "/compute/local/state",
			value: stringValue("newer"),
			want:  []yang.Row{&yang.ComputeLocal{Name: local.Name, GraphicsMax: local.GraphicsMax}, port},
		},
		{
			path:  "/compute/local/graphics-max",
			value: uintValue(1 << 32),
			want:  []yang.Row{&yang.ComputeLocal{Name: local.Name, State: local.State}, port},
		},
		{
			path:  "/compute/port[index=1]/name",
			value: stringValue("a\x1b[2J\n"),
			want:  []yang.Row{local, &yang.ComputePort{Index: port.Index, Name: new("a\ufffd[2J ")}},
		},
		{
			path:  "/compute/port[index=1]/name",
			value: stringValue(long),
			want:  []yang.Row{local, &yang.ComputePort{Index: port.Index, Name: new(long[:1024])}},
		},
		{
			path:  "/compute/device[name=" + long + "]/name",
			value: stringValue(long),
			want:  []yang.Row{local, port, &yang.ComputeDevice{Name: new(text.Shorten(long, 64))}},
		},
		{path: "/compute/port[index=2]/name", value: nil, want: []yang.Row{local, port}},
		{path: "/compute/port[index=1]/name", value: nil, want: []yang.Row{local, &yang.ComputePort{Index: port.Index}}},
		{path: "/compute/port[index=1]/index", value: nil, want: []yang.Row{local}},
		{path: "/compute/port", value: nil, want: []yang.Row{local}},
		{path: "/topology", value: nil, want: []yang.Row{local, port}},
		{path: "/compute", value: nil, want: nil},
		{path: "/", value: nil, want: nil},
	} {
		decoder := NewDecoder()
		decoder.txn = fixture.Snapshot(local, port).Begin()
		n := &gpb.Notification{Delete: []*gpb.Path{pathOf(t, tt.path)}}
		if tt.value != nil {
			n = &gpb.Notification{Update: []*gpb.Update{{Path: pathOf(t, tt.path), Val: tt.value}}}
		}
		if err := decoder.Decode(marshal(t, response(n))); err != nil {
			t.Fatal(err)
		}
		if err := fixture.Same(fixture.Snapshot(tt.want...), decoder.Snapshot()); err != nil {
			t.Errorf("%.60s: %v", tt.path, err)
		}
	}
}

func portAdded(index uint32) []byte {
	table := yang.TableFor[*yang.ComputePort]()
	return (&Encoder{Encoding: gpb.Encoding_PROTO}).Append(nil, RowChange{Table: table, Columns: table.Keys, After: &yang.ComputePort{Index: &index}})
}

func TestDecoderBoundsRows(t *testing.T) {
	decoder := NewDecoder()
	decoder.maxRows = 100
	for index := range uint32(100) {
		if err := decoder.Decode(portAdded(index)); err != nil {
			t.Fatal(err)
		}
	}
	if err := decoder.Decode(portAdded(0)); err != nil {
		t.Errorf("a row that exists: %v", err)
	}
	if err := decoder.Decode(portAdded(100)); err == nil || !strings.Contains(err.Error(), "more than 100 rows of /compute/port") {
		t.Errorf("one row too many: %v", err)
	}
}

func TestDecoderRefusesCutMessages(t *testing.T) {
	wire := portAdded(1)
	for size := 1; size < len(wire); size++ {
		if NewDecoder().Decode(wire[:size]) == nil {
			t.Errorf("took the first %d of %d bytes", size, len(wire))
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add([]byte(Sync()))
	table := yang.TableFor[*yang.ComputeDevice]()
	row := &yang.ComputeDevice{Name: new("gpu0"), Class: yang.ComputeClassGraphics, Healthy: new(true), Memory: new(uint64(1 << 36))}
	for _, encoding := range Encodings() {
		encoder := Encoder{Encoding: encoding, Target: "t"}
		added := encoder.Append(nil, RowChange{Table: table, Columns: table.Columns, After: row})
		f.Add(added)
		f.Add(encoder.Append(slices.Clone(added), RowChange{Table: table, Columns: table.Columns, Before: row}))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		decoder := NewDecoder()
		_ = decoder.Decode(wire)
		for table := range yang.Tables() {
			for _, row := range decoder.Snapshot().Rows(table) {
				for _, column := range table.Columns {
					v, ok := column.Get(row)
					unclean := column.Kind == yang.String && text.Clean(v.Text) != v.Text
					if (column.Key && !ok) || (ok && (column.Check(v) != nil || column.Secret || unclean)) {
						t.Errorf("%s is unfit in %s", column.Path(), fixture.Describe(row))
					}
				}
			}
		}
	})
}

func BenchmarkNotification(b *testing.B) {
	table := yang.TableFor[*yang.ComputeStatistics]()
	encoder := Encoder{Encoding: gpb.Encoding_PROTO, Target: "node0001", Timestamp: 1 << 60}
	var changes [2]RowChange
	var wires [2][]byte
	for i := range changes {
		row := &yang.ComputeStatistics{Index: new(uint32(1))}
		for _, column := range table.Columns[2:12] {
			column.Set(row, yang.Value{Number: uint64(1000 + i)})
		}
		changes[i] = RowChange{Table: table, Columns: table.Columns[1:], After: row}
		wires[i] = encoder.Append(nil, changes[i])
	}
	b.Run("encode", func(b *testing.B) {
		b.ReportAllocs()
		var wire []byte
		for b.Loop() {
			wire = encoder.Append(wire[:0], changes[0])
		}
	})
	b.Run("decode", func(b *testing.B) {
		b.ReportAllocs()
		decoder := NewDecoder()
		for i := 0; b.Loop(); i++ {
			if decoder.Decode(wires[i%2]) != nil || decoder.Snapshot() == nil {
				b.Fatal(decoder.err)
			}
		}
	})
	b.Run("unmarshal-real-protos", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if err := proto.Unmarshal(wires[0], new(gpb.SubscribeResponse)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
