package doctor

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

var (
	patient   = Options{Timeout: time.Minute}
	noDevices = hardware.ProbeFunc(func(context.Context) ([]hardware.Device, error) { return nil, nil })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// expect requires that the findings of one check and verdict are as many as the
// texts, and that each text is in one of them.
func expect(t *testing.T, findings []Finding, check string, verdict Verdict, texts ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		if (f.Verdict == Broken || f.Verdict == Warning) && f.Remedy == "" {
			t.Errorf("no remedy for %v", f)
		}
		if f.Check == check && f.Verdict == verdict {
			got = append(got, f.Detail+"; "+f.Remedy)
		}
	}
	missing := func(text string) bool {
		return !slices.ContainsFunc(got, func(g string) bool { return strings.Contains(g, text) })
	}
	if len(got) != len(texts) || slices.ContainsFunc(texts, missing) {
		t.Errorf("%s, %s: want %q, got %q among\n%v", check, verdict, texts, got, findings)
	}
}

// silentAgent returns the settings of an agent that admits the user "collector".
func silentAgent(t *testing.T, identity rackvane.TLS) agent.Config {
	cfg := agent.Config{Name: "gpu01", LLDP: rackvane.LLDP{Mode: "off"}, Simulation: hardware.Simulation{Probe: noDevices}}
	cfg.StateDir, cfg.TLS, cfg.Log = t.TempDir(), identity, quiet
	cfg.Users, cfg.GNMI.Listen = []rackvane.User{{Name: "collector", Password: "example"}}, "127.0.0.1:0"
	return cfg
}

func start(t *testing.T, cfg agent.Config) *agent.Agent {
	running := must(agent.New(cfg))
	fixture.Run(t, running.Run)
	return running
}

func TestEveryFaultInTheSettingsIsListed(t *testing.T) {
	t.Parallel()
	cfg := silentAgent(t, rackvane.TLS{Cert: "absent.pem", Key: "absent.key"})
	cfg.Users = []rackvane.User{{Name: "a", Role: "boss"}, {Name: "b"}, {Name: "b"}, {}}
	cfg.LLDP.Hold, cfg.LLDP.Interval = 1, 2*time.Hour
	cfg.Compute.Graphics = rackvane.Amount{Max: new(1), Remaining: new(2)}
	cfg.Pool.Devices = []rackvane.PoolDevice{{Name: "acc0", Backend: "magic"}}
	cfg.QPCache.AdmissionSocket = filepath.Join(cfg.StateDir, "qp.sock")
	users := slices.Clone(cfg.Users)

	expect(t, must(Agent(t.Context(), cfg, patient)), "settings", Broken,
		"absent.pem", `"boss"`, "users[2]", "users[3]", "lldp.hold", "lldp.interval", "compute.graphics", `"magic"`)
	if left := must(os.ReadDir(cfg.StateDir)); len(left) > 0 {
		t.Errorf("doctor wrote %v in the state folder", left)
	}
	if fmt.Sprint(users) != fmt.Sprint(cfg.Users) {
		t.Errorf("doctor changed the settings to %v", cfg.Users)
	}
}

func TestATornStateFileIsFound(t *testing.T) {
	t.Parallel()
	cfg := silentAgent(t, fixture.Certificates(t)("gpu01"))
	start(t, cfg)
	expect(t, must(Agent(t.Context(), cfg, patient)), "state", Broken)

	if err := os.WriteFile(filepath.Join(cfg.StateDir, "agent", "running.json"), make([]byte, 64), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, must(Agent(t.Context(), cfg, patient)), "state", Broken, "running.json is damaged")
}

