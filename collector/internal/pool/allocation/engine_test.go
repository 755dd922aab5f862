package allocation

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A bench is an engine whose agents carry out every order at once.
type bench struct {
	testing.TB
	*Engine
	kind      yang.PoolKind // Of its devices and requests.
	time      time.Time
	shown     *mib.Snapshot
	writes    []Write
	orders    []Order
	addresses []Address
	fails     func(Order) bool // Which grants the hardware fails; nil for none.
}

func newBench(t testing.TB, cfg Config, records ...Record) *bench {
	cfg.NewToken = func() grant.Token { return "0123456789abcdef" }
	e, err := New(cfg, 1, records)
	if err != nil {
		t.Fatal(err)
	}
	return &bench{TB: t, Engine: e, kind: yang.PoolKindAi, time: time.Unix(1e9, 0)}
}

func (b *bench) addAgent(name, machine string) {
	b.SetAgent(Agent{GUID: name, Name: name, Node: name, Machine: machine, Host: true, Reachable: true})
}

// addDevice adds an agent with one device, whose entities are NAME/0 and so on.
func (b *bench) addDevice(name string, entities int, like Report) {
	b.addAgent(name, "machine-"+name)
	for i := range entities {
		like.GUID, like.Device, like.Kind = fmt.Sprintf("%s/%d", name, i), name, b.kind
		b.SetEntity(name, like)
	}
}

func (b *bench) run() {
	for again := true; again; again = b.busy() {
		d := b.Step(b.time)
		b.writes, b.addresses = append(b.writes, d.Writes...), append(b.addresses, d.Addresses...)
		txn := b.shown.Begin()
		b.Publish(txn)
		b.shown = txn.Snapshot()
		b.orders = append(b.orders, d.Orders...)
		for _, o := range d.Orders {
			b.obey(o)
		}
	}
}

func (b *bench) obey(o Order) {
	status := grant.Status{Generation: o.Generation}
	if !o.Release {
		status.Phase, status.Host, status.TokenDigest, status.EntityID, status.Request = grant.Held, o.Host, o.Token.Digest(), o.EntityID, o.Request
		if b.fails != nil && b.fails(o) {
			status.Phase, status.Err = grant.Applying, "broken"
		}
	}
	report := b.entities[o.Entity].Report
	if o.Side == grant.Device {
		report.Status = status
		b.SetEntity(o.Agent, report)
	} else {
		b.SetAttachment(o.Agent, o.Entity, status)
	}
}

func (b *bench) try(change func() error) error {
	b.run()
	defer b.run()
	return b.Edit(b.time, "operator", change)
}

func (b *bench) ask(host string, need grant.Need) error {
	need.Kind = b.kind
	return b.try(func() error { return b.Request(host, need) })
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) refused(err, reason error, cause string) {
	b.Helper()
	if !errors.Is(err, reason) || !strings.Contains(err.Error(), cause) {
		b.Fatalf("got %v, want %v with %q", err, reason, cause)
	}
}

func (b *bench) drop(id string) { b.must(b.try(func() error { return b.Release(id) })) }

func (b *bench) wait(d time.Duration) {
	b.time = b.time.Add(d)
	b.run()
}

// holds checks the devices of a request's active entities, as the model shows them.
func (b *bench) holds(id, want string) {
	b.Helper()
	var devices []string
	for row := range mib.All[*yang.PoolEntity](b.shown) {
		if row.GetRequest() == id && row.State == yang.EntityStateActive {
			devices = append(devices, row.GetDeviceGuid())
		}
	}
	slices.Sort(devices)
	if strings.Join(devices, " ") != want {
		b.Fatalf("%s holds %q, want %q", id, devices, want)
	}
}

