package lldpid

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/text"
)

func TestChassis(t *testing.T) {
	const mac = "00:1b:21:0a:0b:0c"
	for _, c := range []struct {
		subtype  int
		id, want string
	}{
		{ChassisMAC, "\x00\x1b\x21\x0a\x0b\x0c", mac},
		{ChassisMAC, "\x00\x1b\x21\x0a\x0b\x0c\x00\x00", mac},
		{ChassisMAC, "\x00\x1b\x21\x0a\x0b\x0c\x00\x01", mac + ":00:01"},
		{ChassisMAC, "00:1B:21:0A:0B:0C", mac},
		{ChassisMAC, "00-1B-21-0A-0B-0C\x00", mac},
		{ChassisMAC, "00 1B 21 0A 0B 0C ", mac},
		{ChassisMAC, "001b.210a.0b0c", mac},
		{ChassisMAC, "001b-210a-0b0c", mac},
		{ChassisMAC, "001b21-0a0b0c", mac},
		{ChassisMAC, "001B210A0B0C", mac},
		{ChassisMAC, "0x001B210A0B0C", mac},
		{ChassisMAC, "0:1b:21:a:b:c", mac},
		{ChassisMAC, "leaf01", "6c:65:61:66:30:31"},
		{ChassisMAC, "\x02\x00\x00\x00\x00\x00", "02:00:00:00:00:00"},
		{ChassisMAC, "not a MAC", "not a MAC"},
		{ChassisLocal, "00-1B-21-0A-0B-0C", mac},
		{ChassisLocal, "001B210A0B0C", "001B210A0B0C"},
		{ChassisLocal, "1:2:3:4:5:16", "1:2:3:4:5:16"},
		{ChassisLocal, "192.168.100.200", "192.168.100.200"},
		{ChassisLocal, "leaf01\x00", "leaf01"},
		{ChassisLocal, "leaf01   \x00", "leaf01"},
		{ChassisLocal, "leaf01\r\n", "leaf01"},
		{ChassisLocal, " ", "20"},
		{ChassisLocal, "Zürich 1", "Zürich 1"},
		{ChassisLocal, "\x1b[2J", "1b:5b:32:4a"},
		{ChassisLocal, "a\xff", "61:ff"},
		{ChassisLocal, "\x00", "00"},
		{Unknown, "\x00\x1b\x21\x0a\x0b\x0c", mac},
		{Unknown, "", ""},
		{ChassisNetworkAddress, "\x01\xc0\x00\x02\x00", "192.0.2.0"},
		{ChassisNetworkAddress, "\xc0\x00\x02\x01", "192.0.2.1"},
		{ChassisNetworkAddress, "\x02\x20\x01\x0d\xb8" + strings.Repeat("\x00", 11) + "\x01", "2001:db8::1"},
		{ChassisNetworkAddress, "2001:DB8:0::1", "2001:db8::1"},
		{ChassisNetworkAddress, "\x06\x00\x1b\x21\x0a\x0b\x0c", mac},
	} {
		if got := Chassis(c.subtype, []byte(c.id)); got != c.want {
			t.Errorf("subtype %d, %q: got %q, want %q", c.subtype, c.id, got, c.want)
		}
	}
}

func TestPortHasItsOwnSubtypes(t *testing.T) {
	for subtype, want := range map[int]string{PortMAC: "73:77:70:31:2f:31", PortInterfaceName: "swp1/1"} {
		if got := Port(subtype, []byte("swp1/1")); got != want {
			t.Errorf("subtype %d: got %q, want %q", subtype, got, want)
		}
	}
}

func TestManagementPutsRoutableAddressesFirst(t *testing.T) {
	var m Management
	if m.Add(netip.Addr{}); m.First() != nil || m.Others() != nil {
		t.Errorf("got %v", m)
	}
	for _, s := range strings.Fields("0.0.0.0 fe80::1%eth0 127.0.0.1 192.0.2.1 224.0.0.1 ::ffff:192.0.2.1 2001:db8::1") {
		m.Add(netip.MustParseAddr(s))
	}
	if got := *m.First() + "; " + *m.Others(); got != "192.0.2.1; 2001:db8::1 fe80::1 127.0.0.1" {
		t.Errorf("got %s", got)
	}
	for i := range byte(2 * maxManagement) {
		m.Add(netip.AddrFrom4([4]byte{198, 51, 100, i}))
	}
	if len(m) != maxManagement || !m[len(m)-1].IsGlobalUnicast() {
		t.Errorf("got %v", m)
	}
}

func FuzzChassis(f *testing.F) {
	f.Add(ChassisMAC, []byte("001b.210a.0b0c"))
	f.Add(ChassisNetworkAddress, []byte("fe80::1%\x1b"))
	f.Add(ChassisLocal, make([]byte, 255))
	f.Fuzz(func(t *testing.T, subtype int, id []byte) {
		got := Chassis(subtype, id)
		if text.Clean(got) != got || len(got) > MaxLength || (got == "") != (len(id) == 0) {
			t.Errorf("got %q", got)
		}
	})
}
