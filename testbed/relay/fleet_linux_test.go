package relay_test

import (
	"fmt"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	// Each target has 100 counters, in 10 rows.
	rowsPerTarget = 10
	leavesPerRow  = 10

	// It is a host with a cable to each switch of its rack, which are only heard.
	cablesPerHost = 2
	hostsPerRack  = 40

	// The values that move lie between these, where no other leaf's does.
	firstValue  = 1000
	maxCapacity = 12800
)

// A workload is what each target changes in one notification.
type workload struct {
	name    string
	columns []*yang.Column
	// like returns a row with the keys of the one that changes in a round.
	like func(round int) yang.Row
}

var (
	counters = yang.TableFor[*yang.ComputeStatistics]().Columns[2:][:leavesPerRow] // Past the index and the name.

	singles = workload{name: "single", columns: counters[:1], like: counterRow}
	rows    = workload{name: "row", columns: counters, like: counterRow}
	// capacity is a job that starts or ends, which a collector's topology and findings follow.
	capacity = workload{
		name:    "capacity",
		columns: []*yang.Column{yang.ColumnFor[*yang.ComputeLocal]("general-remaining"), yang.ColumnFor[*yang.ComputeLocal]("graphics-remaining")},
		like:    func(int) yang.Row { return new(yang.ComputeLocal) },
	}

	workloads = []workload{singles, rows, capacity}
)

func counterRow(round int) yang.Row {
	return &yang.ComputeStatistics{Index: new(uint32(round%rowsPerTarget + 1))}
}

// A fleet is the targets, which are agents' gNMI servers in this process.
type fleet struct {
	issue     func(name string, hosts ...string) rackvane.TLS
	stores    []*mib.Store
	addresses []string
	value     uint64 // What leaves were last set to.
}

func newFleet(t testing.TB, targets int) *fleet {
	f := &fleet{issue: fixture.Certificates(t), value: firstValue}
	cfg := rackvane.Common{
		TLS: f.issue("node"), Users: []rackvane.User{{Name: "relay"}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: quiet,
	}

	for i := range targets {
		store := new(mib.Store)
		store.Publish(mib.Self, host(i))
		server, err := northbound.New(cfg, northbound.Source{Role: "agent", Name: nodeName(i), Store: store})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, server.Run)
		f.stores, f.addresses = append(f.stores, store), append(f.addresses, server.Addr("gnmi"))
	}

	for round := range rowsPerTarget {
		f.change(rows, round)
	}
	f.change(capacity, 0)
	return f
}

func nodeName(i int) string { return fmt.Sprintf("node%04d", i) }

func host(i int) *mib.Snapshot {
	tree := []yang.Row{&yang.ComputeLocal{
		Name: new(nodeName(i)), ChassisId: new(fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&0xff)),
		State: yang.ComputeStateServing, GeneralMax: new(uint32(maxCapacity)), GraphicsMax: new(uint32(maxCapacity)),
	}}

	rack := i / hostsPerRack
	for cable := range uint32(cablesPerHost) {
		port := fmt.Sprint("eth", cable)
		tree = append(tree,
			&yang.ComputePort{Index: new(cable + 1), Name: &port, PortId: &port, Up: new(true)},
			&yang.ComputeRemote{
				LocalPortIndex: new(cable + 1), Index: new(uint32(1)), LocalPort: &port,
				ChassisId:  new(fmt.Sprintf("02:00:00:01:%02x:%02x", rack, cable)),
				SystemName: new(fmt.Sprintf("leaf%d-%d", rack, cable)),
				PortId:     new(fmt.Sprint("swp", i%hostsPerRack)),
			})
	}
	return fixture.Snapshot(tree...)
}

// change gives the workload's leaves a new value, on every target.
func (f *fleet) change(w workload, round int) {
	f.value++
	for _, store := range f.stores {
		row := w.like(round)
		table := yang.TableOf(row)
		if old := store.Snapshot(mib.Self).Row(table, mib.KeyOf(row)); old != nil {
			row = table.Clone(old)
		}

		for _, column := range w.columns {
			column.Set(row, yang.Value{Number: f.value})
		}
		store.Update(func(txn *mib.Txn) { txn.Put(row) })
	}
}
