package lldp

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
)

// awkward sets bits on both sides of every boundary in the compute field.
var awkward = compute.Capacity{
	State:   compute.Serving,
	General: compute.Amount{Max: 1398101, Remaining: 699050}, Graphics: compute.Amount{Max: 1752286, Remaining: 74565},
	Dedicated: compute.Amount{Max: 1048577, Remaining: 1048575},
}

const awkwardHex = "aa,aa,aa,aa,aa,b5,79,bc,12,34,58,00,00,bf,ff,fe"

// withLLDPD enters namespaces in which the cable a0-b0 exists, and returns a path for lldpd's socket.
func withLLDPD(t *testing.T) (ns *netns.Namespace, cli lldpcli) {
	t.Parallel()
	testenv.Program(t, "lldpd")
	if !netns.EnterAsRoot(t) {
		return nil, ""
	}
	ns = netns.Current(t)
	netns.Cable(ns, "a0", ns, "b0")
	return ns, lldpcli(filepath.Join(netns.PublicDir(t), "lldpd.socket"))
}

func startLLDPD(t *testing.T, ns *netns.Namespace, cli lldpcli) *netns.Process {
	t.Helper()
	return ns.StartLLDPD(string(cli), "-I", "a*")
}

func awaitMode(t *testing.T, s *Speaker, want Mode) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if got := s.Status(); got.Mode != want {
			return fmt.Errorf("the status is %+v", got)
		}
		return nil
	})
}

func TestLLDPDAndTheEngineReadEachOther(t *testing.T) {
	ns, cli := withLLDPD(t)
	if ns == nil {
		return
	}
	ns.AddAddress("b0", "192.0.2.2/24")
	startLLDPD(t, ns, cli)
	config := testConfig(2)
	config.Socket = string(cli)
	if _, err := NewSpeaker(config); err == nil || !strings.Contains(err.Error(), "lldpd speaks on a0 already") {
		t.Errorf("a second speaker on a0: got %v", err)
	}
	s, stop := speak(t, config, "b0")
	s.Advertise(awkward)
	if _, err := cli.run(t.Context(), strings.Fields("configure lldp custom-tlv oui 00,00,5e subtype 42 oui-info "+awkwardHex)...); err != nil {
		t.Fatal(err)
	}

	testenv.Eventually(t, func() error {
		if n := s.Neighbors(); len(n) != 1 || n[0].Capacity == nil || *n[0].Capacity != awkward || n[0].PortDescription != "a0" {
			return fmt.Errorf("we hear %+v", n)
		}
		shown, err := cli.run(t.Context(), "show", "neighbors", "details")
		for _, want := range []string{"02:00:00:00:00:02", "b0", "node2", "192.0.2.2", "Station", "120", "00,00,5E", strings.ToUpper(awkwardHex)} {
			if !strings.Contains(string(shown), `"`+want+`"`) {
				return fmt.Errorf("lldpd lacks %s: %s, %w", want, shown, err)
			}
		}
		return nil
	})
	stop()
	testenv.Eventually(t, func() error {
		if shown, err := cli.show(t.Context(), "neighbors"); err != nil || len(shown) > 0 {
			return fmt.Errorf("lldpd still has %+v, %w", shown, err)
		}
		return nil
	})
}

func TestSpeaksThroughLLDPD(t *testing.T) {
	ns, cli := withLLDPD(t)
	if ns == nil {
		return
	}
	mac := ns.Link("a0").Attrs().HardwareAddr.String()
	lldpd := startLLDPD(t, ns, cli)
	config := testConfig(1)
	config.Mode, config.Socket = Auto, string(cli)
	s, stop := speak(t, config)
	if got := s.Status(); got.Mode != LLDPD || got.ChassisText() != mac {
		t.Fatalf("the status is %+v", got)
	}
	peer, _ := speak(t, testConfig(2), "b0")
	awaitNeighbors(t, peer, "b0 "+mac+" 400")
	awaitNeighbors(t, s, "a0 b0 400")
	if got, want := s.Neighbors()[0].Advertisement, peer.Ports()[0].Own; got.Chassis != want.Chassis || got.SystemName != "node2" || got.TTL != 120 || got.EnabledCapabilities != lldpid.Station {
		t.Errorf("through lldpd we hear %+v of %+v", got, want)
	}

	before := peer.Ports()[0].FramesIn
	for remaining := range uint32(301) {
		s.Advertise(gpus(remaining % 2 * 800))
	}
	peer.Advertise(gpus(200))
	awaitNeighbors(t, peer, "b0 "+mac+" 0")
	awaitNeighbors(t, s, "a0 b0 200")
	if frames := peer.Ports()[0].FramesIn - before; frames > 30 {
		t.Errorf("301 changes made %d frames", frames)
	}

	if err := lldpd.Stop(); err != nil {
		t.Log(err)
	}
	awaitNeighbors(t, peer)
	awaitNeighbors(t, s)
	if ports := s.Ports(); len(ports) != 1 {
		t.Errorf("without lldpd the ports are %+v", ports)
	}
	startLLDPD(t, ns, cli)
	awaitNeighbors(t, peer, "b0 "+mac+" 0")
	stop()
	awaitNeighbors(t, peer, "b0 "+mac+" -")
}

