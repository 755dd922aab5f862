package lldp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/agent/internal/rtnl"
)

// listLinks asks the kernel for its network interfaces, by index.
func listLinks() ([]link, error) {
	linkMessages, linkErr := rtnl.Links()
	addressMessages, addressErr := rtnl.Addresses()
	if err := cmp.Or(linkErr, addressErr); err != nil {
		return nil, err
	}

	addresses := map[int][]netip.Prefix{}
	for _, m := range addressMessages {
		if index, address := parseAddress(m.Data); address.Addr().IsGlobalUnicast() {
			addresses[index] = append(addresses[index], address)
		}
	}

	var links []link
	for _, m := range linkMessages {
		l, err := parseLink(m.Data)
		if err != nil {
			return nil, fmt.Errorf("read a network interface: %w", err)
		}
		l.addresses = addresses[l.Index]
		links = append(links, l)
	}

	slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.Index, b.Index) })
	// A dump that races with a change can list a link twice.
	links = slices.CompactFunc(links, func(a, b link) bool { return a.Index == b.Index })
	return withLayers(withManagement(links)), nil
}

// parseLink reads a struct ifinfomsg and its attributes.
func parseLink(b []byte) (link, error) {
	if len(b) < unix.SizeofIfInfomsg {
		return link{}, errors.New("short message")
	}

	flags := binary.NativeEndian.Uint32(b[8:])
	l := link{ethernet: binary.NativeEndian.Uint16(b[2:]) == unix.ARPHRD_ETHER, enabled: flags&unix.IFF_UP != 0}
	l.Index, l.Up = int(binary.NativeEndian.Uint32(b[4:])), rtnl.HasCarrier(flags)

	attributes, err := netlink.NewAttributeDecoder(b[unix.SizeofIfInfomsg:])
	if err != nil {
		return link{}, err
	}

	elsewhere := false
	for attributes.Next() {
		switch attributes.Type() {
		case unix.IFLA_IFNAME:
			l.Name = attributes.String()
		case unix.IFLA_IFALIAS:
			l.Alias = attributes.String()
		case unix.IFLA_ADDRESS:
			copy(l.MAC[:], attributes.Bytes())
		case unix.IFLA_PERM_ADDRESS:
			copy(l.Permanent[:], attributes.Bytes())
		case unix.IFLA_MASTER:
			l.master = int(attributes.Uint32())
		case unix.IFLA_CARRIER_CHANGES:
			l.CarrierChanges = attributes.Uint32()
		case unix.IFLA_LINKINFO:
			attributes.Nested(l.parseKinds)
		case unix.IFLA_LINK:
			l.lower = int(attributes.Uint32())
		case unix.IFLA_LINK_NETNSID:
			elsewhere = true
		case unix.IFLA_AF_SPEC:
			attributes.Nested(l.parseFamilies)
		}
	}

	if elsewhere {
		l.lower = 0
	}
	return l, attributes.Err()
}

// parseFamilies reads net.ipv4.conf.NAME.forwarding, the first of IPv4's settings.
func (l *link) parseFamilies(families *netlink.AttributeDecoder) error {
	for families.Next() {
		if families.Type() != unix.AF_INET {
			continue
		}

		families.Nested(func(inet *netlink.AttributeDecoder) error {
			for inet.Next() {
				if settings := inet.Bytes(); inet.Type() == unix.IFLA_INET_CONF && len(settings) >= 4 {
					l.forwards = binary.NativeEndian.Uint32(settings) != 0
				}
			}
			return nil
		})
	}
	return nil
}

func (l *link) parseKinds(info *netlink.AttributeDecoder) error {
	for info.Next() {
		switch info.Type() {
		case unix.IFLA_INFO_KIND:
			l.kind = info.String()
		case unix.IFLA_INFO_SLAVE_KIND:
			l.masterKind = info.String()
		}
	}
	return nil
}

// parseAddress reads a struct ifaddrmsg and its attributes. The address is
// invalid unless it is global and meant to last.
func parseAddress(b []byte) (index int, _ netip.Prefix) {
	const fleeting = unix.IFA_F_TEMPORARY | unix.IFA_F_DEPRECATED | unix.IFA_F_TENTATIVE
	if len(b) < unix.SizeofIfAddrmsg || b[2]&fleeting != 0 || b[3] != unix.RT_SCOPE_UNIVERSE {
		return 0, netip.Prefix{}
	}

	var address netip.Addr
	attributes, err := netlink.NewAttributeDecoder(b[unix.SizeofIfAddrmsg:])
	for err == nil && attributes.Next() {
		// Where there is an IFA_LOCAL, IFA_ADDRESS may be the peer's.
		if t := attributes.Type(); t == unix.IFA_LOCAL || t == unix.IFA_ADDRESS && !address.IsValid() {
			address, _ = netip.AddrFromSlice(attributes.Bytes())
		}
	}
	return int(binary.NativeEndian.Uint32(b[4:])), netip.PrefixFrom(address, int(b[1]))
}

// watchLinks raises changed whenever a link or an address may have changed,
// until stop is called.
func watchLinks(changed signal) (stop func(), err error) { return rtnl.Watch(changed.raise) }
