package allocation

import "github.com/rackvane/rackvane/mib"

// SetDrain drains a device, or ends that. An eviction is an act on the grants
// that the device has now, and does not bear on any that is found later.
func (e *Engine) SetDrain(d Drain, present bool) error {
	old, was := e.drains[d.Device]
	evict := present && d.Evict
	switch {
	case was == present && (!present || old == d):
		return nil
	case (!was || evict) && len(e.devices[d.Device]) == 0:
		return mib.Refuse(mib.ErrInvalid, "unknown device %s; take a GUID from /pool/device", d.Device)
	}
	e.setDrain(d, present)

	action := "drain"
	switch {
	case !present:
		action = "undrain"
	case evict:
		action = "evict"
		e.evict(d.Device)
	}
	e.audit(Event{Action: action, Detail: "device " + d.Device})
	return nil
}

// evict marks grants for review to release, since they may be too many for one step.
func (e *Engine) evict(device string) {
	for _, x := range e.devices[device] {
		was := x.evicted
		if x.grant.live() {
			x.evicted = x.grant.Generation
			e.onUndo(func() { x.evicted = was })
		}
	}
}

// endEviction leaves a device merely drained, so that it can be evicted again.
func (e *Engine) endEviction(device string) {
	if e.drains[device].Evict {
		e.setDrain(Drain{Device: device}, true)
	}
}

func (e *Engine) setDrain(d Drain, present bool) {
	old, was := e.drains[d.Device]
	e.onUndo(func() { e.setDrain(Drain{Device: d.Device, Evict: old.Evict}, was) })

	delete(e.drains, d.Device)
	if present {
		e.drains[d.Device] = d
	}
	e.write(d, !present)

	for _, x := range e.devices[d.Device] {
		e.restock(x)
		e.touch(x)
	}
}
