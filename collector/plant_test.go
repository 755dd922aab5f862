package collector

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A plant is machines and cables, from which it makes what each machine would report.
type plant struct {
	machines []*machine
	wires    []*wire
}

type machine struct {
	name, chassis string
	address       string // Empty unless it is a target.
	gpus          uint32
	capabilities  uint32
	byMAC         bool // Whether it sends its ports' addresses in place of their names.
	floods        bool // Whether it passes frames on between its hosts and its uplinks.
	plugs         []*plug

	// off is true while it has no power, and unreachable while only its management is dead.
	off, unreachable bool
	fault            string     // Why one of its GPUs does not work.
	rows             []yang.Row // What else it reports.
}

type plug struct {
	machine   *machine
	name, mac string
	far       *plug
	wire      *wire
	// holds is true while it keeps the last frame of a cable that is dead.
	holds bool

	// A port with a speed also reports its MTU and its counters.
	speed, mtu uint32
	rates      *yang.ComputePortRates
}

func (p *plug) String() string { return p.machine.name + ":" + p.name }

type wire struct {
	plugs  [2]*plug
	pulled bool
}

func (w *wire) works() bool { return !w.pulled && !w.plugs[0].machine.off && !w.plugs[1].machine.off }

// add makes a machine. One whose name starts with gpu has some.
func (p *plant) add(name string, isTarget bool) *machine {
	n := len(p.machines) + 1
	m := &machine{name: name, chassis: fmt.Sprintf("02:00:00:00:%02x:%02x", n>>8, n&0xff)}
	if isTarget {
		m.address = fmt.Sprint("127.0.0.1:", n)
	}
	if strings.HasPrefix(name, "gpu") {
		m.gpus = 800
	}

	p.machines = append(p.machines, m)
	return m
}

func (p *plant) machine(name string) *machine {
	return p.machines[slices.IndexFunc(p.machines, func(m *machine) bool { return m.name == name })]
}

// lay adds cables such as "gpu1:eth0 leaf1:p1". A machine that is new is a target.
func (p *plant) lay(cables ...string) (last *wire) {
	for _, cable := range cables {
		var ends [2]*plug
		for i, end := range strings.Fields(cable) {
			name, port, _ := strings.Cut(end, ":")
			if !slices.ContainsFunc(p.machines, func(m *machine) bool { return m.name == name }) {
				p.add(name, true)
			}
			ends[i] = p.machine(name).plug(port)
		}
		last = p.connect(ends[0], ends[1])
	}
	return last
}

// connect lays a cable, in place of any that the two ports have.
func (p *plant) connect(a, b *plug) *wire {
	w := &wire{plugs: [...]*plug{a, b}}
	for i, end := range w.plugs {
		if end.wire != nil {
			end.wire.pulled = true
		}
		end.wire, end.far = w, w.plugs[1-i]
	}
	p.wires = append(p.wires, w)
	return w
}

func (m *machine) plug(name string) *plug {
	for _, p := range m.plugs {
		if p.name == name {
			return p
		}
	}

	p := &plug{machine: m, name: name, mac: fmt.Sprintf("06:%02x:%02x%s", len(m.plugs)>>8, len(m.plugs)&0xff, m.chassis[8:])}
	m.plugs = append(m.plugs, p)
	return p
}

func (p *plug) id() (id *string, subtype *uint32) {
	if p.machine.byMAC {
		return &p.mac, new(uint32(3))
	}
	return &p.name, new(uint32(5))
}

func (m *machine) answers() bool { return !m.off && !m.unreachable }

// answer returns its report, or nil if it does not answer.
func (m *machine) answer() *mib.Snapshot {
	if !m.answers() {
		return nil
	}
	return m.report()
}

// capacity returns its state and its GPUs, as LLDP tells them.
func (m *machine) capacity() (state yang.ComputeState, graphics *uint32) {
	switch {
	case m.gpus == 0:
		return 0, nil
	case m.fault != "":
		return yang.ComputeStateFault, new(m.gpus - 100)
	}
	return yang.ComputeStateServing, new(m.gpus)
}

func (m *machine) report() *mib.Snapshot {
	state, graphics := m.capacity()
	local := &yang.ComputeLocal{ChassisId: new(m.chassis), Name: new(m.name), State: state, GraphicsMax: graphics, GraphicsRemaining: graphics}
	if m.fault != "" {
		local.Reason = new(m.fault)
	}

	txn := fixture.Snapshot(m.rows...).Begin()
	txn.Put(local)
	for i, p := range m.plugs {
		index := new(uint32(i + 1))
		p.describe(txn, index)

		if p.wire.works() || p.holds {
			txn.Put(p.heard(p.far, index, 0))
		}

		for j, beyond := range p.far.machine.plugs {
			if p.far.machine.floods && p.wire.works() && beyond.wire.works() && (beyond.far.machine.gpus > 0) != (m.gpus > 0) {
				txn.Put(p.heard(beyond.far, index, j+1))
			}
		}
	}
	return txn.Snapshot()
}

func (p *plug) describe(txn *mib.Txn, index *uint32) {
	port := &yang.ComputePort{Index: index, Name: &p.name, Mac: &p.mac, Up: new(p.wire.works())}
	port.PortId, port.PortIdSubtype = p.id()
	if p.speed > 0 {
		port.Speed, port.Mtu = new(p.speed), new(p.mtu)
		txn.Put(&yang.ComputePortCounters{Index: index, Name: &p.name, InErrors: new(uint64(*index) * 1e6)})
	}
	txn.Put(port)

	if p.rates != nil {
		rates := *p.rates
		rates.Index, rates.Name = index, &p.name
		txn.Put(&rates)
	}
}

