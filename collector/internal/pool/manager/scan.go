package manager

import (
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A scan counts the targets that may have a part in the pool, and have not told it.
type scan struct {
	targets         *mib.Watcher
	untried, unread int
	// scanned is true once every target has been tried. One that is added later does not undo it.
	scanned bool
}

func newScan(served *mib.Store) *scan {
	return &scan{targets: served.Watch(mib.Self, yang.TableFor[*yang.TopologyTarget]())}
}

// catchUp comes before the observer's, which then has all that counts as read here.
func (s *scan) catchUp() {
	for _, delta := range s.targets.Take() {
		for before, after := range mib.Changes[*yang.TopologyTarget](delta) {
			s.count(before, -1)
			s.count(after, +1)
		}
	}
	s.scanned = s.scanned || s.untried == 0
}

func (s *scan) count(target *yang.TopologyTarget, step int) {
	if target == nil || target.Protocol == yang.TargetProtocolSnmp || target.State == yang.TargetStateFresh || target.Node != nil {
		return
	}
	s.unread += step
	if target.State == yang.TargetStateConnecting {
		s.untried += step
	}
}

func (s *scan) fill(row *yang.PoolLocal) *yang.PoolLocal {
	row.Scanning, row.UnreadTargets = yang.Optional(!s.scanned), yang.Optional(uint32(s.unread))
	return row
}
