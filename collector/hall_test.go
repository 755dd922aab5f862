package collector

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A hall is a random fabric of units, each with a leaf for every rail, under spines. A
// whole collector reads it, less the network: the hall writes the targets' trees itself.
type hall struct {
	*testing.T
	random *rand.Rand

	devices       []*device
	hosts, spines []*device
	leaves        [][]*device // By unit and rail.
	// agents is true if the hosts are targets too, and not only heard.
	agents bool

	config    Config
	collector *Collector
	stop      func()
}

type device struct {
	name, id, address string
	gpus              uint32
	unit              int
	// portFormat names a port by its number.
	portFormat string
	ports      []*port

	// off is true while it has no power, and silent while only its management is dead.
	off, silent bool
	fault       string
	rows        []yang.Row
}

type port struct {
	*device
	index      uint32
	label      string
	peer       *port
	speed, mtu uint32
	rates      *yang.ComputePortRates
}

func (p *port) String() string { return p.name + ":" + p.label }

func (p *port) isUp() bool { return p.peer != nil && !p.peer.off }

// Each maker names ports in its own way, and counts more or less of the headers in an MTU.
var makers = []struct {
	portFormat string
	mtu        uint32
}{{"swp%d", 9216}, {"Ethernet%d/1", 9214}, {"et-0/0/%d", 9192}, {"hundredGigE 1/%d", 9000}}

func oneOf[T any](h *hall, things []T) T { return things[h.random.IntN(len(things))] }

func newHall(t *testing.T, seed uint64) *hall {
	h := &hall{T: t, random: rand.New(rand.NewPCG(seed, 0)), agents: seed%2 == 0}
	h.config = Config{Common: rackvane.Common{StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}, Domain: "east"}
	h.config.PollInterval = 5 * time.Second

	for i := range 2 + h.random.IntN(3) {
		h.spines = append(h.spines, h.add(fmt.Sprint("spine", i+1), 0))
	}

	rails, speed := 2+h.random.IntN(3), oneOf(h, []uint32{100_000, 200_000})
	uplinkSpeed := speed * oneOf(h, []uint32{1, 2, 4})
	for unit := range 2 + h.random.IntN(2) {
		h.leaves = append(h.leaves, nil)
		for rail := range rails {
			leaf := h.add(fmt.Sprintf("su%d-r%d", unit+1, rail), 0)
			h.leaves[unit] = append(h.leaves[unit], leaf)
			for _, spine := range h.spines {
				connect(leaf.addPort(uplinkSpeed), spine.addPort(uplinkSpeed))
			}
		}

		for range oneOf(h, []int{4, 5, 8, 16}) {
			host := h.add(fmt.Sprintf("gpu%02d", len(h.hosts)+1), 8)
			host.unit, h.hosts = unit, append(h.hosts, host)
			for _, leaf := range h.leaves[unit] {
				connect(host.addPort(speed), leaf.addPort(speed))
			}
		}
	}

	if h.random.IntN(2) == 0 {
		h.joinAllHosts("oob1", 1000)
	}
	return h
}

func (h *hall) add(name string, gpus uint32) *device {
	d := &device{name: name, gpus: gpus, id: fmt.Sprintf("02:00:00:00:%02x:%02x", h.random.IntN(256), len(h.devices)), portFormat: "rail%d"}
	if gpus == 0 {
		d.portFormat = oneOf(h, makers).portFormat
	}
	if gpus == 0 || h.agents {
		d.address = fmt.Sprintf("192.0.2.%d:9339", len(h.devices)+1)
	}

	h.devices = append(h.devices, d)
	return d
}

// joinAllHosts adds a switch that has a cable to every host.
func (h *hall) joinAllHosts(name string, speed uint32) *device {
	d := h.add(name, 0)
	for _, host := range h.hosts {
		p := host.addPort(speed)
		p.label, p.mtu = "eno"+fmt.Sprint(p.index), 1500
		connect(p, d.addPort(speed))
	}
	return d
}

func (d *device) addPort(speed uint32) *port {
	p := &port{device: d, index: uint32(len(d.ports) + 1), label: fmt.Sprintf(d.portFormat, len(d.ports)), speed: speed, mtu: 9000}
	for _, maker := range makers {
		if maker.portFormat == d.portFormat {
			p.mtu = maker.mtu
		}
	}

	d.ports = append(d.ports, p)
	return p
}

