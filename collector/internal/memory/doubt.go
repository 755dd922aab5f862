package memory

import (
	"slices"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// The map is only as good as the targets that answer. Until a leaf is read, a host whose
// frames it passes on may seem cabled to the spine, and the true cables be set aside.
// This file keeps such a map from being remembered, and its correction from being a loss.

// isMute reports whether a node that speaks for itself does not now.
func (n *node) isMute() bool {
	return n.row.Source == yang.NodeSourceSelf && (n.live.GetSource() != yang.NodeSourceSelf || n.live.GetStale())
}

func (c *cable) hasMuteEnd() bool { return c.ends[0].node.isMute() || c.ends[1].node.isMute() }

// rivals returns the other cables that may be at one of a cable's ports.
func (m *Memory) rivals(c *cable) (all []*cable) {
	for _, e := range c.ends {
		for _, spelling := range e.names() {
			all = e.node.appendCablesAt(all, spelling)
		}
		if e.doubt == yang.PortDoubtUnnamed && e.node.isHost() { // Its address may be a spelling of any.
			all = append(all, e.node.cables...)
		}
	}
	return slices.DeleteFunc(all, func(other *cable) bool { return other == c })
}

// sharedPort returns the indexes of the ends of two cables that are at one port.
func (c *cable) sharedPort(other *cable) (own, theirs int, found bool) {
	for i, e := range c.ends {
		for j, f := range other.ends {
			if e.node == f.node && e.isPort(f) {
				return i, j, true
			}
		}
	}
	return 0, 0, false
}

// isContested reports whether a new cable is at the port of one that is remembered and
// not lost, and whose other end would have to answer to settle that.
func (m *Memory) isContested(c *cable) bool {
	return slices.ContainsFunc(m.rivals(c), func(old *cable) bool {
		if old.provisional || !old.hasMuteEnd() {
			return false
		}
		if at, _, found := old.sharedPort(c); !found || !old.owns(old.ends[at]) {
			return false
		}

		v := m.verdictOnCable(old)
		return v == present || v == unknown
	})
}

// retry has the new cables judged again that may have waited for one.
func (m *Memory) retry(old *cable) {
	if old.provisional || len(m.contested) == 0 {
		return
	}

	for _, c := range m.rivals(old) {
		if c.provisional {
			c.touch(m)
		}
	}
}

// isStillHeard reports whether an end that answers has the frames of a cable that is off the map.
func (m *Memory) isStillHeard(c *cable) bool {
	for i, near := range c.ends {
		for _, t := range m.speakers[near.node.id()] {
			if t.answers() && hears(t.report, near, c.ends[1-i]) {
				return true
			}
		}
	}
	return false
}

func hears(report *mib.Snapshot, near, far end) bool {
	ids := append(fabric.SplitTexts(far.node.row.GetOtherIds()), far.node.id())
	for row := range mib.All[*yang.ComputeRemote](report) {
		name := row.GetSystemName()
		isFar := slices.Contains(ids, row.GetChassisId()) || isOwnName(name) && names.Same(name, far.node.row.GetName())
		if isFar && near.isPort(end{port: row.GetLocalPort()}) &&
			(far.doubt != 0 || far.isPort(end{port: row.GetPortId()}) || far.answersTo(row.GetPortDescription())) {
			return true
		}
	}
	return false
}

// retraction judges a cable that is still heard, and that the map has taken back.
func (m *Memory) retraction(c *cable) verdict {
	if c.hasMuteEnd() || len(m.untried) > 0 {
		return unknown
	}
	return gone
}

// wasNoCable reports whether the map has just taken a cable back for good, and not for want of a node.
func (m *Memory) wasNoCable(c *cable) bool {
	return m.chart.Retracted(*c.id) && c.ends[0].node.live != nil && c.ends[1].node.live != nil && m.retraction(c) == gone
}

// settleConfidence lets a cable that is alone at its ports be as sure as the map is.
func (m *Memory) settleConfidence(c *cable) {
	if !fabric.IsCertain(c.confidence) && !c.hasMuteEnd() && len(m.rivals(c)) == 0 {
		c.confidence = c.live.Confidence
	}
}