func TestPolicies(t *testing.T) {
	for _, tt := range []struct {
		policy yang.PoolPolicy
		count  int
		want   string
	}{
		{policy: 0, count: 2, want: "near near"},
		{policy: yang.PoolPolicyNearest, count: 4, want: "far far near near"},
		{policy: yang.PoolPolicyNearest, count: 6, want: "far far far lost near near"},
		{policy: yang.PoolPolicyPack, count: 1, want: "near"},
		{policy: yang.PoolPolicyPack, count: 3, want: "far far far"},
		{policy: yang.PoolPolicyPack, count: 6, want: "lost lost lost lost near near"},
		{policy: yang.PoolPolicySpread, count: 2, want: "far lost"},
		{policy: yang.PoolPolicySpread, count: 5, want: "far far lost lost near"},
	} {
		t.Run(fmt.Sprint(tt.policy, tt.count), func(t *testing.T) {
			b := newBench(t, Config{})
			b.addDevice("lost", 4, Report{})
			b.addDevice("far", 3, Report{})
			b.addDevice("near", 2, Report{})
			b.addAgent("host", "")
			cables := []string{"host:0 leaf1:1", "spine:1 leaf1:9", "spine:2 far:0", "near:0 leaf1:2"}
			before := cabled(append(cables, "host:1 lost:0")...)
			b.FollowTopology(mib.Delta{After: before})
			b.FollowTopology(mib.Delta{Before: before, After: cabled(cables...)})
			b.must(b.ask("host", grant.Need{ID: "r", Count: tt.count, Policy: tt.policy}))
			b.holds("r", tt.want)
		})
	}
}

// cabled returns a topology in which the leaves and spines are the switches.
func cabled(cables ...string) *mib.Snapshot {
	topology := fixture.Topology(cables...)
	txn := topology.Begin()
	for n := range mib.All[*yang.TopologyNode](topology) {
		role := yang.NodeRoleHost
		if strings.HasPrefix(n.GetId(), "leaf") || strings.HasPrefix(n.GetId(), "spine") {
			role = yang.NodeRoleSwitch
		}
		txn.Put(&yang.TopologyNode{Id: n.Id, Role: role})
	}
	return txn.Snapshot()
}

func TestSelection(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("small", 1, Report{Size: 1 << 30, Model: "A100"})
	b.addDevice("large", 1, Report{Size: 1 << 34, Model: "H100"})
	b.addDevice("vf", 1, Report{SameMachine: true, Model: "VF"})
	b.addDevice("broken", 1, Report{Fault: "ECC"})
	b.addAgent("remote", "")
	b.addAgent("guest", "machine-vf")

	b.refused(b.ask("remote", grant.Need{ID: "r", Count: 3}), mib.ErrExhausted, "only 2 of the 2 within its reach are free: 1 short")
	b.refused(b.ask("remote", grant.Need{ID: "r", Count: 1, Model: "vf"}), mib.ErrExhausted, "1 ai entity of model vf, but no device in use within its reach has any")
	b.must(b.ask("guest", grant.Need{ID: "local", Count: 1, Model: "vf"}))
	b.must(b.ask("remote", grant.Need{ID: "big", Count: 1, MinSize: 1 << 31}))
	b.holds("local", "vf")
	b.holds("big", "large")
}

func TestARefusedEditRecordsNothing(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 3, Report{})
	b.must(b.ask("d", grant.Need{ID: "old", Count: 1}))
	shown, writes := b.shown, len(b.writes)

	b.refused(b.try(func() error {
		b.SetQuota(Quota{Host: EveryHost, Kind: yang.PoolKindAi, Limit: 50}, true)
		return errors.Join(b.Return("old", "d/0", true), b.Request("d", grant.Need{ID: "new", Kind: yang.PoolKindAi, Count: 2}),
			b.SetDrain(Drain{Device: "d", Evict: true}, true), b.Release("old"), b.Request("d", grant.Need{ID: "more", Kind: yang.PoolKindAi, Count: 1}))
	}), mib.ErrExhausted, "1 short")
	if b.shown != shown || len(b.writes) != writes {
		t.Fatalf("the model changed, or the ledger got %+v", b.writes[writes:])
	}
	b.must(b.ask("d", grant.Need{ID: "new", Count: 2}))
	b.holds("new", "d d")
}

func TestRequestsAreChecked(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 300, Report{})
	b.SetAgent(Agent{GUID: "twin", Name: "d", Host: true, Reachable: true})
	b.SetAgent(Agent{GUID: "g1", Name: "same", Host: true, Reachable: true})
	b.SetAgent(Agent{GUID: "g2", Name: "same", Host: true, Reachable: true})
	b.SetAgent(Agent{GUID: "g3", Name: "away", Host: true})
	b.refused(b.ask("d", grant.Need{ID: "r"}), mib.ErrInvalid, "count is 0")
	b.refused(b.ask("d", grant.Need{ID: "r", Count: 257}), mib.ErrInvalid, "1 to 256")
	b.refused(b.ask("d", grant.Need{ID: "r@d", Count: 1}), mib.ErrInvalid, "id is")
	b.refused(b.ask("same", grant.Need{ID: "r", Count: 1}), mib.ErrInvalid, "2 hosts are named")
	b.refused(b.ask("away", grant.Need{ID: "r", Count: 1}), mib.ErrUnavailable, "unreachable")
	b.must(b.ask("g1", grant.Need{ID: "r", Count: 256}))
	b.must(b.ask("same", grant.Need{ID: "r", Count: 256, Queue: true}))
	b.holds("r", strings.TrimSpace(strings.Repeat("d ", 256)))
}

