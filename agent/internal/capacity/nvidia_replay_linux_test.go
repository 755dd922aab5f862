package capacity

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
)

// A replay is a machine whose nvidia-smi answers from a capture, and notes each call.
type replay struct {
	*nvidiaProbe
	t *testing.T
}

func newReplay(t *testing.T, capture, state string, gpus int, changes string) replay {
	t.Helper()
	if !filepath.IsAbs(capture) {
		capture = testenv.Shared(t, "data/nvidia-smi", capture+".txt")
	}

	script := fmt.Sprintf(`echo "$1" >>"$0.calls"; SMI_CAPTURE=%s SMI_STATE=%s SMI_GPUS=%d SMI_SET='%s' exec python3 -S %s "$@"`,
		capture, state, gpus, changes, testenv.Shared(t, "tools/replay-nvidia-smi"))
	return replay{nvidiaProbe: fakeNvidia(t, script, files{"dev/kmsg": ""}), t: t}
}

func (r replay) log(lines ...string) {
	r.t.Helper()
	file, err := os.OpenFile(filepath.Join(r.root, "dev/kmsg"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		r.t.Fatal(err)
	}
	defer file.Close()
	fmt.Fprintln(file, strings.Join(lines, "\n"))
}

// want compares a measurement with a line for each GPU.
func (r replay) want(want ...string) []hardware.Device {
	r.t.Helper()
	devices, err := r.Measure(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}

	var got []string
	for _, d := range devices {
		got = append(got, verdictOn(d))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Fatal(diff)
	}
	return devices
}

func verdictOn(d hardware.Device) string {
	switch {
	case d.Fault != "":
		return "fault: " + d.Fault
	case d.Warning != "":
		return "warning: " + d.Warning
	}

	verdict := fmt.Sprintf("%d free, %d processes", d.Remaining, *d.Processes)
	for _, s := range d.Slices {
		if s.Processes != nil {
			verdict += fmt.Sprintf(", %s has %d", s.Profile, *s.Processes)
		}
	}
	return verdict
}

const idle = "100 free, 0 processes"

func TestCaptures(t *testing.T) {
	for capture, want := range map[[2]string]string{
		{"h200", "idle"}:     idle,
		{"h200", "load"}:     "0 free, 3 processes",
		{"l40s", "idle"}:     idle,
		{"l40s", "load"}:     "91 free, 2 processes",
		{"h100-mig", "idle"}: idle + ", 3g.40gb has 0, 2g.20gb has 0, 1g.10gb has 0, 1g.10gb has 0",
		{"h100-mig", "load"}: "58 free, 3 processes, 3g.40gb has 3, 2g.20gb has 0, 1g.10gb has 0, 1g.10gb has 0",
	} {
		t.Run(fmt.Sprint(capture), func(t *testing.T) {
			d := newReplay(t, capture[0], capture[1], 1, "{}").want(want)[0]
			if d.MIG != (capture[0] == "h100-mig") || d.Health.NVLinkCluster != "" || d.UUID == "" || d.Driver == "" || *d.Health.Xid != 0 {
				t.Errorf("got %+v", d)
			}
			if d.MIG && (*d.Slices[3].GPUInstance != 10 || d.Slices[0].Memory != 40448<<20) {
				t.Errorf("got %+v", d.Slices)
			}
		})
	}
}

func TestAProcessInAnUnknownSliceMayBeInAny(t *testing.T) {
	r := newReplay(t, "h100-mig", "load", 2, "{}") // The table has only the first GPU.
	r.want("58 free, 3 processes, 3g.40gb has 3, 2g.20gb has 0, 1g.10gb has 0, 1g.10gb has 0", "0 free, 3 processes")
}

func TestEachFaultAndWarning(t *testing.T) {
	var changes, want []string
	for i, c := range [][2]string{
		{`"ecc.errors.uncorrected.volatile.total": "2"`, "fault: uncorrected ECC errors (2)"},
		{`"ecc.errors.uncorrected.volatile.sram": "1"`, "fault: uncorrected ECC errors (1)"},
		{`"remapped_rows.failure": "Yes"`, "fault: a row remap has failed"},
		{`"remapped_rows.pending": "Yes"`, "fault: a row remap is pending until a reset"},
		{`"gpu_recovery_action": "Drain and Reset"`, `fault: the driver asks for the recovery action "Drain and Reset"`},
		{`"fabric.status": "Timeout, twice"`, `fault: it could not join the NVLink fabric: "Timeout, twice"`},
		{`"clocks.current.sm": "[GPU requires reset]"`, `fault: the driver reports "GPU requires reset"`},
		{`"clocks_event_reasons.hw_thermal_slowdown": "Active"`, "warning: hardware thermal slowdown"},
		{`"clocks_event_reasons.hw_power_brake_slowdown": "Active"`, "warning: power-brake slowdown"},
		{`"pcie.link.width.current": "8"`, "warning: its PCIe link has narrowed to x8 of x16"},
		{`"clocks_event_reasons.sw_power_cap": "Active", "pcie.link.gen.current": "1", "ecc.errors.uncorrected.aggregate.total": "9"`, idle},
		{`"gpu_recovery_action": "[N/A]", "fabric.state": "N/A", "pcie.link.width.current": "[N/A]"`, idle},
		{`"fabric.clusterUuid": "7b2a0000-0000-0000-0000-000000000001", "fabric.cliqueId": "32766"`, idle},
	} {
		changes, want = append(changes, fmt.Sprintf(`"%d": {%s}`, i, c[0])), append(want, c[1])
	}

	devices := newReplay(t, "h200", "idle", len(want), "{"+strings.Join(changes, ",")+"}").want(want...)
	if h := devices[len(want)-1].Health; !strings.HasPrefix(h.NVLinkCluster, "7b2a") || *h.NVLinkClique != 32766 {
		t.Errorf("got %+v", h)
	}
}

func TestAMissingFieldCostsOnlyItself(t *testing.T) {
	newReplay(t, "h100-mig", "idle", 2, `{
		"*": {"gpu_recovery_action": null, "clocks_event_reasons.hw_thermal_slowdown": null, "mig.mode.current": null},
		"1": {"clocks_event_reasons.hw_power_brake_slowdown": "Active"}
	}`).want(idle+", 3g.40gb has 0, 2g.20gb has 0, 1g.10gb has 0, 1g.10gb has 0", "warning: power-brake slowdown")
}

func TestAGPUThatStaysOutsideTheFabric(t *testing.T) {
	r := newReplay(t, "h200", "idle", 1, `{"0": {"fabric.state": "In Progress"}}`)
	r.want("0 free, 0 processes")

	r.conditions["0000:18:00.0"].outsideSince = time.Now().Add(-healthPeriod)
	r.expire()
	r.want(`fault: its NVLink fabric state stays "In Progress"`)
}

func TestAnNVLinkThatIsDown(t *testing.T) {
	capture, err := os.ReadFile(testenv.Shared(t, "data/nvidia-smi/h200.txt"))
	if err != nil {
		t.Fatal(err)
	}

	root := files{"capture": strings.Replace(string(capture), "Link 5: 26.562 GB/s", "Link 5: <inactive>", 1)}.write(t, t.TempDir())
	newReplay(t, filepath.Join(root, "capture"), "idle", 1, "{}").want("warning: NVLinks are down (1 of 18)")
}

func TestHealthIsReadLessOftenThanLoad(t *testing.T) {
	r := newReplay(t, "h200", "idle", 1, "{}")
	for _, c := range []struct {
		age  time.Duration
		want int
	}{{age: 0, want: 1}, {age: 0, want: 1}, {age: healthPeriod, want: 2}} {
		r.healthRead = time.Now().Add(-c.age)
		r.want(idle)
		if got := strings.Count(optionalText(r.program+".calls"), fieldECC); got != c.want {
			t.Errorf("health was read %d times, not %d", got, c.want)
		}
	}
}

func TestTheCapturedKernelLog(t *testing.T) {
	r := newReplay(t, "h200", "idle", 2, `{"1": {"pci.bus_id": "00000000:9B:00.0"}}`)
	r.log(optionalText(testenv.Shared(t, "data/nvidia-smi/kernel-log-xid-119.txt")))
	r.want(idle, "fault: Xid 119 (its GSP does not answer)")

	r.log("12,90,5,-;GPU reset executed: GPU-00000000-0000-0000-0000-000000000001")
	r.want(idle, idle)
}

func TestAGPUOnTheBusAndInNoList(t *testing.T) {
	r := newReplay(t, "h200", "idle", 1, "{}")
	for address, function := range map[string][2]string{
		"0000:18:00.0": {"0x030200", "nvidia"},
		"0000:28:00.0": {"0x030200", "nvidia"},
		"0000:38:00.0": {"0x030200", ""},
		"0000:48:00.0": {"0x030200", "vfio-pci"},
		"0000:58:00.0": {"0x068000", ""}, // an NVSwitch
	} {
		machine := files{"vendor": vendorNVIDIA, "class": function[0]}
		if function[1] != "" {
			machine["driver"] = "-> ../" + function[1]
		}
		machine.write(t, pciDir(r.root, address))
	}

	const unbound = "fault: it is on the PCI bus, but its driver does not list it"
	r.want(idle, "fault: it is on the PCI bus, but nvidia does not list it", unbound)

	files{"dev/nvidia0": ""}.write(t, r.root) // as in a container that has one GPU
	r.want(idle, unbound)
}
