package backend

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

func TestMacvlan(t *testing.T) {
	if !netns.Enter(t) {
		return
	}
	device, host := netns.Current(t), netns.New(t)
	r := newRig(t, DeviceConfig{Backend: "macvlan", Kind: "network", Entities: 2, Parent: "eth1"})
	r.host.Namespace = fmt.Sprintf("/proc/%d/ns/net", host.Start("sleep", "600").PID())
	_, err := r.deviceSide().Enumerate(t.Context())
	wantError(t, err, "set parent")

	netns.Cable(device, "eth1", netns.New(t), "swp1")
	if got := r.enumerate(); !got.SameMachine || got.CutsOff || len(got.Entities) != 2 || got.Entities[0].Fault != "" {
		t.Errorf("got %+v", got)
	}
	present := func(name string) bool {
		link, err := host.Netlink.LinkByName(name)
		return err == nil && link.Type() == "macvlan" && link.Attrs().ParentIndex == device.Link("eth1").Attrs().Index
	}
	r.testContract("0", present)

	g := r.newGrant("1", 1)
	a := r.grant(g)
	name := r.attach(a)
	host.SetUp(name, false)
	must(t, host.Netlink.LinkSetName(host.Link(name), "net1"))
	if got := r.attach(a); got != "net1" {
		t.Errorf("the renamed link is reported as %s", got)
	}
	device.SetUp("eth1", false)
	if got := r.enumerate().Entities; got[0].Fault == "" || got[1].Fault != "" {
		t.Errorf("with the parent down, want a fault on the free entity alone: %+v", got)
	}
	r.detach(a)
	r.revoke(g)
	if links, _ := device.Netlink.LinkList(); present("net1") || len(links) != 2 {
		t.Errorf("links are left: %v", links)
	}
}

func TestAssignAddress(t *testing.T) {
	if !netns.Enter(t) {
		return
	}
	netns.Cable(netns.Current(t), "eth1", netns.New(t), "swp1")
	listens := func(p netip.Prefix) bool {
		l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(p.Addr(), 0)))
		return err == nil && l.Close() == nil
	}
	for _, text := range []string{"10.9.0.1/24", "fd00::1/64"} {
		address := netip.MustParsePrefix(text)
		must(t, errors.Join(AssignAddress("eth1", address), AssignAddress("eth1", address)))
		testenv.Eventually(t, func() error {
			if !listens(address) {
				return fmt.Errorf("%s is not assigned", address)
			}
			return nil
		})
		must(t, errors.Join(RemoveAddress("eth1", address), RemoveAddress("eth1", address), RemoveAddress("gone", address)))
		if listens(address) {
			t.Errorf("%s is still assigned", address)
		}
		wantError(t, AssignAddress("gone", address), `pool port "gone"`)
	}
}
