package dashboard

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func storeOf(rows ...yang.Row) *mib.Store {
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Topology("gpu1:eth0 leaf1:swp1", "gpu10:eth0 leaf1:swp2"))
	put(store, rows...)
	return store
}

func put(store *mib.Store, rows ...yang.Row) {
	store.Update(func(txn *mib.Txn) {
		for _, row := range rows {
			txn.Put(row)
		}
	})
}

func get(d *Dashboard, address, knownTag string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, "/"+address, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", knownTag)
	d.ServeHTTP(response, request)
	return response
}

var tag = regexp.MustCompile(`<[^>]*>`)

// expect checks the words of one element of a view. Those after a "!" must be absent.
func expect(t *testing.T, d *Dashboard, address, element string, wanted ...string) {
	t.Helper()
	_, inside, _ := strings.Cut(get(d, address, "").Body.String(), "<"+element)
	inside, _, _ = strings.Cut(inside, "</"+element+">")
	got := strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(inside, " "))), " ")
	for _, words := range wanted {
		if words, absent := strings.CutPrefix(words, "!"); strings.Contains(got, words) == absent {
			t.Errorf("%s: %q present is %v in: %s", address, words, absent, got)
		}
	}
}

var (
	busyNIC = &yang.QpCacheNic{
		Node: new("gpu1"), Name: new("mlx5_0"), Activity: new(uint32(12000)), Threshold: new(uint32(10000)), AboveThreshold: new(true),
		Source: yang.QpSourceEstimated, Mode: yang.QpModeSwap, Driver: yang.QpDriverAdvice,
	}
	granted = &yang.PoolEntity{
		Guid: new("e"), DeviceGuid: new("d"), Node: new("gpu10"), Device: new("acc0"), Name: new("3"), Host: new("gpu1"),
		Kind: yang.PoolKindAi, State: yang.EntityStateActive,
	}
)

func TestANodeOnACollector(t *testing.T) {
	store := storeOf(busyNIC, granted, &yang.TopologyTarget{Address: new("a:1"), Name: new("tree"), Node: new("gpu1")})
	store.Publish("tree", fixture.Snapshot(
		&yang.ComputePort{Index: new(uint32(2)), Name: new("eth1"), Up: new(false)},
		&yang.ComputeDevice{Name: new("gpu7"), Model: new("H100"), Memory: new(uint64(80 << 30)), Healthy: new(false), Reason: new("ECC")},
	))
	d := New("collector", "east", store)
	expect(t, d, "?node=gpu1", "aside", "8 of 8 free", "eth0 leaf1 swp1 eth1 down", "gpu7 H100 · 80 GiB · ECC failed",
		"holds gpu10 acc0/3", "12,000 exchanges/s (estimated)", "swaps are advice", "!on the page of")
	expect(t, d, "?node=gpu10", "aside", "lends acc0/3 to gpu1", "!QP cache")
	expect(t, d, "?node=gone", "aside", "not in the topology")
}

func TestANodeOnAController(t *testing.T) {
	store := storeOf(&yang.TopologyInventory{Node: new("gpu1"), Id: new("i"), Model: new("H100"), Devices: new(uint32(8)), Idle: new(uint32(5))},
		&yang.TopologyTarget{Address: new("a:1"), Name: new("east")}, busyNIC)
	expect(t, New("controller", "", store), "?node=gpu1", "aside", "H100 5 of 8 idle", "mlx5_0", "on the page of the collector")
}

