package maintenance

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

type bench struct {
	*testing.T
	served mib.Store
	config *running.Config
}

func withBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t}
		b.served.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:7", "gpu2:eth0 leaf1:8"))

		var err error
		if b.config, err = running.Open(filepath.Join(t.TempDir(), "running.json"), &b.served); err != nil {
			t.Fatal(err)
		}
		keeper := NewKeeper(&b.served, "east")
		b.config.AddAmendment(windows, keeper.Amend)
		fixture.Run(t, keeper.Run)
		test(b)
	})
}

func lasting(subject string, d time.Duration) *window {
	return &window{Subject: &subject, Until: new(uint32(time.Now().Add(d).Unix()))}
}

func (b *bench) write(user string, w *window) {
	b.Helper()
	if err := b.config.Edit(b.Context(), mib.Edit{User: user, Ops: []mib.Op{mib.Merge.Op(w)}}); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) put(rows ...yang.Row) {
	b.served.Update(func(txn *mib.Txn) { txn.Follow(mib.Delta{After: fixture.Snapshot(rows...)}) })
}

func (b *bench) expect(want ...string) {
	b.Helper()
	synctest.Wait()

	var got []string
	for row := range mib.All[*yang.TopologyMaintenance](b.served.Snapshot(mib.Self)) {
		lasts := time.Duration(row.GetUntil()-row.GetSince()) * time.Second
		got = append(got, fmt.Sprintf("%s %s %s", fabric.Subject(row.GetNode(), row.GetPort()), lasts, row.GetUser()))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		b.Fatalf("got %q, want %q", got, want)
	}
}

func TestAPartHasOneWindowWhichEndsByItself(t *testing.T) {
	withBench(t, func(b *bench) {
		b.write("ann", lasting("gpu1", 3*time.Hour))
		time.Sleep(time.Hour)
		b.write("bob", lasting("GPU1.example.net", time.Hour))
		time.Sleep(time.Hour - time.Second)
		b.expect("gpu1 2h0m0s bob")

		time.Sleep(time.Second)
		b.expect()

		b.write("ann", lasting("gpu2", time.Hour))
		if stored := b.config.Snapshot().Len(windows); stored != 1 {
			b.Errorf("%d windows are stored", stored)
		}
	})
}

func TestAWriterCannotHideItsLoginNorSetWhatTheServerDoes(t *testing.T) {
	withBench(t, func(b *bench) {
		forged := lasting("gpu1", time.Hour)
		forged.User, forged.Node, forged.Port, forged.Since = new("ann"), new("gpu2"), new("eth0"), new(uint32(1))
		b.write("eve", forged)
		b.expect("gpu1 1h0m0s ann via eve")

		b.write("bob", lasting("gpu1", 2*time.Hour))
		b.expect("gpu1 2h0m0s bob")

		forged.User = new(strings.Repeat("x", yang.MaxText))
		b.write("eve", forged)
		b.expect("gpu1 1h0m0s " + strings.Repeat("x", yang.MaxText-len(" via eve")) + " via eve")
	})
}

func TestAWindowFollowsAReplacementAndAPortsBetterName(t *testing.T) {
	withBench(t, func(b *bench) {
		b.put(&yang.TopologyNode{Id: new("twin1"), Name: new("ubuntu")}, &yang.TopologyNode{Id: new("twin2"), Name: new("ubuntu")})
		b.put(&yang.TopologyNode{Id: new("old-board"), Name: new("gpu3")})
		for _, subject := range []string{"gpu3", "leaf1:8", "twin1"} {
			b.write("ann", lasting(subject, time.Hour))
		}
		b.expect("leaf1:8 1h0m0s ann", "old-board 1h0m0s ann", "twin1 1h0m0s ann")

		link := new(*fabric.Read(b.served.Snapshot(mib.Self)).Node("gpu2").Links[0].TopologyLink)
		link.BPort, link.BPortId = new("swp8"), new("8")
		b.put(link,
			&yang.TopologyNode{Id: new("old-board"), Name: new("gpu3"), Stale: new(true)},
			&yang.TopologyNode{Id: new("new-board"), Name: new("gpu3")},
			&yang.TopologyNode{Id: new("twin1"), Name: new("ubuntu"), Stale: new(true)},
		)
		b.expect("leaf1:swp8 1h0m0s ann", "new-board 1h0m0s ann", "twin1 1h0m0s ann")
	})
}

func TestOnlyAKnownPartGetsAWindowAndOnlyForAWhile(t *testing.T) {
	withBench(t, func(b *bench) {
		b.put(&yang.TopologyTarget{Address: new("192.0.2.1:9339"), Name: new("gpu1"), Node: new("gpu1")})
		b.served.Publish("gpu1", fixture.Snapshot(&yang.ComputePort{Index: new(uint32(2)), Name: new("eth1")}))

		for _, w := range []*window{
			lasting("gpu3", time.Hour), lasting("gpu1:eth2", time.Hour), lasting("gpu1", 0), lasting("gpu1", 2*longest),
		} {
			if err := b.config.Edit(b.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(w)}}); !errors.Is(err, mib.ErrInvalid) {
				b.Errorf("%s: got %v", fixture.Describe(w), err)
			}
		}

		b.write("ann", lasting("gpu1:ETH1", time.Hour))
		b.expect("gpu1:eth1 1h0m0s ann")
	})
}
