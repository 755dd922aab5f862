package namespaces

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mdlayher/ethernet"
	"github.com/mdlayher/lldp"
	"github.com/mdlayher/packet"

	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/testbed/internal/lab"
	"github.com/rackvane/rackvane/yang"
)

// startStockDaemons runs snmpd and lldpd, and returns their sockets. If lldpd is
// to serve LLDP-MIB, it becomes snmpd's subagent.
func startStockDaemons(t *testing.T, m *lab.Machine, lldpMIB bool) (agentx, control string) {
	t.Helper()
	dir := netns.PublicDir(t)
	agentx, control = filepath.Join(dir, "agentx"), filepath.Join(dir, "lldpd")
	conf := fmt.Sprintf("rocommunity lab\nsysName %s\nmaster agentx\nagentXSocket %s\ntrap2sink 127.0.0.1:1162 lab\n", m.Name, agentx)
	if err := os.WriteFile(filepath.Join(dir, "master.conf"), []byte(conf), 0o600); err != nil {
		t.Fatal(err)
	}
	snmpd := m.Start("env", "MIBS=", "SNMP_PERSISTENT_DIR="+dir, testenv.Program(t, "snmpd"),
		"-f", "-Le", "-C", "-c", filepath.Join(dir, "master.conf"), "-I", "-smux", "--dontLogTCPWrappersConnects=yes", "udp:"+m.IP+":1161")
	testenv.Eventually(t, func() error {
		if !strings.Contains(snmpd.Output(), "NET-SNMP version") {
			return errors.New("snmpd has not started")
		}
		return nil
	})
	args := []string{"-I", "eth*,swp*"}
	if lldpMIB {
		args = append(args, "-x", "-X", agentx)
	}
	m.StartLLDPD(control, args...)
	for _, command := range []string{"configure system hostname " + m.Name, "configure system max-neighbors 1024"} {
		lldpcli := exec.CommandContext(t.Context(), testenv.Program(t, "lldpcli"), append([]string{"-u", control}, strings.Fields(command)...)...)
		if output, err := lldpcli.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, output)
		}
	}
	return agentx, control
}

// crowd sends frames from so many neighbours, without a pause.
func crowd(t *testing.T, l *lab.Lab, port string, first byte, neighbors int) {
	t.Helper()
	conn, err := packet.Listen(&net.Interface{Index: l.Home.Link(port).Attrs().Index}, packet.Raw, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	group := net.HardwareAddr{0x01, 0x80, 0xc2, 0, 0, 0x0e}
	for i := range neighbors {
		mac := []byte{0x06, 0, 0, first, byte(i >> 8), byte(i)}
		pdu, pduErr := (&lldp.Frame{
			ChassisID: &lldp.ChassisID{Subtype: lldp.ChassisIDSubtypeMACAddress, ID: mac},
			PortID:    &lldp.PortID{Subtype: lldp.PortIDSubtypeInterfaceName, ID: []byte("eth0")},
			TTL:       time.Hour,
		}).MarshalBinary()
		frame, frameErr := (&ethernet.Frame{Destination: group, Source: mac, EtherType: lldp.EtherType, Payload: pdu}).MarshalBinary()
		_, err := conn.WriteTo(frame, &packet.Addr{HardwareAddr: group})
		if err = errors.Join(pduErr, frameErr, err); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMixedFabricIsTheSameOverSNMPAndGNMI(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "lldpd")
	testenv.Program(t, "snmpd")
	l := lab.New(t, netns.EnterAsRoot)
	if l == nil {
		return
	}
	native, guest, leaf := l.Machine("native"), l.Machine("guest"), l.Machine("leaf")
	lab.Cable(native, "eth0", leaf, "swp1")
	lab.Cable(guest, "eth0", leaf, "swp2")
	lab.Cable(native, "eth1", guest, "eth1")
	netns.Cable(native.Namespace, "eth2", l.Home, "crowd1")
	netns.Cable(guest.Namespace, "eth2", l.Home, "crowd2")

	native.StartAgent(lab.GPUs(800, 400), lab.Settings{"snmp": lab.Settings{"listen": native.IP + ":1161", "community": "lab"}})
	startStockDaemons(t, leaf, true)
	// As a subagent, lldpd would deadlock with snmpd over its own 512 notifications.
	agentx, control := startStockDaemons(t, guest, false)
	guest.StartAgent(lab.GPUs(400, 100), lab.Settings{"lldp": lab.Settings{"socket": control}, "snmp": lab.Settings{"agentx": "unix:" + agentx}})
	collectors := []*lab.Role{
		l.Collector("lab", native.OverGNMI(), guest.OverGNMI(), leaf.OverSNMP()),
		l.Collector("lab", native.OverSNMP(), guest.OverSNMP(), leaf.OverSNMP()),
	}
	await := func(guestRemaining int) {
		t.Helper()
		for _, c := range collectors {
			c.AwaitTopology("native in lab serving 400/800", fmt.Sprintf("guest in lab serving %d/400", guestRemaining), "leaf in lab",
				"leaf:swp1 - native:eth0", "guest:eth0 - leaf:swp2", "guest:eth1 - native:eth1")
		}
	}
	await(100)

	t.Log("512 neighbours arrive together at each agent")
	const neighbors = 512
	crowd(t, l, "crowd1", 1, neighbors)
	for _, c := range collectors {
		c.AwaitTotals(func(totals *yang.TopologyTotals) bool {
			if totals.GetNodes() == 3+2*neighbors && totals.GetLinks() == 3+2*neighbors {
				return true
			}
			crowd(t, l, "crowd2", 2, neighbors) // again, since lldpd's socket holds only part of a burst
			return false
		})
	}
	l.Home.SetUp("crowd1", false)
	l.Home.SetUp("crowd2", false)
	lab.SetRemaining(t, guest.Agent.Client(), 300)
	await(300)
}
