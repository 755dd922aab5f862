package health

import (
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// The rules of this file find what is missing of the fabric as built.

const (
	// A cable that has carrier is only not heard. That gets this long to turn out to
	// be an agent that has stopped.
	silencePatience = 3 * time.Second
	// lldpPatience is the longest that a port usually waits for its neighbour's next frame.
	lldpPatience = 45 * time.Second
	// A switch that loses this many neighbours at once is itself to blame.
	manyNeighbors = 3
)

// duties returns the cables that a node is there for.
func (n *Node) duties() []*Cable {
	isIdle := func(c *Cable) bool { return !c.carriesWork() && !n.position.GetManagement() }
	if !slices.ContainsFunc(n.cables, isIdle) {
		return n.cables
	}
	return slices.DeleteFunc(slices.Clone(n.cables), isIdle)
}

func works(c *Cable) bool  { return c.lost == nil }
func isLost(c *Cable) bool { return c.lost != nil }

// cablesTo returns those of a node's duties that lead to a node that fits.
func (n *Node) cablesTo(fits func(far *Node) bool) []*Cable {
	return slices.DeleteFunc(slices.Clone(n.duties()), func(c *Cable) bool { return !fits(c.far(n)) })
}

// beyond returns the nodes at the far ends of some of a node's cables, each once.
func (n *Node) beyond(cables []*Cable) (nodes []*Node) {
	seen := set[*Node]{}
	for _, c := range cables {
		if _, known := seen[c.far(n)]; !known {
			seen.add(c.far(n))
			nodes = append(nodes, c.far(n))
		}
	}
	return nodes
}

func allAre(nodes []*Node, fits func(*Node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return !fits(n) })
}

// isAlive reports whether anything shows that a node still runs.
func (n *Node) isAlive() bool { return n.answers() || slices.ContainsFunc(n.duties(), works) }

// isDown reports whether a node has a finding that explains the loss of its cables.
func (n *Node) isDown() bool { return n.isSilent() || (!n.isHost() && n.lostWithSwitch() != nil) }

// isDark reports whether a silent switch has lost all its uplinks, and nothing that answers
// hears it. Its last report then vouches for no cable.
func (n *Node) isDark() bool {
	isLive := func(c *Cable) bool { return works(c) && !c.live.GetStale() }
	if n.isHost() || !n.isSilent() || slices.ContainsFunc(n.duties(), isLive) {
		return false
	}

	uplinks := n.cablesTo(func(far *Node) bool { return far.height() > n.height() })
	return len(uplinks) > 0 && !slices.ContainsFunc(uplinks, works)
}

// spreadLoss makes due the nodes that read, across a lost cable, whether another is
// alive or down. The second rests on the first, of the neighbours. So it does the
// cables of a switch that goes dark, or comes back.
func (w *World) spreadLoss() {
	spread := func(n *Node, last *bool, now bool) {
		if *last == now {
			return
		}

		*last = now
		for _, c := range n.cables {
			if isLost(c) {
				w.due.add(c.far(n))
			}
		}
	}

	for n := range w.due.nodes.All() {
		spread(n, &n.alive, n.isAlive())
	}
	for n := range w.due.nodes.All() {
		spread(n, &n.down, n.isDown())

		if dark := n.isDark(); dark != n.dark {
			n.dark = dark
			for _, c := range n.cables {
				w.due.add(c)
			}
		}
	}
}

// lostWithSwitch returns the cables whose loss is best explained by their switch's, or nil.
func (n *Node) lostWithSwitch() []*Cable {
	duties := n.duties()
	if !slices.ContainsFunc(duties, isLost) {
		return nil
	}

	if !slices.ContainsFunc(duties, works) {
		peers := n.beyond(duties)
		switch {
		case n.answers() && allAre(peers, (*Node).isSilent):
			return nil
		case len(peers) >= manyNeighbors:
			return duties
		case len(peers) > 1 && (!n.answers() || !allAre(peers, (*Node).isHost)):
			return duties
		}
	}

	// The last poll of a spine may still hold its uplinks.
	below := n.cablesTo(func(far *Node) bool { return far.height() < n.height() })
	living := slices.DeleteFunc(n.beyond(below), func(far *Node) bool { return !far.alive })
	if slices.ContainsFunc(below, works) || len(living) < manyNeighbors {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(duties), works)
}

// dated gives a finding the times of the last of the losses that make it.
func (w *World) dated(f *Finding, cables ...*Cable) *Finding {
	hasCarrier := true
	for _, c := range cables {
		hasCarrier = hasCarrier && !c.lost.GetNoCarrier()
		if since := timeOf(c.lost.GetSince()); since.After(f.Since) {
			f.Since = since
		}
	}
	if !hasCarrier {
		return f
	}

	// An agent that is back has yet to hear its neighbours, and they to tell of it.
	f.Wait = silencePatience
	for _, c := range cables {
		for _, t := range slices.Concat(c.nodes[0].targets, c.nodes[1].targets) {
			if heard := t.returned.Add(lldpPatience); !t.returned.Before(f.Since) && heard.After(f.NotBefore) {
				f.NotBefore = heard
			}
		}
	}
	return f
}