func TestPoolAndSearch(t *testing.T) {
	d := New("collector", "east", storeOf(busyNIC, granted,
		&yang.PoolDevice{Guid: new("d"), Node: new("gpu10"), Name: new("acc0")},
		&yang.PoolDemand{Key: new("k"), Id: new("job1"), Host: new("gpu1"), Kind: yang.PoolKindAi, State: yang.DemandStateWaiting, Wanted: new(uint32(2))},
		&yang.TopologyNode{Id: new("02:00:00:00:00:0a"), Name: new("a-gpu1"), State: yang.ComputeStateFault, Reason: new("ECC")},
	))
	expect(t, d, "?tab=pool", "main", "gpu10 acc0 ai gpu1 0 of 1 free", "job1 gpu1 ai waiting 0 of 2")
	expect(t, d, "?q=GPU1", "aside", "3 nodes gpu1 ", "!leaf1")
	expect(t, d, "?q=gpu+fault", "aside", "1 node a-gpu1")
	expect(t, d, "?q=02-00-00-00-00-0A", "aside", "1 node a-gpu1")
}

func TestTheGroupsWithMostRoomComeFirst(t *testing.T) {
	store := storeOf(&yang.TopologyDomain{Name: new("east"), GraphicsMax: new(uint64(1600))})
	for name, free := range map[string]uint64{"gpu1": 200, "gpu10": 800, "leaf1": 0} {
		put(store, &yang.TopologyPosition{Node: &name, Tier: new(uint32(0)), Group: &name}, &yang.TopologyGroup{
			Id: &name, Name: &name, Level: new(uint32(1)), GraphicsFree: &free, GraphicsMax: new(uint64(800)), GeneralFree: new(uint64(900)),
		})
	}
	expect(t, New("collector", "east", store), "", "aside", "group gpu10 8/8 GPUs free gpu1 2/8 GPUs free", "!leaf1")
}

func TestNodesAreFoundByNameAndByTheirPortsMACs(t *testing.T) {
	store := storeOf(
		&yang.TopologyNode{Id: new("02:00:00:00:00:0a"), Name: new("gpu01.example.net"), OtherIds: new("02:00:00:00:00:0b")},
		&yang.TopologyNode{Id: new("1"), Name: new("twin")}, &yang.TopologyNode{Id: new("2"), Name: new("twin")},
		&yang.TopologyTarget{Address: new("a:1"), Name: new("tree"), Node: new("gpu1")},
		&yang.TopologyLink{Id: new("l"), ANode: new("gpu10"), APort: new("ib0"), APortId: new("b8:3f:d2:00:00:07"), BNode: new("leaf1"), BPort: new("swp3")},
	)
	store.Publish("tree", fixture.Snapshot(&yang.ComputePort{Index: new(uint32(2)), Name: new("eth1"), Mac: new("b8:3f:d2:0a:0b:0c")}))
	d := New("collector", "east", store)

	for _, name := range []string{"gpu01", "GPU01.example.net", "02-00-00-00-00-0A"} {
		expect(t, d, "?node="+name, "aside", "Chassis ID 02:00:00:00:00:0a")
	}
	expect(t, d, "?node=twin", "aside", "2 nodes twin")

	expect(t, d, "?q=B83F.D20A.0B0C", "aside", "1 node gpu1 ", "eth1 b8:3f:d2:0a:0b:0c")
	expect(t, d, "?q=00:07", "aside", "1 node gpu10 ", "ib0 b8:3f:d2:00:00:07")
	expect(t, d, "?q=02:00:00:00:00:0b", "aside", "1 node gpu01")
	expect(t, New("controller", "", storeOf()), "?q=b8:3f:d2:0a:0b:0c", "aside", "0 nodes", "page of the domain's collector")
}

func TestANodesChangesHaveItsGrants(t *testing.T) {
	d := New("collector", "east", storeOf(&yang.TopologyNode{Id: new("02:00:00:00:00:0a"), Name: new("gpu01")}, &yang.TopologyChange{
		Sequence: new(uint32(1)), Time: new(uint32(1)), Kind: yang.ChangeKindGrant, Event: yang.ChangeEventAdded,
		Subject: new("gpu10/acc0/3"), NodeName: new("gpu01"), PeerName: new("gpu10"),
	}))
	expect(t, d, "?node=02:00:00:00:00:0a", "aside", "+ grant gpu10/acc0/3")
	expect(t, d, "?node=gpu10", "aside", "+ grant gpu10/acc0/3")
	expect(t, d, "?node=gpu1", "aside", "!grant")
}

