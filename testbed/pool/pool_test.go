package pool_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/testenv"
)

func TestOneDeviceServesTwoHosts(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)

	t.Log(east.must("allocate --id a --host gpu01 --kind ai --count 3"))
	east.must("allocate --id b --host gpu02 --kind AI --count 1")
	first := east.expect(tally{"hosts": 2, "acc0 active gpu01": 3, "acc0 active gpu02": 1})
	t.Log(east.must("list"))
	ids := map[uint32]bool{0: true}
	for _, e := range first.Entities {
		if ids[e.EntityID] || e.LocalDevice == "" {
			t.Errorf("%+v lacks an ID of its own, or a local device", e)
		}
		ids[e.EntityID] = true
	}
	east.must("allocate --id a --host gpu01 --kind ai --count 3")
	if diff := cmp.Diff(first, east.list()); diff != "" {
		t.Errorf("repeating a request changed the pool:\n%s", diff)
	}
	checkTokensStaySecret(east, box)

	for range 2 {
		east.must("release --id a --entity " + first.of("a")[0].GUID)
		east.expect(tally{"hosts": 2, "acc0 active gpu01": 2, "acc0 active gpu02": 1, "acc0 free": 1})
	}
	east.must("release --id a")
	east.must("release --id a")
	east.expect(tally{"hosts": 2, "acc0 active gpu02": 1, "acc0 free": 3})
	if audit := east.must("audit --id a"); !regexp.MustCompile(`(?s)admin +request.*reserve.*activate.*admin +withdraw.*free`).MatchString(audit) {
		t.Errorf("audit trail:\n%s", audit)
	}
}

