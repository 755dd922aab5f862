package answer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// hall is two units of two hosts on the rails a and b, under two spines. gpu1 has a
// second cable to its rail b, and borrows from the lender gpu4. Some rows are added.
func hall(rows ...yang.Row) Stored {
	cables := []string{"gpu1:b2 leaf1b:bond"}
	for _, rail := range "ab" {
		for host := 1; host <= 4; host++ {
			cables = append(cables, fmt.Sprintf("gpu%d:%c leaf%d%[2]c:p%[1]d", host, rail, (host+1)/2))
		}
		for _, ends := range [][2]int{{1, 1}, {1, 2}, {2, 1}, {2, 2}} {
			cables = append(cables, fmt.Sprintf("leaf%d%c:u%d spine%[3]d:d%[1]d%[2]c", ends[0], rail, ends[1]))
		}
	}

	topology := fixture.Topology(cables...)
	txn := topology.Begin()
	for n := range mib.All[*yang.TopologyNode](topology) {
		switch id := n.GetId(); id[0] {
		case 'g':
			txn.Put(&yang.TopologyPosition{Node: &id, Tier: new(uint32(fabric.Host)), Group: new(fmt.Sprint("unit", (id[3]-'0'+1)/2))})
		case 'l':
			txn.Put(&yang.TopologyPosition{Node: &id, Tier: new(uint32(fabric.Leaf)), Rail: new(id[5:])})
		default:
			txn.Put(&yang.TopologyPosition{Node: &id, Tier: new(uint32(fabric.Spine))})
		}
	}

	for _, row := range append(rows,
		&yang.TopologyGroup{Id: new("unit1"), Name: new("unit1"), Level: new(uint32(1)), Parent: new("hall")},
		&yang.TopologyGroup{Id: new("unit2"), Name: new("unit2"), Level: new(uint32(1)), Parent: new("hall")},
		&yang.TopologyGroup{Id: new("hall"), Name: new("hall"), Level: new(uint32(2))},
		&yang.PoolEntity{Guid: new("e"), Node: new("gpu4"), Host: new("gpu1"), State: yang.EntityStateActive},
	) {
		txn.Put(row)
	}

	store := new(mib.Store)
	store.Publish(mib.Self, txn.Snapshot())
	return Stored{Store: store}
}

// lostUplinks takes the cables between some leaves and some spines.
func lostUplinks(leaves, spines string) (rows []yang.Row) {
	for leaf := range strings.FieldsSeq(leaves) {
		for spine := range strings.FieldsSeq(spines) {
			rows = append(rows, &yang.TopologyLostLink{Id: new(text.Digest(fmt.Sprintf("leaf%s:u%s spine%[2]s:d%[1]s", leaf, spine)))})
		}
	}
	return rows
}

func effects(impact *api.ImpactAnswer) string {
	var all []string
	for _, n := range impact.CutOff {
		all = append(all, n.Name+" cut off")
	}
	for _, lost := range impact.LostRails {
		all = append(all, lost.Name+" loses "+lost.Rail)
	}
	for _, split := range impact.SplitRails {
		all = append(all, fmt.Sprint(split))
	}
	for _, n := range impact.LessBandwidth {
		all = append(all, fmt.Sprintf("%s %d>%d", n.Name, n.Before, n.After))
	}
	for _, e := range impact.LostEntities {
		all = append(all, e.Host+" loses "+e.GUID)
	}
	return fmt.Sprintf("%s; %d degraded, %d not live", strings.Join(all, ", "), len(impact.Degraded), impact.NotLive)
}

func TestImpactTellsItsEffectsApart(t *testing.T) {
	const splitA = "{a [{[leaf1a] [gpu1 gpu2]} {[leaf2a] [gpu3 gpu4]}]}"
	for _, c := range []struct {
		lost          []yang.Row
		failing, want string
	}{
		{failing: "spine1", want: "leaf1a 2>1, leaf1b 2>1, leaf2a 2>1, leaf2b 2>1; 4 degraded, 0 not live"},
		{failing: "spine1:d1a", want: "leaf1a 2>1; 2 degraded, 0 not live"},
		{failing: "leaf1a:u[1-2]", want: splitA + "; 2 degraded, 0 not live"},
		{failing: "leaf1a", want: "gpu1 loses a, gpu2 loses a; 2 degraded, 0 not live"},
		{failing: "gpu1:b2", want: "gpu1 2>1; 1 degraded, 0 not live"},
		{failing: "gpu2:a", want: "gpu2 loses a; 1 degraded, 0 not live"},
		{failing: "gpu2:a,leaf1b:p2", want: "gpu2 cut off; 0 degraded, 0 not live"},
		{failing: "leaf2a,leaf2b", want: "gpu3 cut off, gpu4 cut off, gpu1 loses e; 0 degraded, 0 not live"},
		{failing: "gpu4", want: "gpu1 loses e; 0 degraded, 0 not live"},
		{failing: "gpu[1,4]", want: "; 0 degraded, 0 not live"},
		{lost: lostUplinks("1a", "2"), failing: "spine1", want: splitA + ", leaf1b 2>1, leaf2a 2>1, leaf2b 2>1; 4 degraded, 0 not live"},
		{lost: lostUplinks("1a", "2"), failing: "leaf1a:u2", want: "; 0 degraded, 1 not live"},
	} {
		impact, err := Ask(t.Context(), hall(c.lost...), api.Impact{Node: c.failing})
		if err != nil {
			t.Fatal(err)
		}
		if got := effects(impact); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.failing, got, c.want)
		}
	}
}

