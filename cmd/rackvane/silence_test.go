package main

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// printedWith returns what a command prints on a collector that has gpu1 on its map, and one target.
func printedWith[A any](t *testing.T, target *yang.TopologyTarget, question api.Question[A], tabulate func(*page, *A)) string {
	t.Helper()
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:1"))
	store.Update(func(txn *mib.Txn) { txn.Put(target) })
	store.Publish("gpu1", fixture.Snapshot())

	answered, err := answer.Ask(t.Context(), answer.Stored{Store: store}, question)
	if err != nil {
		t.Fatal(err)
	}
	return string(tableOf(tabled(answered, tabulate)))
}

func TestTheNeighboursOfASilentNodeAreSaidToBeOld(t *testing.T) {
	for state, want := range map[yang.TargetState]bool{yang.TargetStateFresh: false, yang.TargetStateFailed: true} {
		target := &yang.TopologyTarget{Address: new("192.0.2.1:9339"), Name: new("gpu1"), Node: new("gpu1"), State: state}
		if got := printedWith(t, target, api.Neighbors{Node: "gpu1"}, tabulateNeighbors); strings.Contains(got, "is silent") != want {
			t.Errorf("%v:\n%s", state, got)
		}
	}
}

func TestAMapSaysWhichTargetsItStillLacks(t *testing.T) {
	target := &yang.TopologyTarget{Address: new("192.0.2.2:9339"), State: yang.TargetStateConnecting}
	if got := printedWith(t, target, api.Topology{}, tabulateTopology); !strings.Contains(got, "Not yet read: 1 target, such as 192.0.2.2:9339.") {
		t.Error(got)
	}
}

func TestNoNICsIsNotSaidOfATargetThatWasNotRead(t *testing.T) {
	tabulate := func(p *page, shown *api.QPShowAnswer) { tabulateQPShow(p, shown, false) }
	for _, state := range []yang.TargetState{yang.TargetStateConnecting, yang.TargetStateFailed, yang.TargetStateFresh} {
		got := printedWith(t, &yang.TopologyTarget{Address: new("192.0.2.2:9339"), State: state}, api.QPShow{}, tabulate)
		isRead := state == yang.TargetStateFresh
		if strings.Contains(got, "No RDMA NICs.") != isRead || strings.Contains(got, "192.0.2.2:9339") == isRead {
			t.Errorf("%v:\n%s", state, got)
		}
	}
}
