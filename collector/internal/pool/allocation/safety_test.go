package allocation

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// newDiskBench has the hosts gpu1 and gpu2, and the disks box/0 and so on.
func newDiskBench(t *testing.T, disks int) *bench {
	b := newBench(t, Config{})
	b.kind = yang.PoolKindStorage
	b.addAgent("gpu1", "")
	b.addAgent("gpu2", "")
	b.addAgent("box", "")
	for i := range disks {
		name := strconv.Itoa(i)
		b.SetEntity("box", Report{GUID: "box/" + name, Name: name, Device: "box", DeviceName: "ssd0", Kind: b.kind, Identity: "serial" + name})
	}
	return b
}

func (b *bench) backup() []Record {
	records, err := RecordsOf(b.shown)
	b.must(err)
	return records
}

// restored returns a new manager of b's agents, on other records. It has not stepped yet.
func (b *bench) restored(records []Record) *bench {
	next := newBench(b.TB, b.cfg, records...)
	next.kind, next.time = b.kind, b.time
	for _, a := range b.agents {
		next.SetAgent(a.Agent)
		for _, x := range a.entities {
			next.SetEntity(a.GUID, x.Report)
		}
		for guid, status := range a.attachments {
			next.SetAttachment(a.GUID, guid, status)
		}
	}
	return next
}

func (b *bench) change(guid string, change func(*Report)) {
	x := b.entities[guid]
	report := x.Report
	change(&report)
	b.SetEntity(x.owner.GUID, report)
	b.run()
}

func (b *bench) demand(host string, needs ...grant.Need) {
	report := b.agents[host].Agent
	report.Needs = needs
	b.SetAgent(report)
	b.run()
}

func (b *bench) audited(action string) (n int) {
	for _, w := range b.writes {
		event, _ := w.Record.(Event)
		n += count(event.Action == action)
	}
	return n
}

// releases returns those that devices have been sent.
func (b *bench) releases() []Order {
	return slices.DeleteFunc(slices.Clone(b.orders), func(o Order) bool { return o.Side != grant.Device || !o.Release })
}

// keeps checks that a request still has its disks, and that nothing has been wiped.
func (b *bench) keeps(id string, disks int) {
	b.Helper()
	b.wait(48 * time.Hour)
	b.holds(id, strings.TrimSpace(strings.Repeat("box ", disks)))
	if wipes := b.releases(); len(wipes) > 0 {
		b.Fatalf("a device was told %+v", wipes)
	}
}

func (b *bench) shows(guid string, state yang.EntityState, reason string) {
	b.Helper()
	row := mib.Get(b.shown, &yang.PoolEntity{Guid: &guid})
	if row.GetState() != state || !strings.Contains(row.GetReason(), reason) || (reason == "") != (row.Reason == nil) {
		b.Fatalf("%s is %s (%s), want %s (%s)", guid, row.GetState(), row.GetReason(), state, reason)
	}
}

func TestAFaultWipesOnlyScratchSpace(t *testing.T) {
	b := newDiskBench(t, 3)
	b.must(b.ask("gpu1", grant.Need{ID: "data", Count: 1}))
	b.must(b.ask("gpu1", grant.Need{ID: "scratch", Count: 1, ReplaceOnFault: true}))

	b.change("box/0", func(r *Report) { r.Fault = "away" })
	b.keeps("data", 1)
	b.shows("box/0", yang.EntityStateActive, "fault: away")
	b.change("box/0", func(r *Report) { r.Fault = "" })
	b.shows("box/0", yang.EntityStateActive, "")

	b.change("box/1", func(r *Report) { r.Fault = "away" })
	b.shows("box/1", yang.EntityStateUnavailable, "fault: away")
	b.shows("box/2", yang.EntityStateActive, "")
}

