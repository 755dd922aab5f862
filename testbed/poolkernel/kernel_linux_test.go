// Package poolkernel tests the pool's back ends on real kernels, through the
// real collector, agents and command line.
package poolkernel

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/process/statefile"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/guest"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const physical = "/sys/bus/pci/devices/0000:01:00.0"

var (
	filling = bytes.Repeat([]byte("data"), 1<<18)
	zeros   = make([]byte, len(filling))
)

func TestOnAStockKernel(t *testing.T) {
	t.Parallel()
	if !guest.Enter(t, guest.Options{SRIOV: true, Commands: []string{"./cmd/rackvane"}, Tests: []string{"./agent/internal/pool/backend"}, Files: unitFiles}) {
		return
	}
	t.Run("back ends", func(t *testing.T) {
		if out := guest.Run(t, "backend.test", "-test.v", "-test.run=^TestKernel$"); !strings.Contains(out, "--- PASS: TestKernel ") {
			t.Errorf("they did not run:\n%s", out)
		}
	})

	t.Run("a passing fault", testAPassingFault)
	t.Run("disks in use", testDisksInUse)

	guest.Run(t, "modprobe", "-a", "nvme", "veth", "bridge")
	guest.Run(t, "ip", "link", "add", "pool0", "type", "bridge")
	d := newDomain(t, "rackvane")
	must(t, os.WriteFile(filepath.Join(d.dir, "disk"), zeros, 0o600))
	box := d.agent(packaged(t), "box", "127.0.0.1:9339", fmt.Sprintf(`ports: [pool0], devices: [
  {name: ram0, backend: nvme-tcp, kind: memory, entities: 1, size: 1MiB},
  {name: ssd0, backend: nvme-tcp, kind: storage, paths: [%s/disk]},
  {name: acc0, backend: sriov, kind: ai, entities: 2, pci: "0000:01:00.0", driver: vfio-pci}]`, d.dir))
	const host = "host: true, ports: [eth1], attach: {networks: [10.99.0.0/24]}"
	first := namespace(t, 1)
	gpu01, gpu02 := d.agent(first, "gpu01", "10.0.1.2:9339", host), d.agent(namespace(t, 2), "gpu02", "10.0.2.2:9339", host)
	d.collector("prefix: 10.99.0.0/24, host-timeout: 2s", box, gpu01, gpu02)
	l := d.await("pool", func(l listing) bool {
		return l.count("free") == 4 && l.addressOf("box") != "" && l.addressOf("gpu01") != "" && l.addressOf("gpu02") != ""
	})

	t.Run("sriov", func(t *testing.T) { testSRIOV(d.in(t)) })
	t.Run("nvme-tcp", func(t *testing.T) { testNVMe(d.in(t), l, gpu01) })
	t.Run("refusals", func(t *testing.T) { testRefusals(d.in(t), gpu02, first) })
}

