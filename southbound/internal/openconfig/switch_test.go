package openconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const interval = 10 * time.Second

// A bench is a switch whose samples come at the times that a test gives.
type bench struct {
	*testing.T
	Switch
	Trees
}

var start = time.Unix(1_800_000_000, 0)

func newBench(t *testing.T) *bench {
	return &bench{T: t, Switch: Switch{Interval: interval}, Trees: Trees{LLDP: new(Tree), Interfaces: new(Tree), QoS: new(Tree)}}
}

func (b *bench) send(second int, tree *Tree, path, format string, args ...any) *mib.Snapshot {
	b.Helper()
	at := time.Duration(second) * time.Second
	if err := tree.Apply(updateOf(path, fmt.Sprintf(format, args...)), at); err != nil {
		b.Fatal(err)
	}
	return b.Snapshot(b.Trees, start.Add(at))
}

func (b *bench) sample(second int, port, format string, args ...any) *mib.Snapshot {
	b.Helper()
	return b.send(second, b.Interfaces, "/interfaces/interface[name="+port+"]/state", `{"type":"ethernetCsmacd",`+format+"}", args...)
}

func named[R interface {
	yang.Row
	GetName() string
}](s *mib.Snapshot, name string) (found R) {
	for row := range mib.All[R](s) {
		if row.GetName() == name {
			return row
		}
	}
	return found
}

func TestWhatADeviceDoesNotKnowIsAbsent(t *testing.T) {
	for entry, want := range map[string]*yang.ComputePort{
		`"state":{"mtu":0,"oper-status":"UNKNOWN","last-change":"12345"},"ethernet":{"state":{"port-speed":"SPEED_UNKNOWN"}}`: {},
		`"state":{"oper-status":"DOWN","admin-status":"DOWN"},"ethernet":{"state":{"port-speed":"SPEED_400GB"}}`: {
			Up: new(false), Enabled: new(false),
		},
		`"state":{"mtu":"9216","last-change":"1700000000500000000"},"config":{"enabled":true},
		 "ethernet":{"state":{"port-speed":"SPEED_400GB","negotiated-port-speed":"oc-eth:SPEED_2500MB"}}`: {
			Enabled: new(true), Mtu: new(uint32(9216)), Speed: new(uint32(2500)), LastChange: new(uint32(1_700_000_000)),
		},
	} {
		b := newBench(t)
		got := named[*yang.ComputePort](b.send(0, b.Interfaces, "/interfaces/interface[name=p]", "{%s}", entry), "p")
		want.Index, want.Name, want.Kind = got.Index, got.Name, yang.PortKindPhysical
		if fixture.Describe(got) != fixture.Describe(want) {
			t.Errorf("got %s, want %s", fixture.Describe(got), fixture.Describe(want))
		}
	}
}

func TestModelsAreJoinedByName(t *testing.T) {
	b := newBench(t)
	b.send(0, b.Interfaces, "/interfaces", `{"interface":[
		{"name":"et-0/0/1", "state":{"type":"ethernetCsmacd","ifindex":513},
		 "subinterfaces":{"subinterface":[{"index":0,"state":{"ifindex":514}}]}},
		{"name":"eth1/2", "ethernet":{"state":{"aggregate-id":"po1"}}},
		{"name":"po1", "state":{"type":"iana-if-type:ieee8023adLag"}},
		{"name":"lo0", "state":{"type":"iana-if-type:softwareLoopback"}}]}`)

	var got *mib.Snapshot
	for _, key := range []string{"et-0/0/1.0", "Ethernet1/2", "mgmt0"} {
		got = b.send(0, b.LLDP, "/lldp/interfaces/interface[name="+key+"]/neighbors/neighbor[id=1]/state", `{"chassis-id":"x"}`)
	}

	var ports []string
	for row := range mib.All[*yang.ComputePort](got) {
		kind := "unknown"
		if row.Kind != 0 {
			kind = row.Kind.String()
		}
		ports = append(ports, strings.TrimSpace(fmt.Sprint(row.GetName(), " ", kind, " ", row.GetParent(), row.GetAggregate())))
	}
	slices.Sort(ports)
	want := []string{"Ethernet1/2 physical po1", "et-0/0/1 physical", "et-0/0/1.0 logical et-0/0/1", "mgmt0 unknown", "po1 aggregate"}
	if !slices.Equal(ports, want) || got.Len(yang.TableFor[*yang.ComputeRemote]()) != 3 {
		t.Errorf("got %q, want %q", ports, want)
	}
	if port, unit := named[*yang.ComputePort](got, "et-0/0/1"), named[*yang.ComputePort](got, "et-0/0/1.0"); port.GetIndex() != 513 || unit.GetIndex() != 514 {
		t.Errorf("the indexes are %d and %d", port.GetIndex(), unit.GetIndex())
	}
}

