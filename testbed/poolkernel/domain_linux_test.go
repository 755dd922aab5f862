package poolkernel

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

// A domain is real processes in network namespaces that the test owns, so their
// ports can be fixed.
type domain struct {
	t           *testing.T
	binary, dir string
	tls         rackvane.TLS
	agents      int
}

const collectorAddress = "127.0.0.1:9400"

func newDomain(t *testing.T, binary string) *domain {
	return &domain{t: t, binary: binary, dir: t.TempDir(), tls: fixture.Certificates(t)("admin", "10.0.1.2", "10.0.2.2")}
}

// in returns the domain as a subtest uses it.
func (d domain) in(t *testing.T) *domain {
	d.t = t
	return &d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A place starts a process in some network namespace.
type place func(*exec.Cmd) error

var here place = (*exec.Cmd).Start

type process struct {
	address, stateDir string
	kill              func()
}

func (d *domain) agent(at place, name, address, pool string) process {
	d.agents++
	return d.start(at, "agent", name, address, fmt.Sprintf(`name: %s
chassis-id: "02:00:00:00:00:%02x"
lldp: {mode: "off"}
qp-cache: {kernel: false}
compute: {general: {max: 100, remaining: 100}}
pool: {%s}`, name, d.agents, pool))
}

func (d *domain) collector(pool string, agents ...process) {
	var targets []string
	for _, a := range agents {
		targets = append(targets, fmt.Sprintf("{address: %q}", a.address))
	}
	d.start(here, "collector", "east", collectorAddress,
		fmt.Sprintf("domain: east\ntargets: [%s]\npool: {%s}", strings.Join(targets, ", "), pool))
}

func (d *domain) start(at place, role, name, address, settings string) process {
	t, base := d.t, filepath.Join(d.dir, name)
	must(t, os.WriteFile(base+".yaml", fmt.Appendf(nil, `%s
state-dir: %s
tls: {cert: %s, key: %s, ca: %s}
users: [{name: admin, role: admin}]
gnmi: {listen: %q}
`, settings, base, d.tls.Cert, d.tls.Key, d.tls.CA, address), 0o600))
	log, err := os.Create(base + ".log")
	must(t, err)
	defer log.Close()
	cmd := exec.Command(d.binary, role, "--config", base+".yaml")
	cmd.Stderr = log
	must(t, at(cmd))
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(func() {
		kill()
		if t.Failed() {
			content, _ := os.ReadFile(log.Name())
			t.Logf("%s:\n%s", name, content)
		}
	})
	testenv.Eventually(t, func() error {
		if content, _ := os.ReadFile(log.Name()); !bytes.Contains(content, []byte(` started"`)) {
			return fmt.Errorf("%s has not started", name)
		}
		return nil
	})
	return process{address: address, stateDir: base, kill: kill}
}

type entity struct {
	GUID, Device, Name, State, Reason string

	LocalDevice string `json:"local-device"`
}

type listing struct {
	Entities []entity
	Hosts    []struct{ Name string }
	Ports    []struct{ Node, Address string }
}

// try runs a command of rackvane pool.
func (d *domain) try(line string) (l listing, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command(d.binary, append(strings.Fields("pool "+line),
		"-o", "json", "--server", collectorAddress, "--cert", d.tls.Cert, "--key", d.tls.Key, "--ca", d.tls.CA)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return l, fmt.Errorf("pool %s: %w: %s", line, err, &stderr)
	}
	return l, json.Unmarshal(out, &l)
}

func (d *domain) pool(line string) listing {
	d.t.Helper()
	l, err := d.try(line)
	must(d.t, err)
	return l
}

// allocate gives a host one entity, under the request ID HOST-KIND.
func (d *domain) allocate(host, kind string) entity {
	d.t.Helper()
	return d.pool(fmt.Sprintf("allocate --id %s-%s --host %[1]s --kind %[2]s --count 1", host, kind)).Entities[0]
}

func (d *domain) await(what string, holds func(listing) bool) (l listing) {
	d.t.Helper()
	testenv.Eventually(d.t, func() error {
		l = d.pool("list")
		if !holds(l) {
			return fmt.Errorf("no %s: %+v", what, l)
		}
		return nil
	})
	return l
}

func (l listing) count(state string) int {
	return len(slices.DeleteFunc(slices.Clone(l.Entities), func(e entity) bool { return e.State != state }))
}

func (l listing) addressOf(node string) string {
	for _, port := range l.Ports {
		if port.Node == node {
			address, _, _ := strings.Cut(port.Address, "/")
			return address
		}
	}
	return ""
}
