package main

import (
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/yang"
)

func TestTopologyTableIsOrderedAndUnambiguous(t *testing.T) {
	node := func(id, name string) yang.Row { return &yang.TopologyNode{Id: &id, Name: &name} }
	link := func(port, far string) yang.Row {
		return &yang.TopologyLink{Id: &port, ANode: new("a"), APort: &port, BNode: &far, BPort: new("eth0")}
	}
	own := fixture.Snapshot(
		&yang.TopologyTotals{Nodes: new(uint32(4))},
		node("a", "leaf10"), node("b", "leaf2"), node("c", "localhost"), node("d", "localhost"), link("swp10", "c"), link("swp2", "d"),
		&yang.TopologyTarget{Address: new("leaf3:9339"), State: yang.TargetStateFailed, Reason: new("leaf3:9339: refused")},
		&yang.TopologyUndiscovered{ChassisId: new("e"), Name: new("gpu1"), Addresses: new("10.0.0.2"), Reason: yang.UndiscoveredReasonNotAllowed},
	)
	mapped, err := answer.Ask(t.Context(), answer.Stored{Own: own}, api.Topology{})
	if err != nil {
		t.Fatal(err)
	}

	table := tableOf(tabled(mapped, tabulateTopology))
	rest, found := strings.Join(strings.Fields(string(table)), " "), false
	for _, want := range []string{
		"leaf2 b", "leaf10 a", "swp2 localhost (d)", "swp10 localhost (c)", "leaf3:9339 has failed: refused",
		"1 neighbour whose addresses are outside discovery.allow: gpu1 (10.0.0.2).",
	} {
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is not next in\n%s", want, table)
		}
	}
}
