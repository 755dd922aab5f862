package collector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// randomPlant returns units of hosts on rails, under spines. Of each cable's ends, at least one is a target.
func randomPlant(random *rand.Rand) *plant {
	p := new(plant)
	units, rails, spines := 2+random.IntN(2), 1+random.IntN(3), 1+random.IntN(2)
	leavesAreRead := random.IntN(4) > 0
	add := func(name string, mustBeRead bool) {
		p.add(name, mustBeRead || random.IntN(2) == 0).byMAC = random.IntN(3) == 0
	}

	for spine := range spines {
		add(fmt.Sprint("spine", spine), !leavesAreRead)
	}
	for unit := range units {
		for rail := range rails {
			add(fmt.Sprintf("leaf%d-%d", unit, rail), leavesAreRead)
			for spine := range spines {
				p.lay(fmt.Sprintf("leaf%[1]d-%[2]d:up%[3]d spine%[3]d:down%[1]d%[2]d", unit, rail, spine))
			}
		}

		for host := range 2 + random.IntN(2) {
			add(fmt.Sprint("gpu", unit, "x", host), !leavesAreRead)
			for rail := range rails {
				p.lay(fmt.Sprintf("gpu%[1]dx%[3]d:eth%[2]d leaf%[1]d-%[2]d:swp%[3]d", unit, rail, host))
			}
		}
	}
	return p
}

func pick[T any](random *rand.Rand, all []T) T { return all[random.IntN(len(all))] }

// disturb breaks or mends one thing, and says which.
func (p *plant) disturb(random *rand.Rand) string {
	m, w := pick(random, p.machines), pick(random, p.wires)
	switch random.IntN(5) {
	case 0:
		m.off = !m.off
		return fmt.Sprint(m.name, " off: ", m.off)
	case 1:
		m.unreachable = !m.unreachable
		return fmt.Sprint(m.name, " unreachable: ", m.unreachable)
	case 2:
		w.pulled = !w.pulled
		return fmt.Sprint(w.plugs[0].machine.name, ":", w.plugs[0].name, " pulled: ", w.pulled)
	case 3:
		if m.gpus > 0 {
			m.gpus = uint32(100 + 100*random.IntN(8))
		}
		return m.name + " has fewer GPUs"
	}

	for _, w := range p.wires {
		w.plugs[0].holds, w.plugs[1].holds = random.IntN(2) == 0, random.IntN(2) == 0
	}
	return "frames are held, or age out"
}

func (p *plant) mend() {
	for _, m := range p.machines {
		m.off, m.unreachable = false, false
	}
	for _, w := range p.wires {
		w.pulled = false
	}
}

