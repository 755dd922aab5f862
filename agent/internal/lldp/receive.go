package lldp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/mdlayher/ethernet"
)

// An envelope is how a frame came.
type envelope struct {
	// group is the destination's place in groups. Any other counts as the first.
	group int
	// tagged says that the frame had a VLAN ID, and not just a priority.
	tagged bool
}

const (
	// tagOffset is where an Ethernet header has its VLAN tag, of tagSize octets.
	tagOffset, tagSize = 12, 4
	vlanIDMask         = 0xfff
)

func envelopeOf(frame []byte) envelope {
	if len(frame) < tagOffset+tagSize {
		return envelope{}
	}

	group := slices.IndexFunc(groups[:], func(group net.HardwareAddr) bool { return bytes.HasPrefix(frame, group) })
	kind, tag := ethernet.EtherType(binary.BigEndian.Uint16(frame[tagOffset:])), binary.BigEndian.Uint16(frame[tagOffset+2:])
	return envelope{
		group:  max(group, 0),
		tagged: (kind == ethernet.EtherTypeVLAN || kind == ethernet.EtherTypeServiceVLAN) && tag&vlanIDMask != 0,
	}
}

// Receive implements hardware.Receiver.
func (e *engine) Receive(index int, frame []byte) {
	a, skipped, err := unmarshal(frame, e.config.TLV)
	if errors.Is(err, errNotLLDP) {
		return
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	p := e.ports[index]
	if p == nil || !p.Up {
		return
	}

	defer e.counted.raise()
	if err != nil {
		p.FramesInErrors++
		p.FramesDiscarded++
		return
	}

	p.FramesIn++
	p.TLVsDiscarded += skipped.discarded
	p.TLVsUnrecognized += skipped.unrecognized

	// A hairpin bridge port returns our own frames.
	if a.Chassis != e.config.chassisID() || a.Port != portID(p.Port) {
		e.learn(p, &a, envelopeOf(frame), time.Now())
	}
}

// learn takes an advertisement into the table of its group address.
//
// A tagged frame is from a switch that tags LLDP with its native VLAN, or has been
// tunnelled from further away. It counts only while the port hears nobody untagged.
func (e *engine) learn(p *port, a *Advertisement, came envelope, now time.Time) {
	key := a.key()
	known := p.neighbors[came.group][key]
	switch {
	case came.tagged && p.neighbors.hearsUntagged():
		return
	case a.TTL == 0:
		if known != nil {
			delete(p.neighbors[came.group], key)
			p.Deletes++
			e.changed.raise()
		}
		return
	case !came.tagged && !p.neighbors.hearsUntagged():
		if tunnelled := p.neighbors.remove(func(other *entry) bool { return other != known }); tunnelled > 0 {
			p.Deletes += tunnelled
			e.changed.raise()
		}
	}

	if known == nil {
		if known = e.insert(p, came.group, key, now); known == nil {
			return
		}
	}

	capacity, invalid := a.capacity(e.config.TLV)
	p.ComputeInvalid += invalid
	if !known.sameAs(a) {
		known.Neighbor = &Neighbor{Advertisement: *a, Index: known.Index, LocalIndex: p.Index, LocalName: p.Name, Capacity: capacity}
		e.changed.raise()
	}

	known.expires, known.tagged = now.Add(time.Duration(a.TTL)*time.Second), came.tagged
	if wake := earliest(e.wake, earliest(known.expires, p.schedule.due())); !wake.Equal(e.wake) {
		e.wake = wake
		e.replan.raise()
	}
}

// insert returns a new entry, or nil if the port has no room.
func (e *engine) insert(p *port, group int, key neighborKey, now time.Time) *entry {
	if p.neighbors.len() >= e.config.MaxNeighbors {
		if p.Drops == 0 {
			e.config.Log.Warn("a port has too many LLDP neighbours, so new ones are dropped; see lldp.max-neighbors", "port", p.Name)
		}
		p.Drops++
		p.FramesDiscarded++
		return nil
	}

	added := &entry{Neighbor: new(Neighbor)}
	if twin := p.neighbors.nearest(key); twin != nil {
		added.Index = twin.Index
	} else {
		added.Index = e.numbers.next()
	}

	p.neighbors.put(group, key, added)
	p.Inserts++
	p.schedule.startFast(now)
	return added
}
