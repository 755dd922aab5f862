package answer

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// affinityOf follows a device's nearest NIC to the far end of its cable.
func affinityOf(n *fabric.Node, row *yang.ComputeDevice) *api.Affinity {
	if row.NumaNode == nil && row.NicPath == 0 {
		return nil
	}

	affinity := &api.Affinity{NUMANode: row.NumaNode, NIC: row.GetNic(), RDMADevice: row.GetNicRdmaDevice(), Path: wordOf(row.NicPath)}
	at := slices.IndexFunc(n.Links, func(link *fabric.Link) bool {
		adapter, _, _ := strings.Cut(strings.ReplaceAll(link.Port(n), ":", "/"), "/") // InfiniBand adds the port's number.
		return adapter != "" && (link.Port(n) == affinity.NIC || adapter == affinity.RDMADevice)
	})
	if at < 0 {
		return affinity
	}

	link := n.Links[at]
	far := link.Ends()[0]
	if far.Node == n {
		far = link.Ends()[1]
	}
	affinity.Rail, affinity.Leaf = far.Node.Rail, new(farEndOf(link, far))
	return affinity
}
