package topology

import (
	"testing"

	"github.com/rackvane/rackvane/yang"
)

func TestCountingIdleGPUsLeavesAPublishedRowAlone(t *testing.T) {
	t.Parallel()
	published := &yang.TopologyNode{IdleGpus: new(uint32(8))}
	stock := []*yang.TopologyInventory{{Class: yang.ComputeClassGraphics, Idle: new(uint32(3))}}

	row := withStock(published, stock)
	if row.GetIdleGpus() != 3 || published.GetIdleGpus() != 8 {
		t.Errorf("the new row has %d idle GPUs and the published one %d, want 3 and 8", row.GetIdleGpus(), published.GetIdleGpus())
	}
	if withStock(row, stock) != row {
		t.Error("a row that was right has been copied")
	}
}
