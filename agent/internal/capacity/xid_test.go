package capacity

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

func xidLine(xid int) string {
	return fmt.Sprintf("4,1,2,-;NVRM: Xid (PCI:0000:9b:00): %d, pid=1, name=python, something", xid)
}

func judged(lines ...string) hardware.Device {
	log, d := newXidLog(""), hardware.Device{Address: "0000:9b:00.0", UUID: "GPU-5096-65ad"}
	for _, line := range lines {
		log.take(line)
	}
	log.judge(&d)
	return d
}

func TestXids(t *testing.T) {
	for _, xid := range []int{48, 64, 74, 79, 95, 119, 120, 140, 143} {
		if d := judged(xidLine(xid), xidLine(31)); !strings.HasPrefix(d.Fault, fmt.Sprint("Xid ", xid)) || int(*d.Health.Xid) != xid {
			t.Errorf("%d: got %+v", xid, d)
		}
	}
	for _, xid := range []int{13, 31, 43, 45, 92} {
		if d := judged(xidLine(xid)); d.Fault != "" || (d.Warning != "") != (xid == 92) || int(*d.Health.Xid) != xid {
			t.Errorf("%d: got %+v", xid, d)
		}
	}
}

func TestXidsCountSinceTheLastReset(t *testing.T) {
	const recovery = "NVRM: Xid (PCI:0000:9b:00): 154, GPU recovery action changed from "
	for line, isReset := range map[string]bool{
		"GPU reset executed: GPU-5096-65ad":                            true,
		"NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64":      true,
		"6,3,4,-;pci 0000:9b:00.0: [10de:2330] type 00 class 0x030200": true,
		recovery + "0x1 (GPU Reset Required) to 0x0 (None)":            true,
		recovery + "0x0 (None) to 0x1 (GPU Reset Required)":            false,
		"GPU reset executed: GPU-5096-65ad, success: false":            false,
		"GPU reset executed: GPU-1111":                                 false,
		"NVRM: GPU at PCI:0000:9b:00: GPU-5096-65ad":                   false,
	} {
		if d := judged(xidLine(79), line); (d.Fault == "") != isReset {
			t.Errorf("after %q: got %+v", line, d)
		}
		if d := judged(xidLine(79), line, xidLine(79)); d.Fault == "" {
			t.Errorf("an Xid after %q is no fault", line)
		}
	}
}

func TestAKernelLogThatCannotBeRead(t *testing.T) {
	log, d := newXidLog(filepath.Join(t.TempDir(), "kmsg")), hardware.Device{}
	log.catchUp()
	log.judge(&d)
	if d.Health.Xid != nil || d.Fault != "" || !strings.Contains(d.Note, "Xids are not known") {
		t.Errorf("got %+v", d)
	}
}