func TestViewersShareAPacedEdition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := storeOf()
		d := New("collector", "east", store)
		first := get(d, "?width=1000", "").Header().Get("ETag")
		scene := d.current.sceneOf("")

		put(store, &yang.QpCacheCounters{Node: new("gpu1"), Nic: new("x")})
		time.Sleep(minRest)
		if got := get(d, "?width=1010", first).Code; got != http.StatusNotModified || d.current.sceneOf("") != scene {
			t.Errorf("after a change to a counter: status %d, same scene %v", got, d.current.sceneOf("") == scene)
		}

		put(store, &yang.TopologyNode{Id: new("new")})
		if got := get(d, "?width=1020", first).Code; got != http.StatusNotModified || len(d.current.pages) != 1 {
			t.Errorf("while resting: status %d, %d pages", got, len(d.current.pages))
		}
		d.current.cost = time.Second / 2
		for _, want := range []int{http.StatusNotModified, http.StatusOK} {
			time.Sleep(3 * time.Second)
			if got := get(d, "?width=1000", first).Code; got != want {
				t.Errorf("after a costly edition: status %d, want %d", got, want)
			}
		}
	})
}

func TestTextFromAnyTableStaysText(t *testing.T) {
	const hostile = `"><b id=x>`
	var rows []yang.Row
	for table := range yang.Tables() {
		row := table.New()
		for _, column := range table.Columns {
			column.Set(row, yang.Value{Text: hostile, Number: 1})
		}
		rows = append(rows, row)
	}
	store := storeOf(rows...)
	store.Publish(hostile, store.Snapshot(mib.Self))
	for _, role := range []string{"collector", "controller"} {
		for _, q := range []query{{}, {tab: "findings"}, {tab: "findings", filter: filter{cause: hostile, kind: hostile}}, {tab: "pool"}, {tab: "changes"}, {node: hostile}, {search: hostile}} {
			page := get(New(role, hostile, store), q.address(), "").Body.String()
			if strings.Contains(page, "<b id") || !strings.Contains(page, "&lt;b id") {
				t.Errorf("%s %+v:\n%s", role, q, page)
			}
		}
	}
}

func TestAnyRowsGiveAPage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := new(mib.Store)
		store.Publish(mib.Self, fixture.Change(t, fixture.Topology("gpu1:eth0 leaf1:swp1")))
		address := rapid.SampledFrom([]string{"", "?tab=findings", "?tab=pool", "?tab=changes", "?node=gpu1", "?q=a"}).Draw(t, "address")
		if got := get(New("collector", "east", store), address, ""); got.Code != http.StatusOK {
			t.Fatal(got.Body)
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("tab=pool&node=02%3A00&q=+a+b&color=GPUs&width=-1")
	f.Add("tab=findings&severity=muted&kind=fault&domain=east&cause=0&skip=100")
	f.Add("open=%ff&width=99999999999999999999")
	f.Fuzz(func(t *testing.T, raw string) {
		values, _ := url.ParseQuery(raw)
		q, err := parseQuery(values)
		if err != nil {
			return
		}
		values, _ = url.ParseQuery(q.address()[1:])
		again, err := parseQuery(values)
		again.width = q.width
		if err != nil || again != q {
			t.Errorf("%+v comes back as %+v, %v", q, again, err)
		}
	})
}

func TestAPoolThatIsNotKnownIsNotShownAsEmpty(t *testing.T) {
	for role, row := range map[string]yang.Row{
		"collector":  &yang.PoolLocal{Name: new("east"), Reason: new("no quorum")},
		"controller": &yang.PoolGap{Key: new("k"), Domain: new("east"), Kind: yang.GapKindUnknown, Reason: new("no quorum")},
	} {
		d := New(role, "", storeOf(row))
		expect(t, d, "?tab=pool", "main", "the pool of east is not known", "no quorum", "!No agent offers", "!makes one")
	}
}
