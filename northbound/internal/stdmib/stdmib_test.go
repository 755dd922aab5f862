package stdmib

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gosnmp/gosnmp"
	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

const (
	ifEntry     = ".1.3.6.1.2.1.2.2.1"
	ifXEntry    = ".1.3.6.1.2.1.31.1.1.1"
	lldpObjects = ".1.0.8802.1.1.2.1"
)

var absent = value{Type: gosnmp.NoSuchInstance}

func viewOf(all []objects.Object, rows ...yang.Row) objects.View {
	return objects.View{Tree: objects.NewTree(all), Snapshot: fixture.Snapshot(rows...)}
}

func expect(t *testing.T, v objects.View, want map[string]value) {
	t.Helper()
	for dotted, wanted := range want {
		name, err := snmpwire.ParseOID(dotted)
		if err != nil {
			t.Fatal(err)
		}
		if got := v.Get(name); !cmp.Equal(got, wanted) {
			t.Errorf("%s is %+v, want %+v", dotted, got, wanted)
		}
	}
}

func TestSystemNameIsTheOneThatNeighborsHear(t *testing.T) {
	group := System{Name: "configured", Location: strings.Repeat("x", 300), Uptime: func() uint32 { return 42 }}.Objects()
	expect(t, viewOf(group), map[string]value{
		".1.3.6.1.2.1.1.3.0": snmpwire.TimeTicks(42),
		".1.3.6.1.2.1.1.5.0": snmpwire.Octets("configured"),
		".1.3.6.1.2.1.1.6.0": snmpwire.Octets(strings.Repeat("x", 255)),
	})
	expect(t, viewOf(group, &yang.ComputeLocal{Name: new("gpu01")}), map[string]value{".1.3.6.1.2.1.1.5.0": snmpwire.Octets("gpu01")})
}

func TestInterfaces(t *testing.T) {
	started, n := time.Unix(1000, 0), func(v uint64) *uint64 { return &v }
	sample := func(own *mib.Snapshot) *mib.Snapshot {
		txn := own.Begin()
		txn.Put(&yang.ComputePortCounters{
			Index: new(uint32(2)), InOctets: n(1<<32 + 5), Discontinuity: new(uint32(1002)),
			InPackets: n(10), InMulticast: n(2), InBroadcast: n(1), OutPackets: n(20), OutMulticast: n(4), OutBroadcast: n(5),
		})
		txn.Put(&yang.ComputePortCounters{Index: new(uint32(3)), InPackets: n(10)})
		return txn.Snapshot()
	}

	v := viewOf(Interfaces(sample, started),
		&yang.ComputePort{
			Index: new(uint32(2)), Name: new("eth0"), Mac: new("02:00:00:00:00:01"),
			Up: new(false), Enabled: new(true), Speed: new(uint32(400_000)), LastChange: new(uint32(1007)),
		},
		&yang.ComputePort{Index: new(uint32(3)), Name: new("eth1"), Up: new(false), Enabled: new(false)},
		&yang.ComputePort{Index: new(uint32(4)), Name: new("eth2"), Up: new(true)},
		&yang.ComputePortCounters{Index: new(uint32(2)), InOctets: n(1)},
	)

	up, down := snmpwire.Integer(1), snmpwire.Integer(2)
	expect(t, v, map[string]value{
		".1.3.6.1.2.1.2.1.0": snmpwire.Integer(3),
		ifEntry + ".6.2":     snmpwire.Octets("\x02\x00\x00\x00\x00\x01"),

		// RFC 2863: ifSpeed sticks at its maximum, and 32-bit counters wrap.
		ifEntry + ".5.2":   snmpwire.Gauge32(math.MaxUint32),
		ifXEntry + ".15.2": snmpwire.Gauge32(400_000),
		ifEntry + ".10.2":  snmpwire.Counter32(5),
		ifXEntry + ".6.2":  snmpwire.Counter64(1<<32 + 5),

		ifEntry + ".9.2":   snmpwire.TimeTicks(700),
		ifEntry + ".9.3":   snmpwire.TimeTicks(0),
		ifXEntry + ".19.2": snmpwire.TimeTicks(200),

		// Broadcasts are no unicasts, and unknown where a driver does not count them.
		ifXEntry + ".7.2":  snmpwire.Counter64(7),
		ifXEntry + ".9.2":  snmpwire.Counter64(1),
		ifXEntry + ".11.2": snmpwire.Counter64(11),
		ifXEntry + ".13.2": snmpwire.Counter64(5),
		ifXEntry + ".9.3":  absent,

		// A pulled cable, and a port that is shut down.
		ifEntry + ".7.2": up,
		ifEntry + ".8.2": down,
		ifEntry + ".7.3": down,

		// A port that has not been read.
		ifEntry + ".4.4":  absent,
		ifXEntry + ".1.4": snmpwire.Octets("eth2"),
		ifXEntry + ".6.4": absent,
	})
}

