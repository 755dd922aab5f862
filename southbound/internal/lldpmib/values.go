package lldpmib

import (
	"math"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/wire/snmpwire"
	"github.com/rackvane/rackvane/yang"
)

const zeroMAC = "00:00:00:00:00:00"

// texts keeps one copy of each text of a device. Its ports and neighbours repeat
// much, and the rows of a thousand devices stay in memory.
type texts map[string]*string

// share returns a leaf, which is absent if s is empty.
func (t texts) share(s string) *string {
	if t[s] == nil {
		t[s] = yang.Optional(s)
	}
	return t[s]
}

// number returns a value of any numeric type, or zero.
func number(v snmpwire.Value) uint32 {
	if v.Number > math.MaxUint32 {
		return 0
	}
	return uint32(v.Number)
}

// line returns text that is safe to show. What follows a NUL is padding, or the
// rest of the device's buffer.
func line(octets string) string {
	s, _, _ := strings.Cut(octets, "\x00")
	return text.Truncate(strings.TrimSpace(text.Clean(s)), yang.MaxText)
}

// macAddress returns a MAC given as octets or as text, or "" if there is none.
func macAddress(v snmpwire.Value) string {
	mac, ok := lldpid.MAC(lldpid.Port(lldpid.PortMAC, []byte(v.Octets)))
	if !ok || mac == zeroMAC {
		return ""
	}
	return mac
}

// capabilities turns BITS, which count from the top of the first octet, into the
// bits of an LLDP frame. It returns nil for anything that is not such a map.
// A few devices serve the frame's bits as a number.
func capabilities(octets string, number uint32) *uint32 {
	const defined = 1<<11 - 1
	if len(octets) == 0 && number == 0 || len(octets) > 4 {
		return nil
	}

	set := number
	for i := range len(octets) {
		set |= uint32(bits.Reverse8(octets[i])) << (8 * i)
	}
	if set > defined {
		return nil
	}
	return &set
}

// addressInIndex reads the end of an index: an address family, then an address.
func addressInIndex(index snmpwire.OID) netip.Addr {
	if len(index) < 2 || slices.Max(index) > math.MaxUint8 {
		return netip.Addr{}
	}

	size := map[uint32]int{lldpid.FamilyIPv4: 4, lldpid.FamilyIPv6: 16}[index[0]]
	var octets []byte
	for _, arc := range index[1:] {
		octets = append(octets, byte(arc))
	}
	if size == 0 {
		return netip.Addr{}
	}

	if len(octets) != size && int(octets[0]) == len(octets)-1 { // Some leave the length out.
		octets = octets[1:]
	}
	if ip, err := netip.ParseAddr(string(octets)); err == nil { // Some spell the address.
		return ip.WithZone("")
	}
	if len(octets) != size && len(octets) != size+1 { // Some count the family, and pad for it.
		return netip.Addr{}
	}
	ip, _ := netip.AddrFromSlice(octets[:size])
	return ip
}

// namesTLV reports whether the end of an index (OUI, subtype, ordinal) is that
// of tlv. The OUI is three arcs, those with their length before them, or one number.
func namesTLV(index snmpwire.OID, tlv compute.TLV) bool {
	a, b, c, subtype := uint32(tlv.OUI[0]), uint32(tlv.OUI[1]), uint32(tlv.OUI[2]), uint32(tlv.Subtype)
	for _, form := range []snmpwire.OID{{a, b, c, subtype}, {3, a, b, c, subtype}, {a<<16 | b<<8 | c, subtype}} {
		if len(index) == len(form)+1 && index.HasPrefix(form) {
			return true
		}
	}
	return false
}