func TestASwitchGoesByItsHostName(t *testing.T) {
	b := newBench(t)
	b.System = new(Tree)
	b.send(0, b.LLDP, "/lldp/state/system-name", `"old"`)
	got := mib.Get(b.send(0, b.System, "/system/state/hostname", `"leaf1"`), &yang.ComputeLocal{})
	if got.GetName() != "leaf1" || got.GetAdvertisedName() != "old" {
		t.Errorf("got %s", fixture.Describe(got))
	}
}

func TestEachPortsRateIsOverItsOwnSamples(t *testing.T) {
	b := newBench(t)
	const megabit = 125_000
	for round := range 4 {
		// The parts of a sample are seconds apart.
		b.sample(10*round, "a", `"counters":{"in-octets":%d}`, 10*round*100*megabit)
		b.send(10*round+1, b.QoS, "/qos/interfaces/interface[interface-id=b]/output/queues",
			`{"queue":[{"name":"0","state":{"ecn-marked-pkts":%d}},{"name":"3","state":{"ecn-marked-pkts":%d}}]}`, 100*round, 200*round)
		got := b.sample(10*round+4, "b", `"counters":{"in-octets":%d}`, 10*round*700*megabit)

		first, second := named[*yang.ComputePortRates](got, "a"), named[*yang.ComputePortRates](got, "b")
		if round > 0 && (first.GetInTraffic() != 100 || second.GetInTraffic() != 700 || second.GetEcnMarked() != 30) {
			t.Errorf("round %d: %s and %s", round, fixture.Describe(first), fixture.Describe(second))
		}
	}
}

func TestASampleChangesOnlyCountersAndRates(t *testing.T) {
	b := newBench(t)
	const state = `"oper-status":"UP","last-change":"%d","counters":{"in-errors":%d,"last-clear":%d}`
	before := b.sample(0, "a", state, 1_700_000_000_999_000_000, 500, 0)

	// The date of the last change is worked out anew, and lands in the next second.
	after := b.sample(10, "a", state, 1_700_000_001_001_000_000, 507, 0)
	for table := range (mib.Delta{Before: before, After: after}).Tables() {
		if !strings.HasPrefix(table.Name, "port-") {
			t.Errorf("%s changed", table.Path())
		}
	}
	if rates := named[*yang.ComputePortRates](after, "a"); rates.GetErrors() != 7 || rates.GetCarrierChanges() != 0 {
		t.Errorf("got %s", fixture.Describe(rates))
	}

	cleared := b.sample(20, "a", state, 1_700_000_001_001_000_000, 900, 1)
	flapped := b.sample(30, "a", state, 1_800_000_025_000_000_000, 900, 1)
	if named[*yang.ComputePortRates](cleared, "a").GetErrors() != 7 || named[*yang.ComputePortRates](flapped, "a").GetCarrierChanges() != 2 {
		t.Errorf("got %s", fixture.Describe(named[*yang.ComputePortRates](flapped, "a")))
	}
}
