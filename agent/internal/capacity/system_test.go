package capacity

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// files are a fake machine's. A content that begins with "-> " is a symbolic link.
type files map[string]string

func (f files) write(t *testing.T, root string) string {
	t.Helper()
	for name, content := range f {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content+"\n"), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// wantDevices compares a measurement with lines of "name remaining/max", or
// "name: fault", and "error: text" last.
func wantDevices(t *testing.T, probe hardware.Probe, want ...string) []hardware.Device {
	t.Helper()
	devices, err := probe.Measure(t.Context())
	var got []string
	for _, d := range devices {
		if d.Fault == "" {
			got = append(got, fmt.Sprintf("%s %d/%d", d.Name, d.Remaining, d.Max))
		} else {
			got = append(got, d.Name+": "+d.Fault)
		}
	}
	if err != nil {
		got = append(got, "error: "+err.Error())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	return devices
}

func TestCPUsWithinControlGroups(t *testing.T) {
	const (
		v2 = "0::/pods/agent"
		v1 = "4:cpuset:/pods/agent\n3:cpu,cpuacct:/pods/agent\n0::/"
	)
	for name, c := range map[string]struct {
		before, after files
		want          string
	}{
		"no control groups": {before: files{}, after: nil, want: "cpu 225/400"},
		"v2 without limits": {
			before: files{"proc/self/cgroup": v2, "sys/fs/cgroup/pods/agent/cpu.max": "max 100000"}, after: nil, want: "cpu 225/400",
		},
		"v2 cpuset of a parent": {
			before: files{"proc/self/cgroup": v2, "sys/fs/cgroup/pods/cpuset.cpus.effective": "0-1,3", "sys/fs/cgroup/cpuset.cpus.effective": "0-3"},
			after:  nil, want: "cpu 175/300",
		},
		"v2 tighter quota of a parent": {
			before: files{
				"proc/self/cgroup": v2, "sys/fs/cgroup/pods/agent/cpu.max": "300000 100000",
				"sys/fs/cgroup/pods/cpu.max": "75000 50000", "sys/fs/cgroup/pods/cpu.stat": "usage_usec 7000000\nuser_usec 1",
			},
			after: files{"sys/fs/cgroup/pods/cpu.stat": "usage_usec 7400000\nuser_usec 1"}, want: "cpu 110/150",
		},
		"v2 quota on a busy machine": {
			before: files{"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "300000 100000"}, after: nil, want: "cpu 225/300",
		},
		"v2 quota above the machine": {
			before: files{"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "900000 100000"}, after: nil, want: "cpu 225/400",
		},
		"v1 without limits": {
			before: files{"proc/self/cgroup": v1, "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"},
			after:  nil, want: "cpu 225/400",
		},
		"v1 cpuset": {
			before: files{"proc/self/cgroup": v1, "sys/fs/cgroup/cpuset/pods/agent/cpuset.effective_cpus": "2-3"},
			after:  nil,
			want:   "cpu 125/200",
		},
		"v1 container over its quota": {
			before: files{
				"proc/self/cgroup": v1, "sys/fs/cgroup/cpuacct/cpuacct.usage": "0",
				"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
			},
			after: files{"sys/fs/cgroup/cpuacct/cpuacct.usage": "600000000"}, want: "cpu 0/50",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := c.before.write(t, t.TempDir())
			files{"proc/cpuinfo": "processor\t: 0\nmodel\t\t: 7\nmodel name\t: Example 9000"}.write(t, root)
			// The columns are user, nice, system, idle, iowait, irq, softirq, steal and guest.
			files{"proc/stat": "cpu0 9 0 0 9\ncpu1 9 0 0 9\ncpu2 9 0 0 9\ncpu3 9 0 0 9"}.write(t, root)
			synctest.Test(t, func(t *testing.T) {
				probe := newCPUProbe(root)
				if _, err := probe.Measure(t.Context()); err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Second)
				files{"proc/stat": "cpu0 109 0 0 9\ncpu1 9 0 0 59 50\ncpu2 9 0 0 59 0 0 0 50\ncpu3 34 0 0 84 0 0 0 0 25"}.write(t, root)
				c.after.write(t, root)
				if got := wantDevices(t, probe, c.want)[0].Model; got != "Example 9000" {
					t.Errorf("the model is %q", got)
				}
			})
		})
	}
}

func TestThisMachineHasCPUs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs procfs")
	}
	devices, err := newCPUProbe("/").Measure(t.Context())
	if err != nil || len(devices) != 1 || devices[0].Max == 0 || devices[0].Remaining > devices[0].Max || devices[0].MemoryTotal == 0 {
		t.Errorf("got %+v, %v", devices, err)
	}
}

