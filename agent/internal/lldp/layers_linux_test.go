package lldp

import (
	"fmt"
	"os"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestCapabilitiesFollowWhatTheKernelDoes(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}

	ns := netns.Current(t)
	forward := func(on string) {
		if err := os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte(on), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	forward("0")
	netns.Cable(ns, "a0", ns, "peer0")
	netns.Cable(ns, "a1", ns, "b1")
	ns.AddAddress("a0", "192.0.2.1/31")
	ns.AddAddress("a1", "192.0.2.3/31")

	speak(t, testConfig(1), "a*")
	peer, _ := speak(t, testConfig(2), "peer0")
	await := func(want uint16) {
		t.Helper()
		testenv.Eventually(t, func() error {
			if heard := peer.Neighbors(); len(heard) != 1 || heard[0].EnabledCapabilities != want {
				return fmt.Errorf("no neighbour with capabilities %#x", want)
			}
			return nil
		})
	}

	await(lldpid.Station)
	forward("1")
	await(lldpid.Router)
	forward("0")
	await(lldpid.Station)
	ns.AddBridge("br0", "a0", "a1")
	await(lldpid.Bridge)
}

func TestBondsAndContainersMakeNoSwitch(t *testing.T) {
	named := func(index int, name, kind string, master int, masterKind string) link {
		return link{Port: hardware.Port{Index: index, Name: name}, ethernet: true, enabled: true, kind: kind, master: master, masterKind: masterKind}
	}
	vlan := named(7, "storage", "vlan", 0, "")
	vlan.lower = 1

	links := withLayers([]link{
		named(1, "eth0", "", 3, "bond"), named(2, "eth1", "", 3, "bond"), named(3, "bond0", "bond", 4, "bridge"),
		named(4, "br0", "bridge", 0, ""), named(5, "veth1", "veth", 4, "bridge"), named(6, "veth2", "veth", 4, "bridge"), vlan,
	})
	if bridges, routes := Patterns(nil).forwarding(links); bridges || routes {
		t.Errorf("bridges: %v, routes: %v", bridges, routes)
	}
	if links[1].Bond != "bond0" || links[6].Parent != "eth0" {
		t.Errorf("eth1 is in %q, and the VLAN on %q", links[1].Bond, links[6].Parent)
	}
}
