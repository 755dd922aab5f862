package shape

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A plant is a fabric as built that people work on, with a shaper that follows it. A node's
// name is its ID, and tells what it is.
type plant struct {
	*rand.Rand
	store  mib.Store
	shaper *Shaper
	config Config

	txn    *mib.Txn
	serial int
}

func newPlant(seed uint64) *plant {
	p := &plant{Rand: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // It must repeat.
	p.shaper = New(&p.store, func(d mib.Delta) { p.store.Update(func(txn *mib.Txn) { txn.Follow(d) }) })
	return p
}

// change reports whether the shaper needed a pass for it, of either kind.
func (p *plant) change(work func()) (tookPass bool) {
	p.store.Update(func(txn *mib.Txn) {
		p.txn = txn
		txn.Put(&yang.TopologyMemory{})
		work()
	})

	p.shaper.follow()
	tookPass = p.shaper.needsPass()
	p.shaper.CatchUp()
	return tookPass
}

func (p *plant) own() *mib.Snapshot { return p.store.Snapshot(mib.Self) }

func (p *plant) oneIn(n int) bool { return p.IntN(n) == 0 }

func oneOf[T any](p *plant, things ...T) (one T) {
	if len(things) == 0 {
		return one
	}
	return things[p.IntN(len(things))]
}

// node puts one that is as its kind says.
func (p *plant) node(id, kind string) {
	row := &yang.TopologyBuiltNode{Id: &id, Name: &id, Source: yang.NodeSourceSelf}
	switch kind {
	case "gpu":
		row.State, row.GraphicsMax = yang.ComputeStateServing, new(uint32(800))
	case "cpu":
		row.State = yang.ComputeStateServing
	case "reserved":
		row.State = yang.ComputeStateReserved
	case "forwards":
		row.State = yang.ComputeStateForwarding
	case "station":
		row.EnabledCapabilities = new(uint32(lldpid.Station))
	case "ib":
		row.Source, row.EnabledCapabilities = yang.NodeSourceSweep, new(uint32(lldpid.Bridge))
	case "heard":
		row.Source = yang.NodeSourceNeighbor
	}

	p.txn.Put(row)
	p.txn.Put(&yang.TopologyNode{Id: &id, Name: &id, State: row.State, GraphicsMax: row.GraphicsMax, GraphicsRemaining: new(uint32(100 * p.IntN(9)))})
}

// cable leads from a port to a new one of another node, and puts the nodes that are missing.
func (p *plant) cable(from, port, to string) {
	for _, id := range []string{from, to} {
		if kind, _, _ := strings.Cut(id, "-"); p.txn.Row(yang.TableFor[*yang.TopologyBuiltNode](), mib.KeyOf(&yang.TopologyBuiltNode{Id: &id})) == nil {
			p.node(id, kind)
		}
	}

	p.serial++
	row := &yang.TopologyBuiltLink{
		Id: new(text.Digest(fmt.Sprint(p.serial))), ANode: &from, APort: &port, BNode: &to, BPort: new(fmt.Sprint("swp", p.serial)), Medium: yang.LinkMediumEthernet,
	}
	switch {
	case strings.HasPrefix(to, "ib-"):
		row.Medium, row.Network = yang.LinkMediumInfiniband, new("subnet")
	case strings.HasPrefix(port, "eno"):
		row.Speed = new(uint32(10_000))
	case strings.HasPrefix(port, "roce"):
		row.Speed = new(uint32(400_000))
	}
	if p.oneIn(2) {
		row.ANode, row.APort, row.BNode, row.BPort = row.BNode, row.BPort, row.ANode, row.APort
	}
	p.txn.Put(row)
}

// A design is that of a hall.
type design struct {
	pods, units, hosts, rails, spines, cores int
	// planes gives each rail its own spines.
	planes bool
	// front is how many hosts a leaf of the front end has, and frontUp the switch above those.
	front      int
	frontUp    string
	host, port string
	management bool
}

func (p *plant) build(hall string, d design) {
	for pod := range d.pods {
		for unit := range d.units {
			p.buildUnit(hall, d, pod, unit)
		}
	}
}

func (p *plant) buildUnit(hall string, d design, pod, unit int) {
	leaf := func(rail int) string { return fmt.Sprintf("leaf-%s%d-%d-%d", hall, pod, unit, rail) }
	for rail := range d.rails {
		for i := range d.spines {
			spine := fmt.Sprintf("spine-%s%d-%d", hall, pod, i)
			if d.planes {
				spine += fmt.Sprint("-", rail)
			}
			p.cable(leaf(rail), fmt.Sprint("up", i), spine)

			for core := 0; core < d.cores && unit == 0 && (rail == 0 || d.planes); core++ {
				p.cable(spine, fmt.Sprint("up", core), fmt.Sprintf("core-%s%d", hall, core))
			}
		}
	}

	for i := range d.hosts {
		number := (pod*d.units+unit)*d.hosts + i
		host := fmt.Sprintf("%s-%s%d", d.host, hall, number)
		for rail := range d.rails {
			p.cable(host, fmt.Sprint(d.port, rail), leaf(rail))
		}

		if d.management {
			p.cable(host, "bmc0", fmt.Sprint("mgmt-", hall))
		}
		if d.front == 0 {
			continue
		}

		front := fmt.Sprintf("front-%s%d", hall, number/d.front)
		p.cable(host, "eno1", front)
		if number%d.front == 0 {
			p.cable(front, "up0", fmt.Sprintf(d.frontUp, hall))
		}
	}
}

// buildAny builds a hall or two, and configures the shaper.
func (p *plant) buildAny() {
	for _, hall := range []string{"a", "b"}[:oneOf(p, 1, 1, 2)] {
		p.build(hall, design{
			pods: oneOf(p, 1, 2), units: oneOf(p, 2, 3), hosts: oneOf(p, 3, 4, 6), rails: oneOf(p, 1, 2, 3), spines: oneOf(p, 0, 1, 2, 2, 3), cores: oneOf(p, 0, 2),
			planes: p.oneIn(4), front: oneOf(p, 0, 0, 4, 7), frontUp: oneOf(p, "agg-%s", "spine-%s0-0"), management: p.oneIn(3),
			host: oneOf(p, "gpu", "gpu", "gpu", "gpu", "cpu", "station", "heard"), port: oneOf(p, "eth", "roce"),
		})
	}

	p.config.ComputeNetwork = oneOf(p, "", "", "", "ethernet", "none")
	if p.oneIn(4) {
		p.config.Overrides = []rackvane.FabricOverride{{Node: "heard-*", Tier: new(0)}, {Node: "leaf-a0-0-0", Rail: "first"}, {Node: "spine-a0-1", Tier: new(2)}}
	}
}

func (p *plant) nodes(prefixes ...string) (ids []string) {
	for row := range mib.All[*yang.TopologyBuiltNode](p.txn.Snapshot()) {
		if prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(row.GetId(), prefix) }) {
			ids = append(ids, row.GetId())
		}
	}
	return ids
}

