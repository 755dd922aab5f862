package stdmib

import (
	"log/slog"
	"math"
	"net"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/machine/ifstat"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

// maxCounterAge lets one reading of the kernel serve a whole walk.
const maxCounterAge = time.Second

type port = *yang.ComputePort

// Interfaces returns IF-MIB's ifNumber, ifTable and ifXTable (RFC 2863), with a
// row for each of /compute/port, for one goroutine. Columns that need read are
// absent if it is nil.
func Interfaces(read ifstat.Reader, log *slog.Logger) []objects.Object {
	const ethernetCsmacd = 6
	k := &kernel{read: read, log: log}
	ifNumber := objects.Scalar(oid{1, 3, 6, 1, 2, 1, 2, 1}, func(s *mib.Snapshot) value {
		return snmpwire.Integer(int32(s.Len(yang.TableFor[port]())))
	})

	ifTable := view[port]{entry: oid{1, 3, 6, 1, 2, 1, 2, 2, 1}}.objects(columns[port]{
		1:  func(p port) value { return snmpwire.Integer(int32(p.GetIndex())) },
		2:  func(p port) value { return display(p.GetName()) },
		3:  always[port](snmpwire.Integer(ethernetCsmacd)),
		4:  k.column(func(i stats) value { return snmpwire.Integer(int32(i.MTU)) }),
		5:  k.column(func(i stats) value { return snmpwire.Gauge32(uint32(min(uint64(i.Megabits)*1e6, math.MaxUint32))) }),
		6:  func(p port) value { return snmpwire.Octets(macOctets(p.GetMac())) },
		7:  k.adminStatus,
		8:  func(p port) value { return upOrDown(p.GetUp()) },
		10: k.column(func(i stats) value { return snmpwire.Counter32(i.In.Octets) }),
		11: k.column(func(i stats) value { return snmpwire.Counter32(inUnicast(i)) }),
		13: k.column(func(i stats) value { return snmpwire.Counter32(i.In.Discards) }),
		14: k.column(func(i stats) value { return snmpwire.Counter32(i.In.Errors) }),
		16: k.column(func(i stats) value { return snmpwire.Counter32(i.Out.Octets) }),
		17: k.column(func(i stats) value { return snmpwire.Counter32(i.Out.Packets) }),
		19: k.column(func(i stats) value { return snmpwire.Counter32(i.Out.Discards) }),
		20: k.column(func(i stats) value { return snmpwire.Counter32(i.Out.Errors) }),
	})

	ifXTable := view[port]{entry: oid{1, 3, 6, 1, 2, 1, 31, 1, 1, 1}}.objects(columns[port]{
		1:  func(p port) value { return display(p.GetName()) },
		2:  k.column(func(i stats) value { return snmpwire.Counter32(i.InMulticast) }),
		6:  k.column(func(i stats) value { return snmpwire.Counter64(i.In.Octets) }),
		7:  k.column(func(i stats) value { return snmpwire.Counter64(inUnicast(i)) }),
		8:  k.column(func(i stats) value { return snmpwire.Counter64(i.InMulticast) }),
		10: k.column(func(i stats) value { return snmpwire.Counter64(i.Out.Octets) }),
		11: k.column(func(i stats) value { return snmpwire.Counter64(i.Out.Packets) }),
		14: always[port](snmpwire.Integer(2)), // ifLinkUpDownTrapEnable: disabled
		15: k.column(func(i stats) value { return snmpwire.Gauge32(i.Megabits) }),
		16: k.column(func(i stats) value { return snmpwire.Truth(i.Promiscuous) }),
		18: func(p port) value { return snmpwire.Octets(text.Truncate(p.GetAlias(), 64)) },
		19: always[port](snmpwire.TimeTicks(0)), // ifCounterDiscontinuityTime
	})

	return append(k.refreshing(slices.Concat(ifTable, ifXTable)), ifNumber)
}

// upOrDown gives up(1) or down(2).
func upOrDown(up bool) value { return snmpwire.Truth(up) }

// inUnicast includes broadcasts, which Linux does not count apart.
func inUnicast(i stats) uint64 { return i.In.Packets - min(i.In.Packets, i.InMulticast) }

// macOctets returns no octets for text that is not a MAC address.
func macOctets(s string) string {
	mac, _ := net.ParseMAC(s)
	return string(mac)
}

type stats = *ifstat.Interface

// A kernel reads the interfaces when they are asked for, and not too often.
type kernel struct {
	read       ifstat.Reader
	log        *slog.Logger
	readAt     time.Time
	interfaces map[uint32]stats
}

// refreshing makes a walk of each object start with a recent reading.
func (k *kernel) refreshing(all []objects.Object) []objects.Object {
	for i, object := range all {
		all[i].From = func(s *mib.Snapshot, from oid) objects.Instances {
			k.refresh()
			return object.From(s, from)
		}
	}
	return all
}

func (k *kernel) refresh() {
	if k.read == nil || time.Since(k.readAt) < maxCounterAge {
		return
	}
	interfaces, err := k.read()
	if err != nil {
		k.log.Warn("IF-MIB has no counters", "reason", err)
	}
	k.readAt, k.interfaces = time.Now(), interfaces
}

// find returns nil unless the port's index still belongs to the same interface.
func (k *kernel) find(p port) stats {
	if found := k.interfaces[p.GetIndex()]; found != nil && found.Name == p.GetName() {
		return found
	}
	return nil
}

func (k *kernel) adminStatus(p port) value {
	found := k.find(p)
	return upOrDown(p.GetUp() || found == nil || found.Enabled)
}

func (k *kernel) column(get func(stats) value) func(port) value {
	return func(p port) value {
		if found := k.find(p); found != nil {
			return get(found)
		}
		return value{}
	}
}
