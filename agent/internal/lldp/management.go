package lldp

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/sorting"
)

// maxAdvertised addresses leave room for a management network beside eight rails.
const maxAdvertised = 12

// A candidate is an address that a port might advertise.
type candidate struct {
	hardware.Address
	// pointToPoint is true for an address on a network of two, as on a routed rail.
	pointToPoint bool
	// inward is true for an address on a tunnel, or on a bridge for containers.
	inward bool
}

// withManagement gives each link the addresses to advertise on it. The machine cannot
// tell which network the collector may use, so it names each that could be that one.
func withManagement(links []link) []link {
	all := candidates(links)
	for i := range links {
		links[i].Management = advertisedOn(links[i].Index, all)
	}
	return links
}

// candidates returns the first address of each family on each link that is enabled.
func candidates(links []link) (all []candidate) {
	uplinked := map[int]bool{}
	for _, l := range links {
		if l.kind != "veth" && l.kind != "tun" {
			uplinked[l.master] = true
		}
	}

	for _, l := range links {
		inward := l.isTunnel() || l.kind == "bridge" && !uplinked[l.Index]
		for _, isFamily := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
			i := slices.IndexFunc(l.addresses, func(p netip.Prefix) bool { return isFamily(p.Addr()) })
			if i < 0 || !l.enabled {
				continue
			}

			prefix := l.addresses[i]
			hostBits := prefix.Addr().BitLen() - prefix.Bits()
			all = append(all, candidate{
				Address:      hardware.Address{IP: prefix.Addr(), Index: l.Index},
				pointToPoint: hostBits == 1 || hostBits == 2,
				inward:       inward,
			})
		}
	}
	return all
}

// advertisedOn returns a port's own addresses, and those of the machine's others that
// can be reached from afar. The likeliest come first, since some switches keep only
// one, and IPv4 before IPv6, for the sake of old managers.
func advertisedOn(port int, all []candidate) (addresses []hardware.Address) {
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b candidate) int {
		return cmp.Or(
			sorting.FalseFirst(a.inward, b.inward),
			sorting.FalseFirst(a.pointToPoint, b.pointToPoint),
			sorting.FalseFirst(a.IP.Is6(), b.IP.Is6()),
			sorting.FalseFirst(a.Index != port, b.Index != port),
		)
	})

	for i, c := range all {
		if i == 0 || c.Index == port || !c.inward && !c.pointToPoint && i < maxAdvertised {
			addresses = append(addresses, c.Address)
		}
	}
	return addresses
}

// managementOn returns the management addresses that are advertised on a port. A
// machine with no IP address gives its MAC, as the standard asks.
func (c *Config) managementOn(p hardware.Port) (all []ManagementAddress) {
	for _, address := range p.Management {
		if !c.Management.IsValid() || address.IP == c.Management {
			all = append(all, managementIP(address.IP, numberingIfIndex, address.Index))
		}
	}

	switch {
	case len(all) > 0:
		return all
	case c.Management.IsValid():
		return []ManagementAddress{managementIP(c.Management, numberingUnknown, 0)}
	}
	return []ManagementAddress{{Family: lldpid.FamilyMAC, Octets: string(c.Chassis[:]), Numbering: numberingUnknown}}
}

func managementIP(ip netip.Addr, numbering uint8, index int) ManagementAddress {
	m := ManagementAddress{Family: lldpid.FamilyIPv6, Octets: string(ip.AsSlice()), Numbering: numbering, Interface: uint32(index)}
	if ip.Is4() {
		m.Family = lldpid.FamilyIPv4
	}
	return m
}