func TestLLDPDAdvertisesTheManagementAddressBesideARails(t *testing.T) {
	ns, cli := withLLDPD(t)
	if ns == nil {
		return
	}
	netns.Cable(ns, "eno1", ns, "elsewhere")
	ns.AddAddress("a0", "10.0.0.2/31")
	ns.AddAddress("eno1", "192.0.2.11/24")
	startLLDPD(t, ns, cli)

	config := testConfig(1)
	config.Mode, config.Socket = LLDPD, string(cli)
	peer, _ := speak(t, testConfig(2), "b0")
	awaitAddresses := func(want string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			var got []string
			for _, n := range peer.Neighbors() {
				for _, m := range n.Management {
					if len(m.Octets) == net.IPv4len {
						got = append(got, net.IP(m.Octets).String())
					}
				}
			}
			if strings.Join(got, " ") != want {
				return fmt.Errorf("the peer hears %q, want %q", got, want)
			}
			return nil
		})
	}

	_, stop := speak(t, config)
	awaitAddresses("10.0.0.2 192.0.2.11")
	stop()
	awaitAddresses("10.0.0.2")

	// The operator's own pattern is neither replaced nor withdrawn.
	if _, err := cli.run(t.Context(), strings.Fields("configure system ip management pattern 192.*")...); err != nil {
		t.Fatal(err)
	}
	for _, pattern := range []string{"10.0.0.2" + ourPattern, ""} {
		if err := cli.setManagementPattern(t.Context(), pattern); err != nil {
			t.Fatal(err)
		}
		if got, err := cli.managementPattern(t.Context()); got != "192.*" {
			t.Errorf("the pattern is %q, %v", got, err)
		}
	}
}

func TestEveryKindOfIDThroughLLDPD(t *testing.T) {
	ns, cli := withLLDPD(t)
	if ns == nil {
		return
	}
	startLLDPD(t, ns, cli)
	config := testConfig(1)
	config.Mode, config.Socket = LLDPD, string(cli)
	s, _ := speak(t, config, "a0")
	var frames []string
	for _, id := range []string{"\x01alias", "\x02slot 2", "\x03\x02\x00\x00\x00\x00\x07", "\x04\x01\xc0\x00\x02\x07", "\x05swp1", "\x06\x00\x01", "\x07local"} {
		frames = append(frames, header+chassis+tlv(2, id)+ttl120+end)
	}
	inject(t, ns, "b0", append(frames, header+tlv(1, "\x01rack 1")+tlv(2, "\x05swp2")+ttl120+computeTLV(field(gpus(5)))+end)...)
	awaitNeighbors(t, s, "a0 00:01 -", "a0 02:00:00:00:00:07 -", "a0 192.0.2.7 -", "a0 alias -", "a0 local -", "a0 slot 2 -", "a0 swp1 -", "a0 swp2 5")
}

func TestGivesWayToALaterLLDPD(t *testing.T) {
	ns, cli := withLLDPD(t)
	if ns == nil {
		return
	}
	netns.Cable(ns, "a1", ns, "b1")
	auto, native := testConfig(1), testConfig(3)
	auto.Mode, auto.Socket, native.Socket = Auto, string(cli), string(cli)
	// A socket's file is no proof that lldpd runs here.
	if err := os.WriteFile(string(cli), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	yielding, _ := speak(t, auto, "a0")
	silenced, _ := speak(t, native, "a1")
	peer, _ := speak(t, testConfig(2), "b*")
	awaitNeighbors(t, peer, "b0 a0 400", "b1 a1 400")

	if err := os.Remove(string(cli)); err != nil {
		t.Fatal(err)
	}
	lldpd := startLLDPD(t, ns, cli)
	awaitMode(t, yielding, LLDPD)
	awaitMode(t, silenced, Off)
	awaitNeighbors(t, peer, "b0 "+ns.Link("a0").Attrs().HardwareAddr.String()+" 400", "b1 "+ns.Link("a1").Attrs().HardwareAddr.String()+" -")
	if err := lldpd.Stop(); err != nil {
		t.Log(err)
	}
	awaitMode(t, silenced, Native)
}

func FuzzParseShown(f *testing.F) {
	f.Add([]byte(`{"lldp":[{}]}`))
	f.Add([]byte(`{"lldp":[{"interface":[{"name":"a0","tx":[{"tx":"1"}],"chassis":[{"id":[{"type":"ip","value":"::1"}],
		"mgmt-ip":[{"value":"192.0.2.1"}],"mgmt-iface":[{"value":"3"}],"capability":[{"type":"Router","enabled":true}]}],
		"unknown-tlvs":[{"unknown-tlv":[{"oui":"00,00,5E","subtype":"42","value":"00,01"}]}]}]}]}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		shown, _ := parseShown(output)
		for _, s := range shown {
			s.counters()
			if a := s.advertisement(); a.EnabledCapabilities&^a.Capabilities != 0 {
				t.Errorf("got %+v", a)
			}
		}
	})
}
