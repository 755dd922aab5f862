package allocation

import (
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (b *bench) withhold(lender string, why Withholding) {
	report := b.agents[lender].Agent
	report.Withheld = why
	b.SetAgent(report)
	b.run()
}

func TestALenderThatWithholdsGrantsNothingAndKeepsItsGrants(t *testing.T) {
	for why := InMaintenance; why <= NotOffered; why++ {
		for _, policy := range []yang.PoolPolicy{yang.PoolPolicyNearest, yang.PoolPolicyPack, yang.PoolPolicySpread} {
			b := newBench(t, Config{Policy: policy})
			b.addDevice("box", 3, Report{})
			b.must(b.ask("box", grant.Need{ID: "old", Count: 1, Lease: time.Minute, Repeat: true}))
			generation := b.demands["old"].entities[0].Generation

			b.addDevice("other", 1, Report{})
			b.withhold("box", why)
			b.must(b.ask("box", grant.Need{ID: "new", Count: 1}))
			b.holds("new", "other")
			b.refused(b.ask("box", grant.Need{ID: "more", Count: 1}), mib.ErrExhausted, "2 withheld, since lender box "+why.String())

			// To give way would not meet the request that waits, so the lease goes on.
			b.must(b.ask("other", grant.Need{ID: "waits", Count: 2, Queue: true}))
			b.wait(time.Hour)
			b.holds("waits", "")
			b.holds("old", "box")
			if now := b.demands["old"].entities[0].Generation; now != generation {
				t.Errorf("the grant of generation %d became one of %d", generation, now)
			}

			b.withhold("box", 0)
			b.holds("waits", "box box")
		}
	}
}
