package stdmib

import (
	"math"
	"net"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound/internal/live"
	"github.com/rackvane/rackvane/northbound/internal/objects"
	"github.com/rackvane/rackvane/yang"
)

type (
	port     = *yang.ComputePort
	counters = *yang.ComputePortCounters
)

var (
	ifTableEntry  = oid{1, 3, 6, 1, 2, 1, 2, 2, 1}
	ifXTableEntry = oid{1, 3, 6, 1, 2, 1, 31, 1, 1, 1}
)

// Interfaces returns IF-MIB's ifNumber, ifTable and ifXTable (RFC 2863), with a row for
// each of /compute/port. started is when sysUpTime was zero.
func Interfaces(sampler live.Sampler, started time.Time) []objects.Object {
	ifNumber := objects.Scalar(oid{1, 3, 6, 1, 2, 1, 2, 1}, func(s *mib.Snapshot) value {
		return snmpwire.Integer(int32(s.Len(yang.TableFor[port]())))
	})
	return slices.Concat([]objects.Object{ifNumber}, portColumns(started), objects.Through(sampler.Counters, counterColumns(started)...))
}

func portColumns(started time.Time) []objects.Object {
	// measured leaves a column out for a port that has not been read, such as a simulated one.
	measured := func(get func(port) value) func(port) value {
		return func(p port) value {
			if p.Enabled == nil {
				return value{}
			}
			return get(p)
		}
	}

	ifTable := view[port]{entry: ifTableEntry}.objects(columns[port]{
		1: func(p port) value { return snmpwire.Integer(int32(p.GetIndex())) },
		2: func(p port) value { return display(p.GetName()) },
		3: ifType,
		4: measured(func(p port) value { return snmpwire.Integer(int32(p.GetMtu())) }),
		5: measured(func(p port) value { return snmpwire.Gauge32(uint32(min(uint64(p.GetSpeed())*1e6, math.MaxUint32))) }),
		6: func(p port) value { return snmpwire.Octets(macOctets(p.GetMac())) },
		7: func(p port) value { return upOrDown(p.GetUp() || p.Enabled == nil || p.GetEnabled()) },
		8: func(p port) value { return upOrDown(p.GetUp()) },
		9: measured(func(p port) value { return uptimeAt(p.GetLastChange(), started) }),
	})

	ifXTable := view[port]{entry: ifXTableEntry}.objects(columns[port]{
		1:  func(p port) value { return display(p.GetName()) },
		14: always[port](snmpwire.Integer(2)), // ifLinkUpDownTrapEnable: disabled
		15: measured(func(p port) value { return snmpwire.Gauge32(p.GetSpeed()) }),
		16: measured(func(p port) value { return snmpwire.Truth(p.GetPromiscuous()) }),
		18: func(p port) value { return snmpwire.Octets(text.Truncate(p.GetAlias(), 64)) },
	})
	return slices.Concat(ifTable, ifXTable)
}

func ifType(p port) value {
	const ethernetCsmacd, infiniband = 6, 199
	if p.RdmaState != nil {
		return snmpwire.Integer(infiniband)
	}
	return snmpwire.Integer(ethernetCsmacd)
}

func counterColumns(started time.Time) []objects.Object {
	inUnicast := func(c counters) (uint64, bool) { return unicast(c.InPackets, c.GetInMulticast()+c.GetInBroadcast()) }
	outUnicast := func(c counters) (uint64, bool) { return unicast(c.OutPackets, c.GetOutMulticast()+c.GetOutBroadcast()) }

	ifTable := view[counters]{entry: ifTableEntry}.objects(columns[counters]{
		10: as(snmpwire.Counter32, leaf("in-octets")),
		11: as(snmpwire.Counter32, inUnicast),
		13: as(snmpwire.Counter32, leaf("in-discards")),
		14: as(snmpwire.Counter32, leaf("in-errors")),
		16: as(snmpwire.Counter32, leaf("out-octets")),
		17: as(snmpwire.Counter32, outUnicast),
		19: as(snmpwire.Counter32, leaf("out-discards")),
		20: as(snmpwire.Counter32, leaf("out-errors")),
	})

	ifXTable := view[counters]{entry: ifXTableEntry}.objects(columns[counters]{
		2:  as(snmpwire.Counter32, leaf("in-multicast")),
		3:  as(snmpwire.Counter32, leaf("in-broadcast")),
		4:  as(snmpwire.Counter32, leaf("out-multicast")),
		5:  as(snmpwire.Counter32, leaf("out-broadcast")),
		6:  as(snmpwire.Counter64, leaf("in-octets")),
		7:  as(snmpwire.Counter64, inUnicast),
		8:  as(snmpwire.Counter64, leaf("in-multicast")),
		9:  as(snmpwire.Counter64, leaf("in-broadcast")),
		10: as(snmpwire.Counter64, leaf("out-octets")),
		11: as(snmpwire.Counter64, outUnicast),
		12: as(snmpwire.Counter64, leaf("out-multicast")),
		13: as(snmpwire.Counter64, leaf("out-broadcast")),
		19: func(c counters) value { return uptimeAt(c.GetDiscontinuity(), started) },
	})
	return slices.Concat(ifTable, ifXTable)
}

// A count is a number that a row of counters may have.
type count func(counters) (uint64, bool)

func leaf(name string) count {
	column := yang.ColumnFor[counters](name)
	return func(c counters) (uint64, bool) {
		v, known := column.Get(c)
		return v.Number, known
	}
}

func as(encode func(uint64) value, get count) func(counters) value {
	return func(c counters) value {
		if n, known := get(c); known {
			return encode(n)
		}
		return value{}
	}
}

// unicast includes whatever the port's driver does not count apart.
func unicast(packets *uint64, others uint64) (uint64, bool) {
	if packets == nil {
		return 0, false
	}
	return *packets - min(*packets, others), true
}

// upOrDown gives up(1) or down(2).
func upOrDown(up bool) value { return snmpwire.Truth(up) }

// macOctets returns no octets for text that is not a MAC address.
func macOctets(s string) string {
	mac, _ := net.ParseMAC(s)
	return string(mac)
}
