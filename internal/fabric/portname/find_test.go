package portname

import "testing"

func TestTheClosestFitFindsAPort(t *testing.T) {
	index := NewIndex(map[string][]string{
		"Ethernet1/1": {"uplink"}, "Ethernet1/2": {"Et1/1", "spare"}, "Ethernet1/3": {"spare", "swp3"}, "swp3": nil,
		"ge-0/0/1": nil, "GigabitEthernet2/1": nil, "TenGigabitEthernet2/1": nil,
	})

	for wanted, want := range map[string]string{
		"Ethernet1/1":  "Ethernet1/1",
		"ethernet 1/1": "Ethernet1/1",
		"UPLINK":       "Ethernet1/1",
		"et1/1":        "Ethernet1/2", // An equal spelling goes before a name that it is short for,
		"Eth1/1":       "Ethernet1/1", // but a name before a spelling that fits as well.
		"SWP3":         "swp3",
		"ge-0/0/1.0":   "ge-0/0/1",
		"Te2/1":        "TenGigabitEthernet2/1",
		"2/1":          "",
		"spare":        "",
		"Ethernet1/4":  "",
		"":             "",
	} {
		if got, found := index.Find(wanted); got != want || found != (want != "") {
			t.Errorf("%q: got %q, %t; want %q", wanted, got, found, want)
		}
	}
}
