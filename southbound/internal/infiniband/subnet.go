package infiniband

import (
	"strconv"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var (
	nameColumn   = yang.ColumnFor[*yang.TopologyNode]("name")
	reasonColumn = yang.ColumnFor[*yang.TopologySweep]("reason")

	// The leaves that rows share.
	yes, no         = new(true), new(false)
	bridge, station = new(uint32(lldpid.Bridge)), new(uint32(lldpid.Station))
	bySweep         = new(fabric.BySweep)
	bySweepSplit    = new(fabric.BySweep + " " + fabric.Split)
)

// A subnet is all that is known of one, as its tree.
type subnet struct {
	network string
	last    *sweep
	owners  owners
	tree    *mib.Snapshot
	state   yang.TopologySweep
}

func newSubnet(network string) *subnet {
	return &subnet{network: network, last: newSweep(), owners: owners{}}
}

// take makes a sweep the last. Only the rows that differ are written.
func (n *subnet) take(s *sweep, now uint32) {
	if s.partial() {
		s.keep(n.last)
	}
	s.markSplits(n.last)
	n.owners.learn(s)
	n.last = s

	n.state.Partial, n.state.Reason = new(s.partial()), nil
	if s.partial() {
		n.state.Reason = new(reasonColumn.Fit(s.reason(n.owners.label)))
	}

	nodes, links := n.rows(now)
	n.update(func(txn *mib.Txn) {
		mib.Replace(txn, nodes)
		mib.Replace(txn, links)
	})
}

// takeCounters puts a reading of the error counters in force. One that has failed has no rows.
// Counted is nil while nobody expects one.
func (n *subnet) takeCounters(ports []*yang.TopologySweptPort, counted *bool, problem string) {
	n.state.Counted, n.state.CountersProblem = counted, nil
	if problem != "" {
		n.state.CountersProblem = new(reasonColumn.Fit(problem))
	}
	n.update(func(txn *mib.Txn) { mib.Replace(txn, ports) })
}

func (n *subnet) update(change func(*mib.Txn)) {
	txn := n.tree.Begin()
	change(txn)
	txn.Put(new(n.state))
	n.tree = txn.Snapshot()
}

func (n *subnet) rows(now uint32) (nodes []*yang.TopologyNode, links []*yang.TopologyLink) {
	byGUID := make(map[guid]*yang.TopologyNode, len(n.last.chips))
	nodes, links = make([]*yang.TopologyNode, 0, len(n.last.chips)), make([]*yang.TopologyLink, 0, len(n.last.cables))

	// plug returns the leaves of a link's end.
	plug := func(e end) (node, port, portID *string) {
		row := byGUID[e.guid]
		if row == nil {
			row = n.nodeRow(e, now)
			byGUID[e.guid], nodes = row, append(nodes, row)
		}

		switch {
		case e.forwards:
		case e.port == e.guid:
			portID = row.Id
		default:
			portID = new(e.port.String())
			row.OtherIds = fabric.JoinTexts(append(fabric.SplitTexts(row.GetOtherIds()), *portID))
		}
		return row.Id, yang.TextLeaf(nameColumn.Fit(n.owners.portName(e))), portID
	}

	for _, c := range n.last.cables {
		a, b := c.ends[0], c.ends[1]
		if b.socket().compare(a.socket()) < 0 {
			a, b = b, a
		}

		link := &yang.TopologyLink{
			Medium: yang.LinkMediumInfiniband, Network: &n.network,
			SeenBy: yang.LinkWitnessBoth, Confidence: yang.LinkConfidenceConfirmed, Evidence: bySweep,
			Speed: leafIfKnown(c.speed()), Lanes: leafIfKnown(c.lanes), Stale: no,
		}
		link.ANode, link.APort, link.APortId = plug(a)
		link.BNode, link.BPort, link.BPortId = plug(b)
		link.Id = new(fabric.SweptLinkID(*link.ANode, strconv.Itoa(int(a.number)), *link.BNode, strconv.Itoa(int(b.number))))

		if c.kept {
			link.Stale = yes
		}
		if c.split {
			link.Evidence = bySweepSplit
		}
		links = append(links, link)
	}
	return nodes, links
}

func (n *subnet) nodeRow(e end, now uint32) *yang.TopologyNode {
	row := &yang.TopologyNode{
		Id: new(e.guid.String()), Source: yang.NodeSourceSweep, Stale: no,
		Role: yang.NodeRoleHost, EnabledCapabilities: station,
	}
	if e.forwards {
		row.Role, row.EnabledCapabilities = yang.NodeRoleSwitch, bridge
	}

	if name := nameColumn.Fit(n.owners.name(e)); name != "" {
		row.Name = &name
	}
	if e.description != "" && (e.forwards || row.Name == nil) { // An adapter's does not describe its host.
		row.Description = new(nameColumn.Fit(e.description))
	}

	if n.last.chips[e.guid] == nil {
		row.Stale, row.StaleSince = yes, &now
		if was := mib.Get(n.tree, row); was.GetStale() {
			row.StaleSince = was.StaleSince
		}
	}
	return row
}

// leafIfKnown returns a leaf for a number, or nil for zero.
func leafIfKnown(number uint32) *uint32 {
	if number == 0 {
		return nil
	}
	return yang.NumberLeaf(number)
}
