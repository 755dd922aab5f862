package snmp_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

// These tests have a network namespace each, and so can use fixed ports.
const (
	snmpdAddress     = "127.0.0.1:161"
	snmptrapdAddress = "127.0.0.1:162"
	masterAddress    = "tcp:127.0.0.1:705"
)

// daemon starts snmpd or snmptrapd in the test's namespace, and waits for it.
func (n netSNMP) daemon(name, settings string, args ...string) *netns.Process {
	n.t.Helper()
	command := append(append([]string{}, n.env...), testenv.Program(n.t, name), "-f", "-Lo", "-C", "-c", n.write(name+".conf", settings))
	process := netns.Current(n.t).Start("env", append(command, args...)...)
	testenv.Eventually(n.t, func() error { return contains(process.Output(), "NET-SNMP version") })
	return process
}

func (n netSNMP) snmpd(master string) *netns.Process {
	n.t.Helper()
	return n.daemon("snmpd", `
		rocommunity lab
		createUser nms SHA-256 example-auth AES example-priv
		rouser nms priv
		sysName master
		dontLogTCPWrappersConnects yes
		master agentx
		agentXSocket `+master+`
		trap2sink `+snmptrapdAddress+` lab
		`, "-I", "-smux", snmpdAddress)
}

func (n netSNMP) snmptrapd(settings string) *netns.Process {
	n.t.Helper()
	return n.daemon("snmptrapd", "authCommunity log lab\n"+settings, "-n", "-X", "-F", `%P\t%v\n`, snmptrapdAddress, "udp6:[::1]:162")
}

// lldpd starts lldpd as a subagent, on ports that are cabled to each other.
func lldpd(t testing.TB, cables int) (_ *netns.Process, socket string) {
	t.Helper()
	here := netns.Current(t)
	for i := range cables {
		netns.Cable(here, fmt.Sprint("a", i), here, fmt.Sprint("b", i))
	}
	// lldpd leaves root before it uses its socket, so t.TempDir is out of its reach.
	dir, err := os.MkdirTemp("", "lldpd")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))

	socket = filepath.Join(dir, "socket")
	return here.Start(testenv.Program(t, "lldpd"), "-d", "-X", masterAddress, "-I", "a*,b*", "-S", "lldpd itself",
		"-u", socket, "-O", os.DevNull), socket
}

func addNeighbors(store *mib.Store, first, count uint32) {
	store.Update(func(txn *mib.Txn) {
		for i := range count {
			txn.Put(neighbor(first + i))
		}
	})
}

func TestAgentX(t *testing.T) {
	for _, transport := range []string{"tcp", "unix"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			if !netns.Enter(t) {
				return
			}
			tools, master := newNetSNMP(t, 0), masterAddress
			if transport == "unix" {
				master = filepath.Join(tools.dir, "master")
			}
			serve(t, rackvane.SNMP{AgentX: master}, node())
			for range 2 { // snmpd comes after us, and then restarts
				snmpd := tools.snmpd(master)
				testenv.Eventually(t, func() error { return tools.shows(lldpLines, "snmpwalk", v2c, "-On", snmpdAddress, ".1.0.8802") })
				check(t, tools.shows(ownLines, "snmpbulkwalk", v2c, snmpdAddress, "rackvaneMIB"))
				check(t, tools.shows([]string{"STRING: master", "STRING: lo", "STRING: gpu01", "No Such Instance"},
					"snmpget", v2c, snmpdAddress, "sysName.0 ifName.1 rvLocalName.0 rvLocalReason.0"))
				check(t, snmpd.Stop())
			}
		})
	}
}

func TestAgentAndCollectorShareAMaster(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	tools := newNetSNMP(t, 0)
	tools.snmpd(masterAddress)
	collector := northbound.Source{Role: "collector", Store: new(mib.Store)}
	collector.Store.Update(func(txn *mib.Txn) { txn.Put(&yang.TopologyNode{Id: new("n"), Name: new("far")}) })
	for _, source := range []northbound.Source{node(), node(), collector} {
		serve(t, rackvane.SNMP{AgentX: masterAddress}, source)
	}
	testenv.Eventually(t, func() error {
		return tools.shows(append(ownLines, `rvNodeName."n" = STRING: far`), "snmpbulkwalk", v2c, snmpdAddress, "rackvaneMIB")
	})
}

