package manager

import (
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A census counts the targets that may have a part in the pool, and have not told it.
type census struct {
	targets         *mib.Watcher
	untried, unread int
	// scanned is true once every target has been tried. One that is added later does not undo it.
	scanned bool
}

func newCensus(served *mib.Store) *census {
	return &census{targets: served.Watch(mib.Self, yang.TableFor[*yang.TopologyTarget]())}
}

// catchUp comes before the observer's, which then has all that counts as read here.
func (c *census) catchUp() {
	for _, delta := range c.targets.Take() {
		for before, after := range mib.Changes[*yang.TopologyTarget](delta) {
			c.count(before, -1)
			c.count(after, +1)
		}
	}
	c.scanned = c.scanned || c.untried == 0
}

func (c *census) count(target *yang.TopologyTarget, step int) {
	if target == nil || target.Protocol == yang.TargetProtocolSnmp || target.State == yang.TargetStateFresh || target.Node != nil {
		return
	}
	c.unread += step
	if target.State == yang.TargetStateConnecting {
		c.untried += step
	}
}

func (c *census) fill(row *yang.PoolLocal) *yang.PoolLocal {
	row.Scanning, row.UnreadTargets = grant.Leaf(!c.scanned), grant.Leaf(uint32(c.unread))
	return row
}