func (p *plant) anyHost() string { return p.anyOf("gpu", "cpu", "station", "heard") }

// anyOf returns a new one if there is none.
func (p *plant) anyOf(prefixes ...string) string {
	if ids := p.nodes(prefixes...); ids != nil {
		return oneOf(p, ids...)
	}
	return "leaf-new"
}

// cablesOf returns all for the empty ID.
func (p *plant) cablesOf(id string) []*yang.TopologyBuiltLink {
	return slices.DeleteFunc(slices.Collect(mib.All[*yang.TopologyBuiltLink](p.txn.Snapshot())), func(row *yang.TopologyBuiltLink) bool {
		return id != "" && row.GetANode() != id && row.GetBNode() != id
	})
}

func seenFrom(id string, row *yang.TopologyBuiltLink) (port, peer string) {
	if row.GetANode() == id {
		return row.GetAPort(), row.GetBNode()
	}
	return row.GetBPort(), row.GetANode()
}

func (p *plant) forget(rows ...*yang.TopologyBuiltLink) {
	for _, row := range rows {
		if row != nil {
			p.txn.Delete(row)
			p.txn.Delete(&yang.TopologyLostLink{Id: row.Id})
		}
	}
}

func (p *plant) pull(rows ...*yang.TopologyBuiltLink) {
	for _, row := range rows {
		if row != nil {
			p.txn.Put(&yang.TopologyLostLink{Id: row.Id})
		}
	}
}