func (p *plug) heard(sender *plug, index *uint32, row int) *yang.ComputeRemote {
	far := sender.machine
	state, graphics := far.capacity()
	remote := &yang.ComputeRemote{
		LocalPortIndex: index, Index: new(uint32(row)), LocalPort: &p.name,
		ChassisId: new(far.chassis), SystemName: new(far.name), EnabledCapabilities: new(far.capabilities),
		State: state, GraphicsMax: graphics, GraphicsRemaining: graphics,
	}
	remote.PortId, remote.PortIdSubtype = sender.id()
	return remote
}

// A server is a collector or a controller that does not run: the test hands it its
// targets' snapshots, and takes its steps.
type server struct {
	*Collector
	t     testing.TB
	cfg   Config
	build func(Config) (*Collector, error)
}

func newServer(t testing.TB, build func(Config) (*Collector, error), cfg Config) *server {
	cfg.Common = rackvane.Common{StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	s := &server{t: t, cfg: cfg, build: build}
	s.restart()
	t.Cleanup(func() { _ = s.daemon.Close() })
	return s
}

func (p *plant) targets() (targets []rackvane.Target) {
	for _, m := range p.machines {
		if m.address != "" {
			targets = append(targets, rackvane.Target{Address: m.address, Protocol: "snmp", Community: "lab"})
		}
	}
	return targets
}

// collector returns one that has read the whole plant.
func (p *plant) collector(t testing.TB) *server {
	s := newServer(t, New, Config{Domain: "east", Targets: p.targets()})
	s.read(p.machines...)
	return s
}

const domainAddress = "127.0.0.1:9340"

func newController(t testing.TB, domain *server) *server {
	target := rackvane.Target{Address: domainAddress, Plaintext: true}
	s := newServer(t, NewController, Config{Domains: []rackvane.Domain{{Name: "east", Target: target}}})
	s.follow(domain)
	return s
}

func (s *server) restart() {
	s.t.Helper()
	if s.Collector != nil {
		if err := s.daemon.Close(); err != nil {
			s.t.Fatal(err)
		}
	}

	var err error
	if s.Collector, err = s.build(s.cfg); err != nil {
		s.t.Fatal(err)
	}
}

// take publishes a target's rows or, if they are nil, that it has failed.
func (s *server) take(address string, rows *mib.Snapshot) {
	last := s.targets.Snapshot(address)
	contact := last.Contact()
	if contact.Since.IsZero() || contact.Fresh != (rows != nil) {
		contact = mib.Contact{Fresh: rows != nil, Since: time.Now()}
	}
	if rows == nil {
		rows, contact.Reason = last, address+": no answer"
	}
	s.targets.Publish(address, rows.WithContact(contact))
}

func (s *server) read(machines ...*machine) {
	for _, m := range machines {
		if m.address != "" {
			s.take(m.address, m.answer())
		}
	}
	s.step()
}

// follow reads a domain, or fails to if that is nil.
func (s *server) follow(domain *server) {
	var rows *mib.Snapshot
	if domain != nil {
		rows = domain.passedUp()
	}

	s.take(domainAddress, rows)
	s.step()
}

func (s *server) passedUp() *mib.Snapshot {
	txn := s.own().Begin()
	for _, table := range yang.TablesWhere(func(t *yang.Table) bool { return !t.PassedUp }) {
		txn.Clear(table)
	}
	return txn.Snapshot()
}

func (s *server) step() {
	s.mapper.loop.Do(func() {})
	s.completeSurvey()
	s.shaper.CatchUp()
}

func (s *server) wait(d time.Duration) {
	time.Sleep(d)
	s.step()
}

func (s *server) own() *mib.Snapshot { return s.daemon.Store.Snapshot(mib.Self) }

func (s *server) export(question api.Question[api.Document]) string {
	document, err := answer.Ask(context.Background(), answer.Stored{Store: s.daemon.Store}, question)
	if err != nil {
		return err.Error()
	}
	return string(document.Content)
}

func (s *server) slurm() string { return s.export(api.ExportSlurm{}) }

func (s *server) exports() string {
	return s.slurm() + s.export(api.ExportNFD{}) + s.export(api.ExportDOT{})
}

func (s *server) forget(subject string) error {
	op := mib.Merge.Op(&yang.TopologyForget{Subject: &subject})
	return s.daemon.Editors[op.Table].Edit(context.Background(), mib.Edit{Ops: []mib.Op{op}})
}

// built returns the nodes and cables as built, with a ! before each that is lost.
func (s *server) built() string {
	mark := map[bool]string{true: "!"}
	f := fabric.Built(s.own())

	var nodes, cables []string
	for _, n := range f.Nodes {
		nodes = append(nodes, mark[n.Lost != nil]+n.Label())
	}
	for _, l := range f.Links {
		ends := []string{l.A.Label() + ":" + l.GetAPort(), l.B.Label() + ":" + l.GetBPort()}
		slices.Sort(ends)
		cables = append(cables, mark[l.Lost != nil]+strings.Join(ends, "-"))
	}

	slices.SortFunc(cables, func(a, b string) int { return strings.Compare(strings.Trim(a, "!"), strings.Trim(b, "!")) })
	return strings.Join(append(nodes, cables...), " ")
}

func (s *server) expect(want string) {
	s.t.Helper()
	if got := s.built(); got != want {
		s.t.Fatalf("\ngot  %s\nwant %s", got, want)
	}
}

func (s *server) node(m *machine) *yang.TopologyNode {
	return mib.Get(s.own(), &yang.TopologyNode{Id: &m.chassis})
}
