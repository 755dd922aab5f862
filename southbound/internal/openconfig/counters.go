package openconfig

import (
	"cmp"
	"time"

	"github.com/rackvane/rackvane/internal/domain/portrate"
	"github.com/rackvane/rackvane/yang"
)

// A meter follows one port, since a device sends each port's sample in its own time.
type meter struct {
	portrate.Meter
	last mark

	// Each has one row, or none for a port without counters.
	counters []*yang.ComputePortCounters
	rates    []*yang.ComputePortRates
}

// A mark tells one sample of a port from the next.
type mark struct {
	index          uint32
	iface, qos     *node
	ifaceAt, qosAt time.Duration
	lastClear      string
}

// read takes the port's counters once both of their subscriptions have renewed them.
func (m *meter) read(p *port, row *yang.ComputePort, now time.Time) {
	if p.iface == nil {
		*m = meter{Meter: portrate.Meter{Period: m.Period}}
		return
	}

	next := mark{
		index: p.index, iface: p.iface, qos: p.qos, ifaceAt: p.iface.lastSeen(), qosAt: p.qos.lastSeen(),
		lastClear: p.iface.leaf("state", "counters", "last-clear"),
	}
	ifaceRenewed := next.iface != m.last.iface || next.ifaceAt != m.last.ifaceAt
	qosRenewed := next.qos == nil || next.qos != m.last.qos || next.qosAt != m.last.qosAt
	if next.index == m.last.index && (!ifaceRenewed || !qosRenewed) {
		return
	}

	m.counters, m.rates = m.Read(now, []portrate.Sample{{
		Counters:   p.counters(row),
		Up:         row.Up,
		LastChange: uint64(row.GetLastChange()),
		Restarted:  next.lastClear != m.last.lastClear || (next.qos == nil) != (m.last.qos == nil), // Sums gain or lose a part.
	}})
	m.last = next
}

func (p *port) counters(row *yang.ComputePort) *yang.ComputePortCounters {
	own, ethernet := p.iface.at("state", "counters"), p.iface.at("ethernet", "state", "counters")
	return &yang.ComputePortCounters{
		Index:          row.Index,
		Name:           row.Name,
		CarrierChanges: cmp.Or(own.number("link-transitions"), own.number("carrier-transitions")),
		InOctets:       own.number("in-octets"),
		OutOctets:      own.number("out-octets"),
		InPackets:      own.number("in-pkts"),
		OutPackets:     own.number("out-pkts"),
		InDiscards:     own.number("in-discards"),
		OutDiscards:    own.number("out-discards"),
		InErrors:       own.number("in-errors"),
		OutErrors:      own.number("out-errors"),
		CrcErrors:      cmp.Or(ethernet.number("in-crc-errors"), own.number("in-fcs-errors")),
		SymbolErrors:   ethernet.number("in-symbol-error"),
		InPauses:       portrate.Sum(ethernet.number("in-mac-pause-frames"), p.qos.sum("state", "counters", "in-pause-pkts")),
		OutPauses:      portrate.Sum(ethernet.number("out-mac-pause-frames"), p.qos.sum("state", "counters", "out-pause-pkts")),
		EcnMarked:      cmp.Or(own.number("ecn-marked-pkts"), p.qos.at("output", "queues").sum("state", "ecn-marked-pkts")),
	}
}