func TestAHostsSettingsAreNoWordToWipe(t *testing.T) {
	const id = "own@gpu1"
	own := grant.Need{ID: "own", Kind: yang.PoolKindStorage, Count: 2}
	for trouble, needs := range map[string][]grant.Need{
		"no longer asks":          nil,
		"asks for 1 of its 2":     {{ID: "own", Kind: yang.PoolKindStorage, Count: 1}},
		"asks for other entities": {{ID: "own", Kind: yang.PoolKindStorage, Count: 2, Model: "other"}},
	} {
		t.Run(trouble, func(t *testing.T) {
			b := newDiskBench(t, 3)
			b.demand("gpu1", own)
			b.demand("gpu1", needs...)
			b.keeps(id, 2)
			b.shows("box/1", yang.EntityStateActive, trouble)

			b.demand("gpu1", own)
			b.shows("box/1", yang.EntityStateActive, "")
			b.refused(b.try(func() error { return b.Return(id, "box/1", false) }), mib.ErrConflict, "pool.demands")

			b.demand("gpu1", needs...)
			b.must(b.try(func() error { return b.Return(id, "box/1", false) }))
			b.holds(id, "box")
		})
	}
}

func TestAQuotaOnlyStopsNewDisks(t *testing.T) {
	b := newDiskBench(t, 3)
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 2}))
	b.must(b.try(func() error {
		b.SetQuota(Quota{Host: EveryHost, Kind: b.kind, Limit: 1}, true)
		return nil
	}))
	b.keeps("job", 2)
	b.shows("box/0", yang.EntityStateActive, "over its quota")
	b.refused(b.ask("gpu1", grant.Need{ID: "more", Count: 1}), mib.ErrExhausted, "quota of 1")

	b.must(b.try(func() error { return b.Return("job", "box/1", false) }))
	b.shows("box/0", yang.EntityStateActive, "")
}

func TestNothingInABackupEndsALaterGrant(t *testing.T) {
	job := grant.Need{ID: "job", Count: 2}
	evict := func(b *bench, on bool) {
		b.must(b.try(func() error { return b.SetDrain(Drain{Device: "box", Evict: true}, on) }))
	}
	quota := func(b *bench, on bool) {
		b.must(b.try(func() error {
			b.SetQuota(Quota{Host: "gpu1", Kind: b.kind, Limit: 1}, on)
			return nil
		}))
	}
	earlier := func(need grant.Need) func(*bench, bool) {
		return func(b *bench, on bool) {
			if on {
				b.must(b.ask("gpu1", need))
			} else {
				b.drop(need.ID)
			}
		}
	}

	for name, policy := range map[string]func(*bench, bool){
		"an eviction":       evict,
		"a quota":           quota,
		"a lease":           earlier(grant.Need{ID: "job", Count: 2, Lease: time.Hour}),
		"a smaller request": earlier(grant.Need{ID: "job", Count: 1}),
	} {
		for _, kind := range []yang.PoolKind{yang.PoolKindStorage, yang.PoolKindAi} {
			t.Run(name+" of "+kind.String(), func(t *testing.T) {
				b := newDiskBench(t, 2)
				b.kind = kind
				for _, guid := range []string{"box/0", "box/1"} {
					b.change(guid, func(r *Report) { r.Kind = kind })
				}
				policy(b, true)
				backup := b.backup()
				policy(b, false)
				b.must(b.ask("gpu1", job))

				b = b.restored(backup)
				b.keeps("job", 2)

				evict(b, true)
				b.holds("job", "")
			})
		}
	}
}

func TestARestoredLeaseWaitsForItsHostsTerms(t *testing.T) {
	b := newDiskBench(t, 1)
	b.demand("gpu1", grant.Need{ID: "own", Kind: b.kind, Count: 1, Lease: time.Hour})
	backup := b.backup()
	b.demand("gpu1", grant.Need{ID: "own", Kind: b.kind, Count: 1})
	b.wait(2 * time.Hour)

	host := b.agents["gpu1"].Agent
	b.SetAgent(Agent{GUID: "gpu1"})
	b = b.restored(backup)
	b.wait(time.Hour)
	b.SetAgent(host)
	b.keeps("own@gpu1", 1)
}

