package infiniband_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/ibdump"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

// plugIn shows in sysfs an adapter, and an AMD GPU under the same PCIe switch.
func (s *site) plugIn(slot int, adapter *ibdump.Chip) {
	bridge := fmt.Sprintf("/sys/devices/pci0000:%[1]d0/0000:%[1]d0:01.0/", slot)
	gpu, nic := fmt.Sprintf("%s0000:%d1:00.0", bridge, slot), fmt.Sprintf("%s0000:%d2:00.0", bridge, slot)
	device := fmt.Sprint("/sys/class/infiniband/mlx5_", slot)

	for path, content := range map[string]string{
		gpu + "/vendor": "0x1002", gpu + "/product_name": "Instinct", gpu + "/gpu_busy_percent": "0",
		gpu + "/mem_info_vram_total": "1000", gpu + "/mem_info_vram_used": "0", nic + "/vendor": "0x15b3",
		device + "/ports/1/link_layer": "InfiniBand", device + "/ports/1/state": "4: ACTIVE",
		device + "/ports/1/phys_state": "5: LinkUp", device + "/ports/1/rate": "200 Gb/sec (4X HDR)",
		device + "/ports/1/gids/0": fmt.Sprintf("fe80:0000:0000:0000:0000:0000:0000:%04x", adapter.PortGUID()),
	} {
		s.must(os.MkdirAll(filepath.Dir(path), 0o700))
		write(s, path, content+"\n")
	}

	for link, to := range map[string]string{
		device + "/device": nic, fmt.Sprintf("/sys/class/drm/card%d/device", slot): gpu, "/sys/bus/pci/devices/" + filepath.Base(gpu): gpu,
	} {
		s.must(errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(to, link)))
	}
}

func TestAnAgentsGUIDsClaimItsAdaptersWhateverTheyAreCalled(t *testing.T) {
	if !netns.EnterAsRoot(t) {
		return
	}

	subnet := twoRacks.Build()
	first, second := subnet.Find("gpu001 mlx5_0"), subnet.Find("gpu001 mlx5_1")
	first.Description, second.Description = "installer HCA-1", "MT4129 ConnectX7 Mellanox Technologies"

	s := newSite(t, fromFile("compute", newFile(t, subnet.Full())))
	s.must(syscall.Mount("none", "/sys", "tmpfs", 0, ""))
	t.Setenv("PATH", t.TempDir()) // Which hides this machine's own GPUs.
	s.plugIn(0, first)
	s.plugIn(1, second)

	common := s.cfg.Common
	common.StateDir = t.TempDir()
	a, err := agent.New(agent.Config{
		Common: common, Name: "gpu001.example.net", ChassisID: "02:00:00:00:00:01",
		LLDP: rackvane.LLDP{Mode: "off"},
	})
	s.must(err)

	// The sweep comes first, and what it made of the adapters then leaves no trace.
	s.start(collector.New).expectMap("6 switches, 8 hosts, 1 nameless, 24 cables, 0 lost")
	fixture.Run(t, a.Run)
	s.cfg.Targets = append(s.cfg.Targets, rackvane.Target{Address: a.Addr("gnmi")})
	s.start(collector.New).expectMap("6 switches, 8 hosts, 0 nameless, 24 cables, 0 lost")
	s.expect()

	testenv.Eventually(t, func() error {
		got := ""
		for _, gpu := range s.show("gpu001").Devices {
			if at := gpu.Affinity; at != nil && at.Leaf != nil {
				got += fmt.Sprintf("%s %s %s; ", at.RDMADevice, at.Rail, at.Leaf.Name)
			}
		}
		if want := "mlx5_0 mlx5_0 leaf1-0; mlx5_1 mlx5_1 leaf1-1; "; got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})

	s.expectPlaced(api.Place{GPUs: 2}, "[gpu001.example.net ]")
	s.expectPlaced(api.Place{Nodes: 1}, "[gpu001.example.net ]")
}
