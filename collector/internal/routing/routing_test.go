package routing

import (
	"testing"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func TestOnlyALoopIsFilteredAndALinkComesBackAsHalf(t *testing.T) {
	served, believed := new(mib.Store), new(mib.Store)
	r := New(served, believed)
	peer := func(more ...yang.Row) *mib.Snapshot {
		return fixture.Snapshot(append(more,
			&yang.TopologyRoute{Key: new("p"), Controller: new("PEER"), Via: new("PEER")},
			&yang.TopologyRoute{Key: new("w"), Domain: new("west"), Via: new("PEER")},
			&yang.TopologyNode{Id: new("e"), Domain: new("east")},
			&yang.TopologyNode{Id: new("w"), Domain: new("west"), Stale: new(true)},
			&yang.TopologyLink{Id: new("both"), ANode: new("e"), BNode: new("w"), SeenBy: yang.LinkWitnessBoth, Listed: new(true)},
			&yang.TopologyLink{Id: new("echo"), ANode: new("e"), BNode: new("w"), SeenBy: yang.LinkWitnessA},
			&yang.PoolEntity{Guid: new("e"), Domain: new("east")},
			&yang.PoolEntity{Guid: new("w"), Domain: new("west")},
		)...).WithContact(mib.Contact{Fresh: true})
	}

	lower := peer()
	r.Publish("peer:1", lower)
	if believed.Snapshot("peer:1") != lower {
		t.Error("a lower controller's snapshot was changed")
	}

	r.Publish("peer:1", peer(
		&yang.TopologyRoute{Key: new("me"), Controller: &r.id, Via: new(r.id + " PEER")},
		&yang.TopologyRoute{Key: new("e"), Domain: new("east"), Via: new(r.id + " PEER")},
	))
	got := believed.Snapshot("peer:1")
	for _, echo := range []yang.Row{&yang.TopologyNode{Id: new("e")}, &yang.PoolEntity{Guid: new("e")}, &yang.TopologyLink{Id: new("echo")}} {
		if got.Row(yang.TableOf(echo), mib.KeyOf(echo)) != nil {
			t.Errorf("%s came back", fixture.Describe(echo))
		}
	}
	if mib.Get(got, &yang.PoolEntity{Guid: new("w")}) == nil {
		t.Error("the peer's own entity is missing")
	}
	if link := mib.Get(got, &yang.TopologyLink{Id: new("both")}); link.GetSeenBy() != yang.LinkWitnessB || link.GetListed() || !link.GetStale() {
		t.Errorf("the link is %s", fixture.Describe(link))
	}
}
