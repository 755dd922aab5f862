package poller

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// Each of these tests has a network namespace, and so can use fixed ports.
const (
	snmpdAddress  = "127.0.0.1:161"
	trapAddress   = "127.0.0.1:162"
	masterAddress = "tcp:127.0.0.1:705"
)

func startSnmpd(t *testing.T) {
	dir := t.TempDir()
	settings := `
		rocommunity lab
		createUser poller SHA-256 example-auth AES example-priv
		rouser poller priv
		dontLogTCPWrappersConnects yes
		master agentx
		agentXSocket ` + masterAddress + `
		trap2sink ` + trapAddress + " lab\n"
	if err := os.WriteFile(filepath.Join(dir, "settings"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	snmpd := netns.Current(t).Start("env", "MIBS=", "SNMP_PERSISTENT_DIR="+dir, testenv.Program(t, "snmpd"),
		"-f", "-Lo", "-C", "-c", filepath.Join(dir, "settings"), "-I", "-smux", snmpdAddress)
	testenv.Eventually(t, func() error {
		if !strings.Contains(snmpd.Output(), "NET-SNMP version") {
			return errors.New("snmpd has not started")
		}
		return nil
	})
}

func TestOurMIBThroughSnmpd(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "snmpd")
	if !netns.EnterAsRoot(t) {
		return
	}
	startSnmpd(t)
	store := agentStore()
	_, stop := serve(t, rackvane.SNMP{AgentX: masterAddress}, store)
	awaitNeighbors := supervise(t, rackvane.Traps{Listen: trapAddress}, v2c(snmpdAddress, "lab"))
	addNeighbors(store, 1, 512)
	awaitNeighbors(512)
	eventuallyFetch(t, v3(snmpdAddress, user), func(got *mib.Snapshot) error { return fixture.Same(store.Snapshot(mib.Self), got) })
	checkRefusals(t, snmpdAddress)

	stop()
	if _, err := fetch(t, v2c(snmpdAddress, "lab")); err == nil {
		t.Error("snmpd without its subagent was read as a device without rows")
	}
}

func TestLldpdBehindSnmpd(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "lldpd")
	testenv.Program(t, "snmpd")
	if !netns.EnterAsRoot(t) {
		return
	}
	leaf, host, dir := netns.Current(t), netns.New(t), netns.PublicDir(t)
	netns.Cable(leaf, "swp1", host, "eth0")
	host.AddAddress("eth0", "192.0.2.11/24")
	startSnmpd(t)
	leaf.StartLLDPD(filepath.Join(dir, "leaf"), "-X", masterAddress)
	awaitNeighbors := supervise(t, rackvane.Traps{Listen: trapAddress}, v2c(snmpdAddress, "lab"))

	hostSocket := filepath.Join(dir, "host")
	host.StartLLDPD(hostSocket)
	awaitNeighbors(1) // by lldpd's own lldpRemTablesChange

	want := compute.Capacity{State: compute.Serving, Graphics: compute.Amount{Max: 800, Remaining: 400}}
	field := want.Encode()
	if err := host.Start(testenv.Program(t, "lldpcli"), "-u", hostSocket, "configure", "lldp", "custom-tlv", "oui", "00,00,5e", "subtype", "42",
		"oui-info", strings.ReplaceAll(fmt.Sprintf("% x", field), " ", ",")).Wait(); err != nil {
		t.Fatal(err)
	}
	swp1, hostMAC := leaf.Link("swp1").Attrs(), host.Link("eth0").Attrs().HardwareAddr.String()
	eventuallyFetch(t, v3(snmpdAddress, user), func(got *mib.Snapshot) error {
		port := mib.Get(got, &yang.ComputePort{Index: new(uint32(swp1.Index))})
		if mac := swp1.HardwareAddr.String(); port.GetName() != "swp1" || port.GetMac() != mac || port.GetPortId() != mac ||
			mib.Get(got, &yang.ComputeLocal{}).GetChassisId() != mac {
			return fmt.Errorf("port: %s", fixture.Describe(port))
		}
		for row := range mib.All[*yang.ComputeRemote](got) {
			if capacity, _ := compute.Of(row); capacity != want || row.GetLocalPort() != "swp1" || row.GetChassisId() != hostMAC ||
				row.GetPortDescription() != "eth0" || row.GetManagementAddress() != "192.0.2.11" {
				return fmt.Errorf("neighbour: %s", fixture.Describe(row))
			}
		}
		return wantRows[*yang.ComputeRemote](got, 1)
	})
}
