package allocation

import (
	"testing"

	"github.com/rackvane/rackvane/internal/grant"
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
	if len(b.sites) != 1 || len(b.entities["old/0"].aliases) > 0 {
		t.Error("the GUID that came and went has left a trace")
	}
}

func TestForceStillTellsAHostThatListens(t *testing.T) {
	b := newBench(t, Config{})
	b.addAgent("host", "")
	b.plug("gone")
	b.must(b.ask("host", grant.Need{ID: "r", Count: 1}))
	b.ForgetEntity("gone", "gone/0")
	b.must(b.try(func() error { return b.Return("r", "gone/0", true) }))
	if status := b.agents["host"].attachments["gone/0"]; !status.Ended(1) || len(b.entities) > 0 {
		t.Errorf("the host is left at %+v, with %d entities in the pool", status, len(b.entities))
	}
}