func TestNoOutageOrRestartChangesAnExport(t *testing.T) {
	for seed := range uint64(outageSeeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { testOutages(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

const outageSeeds = 10

func testOutages(t *testing.T, random *rand.Rand) {
	p := randomPlant(random)
	east := p.collector(t)
	top := newController(t, east)
	exports, built, shape := east.exports(), east.built(), shapeOf(east)
	if !strings.Contains(exports, "SwitchName=spine0 Switches=") {
		t.Fatal(exports)
	}

	check := func(name string, s *server) {
		t.Helper()
		if diff := cmp.Diff(exports+shape, s.exports()+shapeOf(s)); diff != "" {
			t.Fatalf("the %s (-before +now):\n%s", name, diff)
		}
		expectCutOff(t, s)
	}

	for range 60 {
		switch random.IntN(12) {
		case 0:
			t.Log("the collector starts again")
			top.follow(nil)
			east.restart()
		case 1:
			t.Log("the controller starts again")
			top.restart()
			check("controller", top)
			top.follow(nil)
			check("controller", top)
		case 2:
			pause := pick(random, []time.Duration{2 * time.Second, 2 * time.Hour})
			t.Log(pause, "pass")
			east.wait(pause)
			top.step()
			check("controller", top)
		case 3, 4, 5, 6:
			t.Log(p.disturb(random))
		default:
			for range 1 + random.IntN(len(p.machines)) {
				m := pick(random, p.machines)
				t.Log(m.name, "is read")
				east.read(m)
				check("collector", east)
			}
		}

		top.follow(east)
		check("collector", east)
		check("controller", top)
	}

	t.Log("a controller that is new learns all that is lost")
	east.read(p.machines...)
	if mib.Get(east.own(), &yang.TopologyMemory{}).GetSettled() {
		if diff := cmp.Diff(east.slurm(), newController(t, east).slurm()); diff != "" {
			t.Fatalf("(-collector +controller):\n%s", diff)
		}
	}

	t.Log("once all answer, just the pulled cables are lost")
	for _, m := range p.machines {
		m.off, m.unreachable = false, false
	}
	east.read(p.machines...)
	top.follow(east)
	pulled := slices.DeleteFunc(slices.Clone(p.wires), func(w *wire) bool { return !w.pulled })
	for _, s := range []*server{east, top} {
		if lost := s.own().Len(yang.TableFor[*yang.TopologyLostLink]()); lost != len(pulled) {
			t.Fatalf("%d cables are pulled: %s", len(pulled), s.built())
		}
		expectCutOff(t, s)
	}

	p.mend()
	east.read(p.machines...)
	top.follow(east)
	east.expect(built)
	top.expect(built)
}

// Where leaves pass frames on, the map has false links until they are read.
func TestAMapThatIsStillWrongIsNotRemembered(t *testing.T) {
	for seed := range uint64(outageSeeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { testFlooding(t, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func testFlooding(t *testing.T, random *rand.Rand) {
	p := new(plant)
	for i := range 4 {
		p.add(fmt.Sprint("gpu", i), random.IntN(2) == 0)
		p.lay(fmt.Sprintf("gpu%[1]d:eth0 leaf%[2]d:p%[1]d", i, i/2))
	}
	p.lay("leaf0:up spine:d0", "leaf1:up spine:d1")
	want := p.collector(t).built()

	for _, m := range p.machines {
		m.floods = strings.HasPrefix(m.name, "leaf")
	}
	shuffled := func() []*machine {
		order := slices.Clone(p.machines)
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		return order
	}

	east := newServer(t, New, Config{Domain: "east", Targets: p.targets()})
	top := newController(t, east)
	for _, m := range shuffled() {
		t.Log(m.name, "is read")
		east.read(m)
		top.follow(east)
	}
	top.wait(2 * time.Second)
	east.expect(want)
	top.expect(want)

	exports := east.exports()
	for range 4 {
		t.Log("the collector starts again")
		east.restart()
		pick(random, p.machines).unreachable = true

		for _, m := range shuffled() {
			t.Log(m.name, "is read, and answers:", m.answers())
			east.read(m)
			top.follow(east)
			top.wait(2 * time.Second)
			for _, s := range []*server{east, top} {
				if diff := cmp.Diff(exports, s.exports()); diff != "" {
					t.Fatalf("%s (-before +now):\n%s", s.built(), diff)
				}
			}
		}
		p.mend()
	}

	east.read(p.machines...)
	east.expect(want)
}

func shapeOf(s *server) string {
	var lines []string
	for _, n := range fabric.Built(s.own()).Nodes {
		lines = append(lines, fmt.Sprintln(n.Label(), n.Tier, n.Rail))
	}
	return strings.Join(lines, "")
}

// expectCutOff holds the table, which is kept change by change, against a pass over the fabric.
func expectCutOff(t *testing.T, s *server) {
	t.Helper()
	var want, got []string
	for _, n := range fabric.Built(s.own()).CutOff() {
		want = append(want, n.GetId())
	}
	for row := range mib.All[*yang.TopologyCutOff](s.own()) {
		got = append(got, row.GetNode())
	}

	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("cut off are %v, want %v: %s", got, want, s.built())
	}
}
