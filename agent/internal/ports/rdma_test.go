package ports

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func writeFiles(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func wantInRow(t *testing.T, row yang.Row, leaves ...string) {
	t.Helper()
	for _, leaf := range leaves {
		absent, mustLack := strings.CutPrefix(leaf, "no ")
		if got := strings.ReplaceAll(fixture.Describe(row), `"`, ""); strings.Contains(got, absent) == mustLack {
			t.Errorf("want %s in %s", leaf, got)
		}
	}
}

func TestInfiniBandPortsAreListedAndFollowed(t *testing.T) {
	sysfs, store := t.TempDir(), new(mib.Store)
	class := filepath.Join(sysfs, "class/infiniband")
	writeFiles(t, filepath.Join(class, "mlx4_0/ports/2"), map[string]string{
		"link_layer": "InfiniBand", "state": "2: INIT", "phys_state": "5: LinkUp", "rate": "2.5 Gb/sec (1X SDR)",
		"gids/0":                "fe80:0000:0000:0000:0002:c903:00a1:b2c3",
		"counters/symbol_error": "65535", "counters/link_downed": "3", "counters/port_rcv_data": "N/A (no PMA)",
	})
	writeFiles(t, filepath.Join(class, "mlx5_9"), map[string]string{"ports/1/link_layer": "InfiniBand", "device/physfn": ""})

	m := newMonitor(store, new(fakeMachine), quiet).withAdapters(sysfs)
	ports := func() int { return store.Snapshot(mib.Self).Len(yang.TableFor[*yang.ComputePort]()) }
	port := func() yang.Row {
		return mib.Get(store.Snapshot(mib.Self), &yang.ComputePort{Index: new(uint32(firstRDMAIndex))})
	}
	if ports() != 1 {
		t.Fatalf("got %d ports, want the physical one", ports())
	}
	wantInRow(t, port(), "name=mlx4_0/2", "guid=0x0002c90300a1b2c3", "rdma-state=init", "up=true", " speed=2500", "lanes=1")
	wantInRow(t, m.counters[0], "saturated=symbol_error", "carrier-changes=6", "no in-octets")

	writeFiles(t, filepath.Join(class, "mlx4_0/ports/2"), map[string]string{"state": "1: DOWN", "phys_state": "2: Polling"})
	m.sample()
	wantInRow(t, port(), "rdma-state=down", "up=false", "last-change", "no speed")

	if err := os.RemoveAll(class); err != nil {
		t.Fatal(err)
	}
	m.sample()
	if ports() != 0 || m.RDMA() != nil {
		t.Errorf("%d ports outlast their adapter", ports())
	}
}

func TestAnH100HostsAdapters(t *testing.T) {
	sysfs := t.TempDir()
	class := filepath.Join(sysfs, "class/infiniband")
	if err := os.MkdirAll(class, 0o700); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "tar", "-xzf", testenv.Shared(t, "data", "infiniband", "sys-class-h100.tar.gz"), "-C", class).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	ports := (&adapters{sysfs: sysfs}).read()
	if len(ports) != 8 {
		t.Fatalf("got %d ports, want 8 and none for the bond on Ethernet", len(ports))
	}
	wantInRow(t, ports[0].row, "name=mlx5_0", "rdma-state=active", " speed=400000", "lanes=4", "lane-speed=100000", "no guid")
	wantInRow(t, ports[0].counters, "in-octets=922159499729932", "in-errors=14", "out-waits=2489603687", "no saturated")
}
