package lldp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/machine/hardware"
)

func TestChoiceOfPorts(t *testing.T) {
	ethernet := func(name, kind, master string) link {
		return link{Port: hardware.Port{Name: name}, ethernet: true, kind: kind, masterKind: master}
	}
	links := []link{
		{Port: hardware.Port{Name: "ib0"}},
		ethernet("eth0", "", ""), ethernet("eth1", "", "bond"), ethernet("eth0.5", "vlan", "bridge"),
		ethernet("bond0", "bond", "bridge"), ethernet("br0", "bridge", ""), ethernet("veth1", "veth", ""),
		ethernet("tap0", "tun", "bridge"), ethernet("dummy0", "dummy", ""),
	}
	for patterns, want := range map[string]string{
		"":                 "eth0 eth1 veth1 tap0",
		"eth*":             "eth0 eth1",
		"!veth* !tap?":     "eth0 eth1",
		"!eth1 eth[01]":    "eth0",
		"bond0 dummy0 ib0": "bond0 dummy0",
	} {
		var got []string
		for _, l := range links {
			if Patterns(strings.Fields(patterns)).choose(&l) {
				got = append(got, l.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q chose %q, want %q", patterns, got, want)
		}
	}
	for _, bad := range []string{"", "!", "eth[0"} {
		if (Patterns{bad}).Validate() == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}

func TestHardwareMACs(t *testing.T) {
	bmc, high, low, old := [6]byte{2, 1}, [6]byte{8, 2}, [6]byte{8, 1}, [6]byte{12}
	got := hardwareMACs([]link{
		{ethernet: true, Port: hardware.Port{Permanent: bmc}},
		{ethernet: true, Port: hardware.Port{MAC: low, Permanent: high}}, // in a bond
		{ethernet: true, Port: hardware.Port{Permanent: low}},
		{ethernet: true, Port: hardware.Port{MAC: old}},
		{ethernet: true, Port: hardware.Port{MAC: [6]byte{6}}}, // random
		{ethernet: true, kind: "bridge", Port: hardware.Port{MAC: [6]byte{4}}},
	})
	if want := [][6]byte{low, high, old, bmc}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestChassisIDIsStable(t *testing.T) {
	choose := func(dir string, own ...[6]byte) [6]byte {
		t.Helper()
		mac, err := chooseChassis(dir, own)
		if err != nil {
			t.Fatal(err)
		}
		return mac
	}
	first, added := [6]byte{8}, [6]byte{4}
	dir := t.TempDir()
	if choose(dir, first) != first || choose(dir, added, first) != first {
		t.Error("a new card renamed the node")
	}
	if choose(dir, added) != added {
		t.Error("a copied disk kept the other machine's MAC")
	}

	dir = t.TempDir()
	generated := choose(dir)
	if generated[0]&3 != localBit || choose(dir, first) != generated || choose(t.TempDir()) == generated {
		t.Errorf("%x is not local, lasting and random", generated)
	}
	for _, damaged := range []string{"", `{"version":2}`, `{"version":1,"data":{"mac":"x"}}`} {
		if err := os.WriteFile(filepath.Join(dir, chassisFile), []byte(damaged), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := chooseChassis(dir, nil); err == nil || !strings.Contains(err.Error(), chassisFile) {
			t.Errorf("%q: got %v", damaged, err)
		}
	}
}
