package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A breakage is the fabric as built, with the cables that it has lost. It keeps /topology/cut-off,
// which takes a pass over the fabric only if a loss parts many switches from many.
type breakage struct {
	graph
	outdated bool

	partOf map[*fabric.Node]*part // By switch.
	broken map[*segment]bool
	// stranded are the switches that have lost their way up. If isReparted, judge has yet to find them anew.
	stranded   map[*fabric.Node]bool
	isReparted bool
}

// A segment is switches that reach each other as they were built.
type segment struct{ parts []*part }

// A part is those of a segment that still do.
type part struct {
	*fabric.Segment
	of *segment
}

// survey judges all hosts.
func (b *breakage) survey(txn *mib.Txn) {
	b.partOf, b.broken = map[*fabric.Node]*part{}, map[*segment]bool{}
	for _, intact := range fabric.SegmentsAmong(slices.Collect(maps.Values(b.nodes)), fabric.Intact).All {
		p := &part{Segment: intact}
		for _, n := range p.Switches {
			b.partOf[n] = p
		}
	}
	for _, p := range b.partOf {
		if p.of == nil {
			b.gather(p, new(segment))
		}
	}
	b.stranded, b.isReparted, b.outdated = b.findStranded(), false, false

	var rows []*yang.TopologyCutOff
	for _, n := range b.nodes {
		if n.IsCutOff(b.stranded) {
			rows = append(rows, cutOffRow(n))
		}
	}
	mib.Replace(txn, rows)
}

// gather puts in a segment a part, and all to which lost cables lead from that.
func (b *breakage) gather(p *part, s *segment) {
	b.enter(p, s)
	for _, n := range p.Switches {
		for peer, link := range n.Peers() {
			if !fabric.Intact(link) && peer.IsSwitch() && b.partOf[peer].of == nil {
				b.gather(b.partOf[peer], s)
			}
		}
	}
}

func (b *breakage) enter(p *part, s *segment) {
	p.of, s.parts = s, append(s.parts, p)
	if len(s.parts) > 1 {
		b.broken[s] = true
	}
}

func (b *breakage) findStranded() map[*fabric.Node]bool {
	stranded := map[*fabric.Node]bool{}
	for s := range b.broken {
		for _, p := range fabric.Stranded(s.parts, func(p *part) (height, hosts int) { return p.Height, len(p.Hosts) }) {
			for _, n := range p.Switches {
				stranded[n] = true
			}
		}
	}
	return stranded
}

// follow takes a change of the lost cables, and returns the hosts whose own those are.
func (b *breakage) follow(d mib.Delta) (hosts []*fabric.Node) {
	for before, after := range mib.Changes[*yang.TopologyLostLink](d) {
		link := b.links[cmp.Or(after, before).GetId()]
		if link == nil || (link.Lost == nil) == (after == nil) {
			continue
		}

		link.Lost = after
		switch {
		case !link.A.IsSwitch() || !link.B.IsSwitch():
			hosts = append(hosts, slices.DeleteFunc([]*fabric.Node{link.A, link.B}, (*fabric.Node).IsSwitch)...)
		case after == nil:
			b.gain(link)
		default:
			b.lose(link)
		}
	}
	return hosts
}

// unseat takes a host out of the parts that it is cabled to.
func (b *breakage) unseat(host *fabric.Node) {
	for peer := range host.Peers() {
		if p := b.partOf[peer]; p != nil {
			delete(p.Hosts, host)
		}
	}
}

// reseat puts a host in just those to which an intact cable leads.
func (b *breakage) reseat(host *fabric.Node) {
	b.unseat(host)
	for peer, link := range host.Peers() {
		if p := b.partOf[peer]; p != nil && fabric.Intact(link) && host.MayCompute() {
			p.Hosts[host] = true
		}
	}
}

// judge follows some hosts' cables, and the parts. Of two, the one with fewer hosts may be the stranded one.
func (b *breakage) judge(txn *mib.Txn, hosts []*fabric.Node) {
	for _, n := range hosts {
		b.reseat(n)
	}

	was := b.stranded
	b.stranded, b.isReparted = b.findStranded(), false
	for _, switches := range []map[*fabric.Node]bool{was, b.stranded} {
		for n := range switches {
			if was[n] != b.stranded[n] {
				hosts = slices.AppendSeq(hosts, hostsAt(n))
			}
		}
	}

	for _, n := range hosts {
		if n.IsCutOff(b.stranded) {
			txn.Put(cutOffRow(n))
		} else {
			txn.Delete(cutOffRow(n))
		}
	}
}

func cutOffRow(n *fabric.Node) *yang.TopologyCutOff {
	return &yang.TopologyCutOff{Node: n.Id, Name: n.Name}
}
