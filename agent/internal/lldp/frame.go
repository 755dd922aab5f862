// Package lldp speaks IEEE 802.1AB: it advertises a node with its compute
// capacity, and keeps what the neighbours advertise.
package lldp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/mdlayher/ethernet"
	"github.com/mdlayher/lldp"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	maxText = 255  // octets of an ID, a name or a description
	maxPDU  = 1500 // octets that we send
	// maxListed bounds each list that is kept of a neighbour.
	maxListed = 32
)

// groups are the destinations of LLDP: the nearest bridge, which we send to,
// the nearest non-TPMR bridge and the nearest customer bridge.
var groups = [...]net.HardwareAddr{
	{0x01, 0x80, 0xc2, 0, 0, 0x0e},
	{0x01, 0x80, 0xc2, 0, 0, 0x03},
	{0x01, 0x80, 0xc2, 0, 0, 0x00},
}

// An ID is a chassis ID or a port ID as it is on the wire.
type ID struct {
	Subtype uint8
	Octets  string
}

// A ManagementAddress is where a system can be managed.
type ManagementAddress struct {
	// Family is IANA's number for the kind of address.
	Family uint8
	Octets string
	// Numbering says what kind of number Interface is.
	Numbering uint8
	Interface uint32
}

const numberingUnknown, numberingIfIndex = 1, 2

// An OrgTLV is an organisationally specific TLV.
type OrgTLV struct {
	compute.TLV
	Info string
}

// An Advertisement is the content of one LLDP frame. Its texts are as sent: they
// need cleaning before they are shown.
type Advertisement struct {
	Chassis, Port ID
	// TTL is in seconds. Zero withdraws the advertisement.
	TTL uint16

	PortDescription, SystemName, SystemDescription string
	Capabilities, EnabledCapabilities              uint16

	Management []ManagementAddress
	Org        []OrgTLV
}

// sameAs reports whether two advertisements say the same.
func (a *Advertisement) sameAs(b *Advertisement) bool {
	return a.Chassis == b.Chassis && a.Port == b.Port && a.TTL == b.TTL &&
		a.PortDescription == b.PortDescription && a.SystemName == b.SystemName &&
		a.SystemDescription == b.SystemDescription &&
		a.Capabilities == b.Capabilities && a.EnabledCapabilities == b.EnabledCapabilities &&
		slices.Equal(a.Management, b.Management) && slices.Equal(a.Org, b.Org)
}

// capacity returns what the first valid compute TLV says, or nil, and counts the
// invalid ones.
func (a *Advertisement) capacity(tlv compute.TLV) (found *compute.Capacity, invalid uint64) {
	for _, org := range a.Org {
		if org.TLV != tlv {
			continue
		}
		if c, err := compute.Decode([]byte(org.Info)); err != nil {
			invalid++
		} else if found == nil {
			found = &c
		}
	}
	return found, invalid
}

// Marshal returns the Ethernet frame. It cuts texts to the standard's length.
func (a *Advertisement) Marshal(source [6]byte) ([]byte, error) {
	pdu, err := (&lldp.Frame{
		ChassisID: &lldp.ChassisID{Subtype: lldp.ChassisIDSubtype(a.Chassis.Subtype), ID: []byte(a.Chassis.Octets)},
		PortID:    &lldp.PortID{Subtype: lldp.PortIDSubtype(a.Port.Subtype), ID: []byte(a.Port.Octets)},
		TTL:       time.Duration(a.TTL) * time.Second,
		Optional:  a.optional(),
	}).MarshalBinary()
	if err != nil {
		return nil, err
	}

	if len(pdu) > maxPDU {
		return nil, fmt.Errorf("an advertisement of %d octets does not fit a frame", len(pdu))
	}
	frame := ethernet.Frame{Destination: groups[0], Source: source[:], EtherType: lldp.EtherType, Payload: pdu}
	return frame.MarshalBinary()
}

func (a *Advertisement) optional() []*lldp.TLV {
	var tlvs []*lldp.TLV
	add := func(t lldp.TLVType, value []byte) {
		if len(value) > 0 {
			tlvs = append(tlvs, &lldp.TLV{Type: t, Length: uint16(len(value)), Value: value})
		}
	}

	add(lldp.TLVTypePortDescription, []byte(text.Truncate(a.PortDescription, maxText)))
	add(lldp.TLVTypeSystemName, []byte(text.Truncate(a.SystemName, maxText)))
	add(lldp.TLVTypeSystemDescription, []byte(text.Truncate(a.SystemDescription, maxText)))
	if a.Capabilities != 0 {
		add(lldp.TLVTypeSystemCapabilities, binary.BigEndian.AppendUint32(nil, uint32(a.Capabilities)<<16|uint32(a.EnabledCapabilities)))
	}

	for _, m := range a.Management {
		value := slices.Concat([]byte{byte(1 + len(m.Octets)), m.Family}, []byte(m.Octets), []byte{m.Numbering})
		add(lldp.TLVTypeManagementAddress, append(binary.BigEndian.AppendUint32(value, m.Interface), 0)) // no OID
	}
	for _, org := range a.Org {
		add(lldp.TLVTypeOrganizationSpecific, slices.Concat(org.OUI[:], []byte{org.Subtype}, []byte(org.Info)))
	}
	return tlvs
}

