package netconf_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// ietfModules returns the folder of Debian's libyuma-base.
func ietfModules(t *testing.T) string {
	const dir = "/usr/share/yuma/modules/ietf"
	if _, err := os.Stat(dir); err != nil {
		testenv.Missing(t, "libyuma-base is not installed: %v", err)
	}
	return dir
}

func command(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, testenv.Program(t, program), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

// ncclient runs a scenario of testdata/scenarios.py, and returns the folder that it wrote in.
func ncclient(t *testing.T, scenario, address string, args ...string) string {
	t.Helper()
	const python = "/usr/bin/python3" // The one that sees Debian's packages.
	if err := exec.Command(testenv.Program(t, python), "-c", "import importlib.util as u; assert u.find_spec('ncclient')").Run(); err != nil {
		testenv.Missing(t, "python3-ncclient is not installed: %v", err)
	}
	dir := t.TempDir()
	command(t, "", python, append([]string{"testdata/scenarios.py", scenario, address, dir}, args...)...)
	return dir
}

// yanglint validates files of one type against our modules and the IETF's, and
// returns the last as JSON.
func yanglint(t *testing.T, kind string, files ...string) string {
	t.Helper()
	ours, ietf := t.TempDir(), ietfModules(t)
	must(t, os.CopyFS(ours, yang.Sources()))
	args := []string{"-p", ours, "-p", ietf, "-t", kind, "-f", "json"}
	modules := []string{"ietf-network@2018-02-26", "ietf-network-topology@2018-02-26"}
	if kind == "get" { // For any other type, yanglint would want the library in each file.
		modules = append(modules, "ietf-netconf-monitoring@2010-10-04", "ietf-yang-library@2016-06-21")
	}
	for _, name := range modules {
		args = append(args, filepath.Join(ietf, name+".yang"))
	}
	names, err := fs.Glob(yang.Sources(), "*.yang")
	must(t, err)
	for _, name := range names {
		args = append(args, filepath.Join(ours, name))
	}
	return command(t, "", "yanglint", append(args, files...)...)
}

func TestNcclientExercisesEachOperation(t *testing.T) {
	l := newLab(t)
	userKey, public := newKey(t)
	a := l.agent("gpu01", 8, func(cfg *agent.Config) {
		cfg.Users[0].AuthorizedKeys = []string{string(ssh.MarshalAuthorizedKey(public))}
		cfg.NETCONF.SchemaDir = filepath.Dir(ietfModules(t))
		cfg.QPCache.NICs = []rackvane.NIC{{Name: "sim0", Driver: "simulated"}}
	})
	l.agent(awkwardName, 4)
	l.plug("gpu01", "eth0", awkwardName, "eth0")
	l.await(a, func(s *mib.Snapshot) error {
		if s.Len(yang.TableFor[*yang.ComputeRemote]()) == 0 {
			return fmt.Errorf("no neighbour")
		}
		return nil
	})
	dir := ncclient(t, "operations", a.Addr("netconf"), userKey)
	yanglint(t, "get", filepath.Join(dir, "get.xml"), filepath.Join(dir, "filtered.xml"))
	yanglint(t, "getconfig", filepath.Join(dir, "get-config.xml"))
	yanglint(t, "nc-notif", "-O", filepath.Join(dir, "operational.xml"), filepath.Join(dir, "notification.xml"))

	// The schemas that a client fetched are enough, by themselves, to read the data.
	schemas, err := filepath.Glob(filepath.Join(dir, "*.yang"))
	must(t, err)
	command(t, "", "yanglint", slices.Concat([]string{"-p", dir, "-t", "get"}, schemas, []string{filepath.Join(dir, "get.xml")})...)
}

func TestNcclientMaySendItsHelloInChunks(t *testing.T) {
	ncclient(t, "slow", newLab(t).agent("gpu01", 8).Addr("netconf"))
}

// TestRFC8345IsTheSameEverywhere joins two domains in a controller, and requires
// that yanglint finds the same valid data in each way of reading the view.
func TestRFC8345IsTheSameEverywhere(t *testing.T) {
	l := newLab(t)
	agents := l.rack()
	east, west := l.collector("east", "netconf", []role{agents[0], agents[2]}), l.collector("west", "netconf", agents[1:2])
	controller, err := collector.NewController(collector.Config{Common: l.northbound(), Domains: []rackvane.Domain{
		{Name: "east", Target: targetOf(east, "gnmi")}, {Name: "west", Target: targetOf(west, "gnmi")},
	}})
	must(t, err)
	fixture.Run(t, controller.Run)
	l.await(controller, settled(3))

	dir := ncclient(t, "networks", controller.Addr("netconf"))
	yanglint(t, "get", filepath.Join(dir, "get.xml"))
	want := yanglint(t, "data", filepath.Join(dir, "networks.xml"))
	export := []string{"export", "rfc8345", "--server", controller.Addr("gnmi"), "--ca", l.tls.CA, "--cert", l.tls.Cert, "--key", l.tls.Key}
	for name, content := range map[string]string{
		"export.json": command(t, "", fixture.Binary(t), export...),
		"export.xml":  command(t, "", fixture.Binary(t), append(export, "-o", "xml")...),
		"gnmi.json":   `{"ietf-network:networks":` + l.gnmiGet(controller, "ietf-network:networks") + `}`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		if got := yanglint(t, "data", filepath.Join(dir, name)); got != want || !strings.Contains(got, `"rackvane-network:compute"`) {
			t.Errorf("%s holds\n%s\nand NETCONF gave\n%s", name, got, want)
		}
	}
}

func (l *lab) gnmiGet(r role, root string) string {
	keyring, err := auth.NewKeyring(l.tls, nil)
	must(l.t, err)
	conn, err := grpc.NewClient(r.Addr("gnmi"), grpc.WithTransportCredentials(credentials.NewTLS(keyring.ClientTLS(""))))
	must(l.t, err)
	defer conn.Close()
	reply, err := gpb.NewGNMIClient(conn).Get(l.t.Context(), &gpb.GetRequest{
		Path: []*gpb.Path{{Elem: []*gpb.PathElem{{Name: root}}}}, Encoding: gpb.Encoding_JSON_IETF,
	})
	must(l.t, err)
	return string(reply.GetNotification()[0].GetUpdate()[0].GetVal().GetJsonIetfVal())
}

func TestNcclientHearsAFindingButNoMutedOne(t *testing.T) {
	finding := func(id string, severity yang.Severity, muted bool) yang.Row {
		return &yang.TopologyFinding{
			Id: new(strings.Repeat(id, 16)), Kind: new("flapping"), Severity: severity, NodeName: new("gpu01"), Port: new("eth0"), Muted: &muted,
		}
	}
	steps := make(chan *mib.Snapshot, 3)
	steps <- fixture.Snapshot(finding("a", yang.SeverityCritical, true), finding("b", yang.SeverityWarning, false))
	steps <- fixture.Snapshot(finding("b", yang.SeverityCritical, false))
	steps <- fixture.Snapshot(&yang.TopologyHealth{})

	r := newRig(t)
	r.onEdit(func(context.Context, mib.Edit) error {
		r.store.Publish(mib.Self, <-steps)
		return nil
	})

	dir := ncclient(t, "findings", r.cfg.NETCONF.Listen)
	for _, name := range []string{"finding-raised.xml", "finding-cleared.xml"} {
		yanglint(t, "nc-notif", "-O", filepath.Join(dir, "operational.xml"), filepath.Join(dir, name))
	}
}

// TestNcclientReadsManyChunks would fail if one of its reads ended inside a character.
func TestNcclientReadsManyChunks(t *testing.T) {
	r := newRig(t)
	const nodes = 400
	r.store.Update(func(txn *mib.Txn) {
		for i := range nodes {
			txn.Put(&yang.TopologyNode{Id: new(strconv.Itoa(i)), Name: new(strings.Repeat("東", 200))})
		}
	})
	ncclient(t, "large", r.cfg.NETCONF.Listen, strconv.Itoa(nodes))
}

func TestOpenSSHWithBase10(t *testing.T) {
	hostKeyFile, hostKey := newKey(t)
	r := newRig(t, func(cfg *rackvane.Common) { cfg.NETCONF.HostKeyFile = hostKeyFile })
	r.store.Publish(mib.Self, fixture.Snapshot(node("]]>]]>")))
	known := filepath.Join(t.TempDir(), "known_hosts")
	must(t, os.WriteFile(known, []byte(knownhosts.Line([]string{r.cfg.NETCONF.Listen}, hostKey)+"\n"), 0o600))
	host, port, _ := net.SplitHostPort(r.cfg.NETCONF.Listen)

	output := command(t, `<?xml version="1.0" encoding="UTF-8"?>
<hello xmlns="urn:ietf:params:xml:ns:netconf:base:1.0">
  <capabilities><capability>
    urn:ietf:params:netconf:base:1.0
  </capability></capabilities>
</hello>
]]>]]>
<?xml version="1.0" encoding="UTF-8"?>
<rpc message-id="1" xmlns="urn:ietf:params:xml:ns:netconf:base:1.0"><get><filter><topology/></filter></get></rpc>
]]>]]>
`, "ssh", "-F", "none", "-o", "BatchMode=yes", "-o", "IdentityAgent=none", "-o", "UserKnownHostsFile="+known, "-i", r.userKey, "-p", port, "-s", "admin@"+host, "netconf")
	if messages := strings.Split(output, "]]>]]>"); len(messages) != 3 || !strings.Contains(messages[1], "<id>]]&gt;]]&gt;</id>") {
		t.Errorf("got %q", messages)
	}
}
