// Package snmp_test holds the SNMP server against net-snmp and lldpd.
package snmp_test

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	v2c = "-v2c -c lab"
	v3  = "-v3 -u nms -l authPriv -a SHA-256 -A example-auth -x AES -X example-priv"
)

var nms = rackvane.SNMPUser{Name: "nms", Auth: "sha256", AuthPassword: "example-auth", Priv: "aes", PrivPassword: "example-priv"}

func listening() rackvane.SNMP {
	return rackvane.SNMP{Listen: "127.0.0.1:0", Community: "lab", Users: []rackvane.SNMPUser{nms}}
}

// neighbor returns a switch's row, as heard on port 2.
func neighbor(index uint32) *yang.ComputeRemote {
	mac := []byte{2, 0, 0, 1, byte(index >> 8), byte(index)}
	return &yang.ComputeRemote{
		LocalPortIndex: new(uint32(2)), Index: &index, LocalPort: new("eth0"),
		ChassisId: new(fmt.Sprintf("02:00:00:01:%02x:%02x", mac[4], mac[5])), ChassisIdSubtype: new(uint32(4)), ChassisIdOctets: mac,
		PortId: new("swp1"), PortIdSubtype: new(uint32(5)), PortIdOctets: []byte("swp1"), PortDescription: new("to gpu01"),
		SystemName: new(fmt.Sprint("leaf", index)), SystemDescription: new("A switch"), ManagementAddress: new("192.0.2.9"),
		Capabilities: new(uint32(0x14)), EnabledCapabilities: new(uint32(0x04)),
	}
}

// node returns an agent with one port and one neighbour, which has GPUs.
func node() northbound.Source {
	peer := neighbor(1)
	peer.State, peer.GraphicsMax, peer.GraphicsRemaining = yang.ComputeStateServing, new(uint32(800)), new(uint32(400))
	store := new(mib.Store)
	store.Publish(mib.Self, fixture.Snapshot(
		&yang.ComputeLocal{
			ChassisId: new("02:00:00:00:00:01"), ChassisIdSubtype: new(uint32(4)),
			Name: new("gpu01"), ManagementAddress: new("2001:db8::1"), Offer: new(true),
			State: yang.ComputeStateServing, GraphicsRemaining: new(uint32(400)),
		},
		&yang.ComputePort{
			Index: new(uint32(2)), Name: new("eth0"), PortId: new("eth0"), PortIdSubtype: new(uint32(5)),
			Mac: new("02:00:00:00:00:0a"), Up: new(true),
		},
		&yang.ComputeStatistics{Index: new(uint32(2)), FramesIn: new(uint64(70)), Inserts: new(uint64(3))},
		&yang.ComputeDevice{Name: new("gpu0"), Memory: new(uint64(80 << 30)), Healthy: new(false)},
		peer,
	))
	return northbound.Source{Role: "agent", Name: "gpu01", Store: store}
}

// ownLines are what a walk of node's RACKVANE-MIB shows.
var ownLines = []string{
	"RACKVANE-MIB::rvLocalName.0 = STRING: gpu01",
	"RACKVANE-MIB::rvLocalOffer.0 = INTEGER: true(1)",
	"RACKVANE-MIB::rvLocalState.0 = INTEGER: serving(3)",
	"RACKVANE-MIB::rvLocalGraphicsRemaining.0 = Gauge32: 400 hundredths",
	"RACKVANE-MIB::rvRemoteSystemName.2.1 = STRING: leaf1",
	`RACKVANE-MIB::rvDeviceMemory."gpu0" = Counter64: 85899345920 bytes`,
	`RACKVANE-MIB::rvDeviceHealthy."gpu0" = INTEGER: false(2)`,
}

type server struct {
	*northbound.Server
	address string
	stop    func()
}

func serve(t testing.TB, cfg rackvane.SNMP, source northbound.Source) server {
	t.Helper()
	return serveFrom(t, t.TempDir(), cfg, source)
}

func serveFrom(t testing.TB, stateDir string, cfg rackvane.SNMP, source northbound.Source) server {
	t.Helper()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	s, err := northbound.New(rackvane.Common{StateDir: stateDir, SNMP: cfg, Log: log}, source)
	if err != nil {
		t.Fatal(err)
	}
	return server{Server: s, address: s.Addr("snmp"), stop: fixture.Run(t, s.Run)}
}

// netSNMP runs net-snmp's programs with our MIB, and none of the machine's settings.
type netSNMP struct {
	t   testing.TB
	dir string
	env []string
}

func newNetSNMP(t testing.TB, enterprise mib.Enterprise) netSNMP {
	t.Helper()
	base := cmp.Or(os.Getenv("RACKVANE_TEST_MIBS"), "/usr/share/snmp/mibs/ietf")
	if found, _ := filepath.Glob(filepath.Join(base, "IF-MIB*")); found == nil {
		testenv.Missing(t, "%s has no IF-MIB; set RACKVANE_TEST_MIBS to a folder of the IETF's MIBs", base)
	}

	n := numericNetSNMP(t)
	mibs := filepath.Dir(n.write("mibs/RACKVANE-MIB.txt", enterprise.Text()))
	n.env = append(n.env, "MIBDIRS="+base+":"+mibs, "MIBS=RACKVANE-MIB:SNMPv2-MIB:IF-MIB:SNMP-FRAMEWORK-MIB:SNMP-USER-BASED-SM-MIB")
	return n
}

// numericNetSNMP knows no object by its name, and so needs no MIB's text.
func numericNetSNMP(t testing.TB) netSNMP {
	t.Helper()
	n := netSNMP{t: t, dir: t.TempDir()}
	state := filepath.Dir(filepath.Dir(n.write("state/cert_indexes/.keep", "")))
	n.env = []string{"MIBS=", "SNMPCONFPATH=" + state, "SNMP_PERSISTENT_DIR=" + state}
	return n
}

func (n netSNMP) write(name, content string) string {
	n.t.Helper()
	path := filepath.Join(n.dir, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		n.t.Fatal(err)
	}
	return path
}

// run returns all that a tool prints. Each argument may be several words.
func (n netSNMP) run(tool string, args ...string) (string, error) {
	n.t.Helper()
	words := strings.Fields("-t 20 -r 0 " + strings.Join(args, " "))
	cmd := exec.CommandContext(n.t.Context(), testenv.Program(n.t, tool), words...)
	cmd.Env = n.env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// shows checks that a tool succeeds, and prints everything wanted.
func (n netSNMP) shows(want []string, tool string, args ...string) error {
	n.t.Helper()
	output, err := n.run(tool, args...)
	if err != nil || strings.Contains(output, "Wrong Type") {
		return fmt.Errorf("%s %v: %w\n%s", tool, args, err, output)
	}
	return contains(output, want...)
}

func contains(output string, want ...string) error {
	for _, part := range want {
		if !strings.Contains(output, part) {
			return fmt.Errorf("no %q in:\n%.6000s", part, output)
		}
	}
	return nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