func TestLLDPMIBIsLeftToLldpd(t *testing.T) {
	t.Parallel()
	if !netns.EnterAsRoot(t) {
		return
	}
	tools := newNetSNMP(t, 0)
	tools.snmpd(masterAddress)
	walk := func() string {
		output, _ := tools.run("snmpwalk", v2c, "-On", snmpdAddress, ".1.0.8802")
		return output
	}
	serve(t, rackvane.SNMP{AgentX: masterAddress}, node())
	testenv.Eventually(t, func() error { return contains(walk(), lldpLines...) })

	peer, _ := lldpd(t, 1)
	testenv.Eventually(t, func() error { return contains(walk(), "lldpd itself") })
	if output := walk(); strings.Contains(output, "leaf1") {
		t.Errorf("our rows are mixed with lldpd's:\n%s", output)
	}
	peer.Kill()
	testenv.Eventually(t, func() error { return contains(walk(), lldpLines...) })
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	trapper, informer := nms, nms
	trapper.Name, informer.Name = "trapper", "informer"
	cfg := listening()
	cfg.Notify = []rackvane.SNMPTarget{
		{Address: "127.0.0.1:9", Community: "lab", Inform: true}, // dead, which must delay no other
		{Address: "127.0.0.1", Community: "lab"},
		{Address: snmptrapdAddress, Community: "lab", Inform: true},
		{Address: "::1", User: &trapper},
		{Address: snmptrapdAddress, User: &informer, Inform: true},
	}
	tools, source := newNetSNMP(t, 0), node()
	s := serve(t, cfg, source)
	receiver := tools.snmptrapd(`
		createUser -e ` + engineID(t, tools, s.address) + ` trapper SHA-256 example-auth AES example-priv
		createUser informer SHA-256 example-auth AES example-priv
		authUser log trapper priv
		authUser log informer priv
		`)

	addNeighbors(source.Store, 7, 1)
	source.Store.Update(func(txn *mib.Txn) {
		txn.Put(&yang.ComputeLocal{State: yang.ComputeStateFault, Reason: new("gpu0 fell off the bus")})
	})
	for _, kind := range []string{"TRAP2, SNMP v2c", "INFORM, SNMP v2c", "TRAP2, SNMP v3, user trapper", "INFORM, SNMP v3, user informer"} {
		testenv.Eventually(t, func() error {
			return contains(linesWith(receiver.Output(), kind),
				"OID: RACKVANE-MIB::rvNeighborAdded", "rvRemoteSystemName.2.7 = STRING: leaf7",
				"OID: RACKVANE-MIB::rvStateChanged", "rvLocalState.0 = INTEGER: fault(4)", "gpu0 fell off the bus")
		})
	}
	if strings.Contains(receiver.Output(), "leaf1") {
		t.Error("a neighbour that was there at the start was announced")
	}
}

func linesWith(output, part string) string {
	var found strings.Builder
	for line := range strings.Lines(output) {
		if strings.Contains(line, part) {
			found.WriteString(line)
		}
	}
	return found.String()
}

func TestBurstOfNeighbors(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	const burst = 512
	tools, source := newNetSNMP(t, 0), node()
	receiver := tools.snmptrapd("")
	tools.snmpd(masterAddress)
	inform := rackvane.SNMPTarget{Address: snmptrapdAddress, Community: "lab", Inform: true}
	serve(t, rackvane.SNMP{AgentX: masterAddress, Notify: []rackvane.SNMPTarget{inform}}, source)
	testenv.Eventually(t, func() error { return tools.shows(ownLines, "snmpbulkwalk", v2c, snmpdAddress, "rackvaneMIB") })

	addNeighbors(source.Store, 1000, burst)
	check(t, tools.shows([]string{"leaf1000", "leaf1511"}, "snmpbulkwalk", v2c, snmpdAddress, "rvRemoteSystemName"))
	// Every inform must arrive. snmpd's traps may be lost, as any trap may.
	testenv.Eventually(t, func() error {
		informs := linesWith(receiver.Output(), "INFORM")
		for i := range burst {
			if err := contains(informs, fmt.Sprint("leaf", 1000+i)); err != nil {
				return err
			}
		}
		return nil
	})
	addNeighbors(source.Store, 2000, 1)
	testenv.Eventually(t, func() error {
		return contains(linesWith(receiver.Output(), "TRAP2"), "rvNeighborAdded", "leaf1000", "leaf2000")
	})
}

