package backend

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/agent/internal/capacity"
	machine "github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/text"
)

// A gpuDevice lends the measured NVIDIA GPUs, each whole or as its MIG slices.
type gpuDevice struct {
	books *Books
	log   *slog.Logger
}

// A gpu is one entity.
type gpu struct {
	part
	name, uuid string
}

func gpusIn(reading capacity.Reading) (gpus []gpu) {
	for _, d := range reading.Devices {
		if d.Class != machine.Graphics || !strings.HasPrefix(d.UUID, "GPU-") {
			continue
		}

		if !d.MIG {
			gpus = append(gpus, gpu{part: part{Device: d}, name: d.Name, uuid: d.UUID})
		}
		for i, s := range d.Slices {
			gpus = append(gpus, gpu{part: part{Device: d, slice: &d.Slices[i]}, name: fmt.Sprintf("%s/%d", d.Name, s.Index), uuid: s.UUID})
		}
	}
	return gpus
}

func (g gpu) entity() Entity {
	e := Entity{Name: g.name, Kind: "ai", Model: g.Model, Size: g.MemoryTotal, Identity: text.Digest("gpu", g.uuid)}
	if g.slice != nil {
		e.Model, e.Size = g.Model+" MIG "+g.slice.Profile, g.slice.Memory
	}
	if !gpuUUID.MatchString(g.uuid) {
		e.Fault = "its UUID is of a form that CDI cannot name; upgrade the driver"
	}
	return e
}

func (d gpuDevice) named(entity string) (gpu, error) {
	gpus := gpusIn(d.books.meter.Reading())
	i := slices.IndexFunc(gpus, func(g gpu) bool { return g.name == entity })
	if i < 0 {
		return gpu{}, fmt.Errorf("nvidia-smi no longer lists %s", entity)
	}
	return gpus[i], nil
}

func (d gpuDevice) measuredAs(entity string) []string {
	if g, err := d.named(entity); err == nil {
		return []string{g.uuid}
	}
	return nil
}

func (d gpuDevice) enumerate(ctx context.Context, claims *claims) (Inventory, error) {
	reading, err := d.books.reading(ctx)
	if err != nil {
		return Inventory{}, err
	}
	if !slices.ContainsFunc(reading.Devices, func(d machine.Device) bool { return strings.HasPrefix(d.UUID, "GPU-") }) {
		return Inventory{}, errors.New("no NVIDIA GPU is measured; check that nvidia-smi works, and that compute.graphics is not stated")
	}

	// A process keeps a GPU for as long as it likes.
	inventory, uuids := Inventory{SameMachine: true, CutsOff: false}, map[string]string{}
	for _, g := range gpusIn(reading) {
		inventory.Entities, uuids[g.name] = append(inventory.Entities, g.entity()), g.uuid
	}

	claims.examine(inventory.Entities, func(e *Entity, c claim) error {
		if c.Grant != "" && c.Identity != uuids[e.Name] {
			return notGranted(e.Name)
		}
		return nil
	})
	return inventory, nil
}

func (d gpuDevice) inspect(entity string) (string, error) {
	g, err := d.named(entity)
	return g.uuid, err
}

func (d gpuDevice) identify(g Grant, _ claim) (string, error) { return d.inspect(g.Entity) }

func (d gpuDevice) admit(ctx context.Context, g Grant, uuid string) (string, error) {
	if _, err := d.books.reading(ctx); err != nil {
		return "", err
	}
	granted, err := d.named(g.Entity)
	if err != nil {
		return "", err
	}
	if granted.uuid != uuid {
		return "", notGranted(g.Entity)
	}

	h := gpuHandle{UUID: uuid, Seal: g.seal(), Minor: granted.Minor}
	if granted.slice != nil {
		h.GPUInstance, h.ComputeInstance = granted.slice.GPUInstance, granted.slice.ComputeInstance
	}
	return h.encode()
}

// reclaim fails for as long as a process is left, and so is tried again.
func (d gpuDevice) reclaim(ctx context.Context, g Grant, c claim) error {
	if c.Unexported {
		return nil
	}

	reading, err := d.books.meter.Refresh(ctx)
	if err != nil {
		return err
	}
	p, isMeasured := find(reading, c.Identity)
	if !isMeasured {
		return nil
	}

	if err := p.outage(reading); err != nil {
		return err
	}
	if count := p.processes(); count != nil && *count > 0 {
		return fmt.Errorf("%s; it is free once none is left", inUseBy(*count))
	}
	if p.MIG { // A reset would take all its slices.
		return nil
	}

	if err := d.books.meter.Reset(ctx, c.Identity); err != nil {
		d.log.Warn("the reset of a released GPU did not succeed", "gpu", g.Entity, "error", err)
	}
	_, err = d.books.meter.Refresh(ctx)
	return err
}
