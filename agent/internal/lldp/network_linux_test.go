package lldp

import (
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mdlayher/packet"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

// speak runs a speaker in the test's own namespace.
func speak(t *testing.T, config Config, interfaces ...string) (s *Speaker, stop func()) {
	t.Helper()
	config.Interfaces = interfaces
	if config.Socket == "" {
		config.Socket = t.TempDir() + "/absent"
	}
	config.StateDir = t.TempDir()
	s, err := NewSpeaker(config)
	if err != nil {
		t.Fatal(err)
	}
	s.Advertise(gpus(400))
	return s, fixture.Run(t, s.Run)
}

// awaitNeighbors waits for exactly these, each as "local-port port-id remaining".
func awaitNeighbors(t *testing.T, s *Speaker, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var got []string
		for _, n := range s.Neighbors() {
			remaining := "-"
			if n.Capacity != nil {
				remaining = fmt.Sprint(n.Capacity.Graphics.Remaining)
			}
			got = append(got, n.LocalName+" "+n.PortText()+" "+remaining)
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the neighbours are %q, want %q", got, want)
		}
		return nil
	})
}

func awaitPortsUp(t *testing.T, s *Speaker, want ...string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		var got []string
		for _, p := range s.Ports() {
			if p.Up {
				got = append(got, p.Name)
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			return fmt.Errorf("the ports are %q, want %q", got, want)
		}
		return nil
	})
}

// inject sends frames from a port.
func inject(t *testing.T, ns *netns.Namespace, port string, frames ...string) {
	t.Helper()
	ns.Do(func() error {
		conn, err := packet.Listen(&net.Interface{Index: ns.Link(port).Attrs().Index}, packet.Raw, 0, nil)
		if err != nil {
			return err
		}
		defer conn.Close()
		for _, frame := range frames {
			if _, err := conn.WriteTo([]byte(frame), &packet.Addr{HardwareAddr: groups[0]}); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestFollowsRealPorts(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	ns := netns.Current(t)
	a, _ := speak(t, testConfig(1), "a*")
	b, stopB := speak(t, testConfig(2), "b*")
	netns.Cable(ns, "a0", ns, "b0")
	netns.Cable(ns, "a1", ns, "b1")
	awaitNeighbors(t, a, "a0 b0 400", "a1 b1 400")

	ns.SetUp("b0", false)
	awaitNeighbors(t, a, "a1 b1 400")
	ns.SetUp("b0", true)
	ns.Remove("a1")
	b.Advertise(gpus(100))
	awaitNeighbors(t, a, "a0 b0 100")
	awaitNeighbors(t, b, "b0 a0 400")

	ns.AddAddress("lo", "192.0.2.2/32")
	if err := ns.Netlink.LinkSetAlias(ns.Link("b0"), "uplink"); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		if n := a.Neighbors()[0]; n.PortDescription != "uplink" || n.Management[0] != (ManagementAddress{
			Family: 1, Octets: "\xc0\x00\x02\x02", Numbering: numberingIfIndex, Interface: 1,
		}) {
			return fmt.Errorf("got %+v", n)
		}
		return nil
	})
	stopB()
	awaitNeighbors(t, a)
}

func TestHearsEveryGroupOnPlainAndBridgedPorts(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	ns, far := netns.Current(t), netns.New(t)
	netns.Cable(ns, "eth0", far, "swp0")
	netns.Cable(ns, "eth1", far, "swp1")
	ns.AddBridge("br0", "eth1")
	if err := ns.Netlink.LinkAdd(&netlink.Macvlan{LinkAttrs: netlink.LinkAttrs{Name: "child", ParentIndex: ns.Link("eth0").Attrs().Index}}); err != nil {
		t.Fatal(err)
	}
	s, _ := speak(t, testConfig(1))
	awaitPortsUp(t, s, "eth0", "eth1")

	frame := func(to net.HardwareAddr, tag, port string) string {
		return string(to) + header[6:12] + tag + header[12:] + chassis + tlv(2, "\x05"+port) + ttl120 + end + strings.Repeat("\x00", 30)
	}
	for _, port := range []string{"swp0", "swp1"} {
		inject(t, far, port,
			frame(groups[0], "\x81\x00\x00\x05", "tunnelled"),
			frame(net.HardwareAddr{2, 0, 0, 0, 0, 7}, "", "unicast"),
			frame(groups[0], "\x81\x00\xe0\x00", "prioritised"),
			frame(groups[0], "", "0e"), frame(groups[1], "", "03"), frame(groups[2], "", "00"))
	}
	awaitNeighbors(t, s, "eth0 00 -", "eth0 03 -", "eth0 0e -", "eth0 prioritised -", "eth1 00 -", "eth1 03 -", "eth1 0e -", "eth1 prioritised -")
}

func TestHearsTaggedFramesUntilANeighborSpeaksUntagged(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, *netns.Namespace){
		"plain":   func(*testing.T, *netns.Namespace) {},
		"bridged": func(_ *testing.T, ns *netns.Namespace) { ns.AddBridge("br0", "eth0") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !netns.Enter(t) {
				return
			}
			ns, far := netns.Current(t), netns.New(t)
			netns.Cable(ns, "eth0", far, "swp0")
			prepare(t, ns)
			s, _ := speak(t, testConfig(1), "eth0")
			awaitPortsUp(t, s, "eth0")

			frame := func(tag, port string) string {
				return header[:12] + tag + header[12:] + chassis + tlv(2, "\x05"+port) + ttl120 + end
			}
			inject(t, far, "swp0", frame("\x81\x00\x00\x01", "vlan1"), frame("\x81\x00\xe0\x0a", "vlan10"))
			awaitNeighbors(t, s, "eth0 vlan1 -", "eth0 vlan10 -")
			inject(t, far, "swp0", frame("", "near"), frame("\x81\x00\x00\x0a", "vlan10"), frame("", "last"))
			awaitNeighbors(t, s, "eth0 last -", "eth0 near -")
		})
	}
}

func TestMissingPrivilegeIsOneClearLine(t *testing.T) {
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread, with its lost capabilities, ends with the goroutine
		var none [2]unix.CapUserData
		err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
		if err == nil {
			config := testConfig(1)
			config.Mode, config.Socket = Auto, t.TempDir()+"/absent"
			_, err = NewSpeaker(config)
		}
		result <- err
	}()
	if err := <-result; err == nil || !strings.Contains(err.Error(), "CAP_NET_RAW") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestOffListsPortsAndSendsNothing(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	ns, config := netns.Current(t), testConfig(1)
	config.Mode = Off
	off, _ := speak(t, config, "a0")
	peer, _ := speak(t, testConfig(2), "b0")
	netns.Cable(ns, "a0", ns, "b0")
	awaitPortsUp(t, off, "a0")
	awaitPortsUp(t, peer, "b0")
	inject(t, ns, "a0", header+mandatory+end)
	awaitNeighbors(t, peer, "b0 swp1 -")
}
