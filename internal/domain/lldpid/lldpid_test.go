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
		{subtype: ChassisMAC, id: "\x00\x1b\x21\x0a\x0b\x0c", want: mac},
		{subtype: ChassisMAC, id: "\x00\x1b\x21\x0a\x0b\x0c\x00\x00", want: mac},
		{subtype: ChassisMAC, id: "\x00\x1b\x21\x0a\x0b\x0c\x00\x01", want: mac + ":00:01"},
		{subtype: ChassisMAC, id: "00:1B:21:0A:0B:0C", want: mac},
		{subtype: ChassisMAC, id: "00-1B-21-0A-0B-0C\x00", want: mac},
		{subtype: ChassisMAC, id: "00 1B 21 0A 0B 0C ", want: mac},
		{subtype: ChassisMAC, id: "001b.210a.0b0c", want: mac},
		{subtype: ChassisMAC, id: "001b-210a-0b0c", want: mac},
		{subtype: ChassisMAC, id: "001b21-0a0b0c", want: mac},
		{subtype: ChassisMAC, id: "001B210A0B0C", want: mac},
		{subtype: ChassisMAC, id: "0x001B210A0B0C", want: mac},
		{subtype: ChassisMAC, id: "0:1b:21:a:b:c", want: mac},
		{subtype: ChassisMAC, id: "leaf01", want: "6c:65:61:66:30:31"},
		{subtype: ChassisMAC, id: "\x02\x00\x00\x00\x00\x00", want: "02:00:00:00:00:00"},
		{subtype: ChassisMAC, id: "not a MAC", want: "not a MAC"},
		{subtype: ChassisLocal, id: "00-1B-21-0A-0B-0C", want: mac},
		{subtype: ChassisLocal, id: "001B210A0B0C", want: "001B210A0B0C"},
		{subtype: ChassisLocal, id: "1:2:3:4:5:16", want: "1:2:3:4:5:16"},
		{subtype: ChassisLocal, id: "192.168.100.200", want: "192.168.100.200"},
		{subtype: ChassisLocal, id: "leaf01\x00", want: "leaf01"},
		{subtype: ChassisLocal, id: "leaf01   \x00", want: "leaf01"},
		{subtype: ChassisLocal, id: "leaf01\r\n", want: "leaf01"},
		{subtype: ChassisLocal, id: " ", want: "20"},
		{subtype: ChassisLocal, id: "Zürich 1", want: "Zürich 1"},
		{subtype: ChassisLocal, id: "\x1b[2J", want: "1b:5b:32:4a"},
		{subtype: ChassisLocal, id: "a\xff", want: "61:ff"},
		{subtype: ChassisLocal, id: "\x00", want: "00"},
		{subtype: Unknown, id: "\x00\x1b\x21\x0a\x0b\x0c", want: mac},
		{subtype: Unknown, id: "", want: ""},
		{subtype: ChassisNetworkAddress, id: "\x01\xc0\x00\x02\x00", want: "192.0.2.0"},
		{subtype: ChassisNetworkAddress, id: "\xc0\x00\x02\x01", want: "192.0.2.1"},
		{subtype: ChassisNetworkAddress, id: "\x02\x20\x01\x0d\xb8" + strings.Repeat("\x00", 11) + "\x01", want: "2001:db8::1"},
		{subtype: ChassisNetworkAddress, id: "2001:DB8:0::1", want: "2001:db8::1"},
		{subtype: ChassisNetworkAddress, id: "\x06\x00\x1b\x21\x0a\x0b\x0c", want: mac},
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
	m.Add(netip.Addr{})
	if m.First() != nil || m.Others() != nil {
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
