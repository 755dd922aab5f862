package capacity

import (
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

func TestNearestNICs(t *testing.T) {
	const underSwitch = "pci0000:10/0000:10:01.0/0000:11:00.0/"
	machine := files{"sys/class/net/lo/mtu": "65536"}
	plug := func(chain, numaNode string, links ...string) {
		machine["sys/devices/"+chain+"/numa_node"] = numaNode
		machine["sys/bus/pci/devices/"+path.Base(chain)] = "-> ../../../devices/" + chain
		for _, link := range links {
			machine["sys/class/"+link+"/device"] = "-> ../../../devices/" + chain
		}
	}

	var gpus []hardware.Device
	for _, gpu := range [][2]string{
		{underSwitch + "0000:12:00.0/0000:13:00.0", "0"},
		{underSwitch + "0000:12:01.0/0000:14:00.0", "0"},
		{"pci0000:20/0000:20:01.0/0000:21:00.0", "0"},
		{"pci0000:30/0000:30:01.0/0000:31:00.0", "0"},
		{"pci0000:80/0000:80:01.0/0000:81:00.0", "1"},
	} {
		plug(gpu[0], gpu[1])
		gpus = append(gpus, hardware.Device{Address: path.Base(gpu[0])})
	}

	plug(underSwitch+"0000:12:02.0/0000:15:00.0", "0", "net/rail0", "infiniband/mlx5_0")
	plug(underSwitch+"0000:12:02.0/0000:15:00.1", "0", "net/spare0", "infiniband/mlx5_1")
	plug(underSwitch+"0000:12:03.0/0000:16:00.0", "0", "infiniband/mlx5_2")
	plug("pci0000:20/0000:20:02.0/0000:22:00.0", "0", "net/eno1")
	plug("pci0000:30/0000:30:02.0/0000:32:00.2", "0", "net/vf0")
	machine["sys/devices/pci0000:30/0000:30:02.0/0000:32:00.2/physfn"] = "-> ../0000:32:00.0"

	gpus = append(gpus, hardware.Device{})
	locate(machine.write(t, t.TempDir()), gpus)

	want := []hardware.Affinity{
		{NUMANode: new(uint32(0)), NIC: "rail0", RDMADevice: "mlx5_0", Path: hardware.PCISwitch},
		{NUMANode: new(uint32(0)), RDMADevice: "mlx5_2", Path: hardware.PCISwitch},
		{NUMANode: new(uint32(0)), NIC: "eno1", Path: hardware.HostBridge},
		{NUMANode: new(uint32(0)), NIC: "spare0", RDMADevice: "mlx5_1", Path: hardware.NUMANode},
		{NUMANode: new(uint32(1)), RDMADevice: "mlx5_2", Path: hardware.System},
		{},
	}
	for i, gpu := range gpus {
		if diff := cmp.Diff(want[i], gpu.Affinity); diff != "" {
			t.Errorf("GPU %d: %s", i, diff)
		}
	}
}
