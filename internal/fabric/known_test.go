package fabric

import (
	"testing"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestWhatIsLostIsKnownAsItWasBuilt(t *testing.T) {
	txn := new(mib.Snapshot).Begin()
	txn.Put(&yang.TopologyNode{Id: new("leaf")})
	txn.Put(&yang.TopologyLostNode{Id: new("host"), Name: new("gpu01"), Since: new(uint32(7))})
	txn.Put(&yang.TopologyLostLink{Id: new("cable"), ANode: new("host"), BNode: new("leaf"), Speed: new(uint32(400_000))})

	f := Known(txn.Snapshot())
	if host := f.Node("host"); host.GetName() != "gpu01" || !host.GetStale() || host.GetStaleSince() != 7 {
		t.Errorf("the host is %q, stale since %d", host.GetName(), host.GetStaleSince())
	}
	if len(f.Links) != 1 || f.Links[0].GetSpeed() != 400_000 {
		t.Error("the cable, or its speed, is missing")
	}
}
