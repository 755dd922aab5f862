package lldp

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

// machine makes a link of each "KIND ADDRESS...", numbered from 1. The kind "off" is
// a port that is shut down, and "member" one that belongs to the link before it.
func machine(described ...string) (links []link) {
	for i, description := range described {
		fields := strings.Fields(description)
		l := link{Port: hardware.Port{Index: i + 1}, ethernet: true, enabled: fields[0] != "off"}
		switch fields[0] {
		case "member":
			l.master = i
		case "port", "off":
		default:
			l.kind = fields[0]
		}

		for _, prefix := range fields[1:] {
			l.addresses = append(l.addresses, netip.MustParsePrefix(prefix))
		}
		links = append(links, l)
	}
	return links
}

func TestAddressesThatThePortAdvertises(t *testing.T) {
	for name, c := range map[string]struct {
		links []link // The port is the first.
		want  string
		lldpd string
	}{
		"no address": {links: machine("port", "off 192.0.2.9/24")},
		"one address": {
			links: machine("port", "port 2001:db8::2/64 192.0.2.2/24 192.0.2.3/24"),
			want:  "192.0.2.2 2001:db8::2",
		},
		"routed rails": {
			links: machine("port 10.0.0.2/31", "port 10.0.1.2/30", "port 192.0.2.2/24"),
			want:  "192.0.2.2 10.0.0.2",
			lldpd: "10.0.0.2,192.0.2.2",
		},
		"switched rails": {
			links: machine("port 10.0.0.2/24", "port 10.0.1.2/24", "bond 192.0.2.2/24"),
			want:  "10.0.0.2 10.0.1.2 192.0.2.2",
			lldpd: "10.0.0.2,10.0.1.2,192.0.2.2",
		},
		"only rails": {links: machine("port", "port 10.0.0.2/31", "port 10.0.1.2/31"), want: "10.0.0.2"},
		"containers": {
			links: machine("port", "bridge 172.17.0.1/16", "vxlan 10.244.0.0/32", "bridge 192.0.2.2/24", "member"),
			want:  "192.0.2.2",
			lldpd: "172.17.0.1,192.0.2.2",
		},
	} {
		var got []string
		for _, address := range withManagement(c.links)[0].Management {
			got = append(got, address.IP.String())
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}

		if pattern := new(Config).managementPattern(c.links); strings.TrimSuffix(pattern, ourPattern) != c.lldpd {
			t.Errorf("%s: lldpd's pattern is %q, want %q", name, pattern, c.lldpd)
		}
	}
}

func TestTheLongestAdvertisementFitsAFrame(t *testing.T) {
	var described []string
	for i := range 40 {
		described = append(described, fmt.Sprintf("port 2001:db8:%x::1/64", i))
	}
	port := withManagement(machine(append(described, "port 10.0.0.2/31 2001:db8:ff::2/127")...))[40].Port

	c, long := testConfig(1), strings.Repeat("x", maxText)
	c.SystemName, c.SystemDescription, port.Alias, port.Name = long, long, long, long[:15]
	a := c.advertisement(port)
	a.Org = []OrgTLV{{TLV: c.TLV, Info: long[:16]}}
	if _, err := a.Marshal(port.MAC); err != nil {
		t.Error(err)
	}
}

func TestAStatedManagementAddressIsTheOnlyOne(t *testing.T) {
	c, links := testConfig(1), withManagement(machine("port 10.0.0.2/31", "port 192.0.2.1/24"))
	check := func(p hardware.Port, want ManagementAddress) {
		t.Helper()
		if got := c.managementOn(p); !slices.Equal(got, []ManagementAddress{want}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	check(hardware.Port{}, ManagementAddress{Family: 6, Octets: "\x02\x00\x00\x00\x00\x01", Numbering: numberingUnknown})

	c.Management = netip.MustParseAddr("192.0.2.1")
	check(links[0].Port, ManagementAddress{Family: 1, Octets: "\xc0\x00\x02\x01", Numbering: numberingIfIndex, Interface: 2})
	if got := c.managementPattern(links); got != "192.0.2.1"+ourPattern {
		t.Errorf("lldpd's pattern is %q", got)
	}

	c.Management = netip.MustParseAddr("192.0.2.9")
	check(links[0].Port, ManagementAddress{Family: 1, Octets: "\xc0\x00\x02\x09", Numbering: numberingUnknown})
}