func TestATurnEndsOnlyForARequestThatItWouldMeet(t *testing.T) {
	for name, waiters := range map[string][]grant.Need{
		"too many":                 {{ID: "w", Count: 3}},
		"too large":                {{ID: "w", Count: 1, MinSize: 1 << 50}},
		"held by another for good": {{ID: "w", Count: 2}},
		"behind such a one":        {{ID: "w", Count: 2}, {ID: "next", Count: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newDiskBench(t, 2)
			b.must(b.ask("gpu1", grant.Need{ID: "turn", Count: 1, Lease: time.Minute, Repeat: true}))
			b.must(b.ask("box", grant.Need{ID: "for-good", Count: 1}))
			for _, need := range waiters {
				need.Queue = true
				b.must(b.ask("gpu2", need))
			}
			b.keeps("turn", 1)
		})
	}

	t.Run("two give way to one", func(t *testing.T) {
		b := newDiskBench(t, 2)
		for _, id := range []string{"a", "b"} {
			b.must(b.ask("gpu1", grant.Need{ID: id, Count: 1, Lease: time.Minute, Repeat: true}))
			b.wait(time.Second)
		}
		b.must(b.ask("gpu2", grant.Need{ID: "w", Count: 2, Queue: true}))
		b.wait(time.Minute - 2*time.Second)
		b.wait(time.Second)
		b.holds("w", "box box")
	})
}

func TestADiskIsKnownUnderAnotherGUID(t *testing.T) {
	for name, tt := range map[string]struct {
		lender Agent
		disk   Report
	}{
		"lost state":      {Agent{Name: "box", Node: "box"}, Report{DeviceName: "ssd0", Name: "0"}},
		"full DNS name":   {Agent{Name: "BOX.example.net", Node: "other"}, Report{DeviceName: "ssd0", Name: "0"}},
		"all names new":   {Agent{Name: "other", Node: "box"}, Report{DeviceName: "ssd1", Name: "/dev/sdb"}},
		"another machine": {Agent{Name: "other", Node: "other"}, Report{DeviceName: "ssd1", Name: "/dev/sdb", Unique: true}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newDiskBench(t, 1)
			b.change("box/0", func(r *Report) { r.Unique = tt.disk.Unique })
			b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
			granted := grant.Ref{Entity: "box/0", Generation: b.entities["box/0"].Generation}
			backup := b.backup()
			b.ForgetEntity("box", "box/0")
			b = b.restored(backup)

			tt.lender.GUID, tt.lender.Reachable = "new", true
			tt.disk.GUID, tt.disk.Device, tt.disk.Kind, tt.disk.Identity = "new/0", "new", b.kind, "serial0"
			b.SetAgent(tt.lender)
			b.SetEntity("new", tt.disk)
			b.must(b.ask("gpu2", grant.Need{ID: "next", Count: 1, Queue: true}))
			b.drop("job")
			b.shows("new/0", yang.EntityStateQuarantined, "request job may have it as box/ssd0/0")

			// A release by force is owed its wipe, even through a backup and while the disk is away.
			b.ForgetEntity("new", "new/0")
			b.must(b.try(func() error { return b.Return("job", "box/0", true) }))
			b = b.restored(b.backup())
			b.SetEntity("new", tt.disk)
			b.run()
			b.holds("next", "new")
			if first := b.orders[0]; !first.Release || first.Former != granted || first.Identity != "serial0" {
				t.Errorf("the first order was %+v", first)
			}
		})
	}
}

func TestALenderThatReturnsAsAnotherTargetHandsNothingOn(t *testing.T) {
	b := newDiskBench(t, 1)
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
	b.SetAgent(Agent{GUID: "new", Name: "box.example.net", Reachable: true})
	b.SetEntity("new", Report{GUID: "new/0", Name: "0", Device: "new", DeviceName: "ssd0", Kind: b.kind, Identity: "serial0"})
	b.SetAgent(Agent{GUID: "box", Name: "box", Node: "box"})
	b.run()
	b.shows("new/0", yang.EntityStateQuarantined, "request job may have it as box/ssd0/0")
}

