package lab

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// Settings are part of a settings file.
type Settings = map[string]any

// A Lab is a set of machines. Collectors and controllers run in the test's own
// namespace, which reaches each machine over a cable of its own.
type Lab struct {
	t        testing.TB
	binary   string
	Home     *netns.Namespace
	issue    func(name string, hosts ...string) rackvane.TLS
	operator rackvane.TLS
	machines int
	servers  int
}

// New returns nil in the process that has run the test in its namespaces.
func New(t testing.TB, enter func(testing.TB) bool) *Lab {
	t.Helper()
	return NewWith(t, fixture.Binary(t), enter)
}

// NewWith is New for a binary that is already built.
func NewWith(t testing.TB, binary string, enter func(testing.TB) bool) *Lab {
	t.Helper()
	if !enter(t) {
		return nil
	}
	l := &Lab{t: t, binary: binary, Home: netns.Current(t), issue: fixture.Certificates(t)}
	l.operator = l.issue("operator")
	return l
}

// A Role is a rackvane process.
type Role struct {
	*netns.Process
	lab      *Lab
	Address  string // of gNMI
	file     string
	launch   func() *netns.Process
	settings Settings
}

func (l *Lab) start(ns *netns.Namespace, command, address string, identity rackvane.TLS, own Settings) *Role {
	l.t.Helper()
	dir := l.t.TempDir()
	r := &Role{lab: l, Address: address, file: filepath.Join(dir, "settings.yaml"), settings: Settings{
		"state-dir": dir,
		"tls":       Settings{"cert": identity.Cert, "key": identity.Key, "ca": identity.CA},
		"users":     []Settings{{"name": "operator", "role": "admin"}},
		"gnmi":      Settings{"listen": address},
	}}

	r.Configure(own)
	r.launch = func() *netns.Process { return ns.Start(l.binary, command, "--config", r.file) }
	r.Process = r.launch()
	return r
}

// Restart kills the role, unless it has ended, and runs it again on the same state.
func (r *Role) Restart() {
	r.Kill()
	r.Process = r.launch()
}

// File returns the path of the role's settings.
func (r *Role) File() string { return r.file }

// Configure replaces sections of the role's settings file.
func (r *Role) Configure(sections Settings) {
	r.lab.t.Helper()
	maps.Copy(r.settings, sections)
	content, err := json.Marshal(r.settings)
	if err == nil {
		err = os.WriteFile(r.file, content, 0o600)
	}
	if err != nil {
		r.lab.t.Fatal(err)
	}
}

// Serve runs a role on loopback in the test's own namespace.
func (l *Lab) Serve(command string, own Settings) *Role {
	l.t.Helper()
	l.servers++
	return l.start(l.Home, command, fmt.Sprint("127.0.0.1:", 9400+l.servers), l.operator, own)
}

// Collector serves a domain.
func (l *Lab) Collector(domain string, targets ...Settings) *Role {
	l.t.Helper()
	return l.Serve("collector", Settings{"domain": domain, "targets": targets, "poll-interval": "1s"})
}

// Controller serves the domains of some collectors.
func (l *Lab) Controller(collectors ...*Role) *Role {
	l.t.Helper()
	var domains []Settings
	for _, c := range collectors {
		domains = append(domains, Settings{"name": c.settings["domain"], "address": c.Address})
	}
	return l.Serve("controller", Settings{"domains": domains})
}

// A Machine is a namespace, whose data ports are called eth* or swp*.
type Machine struct {
	*netns.Namespace
	lab   *Lab
	Name  string
	MAC   string
	IP    string
	Agent *Role
}

// Machine adds a machine that runs nothing yet.
func (l *Lab) Machine(name string) *Machine {
	l.t.Helper()
	l.machines++
	network, port := fmt.Sprintf("10.%d.%d.", l.machines>>8, l.machines&255), fmt.Sprint("to", l.machines)
	m := &Machine{Namespace: netns.New(l.t), lab: l, Name: name, IP: network + "2", MAC: fmt.Sprintf("02:00:00:00:%02x:%02x", l.machines>>8, l.machines&255)}
	netns.Cable(m.Namespace, "mgmt", l.Home, port)
	m.AddAddress("mgmt", m.IP+"/24")
	l.Home.AddAddress(port, network+"1/24")
	return m
}

// Cable joins two machines.
func Cable(a *Machine, aPort string, b *Machine, bPort string) {
	netns.Cable(a.Namespace, aPort, b.Namespace, bPort)
}

