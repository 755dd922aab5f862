package shape

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/cabling"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var plants = flag.Uint64("plants", 20, "how many random fabrics each property is tried on")

// inPlants calls the check that begin returns after each of many changes to each of many fabrics.
func inPlants(t *testing.T, begin func(*plant) (check func(tookPass bool) error)) {
	const changes = 40
	for seed := range *plants {
		p := newPlant(seed)
		p.change(p.buildAny)
		if err := p.shaper.Configure(p.config); err != nil {
			t.Fatal(err)
		}

		check := begin(p)
		for turn := range changes {
			before := p.own()
			tookPass := p.change(func() {
				for range oneOf(p, 1, 1, 1, 3) {
					p.workAnyhow()
				}
			})

			if err := check(tookPass); err != nil {
				t.Fatalf("seed %d, change %d: %v\nafter %s", seed, turn, err, describe(mib.Delta{Before: before, After: p.own()}))
			}
		}
	}
}

func describe(d mib.Delta) (lines string) {
	for table := range d.Tables() {
		for before, after := range d.Rows(table) {
			if before != nil {
				lines += fmt.Sprintf("\n- %s %s", table.Name, fixture.Describe(before))
			}
			if after != nil {
				lines += fmt.Sprintf("\n+ %s %s", table.Name, fixture.Describe(after))
			}
		}
	}
	return lines
}

func TestLocalChangesEqualAPass(t *testing.T) {
	counts := map[bool]int{}
	inPlants(t, func(p *plant) func(bool) error {
		return func(tookPass bool) error {
			counts[tookPass]++

			txn := p.own().Begin()
			infer(txn, p.own(), p.shaper.config).breakage.survey(txn)
			if differences := describe(mib.Delta{Before: p.own(), After: txn.Snapshot()}); differences != "" {
				return fmt.Errorf("a pass changes %s", differences)
			}
			return nil
		}
	})

	t.Logf("%d changes were local, and %d took a pass", counts[false], counts[true])
	if 2*counts[false] < counts[true] {
		t.Error("that is too few to show anything")
	}
}

func noTree(string) *mib.Snapshot { return nil }

func inspected(rounds *health.Rounds) (lines []string) {
	for _, f := range rounds.Inspect() {
		lines = append(lines, fmt.Sprintln(f.Kind, f.ID, f.Subject, f.Evidence, f.Near, f.Covers, f.Within))
	}
	slices.Sort(lines)
	return lines
}

// planFor returns one that lacks some of a plant's cables and has others that are not there, or at times none.
func planFor(p *plant) *health.Plan {
	if p.oneIn(3) {
		return nil
	}

	plan := &health.Plan{PlannedNodes: p.oneIn(2)}
	isUsed := map[cabling.End]bool{}
	for _, cable := range cabling.Cables(fabric.ReadBuilt(p.own())) {
		if p.oneIn(30) {
			cable.B = cabling.End{Node: oneOf(p, p.anyHost(), "gpu-absent"), Port: oneOf(p, "eth0", "eth8", "eth9")}
		}
		if !p.oneIn(30) && !strings.HasSuffix(cable.A.Node, "1") && !isUsed[cable.A] && !isUsed[cable.B] {
			plan.Cables, isUsed[cable.A], isUsed[cable.B] = append(plan.Cables, cable), true, true
		}
	}
	return plan
}

func TestLocalInspectionsEqualAWholeOne(t *testing.T) {
	findings := 0
	inPlants(t, func(p *plant) func(bool) error {
		rounds, plan := health.NewRounds(health.Server{}, noTree), planFor(p)
		rounds.SetPlan(plan)
		var seen *mib.Snapshot

		return func(bool) error {
			rounds.Follow(mib.Delta{Before: seen, After: p.own()})
			seen = p.own()

			whole := health.NewRounds(health.Server{}, noTree)
			whole.SetPlan(plan)
			whole.Follow(mib.Delta{After: seen})
			got, want := inspected(rounds), inspected(whole)
			if findings += len(want); !slices.Equal(got, want) {
				return fmt.Errorf("got\n%s\nwant\n%s", got, want)
			}
			return nil
		}
	})

	if findings == 0 {
		t.Error("nothing was ever found")
	}
}

