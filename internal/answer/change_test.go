package answer

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func withNode(s *mib.Snapshot, id string, change func(*yang.TopologyNode)) *mib.Snapshot {
	row, txn := *mib.Get(s, &yang.TopologyNode{Id: &id}), s.Begin()
	change(&row)
	txn.Put(&row)
	return txn.Snapshot()
}

// place and impact keep their graph from one snapshot to the next.
func TestAnswersAfterAChangeAreThoseOfAFreshReading(t *testing.T) {
	answers := func(s *mib.Snapshot) (all []any) {
		for _, q := range []any{api.Place{GPUs: 8}, api.Place{GPUs: 24}, api.Impact{Node: "leaf1"}} {
			answered, err := AskAny(t.Context(), Stored{Own: s}, q)
			all = append(all, answered, err)
		}
		return all
	}

	s := fixture.Topology("gpu1:0 leaf1:1", "gpu2:0 leaf1:2", "gpu3:0 leaf2:1", "leaf1:9 spine:1", "leaf2:9 spine:2")
	last := answers(s)
	for i, change := range []func(*yang.TopologyNode){
		func(n *yang.TopologyNode) { n.GraphicsRemaining = new(uint32(100)) },
		func(n *yang.TopologyNode) { n.GraphicsRemaining = new(uint32(800)) },
		func(n *yang.TopologyNode) { n.Name = new("gpu0") },
		func(n *yang.TopologyNode) { n.Stale = new(true) },
	} {
		s = withNode(s, "gpu1", change)
		fresh := new(mib.Snapshot).Begin()
		fresh.Follow(mib.Delta{After: s})

		got, want := answers(s), answers(fresh.Snapshot())
		if !reflect.DeepEqual(got, want) || reflect.DeepEqual(got, last) {
			t.Errorf("change %d: got %+v, want %+v, had %+v", i, got, want, last)
		}
		last = got
	}
}

// BenchmarkQuestions has 10,240 hosts with 8 rails, one of whose cables is lost.
func BenchmarkQuestions(b *testing.B) {
	s := fixture.Clos{Pods: 20, Spines: 4, Groups: 16, Rails: 8, Hosts: 32}.Snapshot()
	for row := range mib.All[*yang.TopologyPosition](s) {
		s = withNode(s, row.GetNode(), func(n *yang.TopologyNode) { n.Role = fabric.RoleOf(n, row) })
	}

	var link *yang.TopologyLink
	for link = range mib.All[*yang.TopologyLink](s) {
		break
	}
	lose := func(turn int) {
		txn := s.Begin()
		txn.Put(&yang.TopologyLostLink{Id: link.Id, Since: new(uint32(turn))})
		s = txn.Snapshot()
	}
	load := func(turn int) {
		s = withNode(s, "gpu00001", func(n *yang.TopologyNode) { n.GraphicsRemaining = new(uint32(turn % 800)) })
	}
	lose(0)

	for _, q := range []any{api.Place{GPUs: 64}, api.Place{GPUs: 4096}, api.Impact{Node: "leaf1-1-1"}, api.Impact{Node: "spine[1-16]-1"}} {
		for i, change := range []func(int){load, lose} {
			b.Run(fmt.Sprint(KindOf(q).Name, "/after=", []string{"load", "cable"}[i]), func(b *testing.B) {
				_, _ = AskAny(b.Context(), Stored{Own: s}, q)
				for turn := 1; b.Loop(); turn++ {
					change(turn)
					answered, err := AskAny(b.Context(), Stored{Own: s}, q)
					if err := cmp.Or(err, WriteJSON(io.Discard, answered)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
