package capacity

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// Sources returns those that the settings call for on this machine.
func Sources(c rackvane.Compute) []Source {
	switch {
	case len(c.Members) > 0 && !c.MeasureSelf:
		return nil
	case runtime.GOOS != "linux":
		return []Source{countedCPUs()}
	}
	return linuxSources("/", cmp.Or(max(c.Interval, 0), DefaultInterval))
}

// linuxSources returns those of the machine whose /proc and /sys lie under root.
func linuxSources(root string, interval time.Duration) []Source {
	nvidia := newNvidiaProbe(root, "nvidia-smi", min(interval, healthPeriod))
	graphics := []hardware.Class{hardware.Graphics}
	return []Source{
		{Name: "CPUs", Classes: []hardware.Class{hardware.General}, Probe: newCPUProbe(root)},
		{Name: "nvidia-smi", Classes: graphics, Probe: located(root, nvidia), interval: nvidia.interval, expire: nvidia.expire, reset: nvidia.reset},
		{Name: "AMD GPUs", Classes: graphics, Probe: located(root, amdProbe{newPCIBus(root)})},
		{Name: "accelerators", Classes: []hardware.Class{hardware.Dedicated}, Probe: located(root, acceleratorProbe{newPCIBus(root)})},
	}
}

// classMembers returns the directories of a class in sysfs, which may not exist.
func classMembers(root, class string) ([]string, error) {
	dir := filepath.Join(root, "sys/class", class)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var members []string
	for _, e := range entries {
		members = append(members, filepath.Join(dir, e.Name()))
	}
	return members, err
}

// readText returns a file's content without the white space around it.
func readText(elem ...string) (string, error) {
	content, err := os.ReadFile(filepath.Join(elem...))
	return strings.TrimSpace(string(content)), err
}

// optionalText returns a file's content, or nothing if it cannot be read.
func optionalText(elem ...string) string {
	s, _ := readText(elem...)
	return s
}

func readNumber(elem ...string) (float64, error) {
	s, err := readText(elem...)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(s, 10, 64)
	return float64(n), err
}

// linkName returns the last element of a symbolic link's target, or nothing.
func linkName(elem ...string) string {
	target, err := os.Readlink(filepath.Join(elem...))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

// sentences adds some to a text that may be empty, and none twice.
func sentences(text string, more ...string) string {
	for _, sentence := range more {
		if text == "" {
			text = sentence
		} else if !strings.Contains(text, sentence) {
			text += ", and " + sentence
		}
	}
	return text
}

// hundredths converts a number of CPUs or devices to the nearest amount.
func hundredths(units float64) uint32 {
	return uint32(math.Round(min(max(units*compute.Unit, 0), compute.Limit)))
}

// A gpuLoad is what a driver tells of a GPU's use. NaN stands for what it does not.
type gpuLoad struct {
	busyPercent             float64
	memoryTotal, memoryUsed float64 // bytes
}

// device returns the GPU. Its free share is the lesser of its idle share and its
// free-memory share.
func (l gpuLoad) device(name, model string) hardware.Device {
	d := hardware.Device{Name: name, Class: hardware.Graphics, Model: model, Max: compute.Unit}
	knowsBusy, knowsMemory := l.busyPercent >= 0, l.memoryTotal > 0 && l.memoryUsed >= 0
	idle, free := 1-l.busyPercent/100, 1-l.memoryUsed/l.memoryTotal
	if knowsMemory {
		d.MemoryTotal, d.MemoryFree = uint64(l.memoryTotal), uint64(max(l.memoryTotal-l.memoryUsed, 0))
	}

	switch {
	case knowsBusy && knowsMemory:
		d.Remaining = hundredths(min(idle, free))
	case knowsBusy:
		d.Remaining, d.Note = hundredths(idle), "memory use is not reported: judged by utilisation alone"
	case knowsMemory:
		d.Remaining, d.Note = hundredths(free), "utilisation is not reported: judged by memory alone"
	default:
		d.Note = "load is not reported: counted as busy"
	}
	return d
}

// countedCPUs is the source for a system other than Linux, whose load is not measured.
func countedCPUs() Source {
	return Source{Name: "CPUs", Classes: []hardware.Class{hardware.General}, Probe: hardware.ProbeFunc(func(context.Context) ([]hardware.Device, error) {
		all := hundredths(float64(runtime.NumCPU()))
		return []hardware.Device{{Name: "cpu", Max: all, Remaining: all, Note: "load is measured on Linux only: counted as free"}}, nil
	})}
}