// errNotLLDP is the error for a frame of another protocol.
var errNotLLDP = errors.New("not an LLDP frame")

// skipped counts the TLVs of a frame that were not understood.
type skipped struct{ discarded, unrecognized uint64 }

// unmarshal reads an Ethernet frame.
func unmarshal(frame []byte, ours compute.TLV) (Advertisement, skipped, error) {
	var f ethernet.Frame
	if err := f.UnmarshalBinary(frame); err != nil {
		return Advertisement{}, skipped{}, err
	}
	if f.EtherType != lldp.EtherType {
		return Advertisement{}, skipped{}, errNotLLDP
	}
	return unmarshalPDU(f.Payload, ours)
}

// unmarshalPDU reads what follows the Ethernet header. A bad optional TLV is
// skipped; a bad mandatory one spoils the frame.
func unmarshalPDU(pdu []byte, ours compute.TLV) (Advertisement, skipped, error) {
	var f lldp.Frame
	if err := f.UnmarshalBinary(terminated(pdu)); err != nil {
		return Advertisement{}, skipped{}, fmt.Errorf("malformed LLDP frame: %w", err)
	}

	a := Advertisement{
		Chassis: ID{uint8(f.ChassisID.Subtype), string(f.ChassisID.ID)},
		Port:    ID{uint8(f.PortID.Subtype), string(f.PortID.ID)},
		TTL:     uint16(f.TTL / time.Second),
	}
	for _, id := range [...]ID{a.Chassis, a.Port} {
		if id.Octets == "" || len(id.Octets) > maxText {
			return Advertisement{}, skipped{}, fmt.Errorf("malformed LLDP frame: an ID of %d octets", len(id.Octets))
		}
	}

	var s skipped
	for _, tlv := range f.Optional {
		switch t := tlv.Type; {
		case t <= lldp.TLVTypeTTL:
			return Advertisement{}, skipped{}, fmt.Errorf("malformed LLDP frame: a second TLV of type %d", t)
		case t > lldp.TLVTypeManagementAddress && t < lldp.TLVTypeOrganizationSpecific:
			s.unrecognized++
		case !a.take(tlv, ours):
			s.discarded++
		case t == lldp.TLVTypeOrganizationSpecific && a.Org[len(a.Org)-1].TLV != ours:
			s.unrecognized++
		}
	}
	return a, s, nil
}

// terminated returns pdu up to its first End TLV, with a proper one in its place.
// The library reads padding as TLVs and demands an End TLV, which is optional.
func terminated(pdu []byte) []byte {
	end := 0
	for end+2 <= len(pdu) && lldp.TLVType(pdu[end]>>1) != lldp.TLVTypeEnd {
		end += 2 + int(binary.BigEndian.Uint16(pdu[end:])&lldp.TLVLengthMax)
	}
	if end > len(pdu) {
		return nil // the last TLV is cut short
	}
	return append(bytes.Clone(pdu[:end]), 0, 0)
}

// take stores an optional TLV, unless it is malformed, repeated or one too many.
func (a *Advertisement) take(tlv *lldp.TLV, ours compute.TLV) bool {
	v := tlv.Value
	switch tlv.Type {
	case lldp.TLVTypePortDescription:
		return takeText(&a.PortDescription, v)
	case lldp.TLVTypeSystemName:
		return takeText(&a.SystemName, v)
	case lldp.TLVTypeSystemDescription:
		return takeText(&a.SystemDescription, v)
	case lldp.TLVTypeSystemCapabilities:
		if len(v) < 4 || a.Capabilities != 0 {
			return false
		}
		a.Capabilities, a.EnabledCapabilities = binary.BigEndian.Uint16(v), binary.BigEndian.Uint16(v[2:])
		return true
	case lldp.TLVTypeManagementAddress:
		return a.takeManagement(v)
	default:
		return a.takeOrg(v, ours)
	}
}

func takeText(field *string, v []byte) bool {
	if *field != "" {
		return false
	}
	*field = text.Truncate(string(v), maxText)
	return true
}

func (a *Advertisement) takeManagement(v []byte) bool {
	// The first octet is the length of the family and the address together.
	if len(v) == 0 || v[0] < 2 || v[0] > 32 || len(v) < int(v[0])+6 || len(a.Management) == maxListed {
		return false
	}
	rest := v[1+v[0]:]
	a.Management = append(a.Management, ManagementAddress{
		Family: v[1], Octets: string(v[2 : 1+v[0]]),
		Numbering: rest[0], Interface: binary.BigEndian.Uint32(rest[1:]),
	})
	return true
}

func (a *Advertisement) takeOrg(v []byte, ours compute.TLV) bool {
	if len(v) < 4 {
		return false
	}
	org := OrgTLV{compute.TLV{OUI: [3]byte(v), Subtype: v[3]}, string(v[4:])}
	// A trunk port can list dozens of VLAN names before the compute TLV.
	if len(a.Org) >= maxListed && (org.TLV != ours || len(a.Org) > maxListed) {
		return false
	}
	a.Org = append(a.Org, org)
	return true
}