// everyday are changes to the first unit of a hall. Some are of the cable given.
var everyday = []struct {
	name       string
	work, undo func(*plant, *yang.TopologyBuiltLink)
}{
	{
		name: "pulled",
		work: func(p *plant, cable *yang.TopologyBuiltLink) { p.pull(cable) },
		undo: func(p *plant, cable *yang.TopologyBuiltLink) { p.plug(cable) },
	},
	{
		name: "forgotten",
		work: func(p *plant, cable *yang.TopologyBuiltLink) { p.forget(cable) },
		undo: func(p *plant, cable *yang.TopologyBuiltLink) { p.txn.Put(cable) },
	},
	{
		name: "moved",
		work: func(p *plant, cable *yang.TopologyBuiltLink) {
			p.forget(cable)
			p.cable("gpu-a1", "roce1", "leaf-a1-1-1")
		},
	},
	{
		name: "a leaf parted",
		work: func(p *plant, _ *yang.TopologyBuiltLink) { p.pull(p.uplinksOf("leaf-a0-1-2")...) },
		undo: func(p *plant, _ *yang.TopologyBuiltLink) { p.plug(p.uplinksOf("leaf-a0-1-2")...) },
	},
	{
		name: "a spine dead",
		work: func(p *plant, _ *yang.TopologyBuiltLink) { p.pull(p.cablesOf("spine-b0-1")...) },
		undo: func(p *plant, _ *yang.TopologyBuiltLink) { p.plug(p.cablesOf("spine-b0-1")...) },
	},
	{name: "host", work: func(p *plant, _ *yang.TopologyBuiltLink) { p.addHostLike("gpu-a2", "gpu", true) }},
	{name: "uplink", work: func(p *plant, _ *yang.TopologyBuiltLink) { p.cable("leaf-a0-0-1", "up8", "spine-a0-1") }},
	{name: "spine's uplink", work: func(p *plant, _ *yang.TopologyBuiltLink) { p.cable("spine-a0-1", "up8", "core-a0") }},
}

func TestEverydayChangesNeedNoPass(t *testing.T) {
	plain := design{pods: 2, units: 2, hosts: 16, rails: 4, spines: 2, cores: 2, host: "gpu", port: "roce", management: true}
	apart, onSpines := plain, plain
	apart.front, apart.frontUp = 32, "agg-%s"
	onSpines.front, onSpines.frontUp = 32, "spine-%s0-0"

	for name, d := range map[string]design{"one network": plain, "a front end": apart, "a front end on the spines": onSpines} {
		p := newPlant(0)
		var cable *yang.TopologyBuiltLink
		p.change(func() {
			p.build("a", d)
			p.build("b", d)
			p.pull(p.cablesOf("leaf-a1-0-0")...) // In a large fabric something is always dead.

			at := slices.IndexFunc(p.cablesOf("gpu-a1"), func(row *yang.TopologyBuiltLink) bool { return row.GetAPort() == "roce1" || row.GetBPort() == "roce1" })
			cable = p.cablesOf("gpu-a1")[at]
		})
		if err := p.shaper.Configure(Config{}); err != nil {
			t.Fatal(err)
		}

		for _, c := range everyday {
			if p.change(func() { c.work(p, cable) }) || c.undo != nil && p.change(func() { c.undo(p, cable) }) {
				t.Errorf("%s: %s took a pass", name, c.name)
			}
		}
	}
}

// The groups' sums are in the tables of the graph too.
func TestTheGraphOfQuestionsOutlastsAChangeOfLoad(t *testing.T) {
	p := newPlant(0)
	p.change(func() {
		p.build("a", design{pods: 1, units: 2, hosts: 2, rails: 2, spines: 1, host: "gpu", port: "eth"})
	})
	if err := p.shaper.Configure(Config{}); err != nil {
		t.Fatal(err)
	}

	before := p.own()
	graph, giveBack := fabric.Borrow(before)
	giveBack()
	p.change(func() {
		row := *mib.Get(before, &yang.TopologyNode{Id: new("gpu-a0")})
		row.GraphicsRemaining = new(row.GetGraphicsRemaining() + 100)
		p.txn.Put(&row)
	})

	if !strings.Contains(describe(mib.Delta{Before: before, After: p.own()}), "+ group") {
		t.Fatal("no group's sums have changed")
	}
	later, giveBack := fabric.Borrow(p.own())
	defer giveBack()
	if later != graph {
		t.Error("the graph was built anew")
	}
}