// namespace makes a host, with one cable for management and one to the pool's bridge.
func namespace(t *testing.T, n int) place {
	guest.Run(t, "sh", "-ec", fmt.Sprintf(`n=%d
mkdir -p /var/run/netns
$IP netns add h$n
$IP link add m$n up type veth peer mgmt netns h$n
$IP link add p$n up master pool0 type veth peer eth1 netns h$n
$IP address add 10.0.$n.1/24 dev m$n
$IP -n h$n address add 10.0.$n.2/24 dev mgmt
$IP -n h$n link set mgmt up`, n))
	return func(cmd *exec.Cmd) error {
		cmd.Path, cmd.Args = os.Getenv("IP"), append([]string{"ip", "netns", "exec", fmt.Sprint("h", n)}, cmd.Args...)
		return cmd.Start()
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return strings.TrimSpace(string(content))
}

func driverOf(function string) string {
	target, _ := os.Readlink(filepath.Join(function, "driver"))
	return target[strings.LastIndex(target, "/")+1:]
}

func testSRIOV(d *domain) {
	t := d.t
	if got := read(t, physical, "sriov_numvfs"); got != "2" || driverOf(physical+"/virtfn0") != "" {
		t.Fatalf("%s functions were created, the first bound to %q", got, driverOf(physical+"/virtfn0"))
	}
	var functions []string
	for _, host := range []string{"gpu01", "gpu02"} {
		function := "/sys/bus/pci/devices/" + d.allocate(host, "ai").LocalDevice
		if driverOf(function) != "vfio-pci" || slices.Contains(functions, function) {
			t.Fatalf("%s got %s, bound to %q", host, function, driverOf(function))
		}
		functions = append(functions, function)
	}

	// A reset leaves no trace, so show that a function is not freed without one.
	method := filepath.Join(functions[0], "reset_method")
	must(t, os.WriteFile(method, []byte("\n"), 0))
	d.pool("release --id gpu01-ai --no-wait")
	d.await("failed reset", func(l listing) bool {
		return slices.ContainsFunc(l.Entities, func(e entity) bool { return e.State == "releasing" && strings.Contains(e.Reason, "cannot reset") })
	})
	must(t, os.WriteFile(method, []byte("default"), 0))
	if driverOf(functions[0]) != "" || driverOf(functions[1]) != "vfio-pci" {
		t.Error("the release did not unbind its own function alone")
	}
	d.pool("release --id gpu02-ai")
	d.await("reclaimed functions", func(l listing) bool { return l.count("free") == 4 })
}

func testNVMe(d *domain, l listing, gpu01 process) {
	t := d.t
	kinds := []string{"memory", "storage"}
	var held []entity
	var disks []*os.File
	for _, kind := range kinds {
		e := d.allocate("gpu01", kind)
		disk, err := os.OpenFile(e.LocalDevice, os.O_RDWR|os.O_SYNC, 0)
		must(t, err)
		defer disk.Close()
		_, err = disk.WriteAt(filling, 0)
		must(t, err)
		held, disks = append(held, e), append(disks, disk)
	}
	if read(t, d.dir, "disk") != string(filling) {
		t.Error("the write did not reach the device's file")
	}
	route := fmt.Sprintf("traddr=%s,trsvcid=4420,src_addr=%s", l.addressOf("box"), l.addressOf("gpu01"))
	if got := guest.Run(t, "sh", "-c", "cat /sys/class/nvme/*/address"); strings.Count(got, route+"\n") != 2 {
		t.Errorf("want two connections between the assigned addresses, %s; got\n%s", route, got)
	}

	// The agent dies, and its kernel stays connected.
	gpu01.kill()
	stale := make(chan error)
	for i, kind := range kinds {
		d.pool("release --id gpu01-" + kind)
		go func() {
			_, err := disks[i].WriteAt(filling, 0)
			stale <- err
		}()
	}
	var next []entity
	for _, kind := range kinds {
		next = append(next, d.allocate("gpu02", kind))
	}
	for range kinds {
		if err := <-stale; err == nil {
			t.Error("a host wrote after its grant was revoked")
		}
	}
	for i, e := range next {
		if e.GUID != held[i].GUID || read(t, e.LocalDevice) != string(zeros) {
			t.Errorf("the next holder of %+v got %+v, which reads %.8q", held[i], e, read(t, e.LocalDevice))
		}
	}
}

// testRefusals has agents that no collector manages repeat a host's registration.
func testRefusals(d *domain, holder process, at place) {
	t := d.t
	const refusal = "refused this host or its token"
	order := storedOrder(t, holder, d.allocate("gpu02", "memory"))
	stranger := d.agent(at, "stranger", "10.0.1.2:9340", "host: true")
	if status := d.register(stranger, order, failed); !strings.Contains(status.Err, refusal) {
		t.Errorf("another host, with the right token: %+v", status)
	}
	stranger.kill()

	// A twin has the holder's identity. On one kernel it would find the holder's
	// connection, so that goes first.
	holder.kill()
	guest.Run(t, "sh", "-ec", `mkdir -p $1/twin/agent/pool
cp $0/agent/pool/identity.json $1/twin/agent/pool
for c in /sys/class/nvme-fabrics/ctl/nvme*; do echo 1 >$c/delete_controller; done`, holder.stateDir, d.dir)
	twin, wrong := d.agent(at, "twin", "10.0.1.2:9341", "host: true"), order
	wrong.Token = "WRONG"

	// The target often drops the connection before its reason arrives. The host's kernel
	// then waits out its time-out, here a short one, and the agent tries again.
	const adminTimeout = " >/sys/module/nvme_core/parameters/admin_timeout"
	guest.Run(t, "sh", "-ec", "echo 5"+adminTimeout)
	refused := func(s grant.Status) bool { return strings.Contains(s.Err, refusal) }
	if status := d.register(twin, wrong, refused); !refused(status) {
		t.Errorf("the right host, with a wrong token: %+v", status)
	}
	guest.Run(t, "sh", "-ec", "echo 60"+adminTimeout)

	if status := d.register(twin, order, failed); status.Phase != grant.Held {
		t.Errorf("the right host and token: %+v", status)
	}
}

func storedOrder(t *testing.T, host process, e entity) grant.Order {
	files, _ := filepath.Glob(filepath.Join(host.stateDir, "agent/pool/grants/*.json"))
	for _, file := range files {
		var order grant.Order
		if _, err := statefile.Load(file, 2, &order); err == nil && order.Entity == e.GUID {
			return order
		}
	}
	t.Fatalf("%s has no order for %s", host.stateDir, e.GUID)
	return grant.Order{}
}

func failed(s grant.Status) bool { return s.Err != "" }

// register plays the manager, and waits until the host holds the entity or has a final failure.
func (d *domain) register(host process, o grant.Order, final func(grant.Status) bool) (status grant.Status) {
	t := d.t
	client, err := southbound.NewClient(southbound.Config{TLS: d.tls, Log: slog.New(slog.DiscardHandler)}, rackvane.Target{Address: host.address})
	must(t, err)
	defer client.Close()
	snapshot, err := client.Fetch(t.Context(), southbound.Query{})
	must(t, err)
	local := mib.Get(snapshot, &yang.PoolLocal{})
	o.Host = local.GetGuid()
	must(t, client.Edit(t.Context(), mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(o.Row())}, Epoch: local.GetEpoch() + 1}))
	testenv.Within(t, 5*time.Minute, func() error {
		if snapshot, err = client.Fetch(t.Context(), southbound.Query{}); err != nil {
			return err
		}
		status = grant.StatusOf(mib.Get(snapshot, &yang.PoolAttachment{Guid: &o.Entity}))
		if status.Phase != grant.Held && !final(status) {
			return fmt.Errorf("the registration has no outcome: %+v", status)
		}
		return nil
	})
	return status
}
