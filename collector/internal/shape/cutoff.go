package shape

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// detourSteps bounds the search for a way round a lost cable.
const detourSteps = 4096

// A breakage is the fabric as built, with the cables that it has lost. It keeps
// /topology/cut-off, which takes a pass over the fabric only while that is in pieces.
type breakage struct {
	fabric *fabric.Fabric
	links  map[string]*fabric.Link

	// split is true if lost cables may have parted switches, and outdated if that needs a new pass.
	split, outdated bool
	stranded        map[*fabric.Node]bool // The switches that have lost their way up.
}

func newBreakage(f *fabric.Fabric, topology *mib.Snapshot) *breakage {
	b := &breakage{fabric: f, links: make(map[string]*fabric.Link, len(f.Links))}
	media := map[yang.LinkMedium]*yang.TopologyLink{}
	for _, link := range f.Links {
		b.links[link.GetId()] = link

		// Its ends and its medium are all that is needed of it, and it stays for long.
		if media[link.Medium] == nil {
			media[link.Medium] = &yang.TopologyLink{Medium: link.Medium}
		}
		link.TopologyLink = media[link.Medium]
	}

	for lost := range mib.All[*yang.TopologyLostLink](topology) {
		if link := b.links[lost.GetId()]; link != nil {
			link.Lost = lost
		}
	}
	return b
}

// survey judges all hosts.
func (b *breakage) survey(txn *mib.Txn) {
	b.stranded, b.split = b.fabric.StrandedSwitches()
	b.outdated = false

	var rows []*yang.TopologyCutOff
	for _, n := range b.fabric.Nodes {
		if n.IsCutOff(b.stranded) {
			rows = append(rows, cutOffRow(n))
		}
	}
	mib.Replace(txn, rows)
}

// follow takes a change of the lost cables, and returns the hosts at their ends.
func (b *breakage) follow(d mib.Delta) (hosts []*fabric.Node) {
	var trunks []*fabric.Link
	for before, after := range mib.Changes[*yang.TopologyLostLink](d) {
		link := b.links[cmp.Or(after, before).GetId()]
		if link == nil || (link.Lost == nil) == (after == nil) {
			continue
		}

		link.Lost = after
		b.outdated = b.outdated || b.split
		if link.A.IsSwitch() && link.B.IsSwitch() {
			trunks = append(trunks, link)
		} else {
			hosts = append(hosts, link.A, link.B)
		}
	}

	for _, link := range trunks {
		b.outdated = b.outdated || link.Lost != nil && link.CarriesWork() && !hasDetour(link)
	}
	return hosts
}

func (b *breakage) judge(txn *mib.Txn, hosts []*fabric.Node) {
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
