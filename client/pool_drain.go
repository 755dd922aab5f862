package client

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Drain keeps new grants off a device. With Evict it waits until the device has none left.
func (c *Client) Drain(ctx context.Context, request api.PoolDrain, wait Wait) (*api.PoolOutcome, error) {
	if request.Evict && request.Undo {
		return nil, answer.Errorf(api.ErrInvalid, "`evict` and `undo` exclude each other; give one")
	}

	before, err := c.readPool(ctx, yang.TableFor[*yang.PoolDevice]())
	if err != nil {
		return nil, err
	}
	device, err := findDevice(before, request.Device)
	if err != nil {
		return nil, err
	}
	name := device.GetNode() + "/" + device.GetName()
	drain := &yang.PoolDrain{Device: device.Guid, Evict: &request.Evict}

	if request.Undo {
		if err := c.write(ctx, mib.Remove.Op(drain)); err != nil {
			return nil, err
		}
		return &api.PoolOutcome{Summary: "Device " + name + " is back in use", Entities: []api.Entity{}}, nil
	}

	if err := c.write(ctx, mib.Overwrite.Op(drain)); err != nil {
		return nil, err
	}
	return c.await(ctx, wait, before, func(s *mib.Snapshot) (_ *api.PoolOutcome, done bool, _ error) {
		held := answer.Entities(s, func(e *yang.PoolEntity) bool { return e.GetDeviceGuid() == device.GetGuid() && e.Request != nil })
		summary := fmt.Sprintf("Device %s gets no new grants, and has %s left", name, text.Counted(len(held), "grant"))
		return &api.PoolOutcome{Summary: summary, Entities: held}, !request.Evict || len(held) == 0, nil
	})
}

// findDevice returns the one device that a NAME, a NODE/NAME or a GUID stands for.
func findDevice(s *mib.Snapshot, name string) (*yang.PoolDevice, error) {
	found, gaps := devicesNamed(s, name), poolgap.In(s)
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, answer.Errorf(api.ErrAmbiguous, "%d devices are named %q; give NODE/NAME or a GUID, such as %s/%s or %s",
			len(found), name, found[0].GetNode(), found[0].GetName(), found[0].GetGuid())
	case len(gaps) > 0:
		return nil, answer.Errorf(api.ErrNotReady, "no device %q is in view, and %v", name, gaps[0])
	}
	return nil, answer.Errorf(api.ErrNotFound, "unknown device %q; 'rackvane pool list' shows them", name)
}

func devicesNamed(s *mib.Snapshot, name string) []*yang.PoolDevice {
	devices := slices.Collect(mib.All[*yang.PoolDevice](s))

	// A node's name is resolved among all lenders, so that a device that one lacks is
	// never taken from another of a similar name.
	var lenders names.Index[string]
	for _, d := range devices {
		lenders.Put(d.GetNode(), d.GetNode(), d.GetNode())
	}

	return slices.DeleteFunc(devices, func(d *yang.PoolDevice) bool {
		node, hasNode := strings.CutSuffix(name, "/"+d.GetName())
		onNode := hasNode && slices.Contains(lenders.Matches(node), d.GetNode())
		return !onNode && name != d.GetName() && !strings.EqualFold(name, d.GetGuid())
	})
}
