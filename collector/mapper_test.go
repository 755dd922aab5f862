package collector

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// portChanges are those of a switch's first port that leave its cabling as it is.
var portChanges = map[string]func(n uint32) yang.Row{
	"counters": func(n uint32) yang.Row {
		return &yang.ComputePortCounters{Index: new(uint32(1)), InOctets: new(uint64(n))}
	},
	"state": func(n uint32) yang.Row {
		return &yang.ComputePort{Index: new(uint32(1)), Name: new("swp1"), Up: new(n%2 == 0), LastChange: &n}
	},
}

// mapSwitch gives a collector that does not run a switch with a host on each port. It
// returns a function that changes the switch, and serves all that follows.
func mapSwitch(t testing.TB, ports uint32) (served *mib.Store, change func(yang.Row)) {
	const address = "192.0.2.1:9339"
	c, err := New(Config{Common: rackvane.Common{StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.daemon.Close() })

	rows := []yang.Row{&yang.ComputeLocal{ChassisId: new("02:00:00:00:00:01"), Name: new("leaf1")}}
	for i := range ports {
		index, name := new(i+1), new(fmt.Sprint("swp", i+1))
		rows = append(rows, &yang.ComputePort{Index: index, Name: name}, &yang.ComputeRemote{
			LocalPortIndex: index, Index: index, LocalPort: name,
			ChassisId: new(fmt.Sprintf("02:00:00:00:01:%02x", i)), SystemName: new(fmt.Sprint("gpu", i)), PortId: new("eth0"),
		})
	}
	c.targets.Publish(address, fixture.Snapshot(rows...).WithContact(mib.Contact{Fresh: true}))
	c.mapper.setTargets(map[string]targetSpec{address: {Target: rackvane.Target{Address: address}, origin: yang.TargetOriginSettings}})

	return c.daemon.Store, func(row yang.Row) {
		txn := c.targets.Snapshot(address).Begin()
		txn.Put(row)
		c.targets.Publish(address, txn.Snapshot())
		c.mapper.loop.Do(func() {})
	}
}

func TestAPortsSampleOrStateRebuildsNothing(t *testing.T) {
	const ports = 128
	for name, row := range portChanges {
		served, change := mapSwitch(t, ports)
		own, n := served.Snapshot(mib.Self), uint32(0)

		// To read a report again takes many allocations for each port.
		if allocations := testing.AllocsPerRun(20, func() { n++; change(row(n)) }); allocations > ports {
			t.Errorf("%s: a change takes %.0f allocations", name, allocations)
		}

		if own.Len(yang.TableFor[*yang.TopologyLink]()) != ports {
			t.Errorf("%s: the topology is incomplete", name)
		}

		// The last state is one with no carrier.
		lost := yang.TableFor[*yang.TopologyLostLink]()
		for table := range (mib.Delta{Before: own, After: served.Snapshot(mib.Self)}).Tables() {
			if table != lost || name != "state" {
				t.Errorf("%s: %s has changed", name, table.Path())
			}
		}
		if last := row(n); !yang.TableOf(last).Equal(served.Snapshot("leaf1").Row(yang.TableOf(last), mib.KeyOf(last)), last) {
			t.Errorf("%s: the switch's tree lacks the change", name)
		}
	}
}

func TestAPortsSpeedRewritesOnlyItsLink(t *testing.T) {
	cost := func(ports uint32) float64 {
		served, change := mapSwitch(t, ports)
		speed := uint32(0)
		allocations := testing.AllocsPerRun(20, func() {
			speed++
			change(&yang.ComputePort{Index: new(uint32(1)), Name: new("swp1"), Speed: new(speed)})
		})

		var speeds []uint32
		for link := range mib.All[*yang.TopologyLink](served.Snapshot(mib.Self)) {
			if link.PortSpeed != nil {
				speeds = append(speeds, *link.PortSpeed)
			}
		}
		if !slices.Equal(speeds, []uint32{speed}) {
			t.Errorf("the links of %d ports have the speeds %v, want one of %d", ports, speeds, speed)
		}
		return allocations
	}

	if few, many := cost(8), cost(128); many > 2*few {
		t.Errorf("a change takes %.0f allocations among 8 ports, and %.0f among 128", few, many)
	}
}

func BenchmarkPortChange(b *testing.B) {
	for name, row := range portChanges {
		for _, ports := range []uint32{8, 128} {
			b.Run(fmt.Sprintf("%s/ports=%d", name, ports), func(b *testing.B) {
				_, change := mapSwitch(b, ports)
				for n := uint32(1); b.Loop(); n++ {
					change(row(n))
				}
			})
		}
	}
}