// GPUs states a machine's whole capacity. With none it only forwards.
func GPUs(most, remaining int) Settings {
	none := Settings{"max": 0}
	return Settings{"compute": Settings{"general": none, "dedicated": none, "graphics": Settings{"max": most, "remaining": remaining}}}
}

// StartAgent runs an agent whose periodic frames are too rare to hide a missing prompt one.
func (m *Machine) StartAgent(sections ...Settings) *Machine {
	m.lab.t.Helper()
	own := Settings{"name": m.Name, "chassis-id": m.MAC, "lldp": Settings{
		"interfaces": []string{"!mgmt"}, "interval": "1h", "socket": m.lab.t.TempDir() + "/absent",
	}}
	for _, s := range sections {
		maps.Copy(own, s)
	}
	m.Agent = m.lab.start(m.Namespace, "agent", m.IP+":9339", m.lab.issue(m.Name, m.IP), own)
	return m
}

// OverGNMI returns the machine as a collector's target.
func (m *Machine) OverGNMI() Settings { return Settings{"address": m.IP + ":9339", "protocol": "gnmi"} }

// OverSNMP is OverGNMI for SNMP.
func (m *Machine) OverSNMP() Settings {
	return Settings{"address": m.IP + ":1161", "protocol": "snmp", "community": "lab"}
}

// Client returns an administrator's client of the role.
func (r *Role) Client() *southbound.Client {
	t := r.lab.t
	t.Helper()
	client, err := southbound.NewClient(southbound.Config{TLS: r.lab.operator}, rackvane.Target{Address: r.Address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// SetRemaining states an agent's free share of GPUs.
func SetRemaining(t testing.TB, client *southbound.Client, remaining uint32) {
	t.Helper()
	edit := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: &remaining})}}
	if err := client.Edit(t.Context(), edit); err != nil {
		t.Fatal(err)
	}
}

// topology returns what `rackvane topology` says, as a sorted line for each node and link.
func (r *Role) topology() ([]string, error) {
	id := r.lab.operator
	cmd := exec.CommandContext(r.lab.t.Context(), r.lab.binary, "topology", "-o", "json",
		"--server", r.Address, "--ca", id.CA, "--cert", id.Cert, "--key", id.Key)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}

	type end struct{ Node, Port string }
	var topology struct {
		Nodes []struct {
			ID, Name, Domain string
			Stale            bool
			Compute          *struct {
				State    string
				Graphics struct{ Max, Remaining int }
			}
		}
		Links []struct{ A, B end }
	}
	if err := json.Unmarshal(output, &topology); err != nil {
		return nil, err
	}

	var lines []string
	names := map[string]string{}
	for _, n := range topology.Nodes {
		line := n.Name + " in " + n.Domain
		if c := n.Compute; c != nil {
			line += fmt.Sprintf(" %s %d/%d", c.State, c.Graphics.Remaining, c.Graphics.Max)
		}
		if n.Stale {
			line += " stale"
		}
		lines, names[n.ID] = append(lines, line), n.Name
	}

	for _, l := range topology.Links {
		a, b := names[l.A.Node]+":"+l.A.Port, names[l.B.Node]+":"+l.B.Port
		lines = append(lines, min(a, b)+" - "+max(a, b))
	}
	slices.Sort(lines)
	return lines, nil
}

// AwaitTopology waits for exactly these lines, in any order.
func (r *Role) AwaitTopology(want ...string) {
	r.lab.t.Helper()
	testenv.Eventually(r.lab.t, func() error {
		got, err := r.topology()
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); err == nil && diff != "" {
			err = fmt.Errorf("the topology at %s differs (-want +got):\n%s", r.Address, diff)
		}
		return err
	})
}

// AwaitTotals waits until the totals satisfy ok.
func (r *Role) AwaitTotals(ok func(*yang.TopologyTotals) bool) {
	r.lab.t.Helper()
	client, query := r.Client(), southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.TopologyTotals]()}}
	testenv.Eventually(r.lab.t, func() error {
		snapshot, err := client.Fetch(r.lab.t.Context(), query)
		if totals := mib.Get(snapshot, &yang.TopologyTotals{}); err == nil && totals == nil {
			err = fmt.Errorf("no totals at %s", r.Address)
		} else if err == nil && !ok(totals) {
			err = fmt.Errorf("the totals at %s are %s", r.Address, fixture.Describe(totals))
		}
		return err
	})
}