func TestTheQueueIsFair(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 2, Report{})
	b.must(b.ask("d", grant.Need{ID: "impossible", Count: 3, Queue: true}))
	b.must(b.ask("d", grant.Need{ID: "first", Count: 1}))
	b.must(b.ask("d", grant.Need{ID: "large", Count: 2, Queue: true}))
	b.refused(b.ask("d", grant.Need{ID: "small", Count: 1}), mib.ErrExhausted, "ahead in the queue")
	b.must(b.ask("d", grant.Need{ID: "small", Count: 1, Queue: true}))
	b.holds("small", "")
	b.drop("first")
	b.holds("large", "d d")
	b.drop("large")
	b.holds("small", "d")
}

func TestOneEntityIsSharedInTime(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 1, Report{})
	turn := grant.Need{ID: "a", Count: 1, Lease: time.Minute, Repeat: true, Queue: true}
	b.must(b.ask("d", turn))
	first := b.entities["d/0"].Generation
	b.wait(time.Minute)
	if generation := b.entities["d/0"].Generation; generation != first {
		t.Errorf("with nobody waiting, the entity went on to generation %d", generation)
	}
	turn.ID = "b"
	b.must(b.ask("d", turn))
	b.must(b.ask("d", grant.Need{ID: "once", Count: 1, Lease: time.Minute, Queue: true}))
	for _, holder := range []string{"a", "b", "once", "a", "b", "a"} {
		b.wait(time.Minute - time.Second)
		b.holds(holder, "d")
		b.wait(time.Second)
	}
	b.wait(keepExpired)
	if n := b.shown.Len(yang.TableFor[*yang.PoolDemand]()); n != 2 {
		t.Errorf("%d demands are left, want the two that repeat", n)
	}
}

func TestLoweringAQuotaReclaimsTheNewest(t *testing.T) {
	b := newBench(t, Config{Quotas: []Quota{{Host: EveryHost, Kind: yang.PoolKindAi, Limit: 1}, {Host: "d", Kind: yang.PoolKindAi, Limit: 3}}})
	b.addDevice("d", 8, Report{})
	b.addAgent("other", "")
	b.refused(b.ask("other", grant.Need{ID: "r", Count: 2}), mib.ErrExhausted, "quota of 1")
	b.must(b.ask("d", grant.Need{ID: "old", Count: 1}))
	b.must(b.ask("d", grant.Need{ID: "new", Count: 2}))
	for _, step := range []struct {
		present bool
		want    string
	}{{true, "d"}, {false, "d d"}} {
		b.must(b.try(func() error { b.SetQuota(Quota{Host: "d", Kind: yang.PoolKindAi, Limit: 2}, step.present); return nil }))
		b.holds("old", "d")
		b.holds("new", step.want)
	}
}

func TestSilenceFreesNothing(t *testing.T) {
	b := newBench(t, Config{})
	b.addDevice("d", 1, Report{CutsOff: true})
	b.addAgent("host", "")
	b.must(b.ask("host", grant.Need{ID: "r", Count: 1}))
	b.SetAgent(Agent{GUID: "d"})
	b.wait(1000 * time.Hour)
	b.holds("r", "d")
	b.drop("r")
	b.ForgetEntity("d", "d/0")
	b.wait(1000 * time.Hour)
	if row := mib.Get(b.shown, &yang.PoolEntity{Guid: new("d/0")}); row.GetState() != yang.EntityStateReleasing {
		t.Fatalf("the entity of a silent device is %s", row.GetState())
	}
	b.must(b.try(func() error { return b.Return("r", "d/0", true) }))
	if len(b.entities)+len(b.demands)+len(b.stock) > 0 {
		t.Error("an operator's word did not clear a device that is gone")
	}
}

