package impact

import (
	"fmt"
	"slices"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestImpact(t *testing.T) {
	tree := []string{"gpu1:0 leaf1:1", "gpu2:0 leaf1:2", "gpu3:0 leaf2:1", "leaf1:8 spine1:1", "leaf2:8 spine1:2"}
	twoSpines := slices.Concat(tree, []string{"leaf1:9 spine2:1", "leaf2:9 spine2:2"})
	rails := []string{"gpu1:0 leaf1:1", "gpu1:1 leaf2:1", "gpu2:0 leaf1:2", "gpu2:1 leaf2:2", "gpu3:0 leaf1:3"}
	for _, c := range []struct {
		cables       []string
		failed, want string
	}{
		{cables: tree, failed: "leaf1", want: "[gpu1 gpu2] []"},
		{cables: tree, failed: "spine1", want: "[gpu3] [gpu1 gpu2]"},
		{cables: slices.Concat(tree, []string{"gpu4:0 leaf2:2"}), failed: "spine1", want: "[gpu1 gpu2 gpu3 gpu4] []"},
		{cables: twoSpines, failed: "spine1", want: "[] [gpu1 gpu2 gpu3]"},
		{
			cables: slices.Concat(twoSpines, []string{"gpu4:0 leaf3:1", "leaf3:9 spine3:1", "spine3:8 spine1:8", "spine3:9 spine2:8"}),
			failed: "spine1",
			want:   "[] [gpu1 gpu2 gpu3 gpu4]",
		},
		{cables: twoSpines, failed: "gpu1", want: "[] []"},
		{cables: rails, failed: "leaf1", want: "[gpu3] [gpu1 gpu2]"},
		{cables: rails, failed: "leaf2", want: "[] [gpu1 gpu2]"},
		{cables: []string{"gpu1:0 leaf1:1", "gpu2:0 leaf1:2"}, failed: "leaf1", want: "[gpu1 gpu2] []"},
		{cables: slices.Concat(tree, []string{"gpu1:1 gpu9:0", "gpu1:2 gpu2:1"}), failed: "gpu1", want: "[gpu9] [gpu2]"},
	} {
		topology := fixture.Topology(c.cables...)
		txn := topology.Begin()
		for n := range mib.All[*yang.TopologyNode](topology) {
			tier := map[byte]uint32{'g': fabric.Host, 'l': fabric.Leaf, 's': fabric.Spine}[n.GetId()[0]]
			txn.Put(&yang.TopologyPosition{Node: n.Id, Tier: &tier})
		}
		f := fabric.Read(txn.Snapshot())

		labels := func(nodes []*fabric.Node) (all []string) {
			for _, n := range nodes {
				all = append(all, n.Label())
			}
			return all
		}
		impact := Of(f, []*fabric.Node{f.Node(c.failed)}, nil)
		if got := fmt.Sprint(labels(impact.CutOff), labels(impact.Degraded)); got != c.want {
			t.Errorf("%s of %v: got %s, want %s", c.failed, c.cables, got, c.want)
		}
	}
}

func BenchmarkOnlySpine(b *testing.B) {
	for _, leaves := range []int{1000, 10_000} {
		var cables []string
		for i := range leaves {
			cables = append(cables, fmt.Sprintf("gpu%d:0 leaf%[1]d:1", i), fmt.Sprintf("leaf%d:9 spine:%[1]d", i))
		}
		f := fabric.Read(fixture.Topology(cables...))
		b.Run(fmt.Sprint("leaves=", leaves), func(b *testing.B) {
			for b.Loop() {
				if cutOff := Of(f, []*fabric.Node{f.Node("spine")}, nil).CutOff; len(cutOff) != leaves {
					b.Fatalf("%d are cut off", len(cutOff))
				}
			}
		})
	}
}
