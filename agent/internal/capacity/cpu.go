package capacity

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// shortestSample is the least time over which load is averaged: ten clock ticks.
const shortestSample = 100 * time.Millisecond

// A cpuProbe measures the CPUs that the agent's control group may use, as one
// device. What remains is the mean idle time since the last measurement.
type cpuProbe struct {
	root  string
	model string
	last  cpuSample
}

type cpuSample struct {
	at    time.Time
	cpus  map[int64]procfs.CPUStat
	quota quota
}

func newCPUProbe(root string) *cpuProbe { return &cpuProbe{root: root} }

func (p *cpuProbe) Measure(ctx context.Context) ([]hardware.Device, error) {
	proc, err := procfs.NewFS(filepath.Join(p.root, "proc"))
	if err != nil {
		return nil, err
	}

	// Load is a difference, so the first call takes two samples.
	if p.last.at.IsZero() {
		p.model = cpuModel(p.root)
		if p.last, err = p.sample(proc); err != nil {
			return nil, err
		}
	}

	// Too short a sample would be all rounding.
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(shortestSample - time.Since(p.last.at)):
	}

	now, err := p.sample(proc)
	if err != nil {
		return nil, err
	}
	most, idle := now.since(p.last)
	p.last = now

	d := hardware.Device{Name: "cpu", Class: hardware.General, Model: p.model, Max: hundredths(most), Remaining: hundredths(idle)}
	if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil && memory.MemAvailableBytes != nil {
		d.MemoryTotal, d.MemoryFree = *memory.MemTotalBytes, *memory.MemAvailableBytes
	}
	return []hardware.Device{d}, nil
}

func cpuModel(root string) string {
	for line := range strings.Lines(optionalText(root, "proc/cpuinfo")) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (p *cpuProbe) sample(proc procfs.FS) (cpuSample, error) {
	stat, err := proc.Stat()
	if err != nil {
		return cpuSample{}, err
	}
	if len(stat.CPU) == 0 {
		return cpuSample{}, errors.New("/proc/stat lists no CPU")
	}
	groups := readControlGroups(p.root)
	return cpuSample{at: time.Now(), cpus: groups.cpuset().of(stat.CPU), quota: groups.quota()}, nil
}

// since returns the number of CPUs, and how many were idle since an earlier sample.
func (s cpuSample) since(earlier cpuSample) (most, idle float64) {
	for id, is := range s.cpus {
		was := earlier.cpus[id]
		// Stolen time is not ours to offer. Guest time is part of user time.
		busy := func(t procfs.CPUStat) float64 { return t.User + t.Nice + t.System + t.IRQ + t.SoftIRQ + t.Steal }
		worked, rested := max(busy(is)-busy(was), 0), max(is.Idle+is.Iowait-was.Idle-was.Iowait, 0)

		if worked == 0 {
			idle++
		} else {
			idle += rested / (worked + rested)
		}
	}

	most = float64(len(s.cpus))
	if q := s.quota; q.cpus > 0 {
		used := 0.0
		if q.group == earlier.quota.group {
			used = max(q.used-earlier.quota.used, 0) / s.at.Sub(earlier.at).Seconds()
		}
		most, idle = min(most, q.cpus), min(idle, q.cpus-used)
	}
	return most, idle
}
