package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// detourSteps bounds the search for a way round a lost cable.
const detourSteps = 4096

// A breakage is the fabric as built, with the cables that it has lost. It keeps /topology/cut-off,
// which takes a pass over the fabric only when switches are parted or joined again.
type breakage struct {
	graph
	outdated bool

	breaks   fabric.Breaks
	partOf   map[*fabric.Node]*fabric.Segment // Of the switches in those.
	stranded map[*fabric.Node]bool            // The switches that have lost their way up.
}

// survey judges all hosts.
func (b *breakage) survey(txn *mib.Txn) {
	b.breaks = fabric.BreaksAmong(slices.Collect(maps.Values(b.nodes)))
	b.stranded, b.outdated = b.breaks.Stranded(), false

	b.partOf = map[*fabric.Node]*fabric.Segment{}
	for _, part := range slices.Concat(b.breaks...) {
		for _, n := range part.Switches {
			b.partOf[n] = part
		}
	}

	var rows []*yang.TopologyCutOff
	for _, n := range b.nodes {
		if n.IsCutOff(b.stranded) {
			rows = append(rows, cutOffRow(n))
		}
	}
	mib.Replace(txn, rows)
}

// follow takes a change of the lost cables, and returns the nodes at the ends of hosts' cables.
func (b *breakage) follow(d mib.Delta) (hosts []*fabric.Node) {
	for before, after := range mib.Changes[*yang.TopologyLostLink](d) {
		link := b.links[cmp.Or(after, before).GetId()]
		if link == nil || (link.Lost == nil) == (after == nil) {
			continue
		}

		link.Lost = after
		switch {
		case !link.A.IsSwitch() || !link.B.IsSwitch():
			hosts = append(hosts, link.A, link.B)
		case after == nil:
			b.gain(link)
		default:
			b.lose(link)
		}
	}
	return hosts
}

// gain notes that a cable between switches may work now.
func (b *breakage) gain(link *fabric.Link) {
	b.outdated = b.outdated || link.Lost == nil && link.CarriesWork() && b.partOf[link.A] != b.partOf[link.B]
}

// lose notes that one that worked does no longer.
func (b *breakage) lose(link *fabric.Link) {
	b.outdated = b.outdated || link.CarriesWork() && !hasDetour(link)
}

// unseat takes a host out of the parts that it is cabled to.
func (b *breakage) unseat(host *fabric.Node) {
	for peer := range host.Peers() {
		if part := b.partOf[peer]; part != nil {
			delete(part.Hosts, host)
		}
	}
}

// judge follows some hosts' cables. Of two parts, the one with fewer hosts may be the stranded one.
func (b *breakage) judge(txn *mib.Txn, hosts []*fabric.Node) {
	for _, n := range hosts {
		if n.IsSwitch() {
			continue
		}

		b.unseat(n)
		for peer, link := range n.Peers() {
			if part := b.partOf[peer]; part != nil && fabric.Intact(link) && n.MayCompute() {
				part.Hosts[n] = true
			}
		}

		if n.IsCutOff(b.stranded) {
			txn.Put(cutOffRow(n))
		} else {
			txn.Delete(cutOffRow(n))
		}
	}
	b.outdated = b.outdated || !maps.Equal(b.stranded, b.breaks.Stranded())
}

func cutOffRow(n *fabric.Node) *yang.TopologyCutOff {
	return &yang.TopologyCutOff{Node: n.Id, Name: n.Name}
}

// hasDetour reports whether a short search finds that a cable's two switches still reach each other.
func hasDetour(link *fabric.Link) bool {
	from, to := link.A, link.B
	if len(from.Links) > len(to.Links) {
		from, to = to, from
	}

	steps := detourSteps
	var reaches func(n *fabric.Node, hops int) bool
	reaches = func(n *fabric.Node, hops int) bool {
		if n == to || hops == 0 {
			return n == to
		}

		for peer, way := range n.Peers() {
			steps--
			if steps < 0 {
				return false
			}
			if peer != from && peer.IsSwitch() && fabric.Intact(way) && reaches(peer, hops-1) {
				return true
			}
		}
		return false
	}

	// In a Clos network the shortest way round has three hops.
	return reaches(from, 3)
}
