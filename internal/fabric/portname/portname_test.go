package portname

import "testing"

func TestSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Te1/1", "TenGigabitEthernet1/1"}:      true,
		{"GE1/0/2", "GigabitEthernet 1/0/2"}:    true,
		{"eth1/1", "Ethernet1/1"}:               true,
		{"1/2", "Ethernet1/2 : copper"}:         true,
		{"0200.0000.000A", "02:00:00:00:00:0a"}: true,
		{"Gi1/1", "TenGigabitEthernet1/1"}:      false,
		{"Te1/1", "Te1/11"}:                     false,
		{"eno1", "ens1"}:                        false,
		{"2", "eth2"}:                           false,
		{"uplink", "up"}:                        false,
		{"", ""}:                                false,
	} {
		if Same(pair[0], pair[1]) != want || Same(pair[1], pair[0]) != want {
			t.Errorf("%q: want %v", pair, want)
		}
	}
}

func TestWhatLiesUnderAName(t *testing.T) {
	for _, c := range []struct{ name, parent, physical string }{
		{name: "eth0.100", parent: "eth0", physical: "eth0.100"},
		{name: "eth0.100.7", parent: "eth0", physical: "eth0.100.7"},
		{name: "xe-0/0/1:2.0", parent: "xe-0/0/1:2", physical: "xe-0/0/1:2"},
		{name: "bridge1/server-trunk/ether6", physical: "ether6"},
		{name: "port1.0.2", physical: "port1.0.2"},
		{name: "1.0", physical: "1.0"},
		{name: "Ethernet1/A1", physical: "Ethernet1/A1"},
		{name: "192.0.2.0", physical: "192.0.2.0"},
	} {
		if Parent(c.name) != c.parent || Physical(c.name) != c.physical {
			t.Errorf("%s: got %q and %q", c.name, Parent(c.name), Physical(c.name))
		}
	}
}

func TestIsInterface(t *testing.T) {
	for text, want := range map[string]bool{
		"eth0": true, "enp3s0f1np1": true, "ge-0/0/17.0": true, "Port 1": true, "1/1/c3/1": true, "bond0": true,
		"leaf1": false, "uplink": false, "523": false, "02:00:00:00:00:01": false, "to eth0": false, "eth0 (spare)": false, "": false,
	} {
		if IsInterface(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
