package fabric

import (
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// MaintenanceID returns the key in /topology/maintenance of a node's port or, if
// that is empty, of the whole node.
func MaintenanceID(node, port string) string { return text.Digest(node, port) }

// InMaintenance returns the row that covers a node's port: that of the whole node,
// or else the port's own. Without a port, only the first counts. It is nil if there
// is none. A cable is in maintenance if either of its ends is.
func InMaintenance(s *mib.Snapshot, node, port string) *yang.TopologyMaintenance {
	if s.Len(yang.TableFor[*yang.TopologyMaintenance]()) == 0 {
		return nil
	}

	row := mib.Get(s, &yang.TopologyMaintenance{Id: new(MaintenanceID(node, ""))})
	if row == nil && port != "" {
		row = mib.Get(s, &yang.TopologyMaintenance{Id: new(MaintenanceID(node, port))})
	}
	return row
}