func TestLLDP(t *testing.T) {
	const bridgeAndRouter = 1<<2 | 1<<4
	started := time.Unix(1000, 0)
	capacity := compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: 400}}
	field := capacity.Encode()
	host := &yang.ComputeRemote{LocalPortIndex: new(uint32(3)), Index: new(uint32(8))}
	capacity.Fill(host)

	v := viewOf(LLDP(compute.TLV{OUI: [3]byte{0xac, 0xde, 0x48}, Subtype: 9}, started),
		&yang.ComputeLocal{
			ChassisId: new("02:00:00:00:00:01"), ChassisIdSubtype: new(uint32(lldpid.ChassisMAC)), ManagementAddress: new("192.0.2.1"),
		},
		&yang.ComputeRemote{
			LocalPortIndex: new(uint32(2)), Index: new(uint32(7)), SystemName: new("leaf1"), PortIdOctets: []byte{0xff, 0},
			Capabilities: new(uint32(bridgeAndRouter)), ManagementAddress: new("2001:db8::1"),
		},
		host,
		&yang.ComputeStatistics{Index: new(uint32(2)), Inserts: new(uint64(2)), LastChange: new(uint32(1003))},
		&yang.ComputeStatistics{Index: new(uint32(3)), Inserts: new(uint64(5)), LastChange: new(uint32(1001))},
	)

	expect(t, v, map[string]value{
		lldpObjects + ".2.1.0": snmpwire.TimeTicks(300),
		lldpObjects + ".2.2.0": snmpwire.Gauge32(7),

		lldpObjects + ".3.2.0":                 snmpwire.Octets("\x02\x00\x00\x00\x00\x01"),
		lldpObjects + ".3.8.1.3.1.4.192.0.2.1": snmpwire.Integer(5),

		// A neighbour's index is a time mark, the local port and its own number.
		lldpObjects + ".4.1.1.7.0.2.7":  snmpwire.Octets("\xff\x00"),
		lldpObjects + ".4.1.1.9.0.2.7":  snmpwire.Octets("leaf1"),
		lldpObjects + ".4.1.1.11.0.2.7": snmpwire.Octets("\x28"),

		lldpObjects + ".4.2.1.3.0.2.7.2.16.32.1.13.184.0.0.0.0.0.0.0.0.0.0.0.1": unknownNumbering,

		lldpObjects + ".4.4.1.4.0.3.8.172.222.72.9.1": snmpwire.Octets(string(field[:])),
		lldpObjects + ".4.4.1.4.0.2.7.172.222.72.9.1": absent,
	})
}

// A manager may resume a walk at any name, even one that is cut within an index.
func TestGetNextAgreesWithTheWholeWalk(t *testing.T) {
	all := slices.Concat(LLDP(compute.DefaultTLV, time.Time{}), Interfaces(nil, time.Now()))
	addresses := rapid.SampledFrom([]*string{nil, new("192.0.2.1"), new("2001:db8::1")})
	small := rapid.Uint32Range(0, 4)

	rapid.Check(t, func(t *rapid.T) {
		rows := []yang.Row{&yang.ComputeLocal{ManagementAddress: addresses.Draw(t, "own address")}}
		for range small.Draw(t, "neighbours") {
			index := small.Draw(t, "port")
			rows = append(rows, &yang.ComputePort{Index: &index}, &yang.ComputeRemote{
				LocalPortIndex: &index, Index: new(small.Draw(t, "index")), ManagementAddress: addresses.Draw(t, "address"),
			})
		}
		v := viewOf(all, rows...)
		walk := func(start oid) (names []oid) {
			for name := range v.Walk(objects.Range{Start: start}) {
				names = append(names, slices.Clone(name))
			}
			return names
		}

		whole := walk(nil)
		for i := 1; i < len(whole); i++ {
			if slices.Compare(whole[i-1], whole[i]) >= 0 {
				t.Fatalf("%v comes before %v", whole[i-1], whole[i])
			}
		}

		for range 20 {
			name := rapid.SampledFrom(whole).Draw(t, "name")
			start := name[:rapid.IntRange(len(name)/2, len(name)).Draw(t, "length")].Child(rapid.SliceOfN(small, 0, 2).Draw(t, "arcs")...)
			later := slices.DeleteFunc(slices.Clone(whole), func(n oid) bool { return slices.Compare(n, start) <= 0 })
			if got := walk(start); !slices.EqualFunc(got, later, slices.Equal) {
				t.Fatalf("after %v: got %v, want %v", start, got, later)
			}
		}
	})
}