func TestReplyComesFromTheAddressAsked(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	netns.Current(t).AddAddress("lo", "192.0.2.1/32")
	cfg := listening()
	cfg.Listen = ":161"
	serve(t, cfg, node())
	for from, to := range map[string]string{"127.0.0.1": "192.0.2.1", "::1": "::1"} {
		client := dial(t, net.JoinHostPort(to, "161"))
		check(t, client.Close())
		client.LocalAddr = net.JoinHostPort(from, "0")
		check(t, client.Connect()) // a connected socket hears only the address that it asked
		_, err := client.Get([]string{".1.3.6.1.2.1.1.5.0"})
		check(t, err)
	}
}

// realAgent runs an agent on the namespace's ports, and returns where it serves SNMP.
func realAgent(t testing.TB, snmp rackvane.SNMP, lldp rackvane.LLDP) string {
	t.Helper()
	a, err := agent.New(agent.Config{Common: rackvane.Common{StateDir: t.TempDir(), SNMP: snmp}, Name: "gpu01", LLDP: lldp})
	check(t, err)
	fixture.Run(t, a.Run)
	return a.Addr("snmp")
}

func TestInterfaceCountersComeFromTheKernel(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	here := netns.Current(t)
	netns.Cable(here, "near", netns.New(t), "far")
	here.AddAddress("near", "192.0.2.1/24")
	check(t, here.Netlink.LinkSetMTU(here.Link("near"), 1400))
	tools, address := newNetSNMP(t, 0), realAgent(t, listening(), rackvane.LLDP{Mode: "off"})
	testenv.Eventually(t, func() error { return tools.shows([]string{"INTEGER: 1400"}, "snmpwalk", v2c, address, "ifMtu") })

	conn, err := net.Dial("udp", "192.0.2.2:9")
	check(t, err)
	defer conn.Close()
	_, err = conn.Write([]byte("makes the kernel send ARP"))
	check(t, err)
	testenv.Eventually(t, func() error {
		sent := here.Link("near").Attrs().Statistics.TxBytes
		return tools.shows([]string{fmt.Sprintf("Counter64: %d\n", max(sent, 1))}, "snmpwalk", v2c, address, "ifHCOutOctets")
	})
}

// A manager matches what one agent says of itself with what the other heard.
func TestRealAgentsShowTheirLink(t *testing.T) {
	t.Parallel()
	if !netns.Enter(t) {
		return
	}
	tools, here := newNetSNMP(t, 0), netns.Current(t)
	netns.Cable(here, "eth1", here, "eth2")
	var agents []*agent.Agent
	for _, n := range []string{"1", "2"} {
		a, err := agent.New(agent.Config{
			Common: rackvane.Common{StateDir: t.TempDir(), SNMP: listening()},
			Name:   "gpu0" + n, ChassisID: "02:00:00:00:00:0" + n,
			LLDP: rackvane.LLDP{Mode: "native", Interfaces: []string{"eth" + n}, ManagementAddress: "192.0.2." + n},
		})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, a.Run)
		agents = append(agents, a)
	}
	near, far := here.Link("eth1").Attrs().Index, here.Link("eth2").Attrs().Index
	testenv.Eventually(t, func() error {
		return tools.shows([]string{
			fmt.Sprintf(".1.3.6.1.2.1.31.1.1.1.1.%d = STRING: eth2", far),
			fmt.Sprintf(".1.3.6.1.2.1.31.1.1.1.10.%d = Counter64", far),
			".1.0.8802.1.1.2.1.3.2.0 = Hex-STRING: 02 00 00 00 00 02",
			fmt.Sprintf(`.1.0.8802.1.1.2.1.3.7.1.3.%d = STRING: "eth2"`, far),
			".1.0.8802.1.1.2.1.3.8.1.3.1.4.192.0.2.2 = INTEGER: 5",
		}, "snmpbulkwalk", v3, "-On", agents[1].Addr("snmp"), ".1")
	})
	testenv.Eventually(t, func() error {
		return tools.shows([]string{
			fmt.Sprintf(".1.0.8802.1.1.2.1.4.1.1.5.0.%d.1 = Hex-STRING: 02 00 00 00 00 02", near),
			fmt.Sprintf(`.1.0.8802.1.1.2.1.4.1.1.7.0.%d.1 = STRING: "eth2"`, near),
			fmt.Sprintf(".1.0.8802.1.1.2.1.4.2.1.3.0.%d.1.1.4.192.0.2.2 = ", near),
			fmt.Sprintf(".1.0.8802.1.1.2.1.4.4.1.4.0.%d.1.0.0.94.42.1 = Hex-STRING", near),
		}, "snmpbulkwalk", v3, "-On", agents[0].Addr("snmp"), ".1")
	})
}
