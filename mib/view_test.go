package mib_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestViewIsBuiltOncePerChangeOfItsTables(t *testing.T) {
	var builds atomic.Int32
	counter := func(table *yang.Table) *mib.View[int] {
		return mib.NewView(func(s *mib.Snapshot) int {
			builds.Add(1)
			return s.Len(table)
		}, table)
	}
	nodes, links := counter(yang.TableFor[*yang.TopologyNode]()), counter(yang.TableFor[*yang.TopologyLink]())

	expect := func(s *mib.Snapshot, wantNodes, wantLinks int, wantBuilds int32) {
		t.Helper()
		var readers sync.WaitGroup
		for range 8 {
			readers.Go(func() {
				if n, l := nodes.Of(s), links.Of(s); n != wantNodes || l != wantLinks {
					t.Errorf("got %d nodes and %d links, want %d and %d", n, l, wantNodes, wantLinks)
				}
			})
		}
		readers.Wait()

		if got := builds.Swap(0); got != wantBuilds {
			t.Errorf("got %d builds, want %d", got, wantBuilds)
		}
	}

	txn := new(mib.Snapshot).Begin()
	txn.Put(&yang.TopologyNode{Id: new("a")})
	first := txn.Snapshot()
	expect(first, 1, 0, 2)

	txn.Put(&yang.TopologyTarget{Address: new("a:1")})
	expect(txn.Snapshot().WithContact(mib.Contact{Fresh: true}), 1, 0, 0)

	txn.Put(&yang.TopologyTarget{Address: new("b:1")})
	txn.Put(&yang.TopologyNode{Id: new("b")})
	expect(txn.Snapshot(), 2, 0, 1)

	txn.Clear(yang.TableFor[*yang.TopologyNode]())
	expect(txn.Snapshot(), 0, 0, 1)
	expect(first, 1, 0, 0)
}