func TestAMDGPUs(t *testing.T) {
	const kfd, total = "sys/class/kfd/kfd/", "64000000000"
	machine := files{
		"sys/class/drm/version": "drm 1.1.0", "sys/class/drm/card0-DP-1/device": "-> ../../../devices/0000:00:00.0",
		kfd + "topology/nodes/2/properties": "location_id 256\ndomain 0", kfd + "topology/nodes/2/gpu_id": "51545",
		kfd + "proc/70/vram_51545": "4096", kfd + "proc/71/vram_51545": "0",
		"sys/bus/pci/devices/0000:20:00.0/vendor": vendorAMD, "sys/bus/pci/devices/0000:20:00.0/class": "0x120000",
	}
	for i, card := range []files{
		{"gpu_busy_percent": "10", "mem_info_vram_total": total, "mem_info_vram_used": "48000000000", "product_name": "AMD Instinct MI300X"},
		{"gpu_busy_percent": "90", "mem_info_vram_total": total, "mem_info_vram_used": "0"},
		{"gpu_busy_percent": "asleep", "mem_info_vram_total": total, "mem_info_vram_used": "0", "power/runtime_status": "suspended"},
		{"mem_info_vram_total": total, "mem_info_vram_used": "32000000000"},
		{"gpu_busy_percent": "?", "mem_info_vram_total": total, "mem_info_vram_used": "0"},
		{"gpu_busy_percent": "20", "class": "0x120000"},                                          // an MI300A
		{"gpu_busy_percent": "0", "class": "0x030000"},                                           // a display adapter with no VRAM
		{"gpu_busy_percent": "0", "mem_info_vram_total": "536870912", "mem_info_vram_used": "0"}, // and one with a carve-out
		{"vendor": "0x1a03", "mem_info_vram_total": total, "mem_info_vram_used": "0"},
	} {
		dir := fmt.Sprintf("devices/0000:%02d:00.0", i)
		machine[fmt.Sprintf("sys/class/drm/card%d/device", i)] = "-> ../../../" + dir
		machine["sys/"+dir+"/vendor"] = vendorAMD
		for name, content := range card {
			machine["sys/"+dir+"/"+name] = content
		}
	}

	devices := wantDevices(t, amdProbe{newPCIBus(machine.write(t, t.TempDir()))},
		"0000:00:00.0 25/100", "0000:01:00.0 10/100", "0000:02:00.0 100/100", "0000:03:00.0 50/100",
		`0000:04:00.0: strconv.ParseInt: parsing "?": invalid syntax`, "0000:05:00.0 80/100",
		"0000:20:00.0: it is on the PCI bus, but its driver does not list it")
	if d := devices[0]; d.Model != "AMD Instinct MI300X" || d.MemoryFree != 16e9 || d.Processes != nil || *devices[1].Processes != 1 {
		t.Errorf("got %+v", devices)
	}
	wantDevices(t, amdProbe{newPCIBus(t.TempDir())})
}

func TestAnAMDCardThatWakesHasNotFailed(t *testing.T) {
	for errno, want := range map[syscall.Errno]bool{syscall.EPERM: true, syscall.EBUSY: true, syscall.EIO: false} {
		if got := isUntold(&os.PathError{Op: "read", Err: errno}); got != want {
			t.Errorf("%v: got %v", errno, got)
		}
	}
}

func TestAccelerators(t *testing.T) {
	wantDevices(t, acceleratorProbe{newPCIBus(files{
		"sys/class/accel/accel0/device/driver": "-> ../intel_vpu",
		"sys/class/accel/accel1/device/status": "Needs reset",
		"sys/class/accel/accel2/device/status": "In reset",
		"sys/class/accel/accel3/device/status": "In device creation",
		"sys/class/accel/accel4/device/status": "Operational",
		"sys/class/accel/accel_controlD1/dev":  "1:1",
		"sys/class/accel/version":              "1",
		"sys/class/fpga_manager/fpga0/state":   "operating",
		"sys/class/fpga_manager/fpga1/state":   "write error",
		"sys/class/fpga_manager/fpga2/state":   "unknown",
	}.write(t, t.TempDir()))},
		"accel0 100/100", `accel1: the driver reports "Needs reset"`, "accel2 0/100", "accel3 0/100", "accel4 100/100",
		"fpga0 100/100", `fpga1: the driver reports "write error"`, "fpga2 100/100")
	wantDevices(t, acceleratorProbe{newPCIBus(t.TempDir())})
}