func (p *plant) plug(rows ...*yang.TopologyBuiltLink) {
	for _, row := range rows {
		p.txn.Delete(&yang.TopologyLostLink{Id: row.Id})
	}
}

func (p *plant) uplinksOf(id string) []*yang.TopologyBuiltLink {
	return slices.DeleteFunc(p.cablesOf(id), func(row *yang.TopologyBuiltLink) bool {
		port, _ := seenFrom(id, row)
		return !strings.HasPrefix(port, "up")
	})
}

// addHostLike cables a new host as another is, or with only some of its cables.
func (p *plant) addHostLike(like, kind string, whole bool) {
	id := fmt.Sprintf("%s-%s%d", kind, oneOf(p, "0", "z"), p.serial)
	for _, row := range p.cablesOf(like) {
		if port, peer := seenFrom(like, row); whole || p.oneIn(2) {
			p.cable(id, port, peer)
		}
	}
}

// workAnyhow does one everyday thing, or at times an odd one.
func (p *plant) workAnyhow() {
	host, leaf := p.anyHost(), p.anyOf("leaf", "front")
	kinds := []string{"gpu", "gpu", "cpu", "station", "heard"}
	ports := []string{"eth0", "eth1", "roce0", "roce1", "eno1", "bmc0"}

	everyday := []func(){
		func() { p.addHostLike(host, strings.Split(host, "-")[0], true) },
		func() { p.addHostLike(host, oneOf(p, kinds...), p.oneIn(2)) },
		func() { p.cable(host, oneOf(p, ports...), leaf) },
		func() { p.forget(oneOf(p, p.cablesOf(host)...)) },
		func() {
			if row := oneOf(p, p.cablesOf(host)...); row != nil {
				port, _ := seenFrom(host, row)
				p.forget(row)
				p.cable(host, port, leaf)
			}
		},
		func() {
			p.forget(p.cablesOf(host)...)
			p.txn.Delete(&yang.TopologyBuiltNode{Id: &host})
			p.txn.Delete(&yang.TopologyNode{Id: &host})
		},
		func() { p.node(host, oneOf(p, kinds...)) },
		func() { p.cable(leaf, "up9", p.anyOf("spine", "agg")) },
		func() { p.cable(p.anyOf("spine"), "up9", p.anyOf("core")) },
		func() { p.forget(oneOf(p, p.cablesOf(p.anyOf("spine"))...)) },
		func() { p.pull(oneOf(p, p.cablesOf("")...)) },
		func() { p.pull(p.uplinksOf(p.anyOf("leaf", "front", "spine"))...) },
		func() { p.plug(p.uplinksOf(p.anyOf("leaf", "front", "spine"))...) },
		func() {
			if lost := oneOf(p, slices.Collect(mib.All[*yang.TopologyLostLink](p.txn.Snapshot()))...); lost != nil {
				p.txn.Delete(lost)
			}
		},
	}

	odd := []func(){
		func() { p.cable(p.anyOf(), oneOf(p, ports...), p.anyOf()) },
		func() { p.node(p.anyOf(), oneOf(p, append(kinds, "reserved", "forwards")...)) },
		func() { p.pull(p.cablesOf(p.anyOf("leaf", "spine"))...) },
		func() { p.cable(fmt.Sprint("leaf-empty", p.IntN(2)), "up0", p.anyOf("spine")) },
		func() { p.cable(p.anyOf("core"), "up0", "top") },
		func() { p.cable(leaf, "mgmt0", "mgmt-a") },
		func() { p.cable(host, "mlx5_0", "ib-leaf") },
		func() {
			p.txn.Put(&yang.TopologySetAside{Id: new("1"), Node: new(p.anyOf()), Reason: yang.AsideReasonUndecided})
		},
		func() {
			p.txn.Put(&yang.TopologyTarget{Address: new(oneOf(p, "a:1", "b:1")), Node: oneOf(p, nil, &host), Protocol: yang.TargetProtocolGnmi})
		},
		func() {
			if row := oneOf(p, p.cablesOf("")...); row != nil {
				changed := *row
				changed.Speed = oneOf(p, nil, new(uint32(10_000)), new(uint32(400_000)))
				p.txn.Put(&changed)
			}
		},
	}

	if p.oneIn(8) {
		oneOf(p, odd...)()
	} else {
		oneOf(p, everyday...)()
	}
}