// describe lists some of a node's cables, as "eth0 to leaf1:swp1".
func (n *Node) describe(cables []*Cable) string {
	var texts []string
	for _, c := range cables {
		own, other := c.from(n)
		texts = append(texts, own.name+" to "+other.end().String())
	}
	return listed(texts)
}

// blameNeighbors lets the nodes beyond some cables explain a finding, if all of them are down.
func (n *Node) blameNeighbors(f *Finding, cables []*Cable) *Finding {
	if peers := n.beyond(cables); allAre(peers, func(far *Node) bool { return far.down }) {
		for _, far := range peers {
			f.Within = append(f.Within, nodeSite(far.id))
		}
	}
	return f
}

// judgesLossAt reports whether it is for this server to tell what a node has lost. A
// controller judges only what no one domain has whole.
func (w *World) judgesLossAt(n *Node) bool {
	return w.Controller == "" || slices.ContainsFunc(n.cables, func(c *Cable) bool { return isLost(c) && c.crossesDomains() })
}

// vanished finds a node that has left the map, and has no cable that would tell of that.
func vanished(n *Node) *Finding {
	if n.live != nil || len(n.duties()) > 0 {
		return nil
	}

	f := aboutNode(n.end(""), "nothing tells of it any more")
	f.Since = timeOf(n.lost.GetSince())
	return f
}

func lostSwitch(w *World, n *Node) *Finding {
	if n.isHost() || !w.judgesLossAt(n) {
		return nil
	}

	lost := n.lostWithSwitch()
	if lost == nil {
		return vanished(n)
	}

	var peers []string
	for _, far := range n.beyond(lost) {
		peers = append(peers, far.label())
	}
	return w.dated(aboutNode(n.end(""), "it has lost %d of its %d cables, to %s", len(lost), len(n.duties()), listed(peers)), lost...)
}

func lostHost(w *World, n *Node) *Finding {
	cables := n.duties()
	switch {
	case !n.isHost() || slices.ContainsFunc(cables, works) || !w.judgesLossAt(n):
		return nil
	case len(cables) == 0:
		return vanished(n)
	}

	f := aboutNode(n.end(""), "it has no cable left, and had %s", n.describe(cables))
	if len(cables) == 1 {
		own, other := cables[0].from(n)
		f.Near, f.Link = own.end(), cables[0].id
		f.Muted = w.muted[other.end().site()] > 0
		f.Within = append(f.Within, other.end().site())
	}
	return n.blameNeighbors(w.dated(f, cables...), cables)
}

func lostWayUp(w *World, n *Node) *Finding {
	if n.tier() < fabric.Leaf || !slices.ContainsFunc(n.cables, isLost) || !w.judgesLossAt(n) {
		return nil
	}

	// A switch beside it, as in an MLAG pair, is a way up too.
	ways := n.cablesTo(func(far *Node) bool { return far.tier() >= n.tier() })
	uplinks := n.cablesTo(func(far *Node) bool { return far.tier() > n.tier() })
	if len(uplinks) == 0 || slices.ContainsFunc(ways, works) {
		return nil
	}

	f := aboutNode(n.end(""), "it has no uplink left, and had %s", n.describe(uplinks))
	f.Covers = []Site{uplinksSite(n.id)}
	return n.blameNeighbors(w.dated(f, uplinks...), uplinks)
}

// lostLink returns a lost cable's finding, on a controller only at a border.
func (w *World) lostLink(c *Cable) *Finding {
	if works(c) || (w.Controller != "" && !c.crossesDomains()) {
		return nil
	}

	if c.lost.GetNoCarrier() {
		return w.dated(c.awaitSweep(c.finding("no carrier")), c)
	}
	return w.dated(c.finding("its ends no longer hear each other"), c)
}

func lostCable(w *World, c *Cable) *Finding {
	near, far := c.sockets()
	switch {
	case !c.carriesWork() || !near.isHost():
		return nil
	case works(c) && far.dark && w.Controller == "":
		return c.finding("its switch is silent, and has no uplink left")
	}
	return w.lostLink(c)
}

func lostUplink(w *World, c *Cable) *Finding {
	near, _ := c.sockets()
	if !c.carriesWork() || near.isHost() {
		return nil
	}

	f := w.lostLink(c)
	if f != nil {
		f.Within = append(f.Within, uplinksSite(near.id))
	}
	return f
}

func lostManagementCable(w *World, c *Cable) *Finding {
	if c.carriesWork() {
		return nil
	}
	return w.lostLink(c)
}

// cutOff tells, at a host, what the loss of a switch or of its uplinks means there.
func cutOff(w *World, row *yang.TopologyCutOff) *Finding {
	n := w.nodes[row.GetNode()]
	if n == nil {
		return nil
	}

	f := aboutNode(n.end(""), "none of its %s leads to the rest of the fabric", text.Counted(len(n.duties()), "cable"))
	f.Covers = nil
	for _, leaf := range n.beyond(n.duties()) {
		above := leaf.beyond(leaf.cablesTo(func(far *Node) bool { return far.tier() > leaf.tier() }))
		for _, way := range append(above, leaf) {
			f.Within = append(f.Within, uplinksSite(way.id))
			if way.down {
				f.Within = append(f.Within, nodeSite(way.id))
			}
		}
	}
	return f
}
