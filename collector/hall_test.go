package collector

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
)

// A hall is a random plant of units, each with a leaf for every rail, under spines. A
// whole collector reads it, less the network: the hall writes the targets' trees itself.
type hall struct {
	*testing.T
	random *rand.Rand

	plant
	makers        map[*machine]maker
	hosts, spines []*machine
	leaves        [][]*machine // By unit and rail.
	// agents is true if the hosts are targets too, and not only heard.
	agents bool

	config    Config
	collector *server
	stop      func()
}

// Each maker names ports in its own way, and counts more or less of the headers in an MTU.
type maker struct {
	portFormat string
	mtu        uint32
}

var switchMakers = []maker{{"swp%d", 9216}, {"Ethernet%d/1", 9214}, {"et-0/0/%d", 9192}, {"hundredGigE 1/%d", 9000}}

func newHall(t *testing.T, seed uint64) *hall {
	h := &hall{T: t, random: rand.New(rand.NewPCG(seed, 0)), makers: map[*machine]maker{}, agents: seed%2 == 0}
	h.config = Config{Common: rackvane.Common{StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}, Domain: "east"}
	h.config.PollInterval = 5 * time.Second

	for i := range 2 + h.random.IntN(3) {
		h.spines = append(h.spines, h.add(fmt.Sprint("spine", i+1)))
	}

	rails, speed := 2+h.random.IntN(3), pick(h.random, []uint32{100_000, 200_000})
	uplinkSpeed := speed * pick(h.random, []uint32{1, 2, 4})
	for unit := range 2 + h.random.IntN(2) {
		h.leaves = append(h.leaves, nil)
		for rail := range rails {
			leaf := h.add(fmt.Sprintf("su%d-r%d", unit+1, rail))
			h.leaves[unit] = append(h.leaves[unit], leaf)
			for _, spine := range h.spines {
				h.connect(h.addPlug(leaf, uplinkSpeed), h.addPlug(spine, uplinkSpeed))
			}
		}

		for range pick(h.random, []int{4, 5, 8, 16}) {
			host := h.add(fmt.Sprintf("gpu%02d", len(h.hosts)+1))
			h.hosts = append(h.hosts, host)
			for _, leaf := range h.leaves[unit] {
				h.connect(h.addPlug(host, speed), h.addPlug(leaf, speed))
			}
		}
	}

	if h.random.IntN(2) == 0 {
		h.joinAllHosts("oob1", 1000)
	}
	return h
}

func (h *hall) add(name string) *machine {
	isHost := strings.HasPrefix(name, "gpu")
	m := h.plant.add(name, !isHost || h.agents)
	m.chassis = fmt.Sprintf("02:00:00:00:%02x:%02x", h.random.IntN(256), len(h.machines)-1)

	h.makers[m] = maker{portFormat: "rail%d", mtu: 9000}
	if !isHost {
		h.makers[m] = pick(h.random, switchMakers)
	}
	return m
}

// joinAllHosts adds a switch that has a cable to every host.
func (h *hall) joinAllHosts(name string, speed uint32) *machine {
	m := h.add(name)
	for _, host := range h.hosts {
		p := h.addPlug(host, speed)
		p.name, p.mtu = fmt.Sprint("eno", len(host.plugs)), 1500
		h.connect(p, h.addPlug(m, speed))
	}
	return m
}

func (h *hall) addPlug(m *machine, speed uint32) *plug {
	p := m.plug(fmt.Sprintf(h.makers[m].portFormat, len(m.plugs)))
	p.speed, p.mtu = speed, h.makers[m].mtu
	return p
}

// pull takes the cables out of some ports, and returns what puts them back.
func pull(plugs ...*plug) (mend func()) {
	setPulled := func(pulled bool) {
		for _, p := range plugs {
			p.wire.pulled = pulled
		}
	}

	setPulled(true)
	return func() { setPulled(false) }
}

// set changes a value, and returns what changes it back.
func set[T any](variable *T, value T) (mend func()) {
	old := *variable
	*variable = value
	return func() { *variable = old }
}

func (h *hall) railsOf(host *machine) []*plug   { return host.plugs[:len(h.leaves[0])] }
func (h *hall) uplinksOf(leaf *machine) []*plug { return leaf.plugs[:len(h.spines)] }

func (h *hall) anyLeaf() *machine { return pick(h.random, pick(h.random, h.leaves)) }
func (h *hall) anyRail() *plug    { return pick(h.random, h.railsOf(pick(h.random, h.hosts))) }
func (h *hall) anyUplink() *plug  { return pick(h.random, h.uplinksOf(h.anyLeaf())) }

// start runs a collector, which has read no target yet.
func (h *hall) start() {
	h.config.Targets = h.targets()
	c, err := New(h.config)
	if err != nil {
		h.Fatal(err)
	}

	// Nothing is dialled.
	if err := c.south.SetTargets(nil); err != nil {
		h.Fatal(err)
	}
	c.roster.assign = func(specs map[string]targetSpec, _ time.Duration) error {
		c.mapper.setTargets(specs)
		return nil
	}

	h.collector, h.stop = &server{Collector: c, t: h}, fixture.Run(h, c.Run)
}

func (h *hall) reload() {
	if err := h.collector.Reload(h.config); err != nil {
		h.Fatal(err)
	}
}

// read has each target tell how things are, in any order and not at one moment.
func (h *hall) read() {
	machines := slices.Clone(h.machines)
	h.random.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })

	for _, m := range machines {
		if m.address == "" {
			continue
		}

		h.collector.take(m.address, m.answer())
		if h.random.IntN(4) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	synctest.Wait()
}

// settle reads the targets, and outlasts the patience of every rule.
func (h *hall) settle() {
	h.read()
	time.Sleep(time.Minute)
	synctest.Wait()
}

func (h *hall) own() *mib.Snapshot { return h.collector.own() }
