package allocation

import (
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// plug reports entity 0 of box's device acc0, as the agent with a GUID does.
func (b *bench) plug(guid string) {
	b.SetAgent(Agent{GUID: guid, Name: "box", Reachable: true})
	b.SetEntity(guid, Report{GUID: guid + "/0", Name: "0", Device: guid, DeviceName: "acc0", Kind: yang.PoolKindAi})
}

func TestLostStateQuarantinesUntilItIsBack(t *testing.T) {
	b := newBench(t, Config{})
	b.addAgent("host", "")
	b.plug("old")
	b.must(b.ask("host", grant.Need{ID: "r", Count: 1}))
	stored := b.entities["old/0"].Report
	b.ForgetEntity("old", "old/0")
	b.plug("new")
	b.refused(b.ask("host", grant.Need{ID: "next", Count: 1}), mib.ErrExhausted, "1 short")
	b.must(b.ask("host", grant.Need{ID: "next", Count: 1, Queue: true}))
	b.drop("r")
	b.holds("next", "")

	b.ForgetEntity("new", "new/0")
	b.SetEntity("old", stored)
	b.run()
	b.holds("next", "old")
	if len(b.near(b.entities["old/0"].site)) != 1 || len(b.entities["old/0"].aliases) > 0 {
		t.Error("the GUID that came and went has left a trace")
	}
}

func TestForceStillTellsAHostThatListens(t *testing.T) {
	b := newBench(t, Config{})
	b.addAgent("host", "")
	b.plug("gone")
	b.must(b.ask("host", grant.Need{ID: "r", Count: 1}))
	generation := b.entities["gone/0"].Generation
	b.ForgetEntity("gone", "gone/0")
	b.must(b.try(func() error { return b.Return("r", "gone/0", true) }))
	if status := b.agents["host"].attachments["gone/0"]; !status.Ended(generation) || len(b.entities) > 0 {
		t.Errorf("the host is left at %+v, with %d entities in the pool", status, len(b.entities))
	}
}

func TestAGrantThatKeepsFailingIsPlacedElsewhere(t *testing.T) {
	for _, side := range []grant.Side{grant.Device, grant.Host} {
		b := newBench(t, Config{})
		b.addDevice("near", 8, Report{})
		b.addDevice("far", 2, Report{})
		b.fails = func(o Order) bool { return o.Side == side && strings.HasPrefix(o.Entity, "near/") }
		b.must(b.ask("near", grant.Need{ID: "r", Count: 2}))
		b.wait(giveUpAfter - time.Second)
		b.holds("r", "")
		b.wait(time.Second)
		b.holds("r", "far far")
	}
}

func TestAHostThatAttachesNothingDoesNotWipeThePool(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("a", 8, Report{})
	b.addDevice("b", 8, Report{})
	b.fails = func(o Order) bool { return o.Side == grant.Host }
	b.must(b.ask("a", grant.Need{ID: "r", Count: 1}))
	for range 20 {
		b.wait(giveUpAfter)
	}
	grants := b.audited("reserve")
	if grants < 2 || grants > 2*triesPerDevice+1 {
		t.Errorf("%d grants were tried on two devices", grants)
	}
}

func TestAGrantThatWasActiveIsNeverGivenUp(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 2, Report{})
	b.must(b.ask("d", grant.Need{ID: "r", Count: 1}))
	generation := b.entities["d/0"].Generation
	records, err := RecordsOf(b.shown) // Restored, it is reserved again, with its holder's data.
	b.must(err)
	b = newBench(t, Config{}, records...)
	b.addDevice("d", 2, Report{})
	b.fails = func(Order) bool { return true }
	for range 3 {
		b.wait(giveUpAfter)
	}
	if g := b.entities["d/0"].grant; !g.live() || g.Generation != generation {
		t.Errorf("the grant is now %+v", g)
	}
}