func TestAddresses(t *testing.T) {
	b := newBench(t, Config{Prefix: netip.MustParsePrefix("10.9.0.0/30")})
	report := func(name string, ports ...Port) (sent []string) {
		b.addresses = nil
		b.SetAgent(Agent{GUID: name, Name: name, Reachable: true, Ports: ports})
		b.wait(time.Minute)
		for _, a := range b.addresses {
			sent = append(sent, a.Agent+" "+a.Address.String())
		}
		return sent
	}
	got := [][]string{
		report("kept", Port{Name: "eth0", Address: "10.9.0.1/30"}),
		report("moved", Port{Name: "eth0", Address: "192.0.2.1/24"}),
		report("moved", Port{Name: "eth0", Address: "10.9.0.2/30"}),
		report("late", Port{Name: "eth0"}),
		report("kept"),
	}
	want := [][]string{nil, {"moved 10.9.0.2/30"}, nil, nil, {"late 10.9.0.1/30"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABackupRestoresWhatWasShown(t *testing.T) {
	cfg := Config{Prefix: netip.MustParsePrefix("10.9.0.0/24")}
	populate := func(b *bench) {
		b.addDevice("d", 3, Report{})
		b.addDevice("spare", 1, Report{})
		b.SetAgent(Agent{GUID: "switch", Reachable: true, Ports: []Port{{Name: "swp1"}}})
	}
	b := newBench(t, cfg)
	populate(b)
	b.must(b.try(func() error {
		b.SetQuota(Quota{Host: "d", Kind: yang.PoolKindAi, Limit: 9}, true)
		return b.SetDrain(Drain{Device: "spare"}, true)
	}))
	b.must(b.ask("d", grant.Need{ID: "held", Count: 3, Lease: time.Hour, Policy: yang.PoolPolicySpread}))
	b.must(b.try(func() error { return b.Return("held", "d/1", false) }))
	b.must(b.ask("d", grant.Need{ID: "waits", Count: 2, Queue: true}))

	records, err := RecordsOf(b.shown)
	b.must(err)
	restored := newBench(t, cfg, records...)
	populate(restored)
	restored.SetEntity("d", b.entities["d/1"].Report)
	restored.run()
	for table := range yang.Tables() {
		for before, after := range (mib.Delta{Before: b.shown, After: restored.shown}).Rows(table) {
			if table.Name != "audit" || before != nil {
				t.Errorf("%s: %s", table.Path(), cmp.Diff(before, after))
			}
		}
	}
}

// These are format version 1, which every later release must read.
var storedRecords = map[string]Record{
	`{"id":"r","kind":3,"count":2,"policy":3,"lease":1000000000,"host":"g","host-name":"h","origin":2,"ticket":7}`: Demand{
		Need: grant.Need{ID: "r", Kind: yang.PoolKindMemory, Count: 2, Policy: yang.PoolPolicyPack, Lease: time.Second},
		Host: "g", HostName: "h", Origin: yang.DemandOriginOperator, Ticket: 7,
	},
	`{"entity":"e","demand":"r","generation":1,"entity-id":2,"token":"t","state":4,"site":{"node":"n","device":"d","name":"0"}}`: Grant{
		Entity: "e", Demand: "r", Generation: 1, EntityID: 2, Token: "t", State: yang.EntityStateActive, Site: Site{Node: "n", Device: "d", Name: "0"},
	},
	`{"device":"d","evict":true}`:                      Drain{Device: "d", Evict: true},
	`{"host":"h","kind":2,"limit":0}`:                  Quota{Host: "h", Kind: yang.PoolKindAi, Limit: 0},
	`{"agent":"g","port":"p","address":"10.0.0.1/24"}`: Address{Agent: "g", Port: "p", Address: netip.MustParsePrefix("10.0.0.1/24")},
}

func TestStoredFormat(t *testing.T) {
	for stored, want := range storedRecords {
		if got, err := Decode(want.Key(), []byte(stored)); err != nil || got != want {
			t.Errorf("%s reads as %+v, %v", stored, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for stored, record := range storedRecords {
		f.Add(record.Key(), []byte(stored))
	}
	f.Fuzz(func(_ *testing.T, key string, value []byte) {
		record, err := Decode(key, value)
		if err != nil {
			return
		}
		if e, err := New(Config{}, 1, []Record{record}); err == nil {
			e.Step(time.Unix(1e9, 0))
			e.Publish(new(mib.Snapshot).Begin())
		}
	})
}
