package shape

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A model is what a pass over the fabric has found, with enough of its reasons to tell
// whether a change leaves the switches' shape alone. Such a change it takes by itself.
//
// Whoever changes the inference must change what hosts.go and uplinks.go ask of a change.
// TestLocalChangesEqualAPass holds the two against each other.
type model struct {
	config Config
	graph

	// climbed has the switches whose tier is not their distance from the hosts, and that.
	climbed map[*fabric.Node]int
	// unsettled are the switches whose cables may decide whether an agent runs on a host or a switch.
	unsettled map[*fabric.Node]bool
	division  *division
	accounts  *accounts
	breakage  *breakage

	// hasLooseCables is true if the fabric has a cable without both of its nodes.
	hasLooseCables bool
}

// A graph is nodes and links by ID, which unlike a Fabric can be changed.
type graph struct {
	nodes map[string]*fabric.Node
	links map[string]*fabric.Link
}

// graphOf leaves each link a row with only its medium, speed and ports. It stays for long,
// and most are alike in those.
func graphOf(f *fabric.Fabric, topology *mib.Snapshot) graph {
	g := graph{nodes: make(map[string]*fabric.Node, len(f.Nodes)), links: make(map[string]*fabric.Link, len(f.Links))}
	for _, n := range f.Nodes {
		g.nodes[n.GetId()] = n
	}

	type likeness struct {
		medium       yang.LinkMedium
		speed        uint32
		aPort, bPort string
	}
	rows := map[likeness]*yang.TopologyLink{}
	for _, link := range f.Links {
		g.links[link.GetId()] = link

		like := likeness{medium: link.Medium}
		if !link.IsSwept() {
			like.speed, like.aPort, like.bPort = link.GetSpeed(), link.GetAPort(), link.GetBPort()
		}
		rows[like] = cmp.Or(rows[like], link.TopologyLink)
		link.TopologyLink = rows[like]
	}

	for lost := range mib.All[*yang.TopologyLostLink](topology) {
		if link := g.links[lost.GetId()]; link != nil {
			link.Lost = lost
		}
	}
	return g
}
