package namespaces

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

	"github.com/rackvane/rackvane/internal/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// settings are part of a settings file.
type settings = map[string]any

// A lab is a set of machines. Collectors and controllers run in the test's own
// namespace, which reaches each machine over a cable of its own.
type lab struct {
	t        testing.TB
	binary   string
	home     *netns.Namespace
	issue    func(name string, hosts ...string) auth.TLS
	operator auth.TLS
	machines int
	servers  int
}

// newLab returns nil in the process that has run the test in its namespaces.
func newLab(t testing.TB, enter func(testing.TB) bool) *lab {
	t.Helper()
	binary := fixture.Binary(t)
	if !enter(t) {
		return nil
	}
	l := &lab{t: t, binary: binary, home: netns.Current(t), issue: fixture.Certificates(t)}
	l.operator = l.issue("operator")
	return l
}

// A role is a rackvane process.
type role struct {
	*netns.Process
	lab      *lab
	address  string // of gNMI
	file     string
	settings settings
}

func (l *lab) start(ns *netns.Namespace, command, address string, identity auth.TLS, own settings) *role {
	l.t.Helper()
	dir := l.t.TempDir()
	r := &role{lab: l, address: address, file: filepath.Join(dir, "settings.yaml"), settings: settings{
		"state-dir": dir,
		"tls":       settings{"cert": identity.Cert, "key": identity.Key, "ca": identity.CA},
		"users":     []settings{{"name": "operator", "role": "admin"}},
		"gnmi":      settings{"listen": address},
	}}
	r.configure(own)
	r.Process = ns.Start(l.binary, command, "--config", r.file)
	return r
}

// configure replaces sections of the role's settings file.
func (r *role) configure(sections settings) {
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

func (l *lab) serve(command string, own settings) *role {
	l.t.Helper()
	l.servers++
	return l.start(l.home, command, fmt.Sprint("127.0.0.1:", 9400+l.servers), l.operator, own)
}

func (l *lab) collector(domain string, targets ...settings) *role {
	l.t.Helper()
	return l.serve("collector", settings{"domain": domain, "targets": targets, "poll-interval": "1s"})
}

func (l *lab) controller(collectors ...*role) *role {
	l.t.Helper()
	var domains []settings
	for _, c := range collectors {
		domains = append(domains, settings{"name": c.settings["domain"], "address": c.address})
	}
	return l.serve("controller", settings{"domains": domains})
}

// A machine is a namespace, whose data ports are called eth* or swp*.
type machine struct {
	*netns.Namespace
	lab   *lab
	name  string
	mac   string
	ip    string
	agent *role
}

func (l *lab) machine(name string) *machine {
	l.t.Helper()
	l.machines++
	network, port := fmt.Sprintf("10.%d.%d.", l.machines>>8, l.machines&255), fmt.Sprint("to", l.machines)
	m := &machine{Namespace: netns.New(l.t), lab: l, name: name, ip: network + "2", mac: fmt.Sprintf("02:00:00:00:%02x:%02x", l.machines>>8, l.machines&255)}
	netns.Cable(m.Namespace, "mgmt", l.home, port)
	m.AddAddress("mgmt", m.ip+"/24")
	l.home.AddAddress(port, network+"1/24")
	return m
}

func cable(a *machine, aPort string, b *machine, bPort string) {
	netns.Cable(a.Namespace, aPort, b.Namespace, bPort)
}

// gpus states a machine's whole capacity. With none it only forwards.
func gpus(most, remaining int) settings {
	none := settings{"max": 0}
	return settings{"compute": settings{"general": none, "dedicated": none, "graphics": settings{"max": most, "remaining": remaining}}}
}

// startAgent runs an agent whose periodic frames are too rare to hide a missing prompt one.
func (m *machine) startAgent(sections ...settings) *machine {
	m.lab.t.Helper()
	own := settings{"name": m.name, "chassis-id": m.mac, "lldp": settings{
		"interfaces": []string{"!mgmt"}, "interval": "1h", "socket": m.lab.t.TempDir() + "/absent",
	}}
	for _, s := range sections {
		maps.Copy(own, s)
	}
	m.agent = m.lab.start(m.Namespace, "agent", m.ip+":9339", m.lab.issue(m.name, m.ip), own)
	return m
}

func (m *machine) overGNMI() settings { return settings{"address": m.ip + ":9339", "protocol": "gnmi"} }

func (m *machine) overSNMP() settings {
	return settings{"address": m.ip + ":1161", "protocol": "snmp", "community": "lab"}
}

func (r *role) client() *southbound.Client {
	t := r.lab.t
	t.Helper()
	client, err := southbound.NewClient(southbound.Config{TLS: r.lab.operator}, southbound.Target{Address: r.address})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func setRemaining(t testing.TB, client *southbound.Client, remaining uint32) {
	t.Helper()
	edit := mib.Edit{Ops: []mib.Op{mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: &remaining})}}
	if err := client.Edit(t.Context(), edit); err != nil {
		t.Fatal(err)
	}
}

// topology returns what `rackvane topology` says, as a sorted line for each node and link.
func (r *role) topology() ([]string, error) {
	id := r.lab.operator
	cmd := exec.CommandContext(r.lab.t.Context(), r.lab.binary, "topology", "-o", "json",
		"--server", r.address, "--ca", id.CA, "--cert", id.Cert, "--key", id.Key)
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

// awaitTopology waits for exactly these lines, in any order.
func (r *role) awaitTopology(want ...string) {
	r.lab.t.Helper()
	testenv.Eventually(r.lab.t, func() error {
		got, err := r.topology()
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); err == nil && diff != "" {
			err = fmt.Errorf("the topology at %s differs (-want +got):\n%s", r.address, diff)
		}
		return err
	})
}

// awaitTotals waits until the totals satisfy ok.
func (r *role) awaitTotals(ok func(*yang.TopologyTotals) bool) {
	r.lab.t.Helper()
	client, query := r.client(), southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.TopologyTotals]()}}
	testenv.Eventually(r.lab.t, func() error {
		snapshot, err := client.Fetch(r.lab.t.Context(), query)
		if totals := mib.Get(snapshot, &yang.TopologyTotals{}); err == nil && totals == nil {
			err = fmt.Errorf("no totals at %s", r.address)
		} else if err == nil && !ok(totals) {
			err = fmt.Errorf("the totals at %s are %s", r.address, fixture.Describe(totals))
		}
		return err
	})
}