func TestASilentNodeIsStaleInItsImpactAndItsHealth(t *testing.T) {
	source := hall(&yang.TopologyHealth{})
	silent := *mib.Get(source.Store.Snapshot(mib.Self), &yang.TopologyNode{Id: new("gpu1")})
	silent.Stale = new(true)
	source.Store.Update(func(txn *mib.Txn) { txn.Put(&silent) })

	for node, want := range map[string]int{"gpu1": 1, "gpu2": 0} {
		impact, err := Ask(t.Context(), source, api.Impact{Node: node})
		if err != nil || impact.Node.Stale != (want == 1) {
			t.Errorf("the impact of %s is %+v: %v", node, impact, err)
		}
		health, err := Ask(t.Context(), source, api.CheckHealth{Node: node})
		if err != nil || health.Counts["stale"] != want {
			t.Errorf("the health of %s is %+v: %v", node, health, err)
		}
	}
}

func TestPlaceGoesRoundWhatIsWrong(t *testing.T) {
	maintained := &yang.TopologyMaintenance{Id: new(fabric.MaintenanceID("gpu1", "")), Node: new("gpu1")}
	cutOff := &yang.TopologyCutOff{Node: new("gpu2")}
	slow := &yang.TopologyFinding{Id: new("f"), Kind: new("slow-link"), Node: new("gpu3"), Own: new(true), Muted: new(true)}
	hidden := &yang.TopologyEffect{Id: new("e"), Kind: new("lost-cable"), Peer: new("gpu1"), Own: new(true)}
	split := lostUplinks("1a 1b", "1 2")

	for _, c := range []struct {
		rows []yang.Row
		gpus int
		want []string
	}{
		{rows: []yang.Row{maintained, cutOff, slow}, gpus: 8, want: []string{"gpu4[] ", "Left out: 1 node in maintenance, 1 node cut off, 1 node with a finding."}},
		{rows: []yang.Row{maintained, cutOff, slow}, gpus: 16, want: []string{"gpu3[slow-link] gpu4[] ", "so it uses 1 node with a finding. Left"}},
		{rows: []yang.Row{maintained, cutOff}, gpus: 17, want: []string{"1 GPU short", "8 on nodes in maintenance, 8 on nodes that are cut off"}},
		{rows: []yang.Row{hidden, slow}, gpus: 16, want: []string{"gpu2[] gpu4[] ", "meet at level 2"}},
		{rows: slices.Concat(split, []yang.Row{hidden, slow, cutOff}), gpus: 16, want: []string{"gpu3[slow-link] gpu4[] ", "leaf group unit2"}},
		{rows: lostUplinks("1a", "1 2"), gpus: 24, want: []string{"meet at level 2"}},
		{rows: split, gpus: 24, want: []string{"split the fabric, and no part has more than 16"}},
		{
			rows: []yang.Row{maintained, &yang.TopologyNode{
				Id: new("gpu1"), State: yang.ComputeStateServing, GraphicsMax: new(uint32(300)), GraphicsRemaining: new(uint32(300)), MemberOf: new("gpu2"),
			}},
			gpus: 24, want: []string{"3 GPUs short", "3 on nodes in maintenance"},
		},
	} {
		placed, err := Ask(t.Context(), hall(c.rows...), api.Place{GPUs: c.gpus})
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(each(placed.Nodes, func(n api.Share) string { return fmt.Sprint(n.Name, n.Findings) }), " ") + " " + placed.Reason
		}

		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%d GPUs: got %q, want %q in it", c.gpus, got, want)
			}
		}
	}
}
