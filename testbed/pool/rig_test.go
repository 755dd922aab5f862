// Package pool_test drives the pool as an operator does: real processes, TLS and
// the command line, on simulated hardware.
package pool_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

type rig struct {
	*testing.T
	binary, dir string
	certs       map[string]rackvane.TLS
	nodes       int
}

func newRig(t *testing.T) *rig {
	issue := fixture.Certificates(t)
	return &rig{T: t, binary: fixture.Binary(t), dir: t.TempDir(), certs: map[string]rackvane.TLS{
		"node": issue("node"), "admin": issue("admin"), "reader": issue("reader"),
	}}
}

// A process is a role that keeps its address when it is started again.
type process struct {
	*rig
	role, name, settings string
	address, netconf     string
	env                  []string
	cmd                  *exec.Cmd
}

func (r *rig) agent(name, pool string) *process {
	r.nodes++
	return r.launch("agent", name, fmt.Sprintf(`name: %s
chassis-id: "02:00:00:00:00:%02x"
lldp: {mode: "off"}
qp-cache: {kernel: false}
compute: {general: {max: 100, remaining: 100}}
pool: {interval: 50ms, %s}
`, name, r.nodes, pool))
}

func (r *rig) collector(domain, settings string, agents ...*process) *process {
	var targets []string
	for _, a := range agents {
		targets = append(targets, fmt.Sprintf("{address: %q}", a.address))
	}
	return r.launch("collector", domain, fmt.Sprintf("domain: %s\ntargets: [%s]\n%s\n", domain, strings.Join(targets, ", "), settings))
}

func (r *rig) launch(role, name, settings string, env ...string) *process {
	p := &process{rig: r, role: role, name: name, settings: settings, env: env, address: testenv.FreeAddress(r)}
	r.Cleanup(func() {
		p.kill()
		if r.Failed() {
			r.Logf("%s:\n%s", name, p.log())
		}
	})
	p.start()
	return p
}

func (p *process) path(suffix string) string { return filepath.Join(p.dir, p.name+suffix) }

func (p *process) log() string {
	content, _ := os.ReadFile(p.path(".log"))
	return string(content)
}

func (r *rig) write(path, content string) {
	r.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.Fatal(err)
	}
}

// reload rewrites a part of the settings, and sends SIGHUP.
func (p *process) reload(old, with string) {
	p.Helper()
	p.settings = strings.Replace(p.settings, old, with, 1)
	p.writeSettings()
	if err := p.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		p.Fatal(err)
	}
}

func (p *process) writeSettings() {
	p.Helper()
	tls := p.certs["node"]
	p.write(p.path(".yaml"), fmt.Sprintf(`%s
tls: {cert: %s, key: %s, ca: %s}
users: [{name: node, role: admin, password: example}, {name: admin, role: admin}, {name: reader, role: reader}]
gnmi: {listen: %q}
`, p.settings, tls.Cert, tls.Key, tls.CA, p.address))
}

func (p *process) start() {
	p.Helper()
	p.writeSettings()
	log, err := os.Create(p.path(".log"))
	if err != nil {
		p.Fatal(err)
	}
	defer log.Close()
	p.cmd = exec.Command(p.binary, p.role, "--config", p.path(".yaml"))
	p.cmd.Stderr, p.cmd.Env = log, append(os.Environ(), p.env...)
	if err := p.cmd.Start(); err != nil {
		p.Fatal(err)
	}
	started := regexp.MustCompile(` started".* gnmi=(\S+)(?: netconf=(\S+))?.*\n`)
	testenv.Eventually(p, func() error {
		if strings.HasPrefix(p.log(), "rackvane:") {
			p.Fatal(p.log())
		}
		m := started.FindStringSubmatch(p.log())
		if m == nil {
			return fmt.Errorf("%s has not started", p.name)
		}
		p.address, p.netconf = m[1], m[2]
		return nil
	})
}

// kill is kill -9.
func (p *process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(syscall.SIGKILL)
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}

// command runs rackvane, and returns standard error as its failure.
func (r *rig) command(args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(r.binary, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", args[:2], err, &stderr)
	}
	return stdout.String(), nil
}

func (p *process) try(user, line string) (string, error) {
	tls := p.certs[user]
	return p.command(append(strings.Fields("pool "+line), "--server", p.address, "--cert", tls.Cert, "--key", tls.Key, "--ca", tls.CA)...)
}

func (p *process) must(line string) string {
	p.Helper()
	out, err := p.try("admin", line)
	if err != nil {
		p.Fatalf("pool %s: %v", line, err)
	}
	return out
}

func (p *process) refuses(line, cause string) {
	p.Helper()
	if _, err := p.try("admin", line); err == nil || !strings.Contains(err.Error(), cause) {
		p.Fatalf("pool %s: got %v, want an error with %q", line, err, cause)
	}
}

type entity struct {
	GUID, Domain, Node, Device, Name, Kind, State, Host, Request, Reason string

	EntityID    uint32 `json:"entity-id"`
	LocalDevice string `json:"local-device"`
	Stale       bool
}

type listing struct {
	Entities []entity
	Requests []struct{ ID, Domain, State, Origin string }
	Hosts    []struct{ Stale bool }
	Ports    []struct{ Node, Address string }
	Paused   string
}

func (p *process) list() (l listing) {
	p.Helper()
	if err := json.Unmarshal([]byte(p.must("list -o json")), &l); err != nil {
		p.Fatal(err)
	}
	return l
}

func (l listing) of(request string) (held []entity) {
	for _, e := range l.Entities {
		if e.Request == request {
			held = append(held, e)
		}
	}
	return held
}

// tally counts fresh hosts, and entities by "device state host".
type tally map[string]int

func (l listing) tally() tally {
	counts := tally{}
	for _, e := range l.Entities {
		key := strings.TrimSpace(e.Device + " " + e.State + " " + e.Host)
		if e.Stale {
			key += " (stale)"
		}
		counts[key]++
	}
	for _, h := range l.Hosts {
		if !h.Stale {
			counts["hosts"]++
		}
	}
	return counts
}

func (p *process) await(want tally) (l listing) {
	p.Helper()
	testenv.Eventually(p, func() error {
		l = p.list()
		if !cmp.Equal(want, l.tally()) {
			return fmt.Errorf("the pool is not as wanted:\n%s", cmp.Diff(want, l.tally()))
		}
		return nil
	})
	return l
}

// expect is await for what must be so already.
func (p *process) expect(want tally) listing {
	p.Helper()
	l := p.list()
	if diff := cmp.Diff(want, l.tally()); diff != "" {
		p.Fatalf("the pool is not as wanted:\n%s", diff)
	}
	return l
}

const acc0 = "devices: [{name: acc0, backend: simulated, kind: ai, entities: 4}]"

// smallDomain is a device of four entities, two hosts and their collector.
func (r *rig) smallDomain(device string) (collector, box, gpu01, gpu02 *process) {
	box, gpu01, gpu02 = r.agent("box", device), r.agent("gpu01", "host: true"), r.agent("gpu02", "host: true")
	collector = r.collector("east", "pool: {host-timeout: 200ms}", box, gpu01, gpu02)
	collector.await(tally{"hosts": 2, "acc0 free": 4})
	return collector, box, gpu01, gpu02
}
