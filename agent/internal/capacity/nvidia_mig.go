package capacity

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

var (
	// A profile starts with its compute units: 3g.40gb has three, and 1c.3g.40gb one.
	sliceLine = pattern.New(`^\s+MIG ((\d{1,2})[cg]\S*)\s+Device\s+(\d{1,4}): \(UUID: ([^)]+)\)`)

	// Rows of the default table begin with the GPU, the GPU instance and the compute instance.
	instanceRow = pattern.New(`^\|\s+(\d+)\s+(\d{1,4})\s+(\d{1,4})\s+(\d{1,4})\s+\|(?:\s*\d+MiB\s*/\s*(\d{1,9})MiB)?`)
	processRow  = pattern.New(`^\|\s+(\d+)\s+(\d{1,4})\s+(\d{1,4})\s+\d+\s+[A-Z+]+\s`)
)

// isMIG goes by the slices where the driver does not tell the mode.
func (c *condition) isMIG() bool {
	if mode := c.record.flag(fieldMIG); mode != nil {
		return *mode
	}
	return len(c.slices) > 0
}

// listSlices renews the slices of those GPUs that may have some.
func (p *nvidiaProbe) listSlices(ctx context.Context, gpus []nvidiaGPU) {
	mayHaveSlices := func(gpu nvidiaGPU) bool {
		c := p.conditions[gpu.name]
		return c.isMIG() || c.record[fieldMIG] == ""
	}
	if !slices.ContainsFunc(gpus, mayHaveSlices) {
		return
	}

	output, err := p.run(ctx, "-L")
	listed := parseSlices(output)
	for _, gpu := range gpus {
		if err == nil || listed[gpu.index] != nil {
			p.conditions[gpu.name].slices = listed[gpu.index]
		}
	}
	p.instances = nil
}

// parseSlices reads the output of -L, and returns the slices by their GPUs' indices.
// Those of a GPU share all of it, by their compute units.
func parseSlices(output string) map[string][]hardware.Slice {
	all, index := map[string][]hardware.Slice{}, ""
	for line := range strings.Lines(output) {
		if heading := gpuHeading.FindStringSubmatch(line); heading != nil {
			index = heading[1]
		}
		if m := sliceLine.FindStringSubmatch(line); m != nil {
			all[index] = append(all[index], hardware.Slice{Profile: m[1], Share: max(1, *parseCount(m[2])), Index: *parseCount(m[3]), UUID: m[4]})
		}
	}

	for _, ofGPU := range all {
		var units, before uint32
		for _, s := range ofGPU {
			units += s.Share
		}
		for i, s := range ofGPU {
			ofGPU[i].Share = (before+s.Share)*compute.Unit/units - before*compute.Unit/units
			before += s.Share
		}
	}
	return all
}

// An instance is a slice as the default table has it, which alone tells where each process is.
type instance struct {
	gpu                                 string
	index, gpuInstance, computeInstance uint32
	mebibytes, processes                uint32
}

func parseInstances(output string) []instance {
	all := []instance{}
	for line := range strings.Lines(output) {
		if m := instanceRow.FindStringSubmatch(line); m != nil {
			all = append(all, instance{
				gpu: m[1], gpuInstance: *parseCount(m[2]), computeInstance: *parseCount(m[3]), index: *parseCount(m[4]),
				mebibytes: *cmp.Or(parseCount(m[5]), new(uint32)),
			})
		}

		m := processRow.FindStringSubmatch(line)
		for i, in := range all {
			if m != nil && in.gpu == m[1] && in.gpuInstance == *parseCount(m[2]) && in.computeInstance == *parseCount(m[3]) {
				all[i].processes++
			}
		}
	}
	return all
}

// readInstances runs the program only if the slices are new, or a process may be on one.
func (p *nvidiaProbe) readInstances(ctx context.Context, devices []hardware.Device) {
	isNeeded := func(d hardware.Device) bool { return d.MIG && (p.instances == nil || !isNone(d.Processes)) }
	if slices.ContainsFunc(devices, isNeeded) {
		output, _ := p.run(ctx)
		p.instances = parseInstances(output)
	}
}

func isNone(count *uint32) bool { return count != nil && *count == 0 }

// divide makes a GPU in MIG mode its slices. What remains of it is those that have no process.
func divide(d *hardware.Device, index string, listed []hardware.Slice, instances []instance) {
	var placed uint32
	d.Slices = slices.Clone(listed)
	for i := range d.Slices {
		s := &d.Slices[i]
		if at := slices.IndexFunc(instances, func(in instance) bool { return in.gpu == index && in.index == s.Index }); at >= 0 {
			in := instances[at]
			s.GPUInstance, s.ComputeInstance, s.Memory, s.Processes = &in.gpuInstance, &in.computeInstance, uint64(in.mebibytes)*mebibyte, &in.processes
			placed += in.processes
		}
	}

	d.Remaining, d.Note = 0, "in MIG mode: counted by its slices"
	for i := range d.Slices {
		s := &d.Slices[i]
		switch {
		case isNone(d.Processes):
			s.Processes = new(uint32)
		case d.Processes != nil && placed < *d.Processes:
			s.Processes, d.Note = nil, "in MIG mode, and the slices of its processes are not reported: counted as busy"
		}
		if isNone(s.Processes) {
			d.Remaining += s.Share
		}
	}
}
