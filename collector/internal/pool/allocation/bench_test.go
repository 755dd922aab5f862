package allocation

import (
	"fmt"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// largePool returns a pool of devices with 8 entities, 32 to a leaf switch under one spine.
func largePool(t testing.TB, entities int) *bench {
	b := newBench(t, Config{})
	devices, cables := entities/8, []string{"host:0 leaf0:host"}
	for i := range devices {
		name, leaf, like := fmt.Sprint("d", i), fmt.Sprint("leaf", i/32), Report{Model: "common"}
		if i == devices-1 {
			like.Model = "rare"
		}
		b.addDevice(name, 8, like)
		cables = append(cables, name+":0 "+leaf+":"+name)
		if i%32 == 0 {
			cables = append(cables, leaf+":up spine:"+leaf)
		}
	}
	b.addAgent("host", "")
	b.FollowTopology(mib.Delta{After: cabled(cables...)})
	b.run()
	return b
}

// BenchmarkDecision times a request's whole life in the manager, without its disk
// and network: the choice of 8 entities, their registration and release, and
// the published rows. In "farthest", the nearest policy must search every node.
func BenchmarkDecision(b *testing.B) {
	small, large := largePool(b, 10_000), largePool(b, 100_000)
	for _, need := range []grant.Need{
		{ID: "nearest"}, {ID: "pack", Policy: yang.PoolPolicyPack}, {ID: "spread", Policy: yang.PoolPolicySpread}, {ID: "farthest", Model: "rare"},
	} {
		need.Count = 8
		var base float64
		for _, pool := range []*bench{small, large} {
			b.Run(fmt.Sprintf("%s/%d", need.ID, len(pool.entities)), func(b *testing.B) {
				pool.TB = b
				for b.Loop() {
					pool.must(pool.ask("host", need))
					pool.drop(need.ID)
					pool.writes = nil
				}
				each := float64(b.Elapsed()) / float64(b.N)
				if pool == small {
					base = each
				} else if base > 0 {
					b.ReportMetric(each/base, "x-of-10000")
				}
			})
		}
	}
}

func TestNamesakesAddNothingToTheCostOfAChange(t *testing.T) {
	for name, lender := range map[string]func(device int) string{
		"in other racks": func(device int) string { return fmt.Sprintf("box.rack%d.example", device) },
		"on one machine": func(int) string { return "box" },
	} {
		allocations := func(devices int) float64 {
			b := newDiskBench(t, 0)
			for i := range devices {
				device := fmt.Sprint("ssd", i)
				b.addAgent(lender(i), "")
				b.SetEntity(lender(i), Report{GUID: device, Name: "0", Device: device, DeviceName: device, Kind: b.kind, Identity: device})
			}
			return testing.AllocsPerRun(20, func() {
				b.must(b.ask("gpu1", grant.Need{ID: "r", Count: 1, Policy: yang.PoolPolicyPack}))
				b.drop("r")
			})
		}
		if few, many := allocations(2), allocations(200); many > 1.5*few {
			t.Errorf("a request allocates %.0f times among 200 namesakes %s, and %.0f times among 2", many, name, few)
		}
	}
}

func TestAChangeDoesNotCostThePoolsSize(t *testing.T) {
	allocations := func(entities int) float64 {
		b := largePool(t, entities)
		return testing.AllocsPerRun(20, func() {
			b.must(b.ask("host", grant.Need{ID: "r", Count: 8}))
			b.drop("r")
		})
	}
	if small, large := allocations(400), allocations(8000); large > 1.5*small {
		t.Errorf("a request allocates %.0f times among 8,000 entities, and %.0f times among 400", large, small)
	}
}
