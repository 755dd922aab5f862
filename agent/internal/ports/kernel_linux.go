package ports

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"

	"github.com/mdlayher/netlink"
	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/agent/internal/rtnl"
	"github.com/rackvane/rackvane/yang"
)

// A kernel reads ports from netlink, their drivers and sysfs. None of it needs a privilege.
type kernel struct {
	roce roce
	// speeds spares the NICs' firmware a question whose answer changes only with the carrier.
	speeds map[session]uint32
}

// A session is the time for which one port has carrier.
type session struct {
	index          uint32
	carrierChanges uint64
}

func newKernel(sysfs string, log *slog.Logger) machine {
	return &kernel{roce: roce{sysfs: sysfs, log: log}}
}

func (*kernel) watch(changed func()) (func(), error) { return rtnl.Watch(changed) }

func (k *kernel) read(wanted map[uint32]string) ([]reading, error) {
	messages, err := rtnl.Links()
	if err != nil {
		return nil, err
	}
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return nil, fmt.Errorf("reach the NICs' drivers: %w", err)
	}
	defer tool.Close()

	var readings []reading
	byName, speeds := make(map[string]*yang.ComputePortCounters, len(wanted)), make(map[session]uint32, len(wanted))
	for _, m := range messages {
		l, err := parseLink(m.Data)
		if err != nil {
			return nil, fmt.Errorf("read a network interface: %w", err)
		}

		// A dump that races with a change can list a link twice.
		name := l.counters.GetName()
		if wanted[l.counters.GetIndex()] != name || byName[name] != nil {
			continue
		}

		if l.up {
			now := session{index: l.counters.GetIndex(), carrierChanges: l.counters.GetCarrierChanges()}
			l.speed = k.speeds[now]
			if l.speed == 0 {
				l.speed = speedOf(tool, name)
			}
			speeds[now] = l.speed
		}
		if !l.virtual {
			addDriverCounters(tool, l.counters)
		}
		readings, byName[name] = append(readings, l.reading), l.counters
	}

	k.speeds = speeds
	k.roce.addTo(byName)
	return readings, nil
}

// A link is what netlink says of an interface.
type link struct {
	reading
	up, virtual bool
}

// parseLink reads a struct ifinfomsg and its attributes.
func parseLink(b []byte) (link, error) {
	if len(b) < unix.SizeofIfInfomsg {
		return link{}, errors.New("short message")
	}

	flags := binary.NativeEndian.Uint32(b[8:])
	l := link{up: rtnl.HasCarrier(flags)}
	l.enabled = flags&unix.IFF_UP != 0
	l.counters = &yang.ComputePortCounters{Index: new(binary.NativeEndian.Uint32(b[4:]))}

	attributes, err := netlink.NewAttributeDecoder(b[unix.SizeofIfInfomsg:])
	if err != nil {
		return link{}, err
	}

	for attributes.Next() {
		switch attributes.Type() {
		case unix.IFLA_IFNAME:
			l.counters.Name = new(attributes.String())
		case unix.IFLA_MTU:
			l.mtu = attributes.Uint32()
		case unix.IFLA_PROMISCUITY:
			l.promiscuous = attributes.Uint32() > 0
		case unix.IFLA_CARRIER_CHANGES:
			l.counters.CarrierChanges = new(uint64(attributes.Uint32()))
		case unix.IFLA_STATS64:
			attributes.Do(l.parseStatistics)
		case unix.IFLA_LINKINFO:
			attributes.Nested(l.parseKind)
		}
	}
	return l, attributes.Err()
}

// parseKind notes the kind, which only virtual devices have. A bond's member has the attribute that holds it too.
func (l *link) parseKind(info *netlink.AttributeDecoder) error {
	for info.Next() {
		l.virtual = l.virtual || info.Type() == unix.IFLA_INFO_KIND
	}
	return nil
}

// parseStatistics reads a struct rtnl_link_stats64.
func (l *link) parseStatistics(b []byte) error {
	const (
		rxPackets, txPackets, rxBytes, txBytes   = 0, 1, 2, 3
		rxErrors, txErrors, rxDropped, txDropped = 4, 5, 6, 7
		multicast, rxCRCErrors, rxMissedErrors   = 8, 12, 15
	)
	s := new([rxMissedErrors + 1]uint64)
	if _, err := binary.Decode(b, binary.NativeEndian, s[:]); err != nil {
		return err
	}

	// What a NIC missed for want of buffers is dropped too, as /proc/net/dev has it.
	s[rxDropped] += s[rxMissedErrors]

	c := l.counters
	c.InPackets, c.InOctets, c.InErrors, c.InDiscards = &s[rxPackets], &s[rxBytes], &s[rxErrors], &s[rxDropped]
	c.OutPackets, c.OutOctets, c.OutErrors, c.OutDiscards = &s[txPackets], &s[txBytes], &s[txErrors], &s[txDropped]
	c.InMulticast, c.CrcErrors = &s[multicast], &s[rxCRCErrors]
	return nil
}

// speedOf returns megabits a second, or zero if the driver does not say.
func speedOf(tool *ethtool.Ethtool, name string) uint32 {
	speed, err := tool.CmdGet(new(ethtool.EthtoolCmd), name)
	if err != nil || speed == math.MaxUint32 {
		return 0
	}
	return speed
}

// driverBuffers are over a megabyte, of which a driver fills a small part. Outside
// the heap, the rest is never touched.
var driverBuffers struct {
	sync.Mutex
	names  ethtool.EthtoolGStrings
	values ethtool.EthtoolStats
}

func addDriverCounters(tool *ethtool.Ethtool, row *yang.ComputePortCounters) {
	driverBuffers.Lock()
	defer driverBuffers.Unlock()

	named, err := tool.StatsWithBuffer(row.GetName(), &driverBuffers.names, &driverBuffers.values)
	switch {
	case err == nil:
		statistics(named).addTo(row)
	case !errors.Is(err, unix.EOPNOTSUPP):
		forgetTraffic(row)
	}
}
