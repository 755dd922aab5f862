package backend

import (
	"testing"
	"time"

	"github.com/rackvane/rackvane"
)

func TestValidate(t *testing.T) {
	good := func() []rackvane.PoolDevice {
		return []rackvane.PoolDevice{
			{Name: "acc0", Backend: "simulated", Kind: "ai", Entities: 8},
			{Name: "ram0", Backend: "nvme-tcp", Kind: "memory", Entities: 2, Size: "1GiB", Listen: "10.9.0.1"},
			{Name: "ssd0", Backend: "nvme-tcp", Kind: "storage", Paths: []string{"/a", "/b"}, Listen: ":4421"},
			{Name: "nic0", Backend: "sriov", Kind: "network", Entities: 4, PCI: "3B:00.0", Driver: "vfio-pci"},
			{Name: "lan0", Backend: "macvlan", Kind: "network", Entities: 4, Parent: "eth1"},
			{Name: "cxl0", Backend: "exec", Kind: "memory", Program: rackvane.PoolProgram{Name: "cxl", Command: []string{"/bin/x"}}},
		}
	}
	must(t, Validate(good()))
	for want, spoil := range map[string]func(d []rackvane.PoolDevice){
		"set name":                  func(d []rackvane.PoolDevice) { d[0].Name = "../x" },
		"name acc0 is listed twice": func(d []rackvane.PoolDevice) { d[1].Name = "acc0" },
		"set it to nvme-tcp":        func(d []rackvane.PoolDevice) { d[0].Backend = "nvme" },
		"set it to ai":              func(d []rackvane.PoolDevice) { d[0].Kind = "gpu" },
		"from 1 to 4096":            func(d []rackvane.PoolDevice) { d[0].Entities = 4097 },
		"of backend macvlan":        func(d []rackvane.PoolDevice) { d[0].Parent = "eth0" },
		"a number and a unit":       func(d []rackvane.PoolDevice) { d[1].Size = "big" },
		"1MiB or more":              func(d []rackvane.PoolDevice) { d[1].Size = "16" },
		"the one IP address":        func(d []rackvane.PoolDevice) { d[1].Listen = "0.0.0.0:4420" },
		"memory or storage":         func(d []rackvane.PoolDevice) { d[1].Kind = "ai" },
		"is relative":               func(d []rackvane.PoolDevice) { d[2].Paths[0] = "a" },
		"path /b is listed twice":   func(d []rackvane.PoolDevice) { d[2].Paths[0] = "/x/../b" },
		"lspci -D":                  func(d []rackvane.PoolDevice) { d[3].PCI = "eth0" },
		"set it to vfio-pci":        func(d []rackvane.PoolDevice) { d[3].Driver = "" },
		"set parent":                func(d []rackvane.PoolDevice) { d[4].Parent = "" },
		"no shell":                  func(d []rackvane.PoolDevice) { d[5].Program.Command = []string{"x --flag"} },
		"give it a unit":            func(d []rackvane.PoolDevice) { d[5].Program.Timeout = 30 * time.Nanosecond },
	} {
		devices := good()
		spoil(devices)
		wantError(t, Validate(devices), want)
	}
	program := good()[5].Program
	wantError(t, HostConfig{Networks: []string{"10.9.0.1"}}.Validate(), "write a prefix")
	wantError(t, HostConfig{Namespace: "blue"}.Validate(), "/run/netns/NAME")
	wantError(t, HostConfig{Programs: []rackvane.PoolProgram{program, program}}.Validate(), "twice")
}

func FuzzListen(f *testing.F) {
	for _, seed := range []string{":4420", "10.9.0.1", "[fd00::1]:4420"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if at, err := parseListen(s); err == nil && (at.Port() == 0 || at.Addr().IsUnspecified()) {
			t.Errorf("%q listens at %s", s, at)
		}
	})
}
