// Package lldpid gives each LLDP chassis ID and port ID one text, whichever
// protocol brought it and however the device spelled it.
//
// A MAC is lower case with colons, a network address has its usual form, other
// printable text loses only its padding, and anything else is hexadecimal with colons.
// Every result is safe to show, and at most MaxLength bytes long.
package lldpid

import (
	"bytes"
	"encoding/hex"
	"net"
	"net/netip"
	"strings"

	"github.com/rackvane/rackvane/internal/text"
)

// MaxLength bounds the text of an ID.
const MaxLength = 255

// The subtypes of a chassis ID, numbered as in IEEE 802.1AB and LLDP-MIB.
const (
	ChassisComponent = iota + 1
	ChassisInterfaceAlias
	ChassisPortComponent
	ChassisMAC
	ChassisNetworkAddress
	ChassisInterfaceName
	ChassisLocal
)

// The subtypes of a port ID.
const (
	PortInterfaceAlias = iota + 1
	PortComponent
	PortMAC
	PortNetworkAddress
	PortInterfaceName
	PortAgentCircuitID
	PortLocal
)

// Unknown is the subtype of an ID whose source gave none. Six octets that are
// not printable then count as a MAC, since that is how binary is written.
const Unknown = 0

// Chassis returns the text of a chassis ID.
func Chassis(subtype int, id []byte) string {
	return format(id, subtype == ChassisMAC, subtype == ChassisNetworkAddress)
}

// Port returns the text of a port ID.
func Port(subtype int, id []byte) string {
	return format(id, subtype == PortMAC, subtype == PortNetworkAddress)
}

func format(id []byte, isMAC, isAddress bool) string {
	if isMAC && len(id) >= macSize && len(bytes.TrimRight(id, "\x00")) <= macSize {
		return net.HardwareAddr(id[:macSize]).String()
	}

	s := unpadded(id)
	// Under another subtype, twelve bare digits may be a serial number and
	// 1:2:3:4:5:6 a port, so only a MAC written in full counts as one.
	if mac, ok := MAC(s); ok && (isMAC || len(s) > 12 && digits(s) == 12) {
		return mac
	}
	if address, ok := networkAddress(id, s); isAddress && ok {
		return address
	}

	if s == "" || text.Clean(s) != s {
		s = net.HardwareAddr(id).String()
	}
	return text.Shorten(s, MaxLength)
}

const macSize = 6

// unpadded drops what devices put after a text: NULs, spaces and a line's end.
func unpadded(id []byte) string { return string(bytes.TrimRight(id, "\x00 \r\n")) }

// MAC returns the canonical text of a MAC in any usual spelling, such as
// 00-1B-21-0A-0B-0C, 001b.210a.0b0c, 001b21-0a0b0c, 0:1b:21:a:b:c or 0x001B210A0B0C.
func MAC(s string) (string, bool) {
	if IsMAC(s) {
		return s, true
	}

	s = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "0x")
	groups := []string{s}
	if i := strings.IndexAny(s, separators); i >= 0 {
		groups = strings.Split(s, s[i:i+1])
	}

	for i, group := range groups {
		if len(groups) == 6 && len(group) == 1 {
			groups[i] = "0" + group
		}
		if len(groups[i])*len(groups) != 12 || len(groups[i])%2 != 0 {
			return "", false
		}
	}

	mac, err := hex.DecodeString(strings.Join(groups, ""))
	if err != nil {
		return "", false
	}
	return net.HardwareAddr(mac).String(), true
}

// IsMAC reports whether the text of an ID is a MAC, other than the zeros that stand for none.
func IsMAC(id string) bool {
	const zeros = "00:00:00:00:00:00"
	if len(id) != len(zeros) || id == zeros {
		return false
	}

	for i := range len(id) {
		isDigit := '0' <= id[i] && id[i] <= '9' || 'a' <= id[i] && id[i] <= 'f'
		if isDigit == (zeros[i] == ':') || !isDigit && id[i] != ':' {
			return false
		}
	}
	return true
}

const separators = ":-. "

// digits counts what is not a separator in a MAC's text.
func digits(s string) int {
	n := 0
	for _, r := range strings.TrimPrefix(strings.ToLower(s), "0x") {
		if !strings.ContainsRune(separators, r) {
			n++
		}
	}
	return n
}

// networkAddress reads an address that follows its IANA family, as the standard
// asks, or that a device gave as text or without the family.
func networkAddress(id []byte, asText string) (string, bool) {
	if len(id) > 0 {
		if address, ok := Address(int(id[0]), id[1:]); ok {
			return address, true
		}
	}

	if ip, err := netip.ParseAddr(asText); err == nil {
		return ip.WithZone("").String(), true
	}
	if ip, ok := netip.AddrFromSlice(id); ok && (ip.Is4() || text.Clean(asText) != asText) {
		return ip.String(), true
	}
	return "", false
}

// The IANA address families that Address knows.
const (
	FamilyIPv4 = 1
	FamilyIPv6 = 2
	FamilyMAC  = 6
)

// Address returns the text of an IP or MAC address, given its IANA family, as
// in a management address.
func Address(family int, address []byte) (string, bool) {
	switch n := len(address); {
	case family == FamilyIPv4 && n == 4, family == FamilyIPv6 && n == 16:
		ip, _ := netip.AddrFromSlice(address)
		return ip.String(), true
	case family == FamilyMAC && n == macSize:
		return net.HardwareAddr(address).String(), true
	}
	return "", false
}
