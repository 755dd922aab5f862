// Package load simulates a machine's devices, and the work that comes and goes on them.
package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
)

const (
	gpuMemory = 80 << 30
	// jobOdds is the chance, at each measurement, that a job starts or ends on a device.
	jobOdds = 0.04
)

// A Shape is what a simulated machine has. The zero value is a switch.
type Shape struct {
	CPUs, GPUs, Accelerators int
	// FailedGPUs of the GPUs are at fault from the start.
	FailedGPUs int
}

// A Machine is a hardware.Probe whose load moves each time it is measured.
type Machine struct {
	random  *rand.Rand
	devices []hardware.Device
	failed  atomic.Int64
}

// New returns a machine whose load depends only on the seed.
func New(shape Shape, seed uint64) *Machine {
	m := &Machine{random: rand.New(rand.NewPCG(seed, 0))}
	m.FailGPUs(shape.FailedGPUs)

	if shape.CPUs > 0 {
		all := uint32(shape.CPUs) * compute.Unit
		m.devices = append(m.devices, hardware.Device{Name: "cpu", Class: hardware.General, Model: "Simulated CPU", Max: all, Remaining: all / 2})
	}

	for i := range shape.GPUs {
		gpu := m.whole(fmt.Sprint("gpu", i), hardware.Graphics, "Simulated GPU 80GB")
		gpu.MemoryTotal = gpuMemory
		m.devices = append(m.devices, gpu)
	}

	for i := range shape.Accelerators {
		m.devices = append(m.devices, m.whole(fmt.Sprint("accel", i), hardware.Dedicated, "Simulated NPU"))
	}
	return m
}

// whole returns a device that a job takes all of, or none.
func (m *Machine) whole(name string, class hardware.Class, model string) hardware.Device {
	return hardware.Device{Name: name, Class: class, Model: model, Max: compute.Unit, Remaining: compute.Unit * m.random.Uint32N(2)}
}

// FailGPUs puts the last n GPUs at fault, and mends the others. It may be called at any time.
func (m *Machine) FailGPUs(n int) { m.failed.Store(int64(n)) }

// Measure implements hardware.Probe.
func (m *Machine) Measure(context.Context) ([]hardware.Device, error) {
	for i := range m.devices {
		d := &m.devices[i]
		if d.Class == hardware.General {
			drift := (m.random.IntN(5) - 2) * compute.Unit
			d.Remaining = uint32(min(max(int(d.Remaining)+drift, 0), int(d.Max)))
		} else if m.random.Float64() < jobOdds {
			d.Remaining = d.Max - d.Remaining
		}
		d.MemoryFree = d.MemoryTotal * uint64(d.Remaining) / uint64(d.Max)
	}

	measured, failed := slices.Clone(m.devices), m.failed.Load()
	for i, d := range slices.Backward(measured) {
		if d.Class == hardware.Graphics && failed > 0 {
			measured[i].Fault = "simulated ECC errors"
			failed--
		}
	}
	return measured, nil
}