func TestEveryFaultOfACollectorIsListed(t *testing.T) {
	t.Parallel()
	cfg := collector.Config{
		Targets: []rackvane.Target{
			{Address: "no-port"},
			{Address: "127.0.0.1:1", Protocol: "telnet"},
			{Address: "127.0.0.1:1"},
		},
		Discovery:    rackvane.Discovery{MaxTargets: -1, Allow: []rackvane.DiscoveryRule{{Prefix: "all"}, {}}},
		PollInterval: -1,
		Poller:       rackvane.Poller{Workers: -1, Retries: new(-1)},
		Compute:      rackvane.RelayedCompute{TLV: rackvane.TLV{OUI: "x"}},
		Pool:         rackvane.PoolManager{Policy: "luck", Prefix: "none", Quotas: []rackvane.PoolQuota{{Kind: "ai"}}},
		QPCache:      rackvane.QPPolicy{Mode: "fast", Hysteresis: new(uint32(100))},
		CrossLinks:   make([]rackvane.Link, 2),
		Fabric:       rackvane.Fabric{ManagementPorts: []string{"["}, Overrides: []rackvane.FabricOverride{{Node: "leaf1"}}},
		History:      rackvane.History{MaxEntries: -1},
		ForgetAfter:  -1,
	}
	cfg.StateDir, cfg.GNMI.Listen, cfg.HTTP.Listen = t.TempDir(), "127.0.0.1:0", "0.0.0.0:0"
	cfg.SNMP = rackvane.SNMP{AgentX: "udp:127.0.0.1:705", Users: []rackvane.SNMPUser{{Name: "nms"}}}
	cfg.NETCONF = rackvane.NETCONF{Listen: "127.0.0.1:0", HostKeyFile: "absent.key", SchemaDir: t.TempDir(), IdleTimeout: -1}

	e := exam{role: "collector"}
	e.checkSettings(cfg.Validate())
	expect(t, e.findings, "settings", Broken,
		"no-port", `"telnet"`, "listed twice", "max-targets", "allow[0]", "allow[1]", "poll-interval", "workers", "retries",
		"compute.tlv", "pool.policy", "pool.prefix", "quotas[0]", "qp-cache.mode", "hysteresis", "cross-links[0]", "cross-links[1]",
		"no pattern", "overrides[0]", "max-entries", "forget-after", "gnmi: TLS", "http is plain", "snmp.agentx", "snmp.users",
		"host-key-file", "schema-dir", "idle-timeout")

	if _, err := collector.New(cfg); fmt.Sprint(err) != cfg.Validate().Error() {
		t.Errorf("the collector itself says otherwise: %v", err)
	}
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	issue, stranger := fixture.CertificatesLasting(t, time.Hour), fixture.Certificates(t)
	look := func(identity rackvane.TLS, listen string, at time.Duration) []Finding {
		e := exam{role: "agent", common: rackvane.Common{TLS: identity, GNMI: rackvane.GNMI{Listen: listen}}}
		e.checkCertificates(time.Now().Add(at))
		e.checkFiles()
		return e.findings
	}
	identity := issue("node", "192.0.2.1")
	expect(t, look(identity, "192.0.2.1:1", 0), "certificates", Warning, "node.pem expires on")
	expect(t, look(identity, "192.0.2.1:1", 2*time.Hour), "certificates", Broken, "pki --renew node=")
	expect(t, look(identity, "192.0.2.1:1", -2*time.Hour), "certificates", Broken, "ca.pem is not valid before", "node.pem is not valid before")
	expect(t, look(identity, "192.0.2.2:1", 0), "certificates", Warning, "expires", "names none of 192.0.2.2")

	expect(t, look(issue("controller"), "", 0), "certificates", Warning, "expires", `can log in wherever "controller" is a user`)

	identity.CA = stranger("other").CA
	expect(t, look(identity, "", 0), "certificates", Warning, "expires", "does not vouch")
	expect(t, look(identity, "", 0), "files", Warning)
	if err := os.Chmod(identity.Key, 0o644); err != nil {
		t.Fatal(err)
	}
	expect(t, look(identity, "", 0), "files", Warning, "chmod o-r "+identity.Key)
}