func connect(a, b *port) { a.peer, b.peer = b, a }

// pull takes the cables out of some ports, and returns what puts them back.
func pull(ports ...*port) (mend func()) {
	var peers []*port
	for _, p := range ports {
		peers = append(peers, p.peer)
		p.peer.peer, p.peer = nil, nil
	}

	return func() {
		for i, p := range ports {
			connect(p, peers[i])
		}
	}
}

// set changes a value, and returns what changes it back.
func set[T any](variable *T, value T) (mend func()) {
	old := *variable
	*variable = value
	return func() { *variable = old }
}

func (h *hall) railsOf(host *device) []*port   { return host.ports[:len(h.leaves[0])] }
func (h *hall) uplinksOf(leaf *device) []*port { return leaf.ports[:len(h.spines)] }

func (h *hall) anyLeaf() *device { return oneOf(h, oneOf(h, h.leaves)) }
func (h *hall) anyRail() *port   { return oneOf(h, h.railsOf(oneOf(h, h.hosts))) }
func (h *hall) anyUplink() *port { return oneOf(h, h.uplinksOf(h.anyLeaf())) }

// capacity returns a device's state and its GPUs, as LLDP tells them.
func (d *device) capacity() (state yang.ComputeState, graphics *uint32) {
	switch {
	case d.gpus == 0:
		return 0, nil
	case d.fault != "":
		return yang.ComputeStateFault, new((d.gpus - 1) * 100)
	}
	return yang.ComputeStateServing, new(d.gpus * 100)
}

func (d *device) tree() *mib.Snapshot {
	state, graphics := d.capacity()
	local := &yang.ComputeLocal{ChassisId: &d.id, Name: &d.name, State: state, GraphicsMax: graphics, GraphicsRemaining: graphics}
	if d.fault != "" {
		local.Reason = new(d.fault)
	}

	rows := append([]yang.Row{local}, d.rows...)
	for _, p := range d.ports {
		rows = append(rows,
			&yang.ComputePort{Index: &p.index, Name: &p.label, PortId: &p.label, Up: new(p.isUp()), Speed: new(p.speed), Mtu: new(p.mtu)},
			&yang.ComputePortCounters{Index: &p.index, Name: &p.label, InErrors: new(uint64(p.index) * 1e6)},
		)
		if p.rates != nil {
			rates := *p.rates
			rates.Index, rates.Name = &p.index, &p.label
			rows = append(rows, &rates)
		}
		if p.isUp() {
			state, graphics := p.peer.capacity()
			rows = append(rows, &yang.ComputeRemote{
				LocalPortIndex: &p.index, Index: &p.index, LocalPort: &p.label,
				ChassisId: &p.peer.id, PortId: &p.peer.label, SystemName: &p.peer.name,
				State: state, GraphicsMax: graphics, GraphicsRemaining: graphics,
			})
		}
	}
	return fixture.Snapshot(rows...)
}

// start runs a collector, which has read no target yet.
func (h *hall) start() {
	h.config.Targets = nil
	for _, d := range h.devices {
		if d.address != "" {
			h.config.Targets = append(h.config.Targets, rackvane.Target{Address: d.address})
		}
	}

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

	h.collector, h.stop = c, fixture.Run(h, c.Run)
}

func (h *hall) reload() {
	if err := h.collector.Reload(h.config); err != nil {
		h.Fatal(err)
	}
}

// read has each target tell how things are, in any order and not at one moment.
func (h *hall) read() {
	devices := slices.Clone(h.devices)
	h.random.Shuffle(len(devices), func(i, j int) { devices[i], devices[j] = devices[j], devices[i] })

	for _, d := range devices {
		if d.address == "" {
			continue
		}

		last := h.collector.targets.Snapshot(d.address)
		tree, contact := d.tree(), mib.Contact{Fresh: true, Since: last.Contact().Since}
		if d.off || d.silent {
			tree, contact.Fresh, contact.Reason = last, false, d.address+": no answer"
		}
		if contact.Fresh != last.Contact().Fresh || contact.Since.IsZero() {
			contact.Since = time.Now()
		}

		h.collector.targets.Publish(d.address, tree.WithContact(contact))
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

func (h *hall) own() *mib.Snapshot { return h.collector.daemon.Store.Snapshot(mib.Self) }