func TestNoWipeIsPromisedOfWhatOnlyResemblesTheGrant(t *testing.T) {
	for _, kind := range []yang.PoolKind{yang.PoolKindStorage, yang.PoolKindMemory} {
		b := newDiskBench(t, 1)
		b.kind = kind
		b.change("box/0", func(r *Report) { r.Kind = kind })
		b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))

		b.ForgetEntity("box", "box/0")
		b.SetEntity("box", Report{GUID: "new/0", Name: "0", Device: "new", DeviceName: "renamed", Kind: kind, Identity: "another"})
		b.drop("job")
		b.shows("new/0", yang.EntityStateQuarantined, "request job may have it")
		b.shows("box/0", yang.EntityStateQuarantined, "wipe the entity by hand")
	}
}

func TestAGrantWithNoIdentityIsWipedThoughItsLenderHasForgottenIt(t *testing.T) {
	b := newDiskBench(t, 1)
	b.change("box/0", func(r *Report) { r.Identity = "" })
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))

	b.entities["box/0"].Status = grant.Status{}
	b.drop("job")
	b.shows("box/0", yang.EntityStateQuarantined, "upgrade that agent")

	b.change("box/0", func(r *Report) { r.Identity = "serial0" })
	b.shows("box/0", yang.EntityStateFree, "")
	if last := b.orders[len(b.orders)-1]; !last.Release || last.Identity != "serial0" {
		t.Errorf("the last order was %+v", last)
	}
}

func TestANamesakeOnAnotherMachineIsAnotherDisk(t *testing.T) {
	b := newDiskBench(t, 1)
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
	b.ForgetEntity("box", "box/0")
	b.addAgent("box2", "")
	b.SetEntity("box2", Report{GUID: "box2/0", Name: "0", Device: "box2", DeviceName: "ssd0", Kind: b.kind, Identity: "serial0"})
	b.must(b.ask("gpu2", grant.Need{ID: "next", Count: 1}))
}

func TestAReplacedDiskIsNotWiped(t *testing.T) {
	b := newDiskBench(t, 1)
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
	b.change("box/0", func(r *Report) { r.Identity, r.Fault, r.Phase = "another", "not what was granted", grant.Clearing })
	b.drop("job")
	b.must(b.try(func() error { return b.Return("job", "box/0", true) }))
	if wipes := b.releases(); len(wipes) != 1 || wipes[0].Identity != "" || wipes[0].Former.Entity != "box/0" {
		t.Fatalf("the device was told %+v", wipes)
	}

	b.change("box/0", func(r *Report) { r.Fault = "" })
	b.shows("box/0", yang.EntityStateFree, "")
}

func TestAGrantWithNoSiteKeepsUnusedDisksInDoubt(t *testing.T) {
	b := newDiskBench(t, 1)
	b = b.restored([]Record{
		Demand{Need: grant.Need{ID: "job", Kind: b.kind, Count: 1}, Host: "gpu1", Origin: yang.DemandOriginOperator},
		Grant{Entity: "old/0", Demand: "job", Generation: 1, State: yang.EntityStateReserved, Exported: true},
	})
	b.run()
	b.shows("box/0", yang.EntityStateQuarantined, "no device reports")

	b.SetAgent(Agent{GUID: "old", Name: "old", Reachable: true})
	b.SetEntity("old", Report{GUID: "old/0", Name: "0", Device: "old", Kind: b.kind})
	b.run()
	b.shows("box/0", yang.EntityStateFree, "")
}

func TestAHostIsWitnessWhenLedgerAndLenderHaveGoneBack(t *testing.T) {
	b := newDiskBench(t, 1)
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
	b.entities["box/0"].Status = grant.Status{}

	b = b.restored(nil)
	b.refused(b.ask("gpu2", grant.Need{ID: "next", Count: 1}), mib.ErrExhausted, "1 short")
	b.keeps("job", 1)
}

func TestOneAgentsEpochStopsOnlyThatAgent(t *testing.T) {
	b := newDiskBench(t, 1)
	b.SetAgent(Agent{GUID: "gpu2", Name: "gpu2", Host: true, Reachable: true, Epoch: math.MaxUint64})
	b.must(b.ask("gpu1", grant.Need{ID: "job", Count: 1}))
	b.refused(b.ask("gpu2", grant.Need{ID: "next", Count: 1}), mib.ErrUnavailable, "no manager can outbid")
	if b.epoch != 1 {
		t.Errorf("the manager's epoch is %d", b.epoch)
	}
}