func TestTargets(t *testing.T) {
	t.Parallel()
	issue := fixture.Certificates(t)
	node := silentAgent(t, issue("gpu01"))
	node.SNMP.Listen, node.SNMP.Community, node.NETCONF.Listen = "127.0.0.1:0", "lab", "127.0.0.1:0"
	good, foreign := start(t, node), start(t, silentAgent(t, fixture.Certificates(t)("gpu02")))
	node.StateDir, node.Users = t.TempDir(), nil
	unwelcoming := start(t, node)

	cfg := collector.Config{Targets: []rackvane.Target{
		{Address: good.Addr("gnmi")},
		{Address: good.Addr("snmp"), Protocol: "snmp", Community: "lab"},
		{Address: good.Addr("netconf"), Protocol: "netconf", Username: "collector", Password: "example", HostKey: "accept-new"},
		{Address: foreign.Addr("gnmi")},
		{Address: unwelcoming.Addr("gnmi")},
		{Address: "no-port"},
	}}
	cfg.StateDir, cfg.TLS = t.TempDir(), issue("collector")
	findings := must(Collector(t.Context(), cfg, patient))
	expect(t, findings, "targets", OK, good.Addr("gnmi")+" answers, as gpu01", good.Addr("snmp"), good.Addr("netconf"))
	expect(t, findings, "targets", Broken, foreign.Addr("gnmi"), unwelcoming.Addr("gnmi"))
	expect(t, findings, "settings", Broken, "no-port")
	if left := must(os.ReadDir(cfg.StateDir)); len(left) > 0 {
		t.Errorf("doctor wrote %v in the state folder", left)
	}

	cfg.Targets, cfg.Domains = nil, []rackvane.Domain{{Name: "east", Target: cfg.Targets[0]}}
	expect(t, must(Controller(t.Context(), cfg, patient)), "targets", Broken, "is a node, not a collector")

	mute := must(net.Listen("tcp", "127.0.0.1:0"))
	defer mute.Close()
	findings = must(Client(t.Context(), cfg.TLS, rackvane.Target{Address: mute.Addr().String()}, Options{Timeout: 100 * time.Millisecond}))
	expect(t, findings, "server", Broken, "no answer in 100ms")
}

func TestAClusterMember(t *testing.T) {
	t.Parallel()
	up, down := must(net.Listen("tcp", "127.0.0.1:0")), testenv.FreeAddress(t)
	defer up.Close()
	cfg := collector.Config{Domain: "east"}
	cfg.StateDir, cfg.TLS, cfg.GNMI.Listen = t.TempDir(), fixture.Certificates(t)("collector"), "127.0.0.1:0"
	cfg.Users = []rackvane.User{{Name: "a", Role: "boss"}}
	cfg.Etcd.Endpoints, cfg.Etcd.Lease = []string{"http://" + up.Addr().String(), down}, time.Millisecond
	findings := must(Collector(t.Context(), cfg, patient))
	expect(t, findings, "settings", Broken, `"boss"`, "etcd.lease")
	expect(t, findings, "etcd", OK, up.Addr().String())
	expect(t, findings, "etcd", Warning, down)
}

func TestFirmware(t *testing.T) {
	t.Parallel()
	cards := map[string]nic{
		"x710":      {driver: "i40e", flags: map[string]bool{"disable-fw-lldp": false}},
		"x710-good": {driver: "i40e", flags: map[string]bool{"disable-fw-lldp": true}},
		"x710-old":  {driver: "i40e", bus: "0000:01:00.0"},
		"e810":      {driver: "ice", flags: map[string]bool{"fw-lldp-agent": true}},
		"e810-good": {driver: "ice", flags: map[string]bool{"fw-lldp-agent": false}},
		"other":     {driver: "mlx5_core"},
	}
	var ports []net.Interface
	for name := range cards {
		ports = append(ports, net.Interface{Name: name})
	}
	var e exam
	e.checkFirmware(ports, func(port string) (nic, error) { return cards[port], nil })
	expect(t, e.findings, "firmware", Broken, "x710 disable-fw-lldp on", "e810 fw-lldp-agent off")
	expect(t, e.findings, "firmware", Warning, "i40e/0000:01:00.0/command")
	expect(t, e.findings, "firmware", OK, "x710-good", "e810-good")
}

func TestNetworkdFilesThatEmit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for value, emits := range map[string]bool{"EmitLLDP=yes": true, "EmitLLDP = nearest-bridge": true, "EmitLLDP=no": false, "EmitLLDP=off": false, "#EmitLLDP=yes": false, "LLDP=yes": false} {
		if err := os.WriteFile(filepath.Join(dir, "10.network"), []byte("[Network]\n"+value+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := filesThatEmitLLDP(dir); (len(got) == 1) != emits {
			t.Errorf("%q: got %v", value, got)
		}
	}
}