func checkTokensStaySecret(collector, device *process) {
	files, _ := filepath.Glob(device.path(".state/agent/pool/grants/*.json"))
	collector.must("backup " + collector.path(".backup"))
	backup, _ := os.ReadFile(collector.path(".backup"))
	shown := collector.must("list -o json") + collector.must("audit") + device.must("list -o json") + collector.log() + device.log() + string(backup)
	if len(files) == 0 {
		device.Fatal("the device stored no grant")
	}
	for _, file := range files {
		stored, _ := os.ReadFile(file)
		if token := regexp.MustCompile(`"token":"(\w+)"`).FindSubmatch(stored); token == nil || strings.Contains(shown, string(token[1])) {
			device.Errorf("the token of %s is missing, or was shown", file)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	east, box, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 1")
	before, audit := east.list(), east.must("audit")

	for line, cause := range map[string]string{
		"allocate --id b --host gpu99 --kind ai --count 1":             `unknown host "gpu99"`,
		"allocate --id b --host box --kind ai --count 1":               "pool.host: true",
		"allocate --id b --host gpu01 --kind ai --count 0":             "count is 0",
		"allocate --id b --host gpu01 --kind ai --count -1":            "count is -1",
		"allocate --id b --host gpu01 --kind ai --count 4294967297":    "1 to 256",
		"allocate --id b --host gpu01 --kind ai --count 4":             "only 3 of the 4 within its reach are free: 1 short",
		"allocate --id b --host gpu01 --kind memory --count 1":         "no device in use within its reach has any",
		"allocate --id b --host gpu01 --kind gpu --count 1":            "ai, memory, storage, network",
		"allocate --id b --host gpu01 --kind ai --min-size 1TiB":       "of at least 1.0 TiB",
		"allocate --id a --host gpu01 --kind ai --count 2":             "other contents",
		"allocate --id a --host gpu02 --kind ai --count 1":             "other contents",
		"release --id b --entity " + before.of("a")[0].GUID:            "belongs to request a",
		"release --id a --entity 00000000-0000-0000-0000-000000000000": "unknown entity",
		"release --id a --entity=":                                     "--entity is empty",
		"drain acc9":                                                   "unknown device",
	} {
		east.refuses(line, cause)
	}
	for _, line := range []string{"allocate --id b --host gpu01 --kind ai", "release --id a", "drain acc0"} {
		if _, err := east.try("reader", line); err == nil || !strings.Contains(err.Error(), "reader") {
			t.Errorf("a reader's %s: %v", line, err)
		}
	}
	box.refuses("allocate --id b --host gpu01 --kind ai", "not written here")
	if diff := cmp.Diff(before, east.list()) + cmp.Diff(audit, east.must("audit")); diff != "" {
		t.Errorf("refusals left a trace:\n%s", diff)
	}
}

func TestALeasePassesToTheNextInLine(t *testing.T) {
	t.Parallel()
	east, _, _, _ := newRig(t).smallDomain(acc0)
	east.must("allocate --id a --host gpu01 --kind ai --count 4 --lease 1h")
	east.must("allocate --id b --host gpu01 --kind ai --count 4 --lease 1s --queue --no-wait")
	east.refuses("allocate --id c --host gpu02 --kind ai --count 4 --queue --timeout 1s", "the change stands")
	east.must("release --id a")
	east.must("allocate --id c --host gpu02 --kind ai --count 4 --queue")
	east.expect(tally{"hosts": 2, "acc0 active gpu02": 4})
	east.refuses("allocate --id b --host gpu01 --kind ai --count 4 --lease 1s", "lease of request b has ended")
}

func TestAHostsOwnDemandOutlivesFaultsAndDrains(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	faults := filepath.Join(r.dir, "faults")
	box := r.agent("box", fmt.Sprintf(`devices: [{name: acc0, backend: simulated, kind: ai, entities: 2, fault-file: %s},
  {name: acc1, backend: simulated, kind: ai, entities: 3}]`, faults))
	gpu01 := r.agent("gpu01", "host: true, demands: [{id: boot, kind: ai, count: 2}]")
	east := r.collector("east", "pool: {policy: pack, quotas: [{kind: ai, limit: 3}]}", box, gpu01)
	testenv.Eventually(t, func() error {
		if l := east.list(); len(l.Requests) != 1 || l.Requests[0].State != "active" {
			return fmt.Errorf("%+v", l)
		}
		return nil
	})
	east.must("drain box/acc1 --evict")
	held := east.await(tally{"hosts": 1, "acc0 active gpu01": 2, "acc1 unavailable": 3})
	east.refuses("release --id "+held.Requests[0].ID, "pool.demands")
	east.must("drain acc1 --undo")
	east.refuses("allocate --id more --host gpu01 --kind ai --count 2", "quota of 3")

	r.write(faults, "1 ECC errors\n")
	east.await(tally{"hosts": 1, "acc0 active gpu01": 1, "acc0 unavailable": 1, "acc1 active gpu01": 1, "acc1 free": 2})
	r.write(faults, "* fell off the bus\n")
	east.await(tally{"hosts": 1, "acc0 unavailable": 2, "acc1 active gpu01": 2, "acc1 free": 1})
	r.write(faults, "")

	gpu01.kill()
	gpu01.settings = strings.Replace(gpu01.settings, "count: 2", "count: 1", 1)
	gpu01.start()
	east.await(tally{"hosts": 1, "acc0 free": 2, "acc1 active gpu01": 1, "acc1 free": 2})
}

func TestAnUnreachableHost(t *testing.T) {
	t.Parallel()
	t.Run("is cut off", func(t *testing.T) {
		t.Parallel()
		east, _, gpu01, _ := newRig(t).smallDomain(acc0)
		east.must("allocate --id a --host gpu01 --kind ai --count 4")
		gpu01.kill()
		east.must("release --id a")
		east.must("allocate --id b --host gpu02 --kind ai --count 4")
	})
	t.Run("quarantines what cannot be cut off", func(t *testing.T) {
		t.Parallel()
		east, _, gpu01, _ := newRig(t).smallDomain(strings.Replace(acc0, "}", ", no-cut-off: true}", 1))
		east.must("allocate --id a --host gpu01 --kind ai --count 2")
		held := east.list().of("a")
		gpu01.kill()
		east.refuses("release --id a", "quarantined")
		east.refuses("allocate --id b --host gpu02 --kind ai --count 3", "1 short")
		east.must("release --id a --force --entity " + held[0].GUID)
		east.expect(tally{"hosts": 1, "acc0 quarantined gpu01": 1, "acc0 free": 3})
		gpu01.start()
		east.await(tally{"hosts": 2, "acc0 free": 4})
	})
}

func TestOrdersTravelOverNETCONF(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	node := r.agent("gpu01", "host: true, "+acc0)
	node.kill()
	node.settings += "netconf: {listen: \"127.0.0.1:0\"}\n"
	node.start()
	east := r.launch("collector", "east", fmt.Sprintf(`poll-interval: 200ms
targets: [{address: %q, protocol: netconf, username: node, password: example, host-key: accept-new}]`, node.netconf))
	east.await(tally{"hosts": 1, "acc0 free": 4})
	east.must("allocate --id a --host gpu01 --kind ai --count 2")
	east.must("release --id a")
	east.expect(tally{"hosts": 1, "acc0 free": 4})
}

func TestAControllerShowsAndReachesEveryDomain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	east := r.collector("east", "", r.agent("gpu01", "host: true, "+acc0))
	west := r.collector("west", "", r.agent("gpu09", "host: true, "+acc0))
	top := r.launch("controller", "top", fmt.Sprintf("domains: [{name: east, address: %q}, {name: west, address: %q}]", east.address, west.address))
	top.await(tally{"hosts": 2, "acc0 free": 8})

	top.must("allocate --id job --host gpu01 --kind ai --count 1")
	top.refuses("allocate --id job --host gpu09 --kind ai --count 1", "other contents")
	top.refuses("allocate --id x --host gpu01 --kind ai --count 4", "but domain west has 4 free")
	if _, err := top.try("admin", "allocate --id x --host gpu01 --kind ai --count 5"); err == nil || strings.Contains(err.Error(), "west") {
		t.Errorf("a request that no domain could meet gave %v", err)
	}
	top.refuses("allocate --id x --host gpu99 --kind ai --count 1", "unknown host")
	west.must("allocate --id job --host gpu09 --kind ai --count 2")
	l := top.await(tally{"hosts": 2, "acc0 free": 5, "acc0 active gpu01": 1, "acc0 active gpu09": 2})
	if len(l.Requests) != 2 || l.Requests[0].Domain != "east" || l.Requests[1].Domain != "west" {
		t.Errorf("one ID in two domains shows as %+v", l.Requests)
	}
	top.refuses("release --id job", "both match")
	top.must("release --id job --entity " + east.list().of("job")[0].GUID)

	west.kill()
	top.await(tally{"hosts": 1, "acc0 free": 4, "acc0 free (stale)": 2, "acc0 active gpu09 (stale)": 2})
}
