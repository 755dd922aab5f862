package topology

import (
	"fmt"
	"hash/crc32"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	fresh  = mib.Contact{Fresh: true}
	silent = mib.Contact{Since: time.Unix(1000, 0)}
)

// A bench is a graph and what it has published.
type bench struct {
	*Graph
	published *mib.Snapshot
}

func newBench() *bench { return &bench{Graph: New()} }

func (b *bench) flush() *mib.Snapshot {
	txn := b.published.Begin()
	b.Flush(txn)
	b.published = txn.Snapshot()
	return b.published
}

func (b *bench) tell(address string, contact mib.Contact, rows ...yang.Row) {
	b.SetDevice(address, "east", fixture.Snapshot(rows...).WithContact(contact))
}

func switchNamed(id string) *yang.ComputeLocal {
	return &yang.ComputeLocal{ChassisId: &id, Name: &id, State: yang.ComputeStateForwarding}
}

func host(id string, state yang.ComputeState, free uint32) *yang.ComputeLocal {
	return &yang.ComputeLocal{ChassisId: &id, Name: &id, State: state, GraphicsMax: new(uint32(800)), GraphicsRemaining: &free}
}

func hears(localPort, chassis, portID string) *yang.ComputeRemote {
	return &yang.ComputeRemote{
		LocalPortIndex: new(crc32.ChecksumIEEE([]byte(localPort))), Index: new(crc32.ChecksumIEEE([]byte(chassis + portID))),
		LocalPort: &localPort, ChassisId: &chassis, SystemName: &chassis, PortId: &portID,
	}
}

func withGPUs(remote *yang.ComputeRemote, free uint32) *yang.ComputeRemote {
	remote.State, remote.GraphicsMax, remote.GraphicsRemaining = yang.ComputeStateServing, new(uint32(800)), &free
	return remote
}

func portRow(index uint32, name, portID string) *yang.ComputePort {
	return &yang.ComputePort{Index: &index, Name: &name, PortId: yang.Optional(portID)}
}

func (b *bench) nodeRow(id string) *yang.TopologyNode {
	return mib.Get(b.flush(), &yang.TopologyNode{Id: &id})
}

func (b *bench) wantLinks(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for l := range mib.All[*yang.TopologyLink](b.flush()) {
		line := fmt.Sprintf("%s:%s %s:%s %s", l.GetANode(), l.GetAPort(), l.GetBNode(), l.GetBPort(), l.SeenBy)
		for i, flag := range []bool{l.GetListed(), l.GetStale(), l.GetCrossDomain(), l.GetDirect()} {
			if flag {
				line += []string{" listed", " stale", " cross", " direct"}[i]
			}
		}
		got = append(got, line)
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("links (-want +got):\n%s", diff)
	}
}

func (b *bench) wantGPUs(t *testing.T, free, maximum uint64) {
	t.Helper()
	if totals := mib.Get(b.flush(), &yang.TopologyTotals{}); totals.GetGraphicsFree() != free || totals.GetGraphicsMax() != maximum {
		t.Errorf("totals: got %s, want %d of %d", fixture.Describe(totals), free, maximum)
	}
}
