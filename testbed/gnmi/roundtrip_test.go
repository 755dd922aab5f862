package gnmi_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

func TestRandomChangesSurviveServerAndClient(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	m := follow(t, r.admin(t), southbound.Query{})
	rapid.Check(t, func(rt *rapid.T) {
		var snapshot *mib.Snapshot
		for range 3 {
			snapshot = fixture.Change(rt, snapshot)
			r.store.Publish(mib.Self, snapshot)
			m.await(t, snapshot)
		}
	})
}

func TestEditReachesTheStore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, row := r.admin(t), &yang.ComputeConfig{Offer: new(false), GraphicsMax: new(uint32(800))}
	if err := client.Edit(t.Context(), mib.Edit{Ops: []mib.Op{mib.Merge.Op(row)}}); err != nil {
		t.Fatal(err)
	}
	got, err := client.Fetch(t.Context(), southbound.Query{})
	if err != nil {
		t.Fatal(err)
	}
	if err := fixture.Same(fixture.Snapshot(row), got); err != nil {
		t.Error(err)
	}
}
