package allocation

import (
	"testing"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (b *bench) addHost(guid, name string) {
	b.SetAgent(Agent{GUID: guid, Name: name, Host: true, Reachable: true})
}

func TestAHostAnswersToEverySpelling(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("box", 4, Report{})
	b.addHost("guid-1", "gpu01")
	b.addHost("guid-2", "gpu02.east.example.net")
	b.addHost("guid-3", "gpu02.west.example.net")

	need := grant.Need{ID: "r", Count: 1}
	for _, name := range []string{"GPU01", "gpu01.example.net", "gpu01", "guid-1"} {
		b.must(b.ask(name, need))
	}
	b.holds("r", "box")
	b.refused(b.ask("gpu02.east", need), mib.ErrConflict, "already exists")

	need.ID = "other"
	b.refused(b.ask("gpu1", need), mib.ErrInvalid, "unknown host")
	b.refused(b.ask("GPU02", need), mib.ErrInvalid, "2 hosts are named")
	b.must(b.ask("gpu02.west", need))
}

func TestAQuotaBindsUnderEverySpelling(t *testing.T) {
	for _, spelling := range []string{"GPU01", "gpu01.example.net", "gpu01.example.net.", "guid-1"} {
		for _, inSettings := range []bool{false, true} {
			b := newBench(t, Config{})
			b.addDevice("box", 8, Report{})
			b.addHost("guid-1", "gpu01.example.net")
			b.addHost("guid-2", "gpu010.example.net")
			b.must(b.ask("gpu01", grant.Need{ID: "r", Count: 3}))

			quota := Quota{Host: spelling, Kind: yang.PoolKindAi, Limit: 1}
			b.must(b.try(func() error {
				if inSettings {
					b.Configure(Config{NewToken: b.cfg.NewToken, Quotas: []Quota{quota}})
				} else {
					b.SetQuota(quota, true)
				}
				return nil
			}))

			b.holds("r", "box")
			b.refused(b.ask("gpu01", grant.Need{ID: "more", Count: 1}), mib.ErrExhausted, "quota")
			b.must(b.ask("gpu010", grant.Need{ID: "unbound", Count: 2}))
		}
	}
}
