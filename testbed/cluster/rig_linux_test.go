// Package cluster_test runs collectors on a real etcd, as real processes, and
// kills, stops and partitions them.
package cluster_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	hub      = "192.0.2.1" // The test's own address, where collectors have namespaces.
	entities = 3
)

// TestMain runs many tests at once by default, since they mostly wait.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	m.Run()
}

// loopback returns a loopback address for one test, so that no other takes the
// port of a process that is started again.
func loopback() string { return fmt.Sprintf("127.%d.%d.1", 1+rand.IntN(250), rand.IntN(250)) }

type rig struct {
	testing.TB
	binary, dir string
	host        string // Of the agents and etcd.
	certs       map[string]rackvane.TLS
	etcd        []*etcd.Server
	agents      []*process // A device, a host, and plain nodes.
	namespaces  int
	figure      uint32
}

func newRig(t testing.TB, host string, agents int) *rig {
	issue := fixture.Certificates(t)
	r := &rig{TB: t, binary: fixture.Binary(t), dir: t.TempDir(), host: host, certs: map[string]rackvane.TLS{}}
	for _, name := range []string{"collector", "admin", "reader"} {
		r.certs[name] = issue(name)
	}
	r.certs["node"] = issue("node", host)
	if host == hub {
		home := netns.Current(t)
		home.AddBridge("hub")
		home.AddAddress("hub", hub+"/24")
	}
	for range agents {
		r.agents = append(r.agents, r.agent(len(r.agents)))
	}
	return r
}

func (r *rig) withEtcd(servers int) *rig {
	r.etcd = etcd.Start(r.TB, r.host, servers, rackvane.TLS{})
	r.etcd[0].Client(rackvane.TLS{})
	return r
}

func (r *rig) agent(i int) *process {
	part := map[int]string{
		0: fmt.Sprintf("pool: {devices: [{name: acc0, backend: simulated, kind: ai, entities: %d}]}\nqp-cache: {kernel: false}", entities),
		1: "pool: {host: true}\nqp-cache: {kernel: false, nics: [{name: sim0, driver: simulated, load-period: 1h}]}",
	}[i]
	if part == "" {
		part = "qp-cache: {kernel: false}"
	}
	p := &process{rig: r, role: "agent", name: fmt.Sprint("n", i), identity: "node", listen: r.host + ":0", settings: fmt.Sprintf(`name: n%d
chassis-id: "02:00:00:00:00:%02x"
lldp: {mode: "off"}
compute: {general: {max: 100, remaining: 100}, graphics: {max: 100000, remaining: 0}}
%s`, i, i+1, part)}
	return p.launch()
}

func addresses(processes []*process, format string) string {
	var all []string
	for _, p := range processes {
		all = append(all, fmt.Sprintf(format, p.address))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

func (r *rig) etcdSettings() string {
	var urls []string
	for _, server := range r.etcd {
		urls = append(urls, server.URL)
	}
	if urls == nil {
		return ""
	}
	return fmt.Sprintf("etcd: {endpoints: [%s]}\n", strings.Join(urls, ", "))
}

// plan returns a collector of all the agents, not yet started. Its certificate is
// no user's on its peers, and is not valid for its address.
func (r *rig) plan(name string) *process {
	p := &process{rig: r, role: "collector", name: name, identity: "collector", listen: r.host + ":0"}
	p.settings = fmt.Sprintf("domain: east\ntargets: %s\n%s", addresses(r.agents, "{address: %q}"), r.etcdSettings())
	if r.host == hub {
		r.namespaces++
		home := netns.Current(r.TB)
		p.namespace, p.listen, p.address = netns.New(r.TB), ":9340", fmt.Sprintf("192.0.2.%d:9340", 10+r.namespaces)
		netns.Cable(home, name, p.namespace, "eth0")
		home.Join("hub", name)
		p.namespace.AddAddress("eth0", strings.Replace(p.address, ":9340", "/24", 1))
	}
	return p
}

// cluster starts members one by one, so that the first leads, and waits until all is well.
func (r *rig) cluster(size int) (members []*process) {
	for i := range size {
		members = append(members, r.plan(fmt.Sprint("m", i)).launch())
		r.settled(members...)
	}
	return members
}

// settled waits until these are the members, agree on a leader and have every agent fresh.
func (r *rig) settled(members ...*process) (leader *process) {
	r.Helper()
	testenv.Eventually(r, func() error {
		leader = nil
		for _, m := range members {
			s := m.latest()
			i := slices.IndexFunc(members, func(p *process) bool { return p.address == mib.Get(s, &yang.ClusterLocal{}).GetLeader() })
			if i < 0 || (leader != nil && leader != members[i]) {
				return fmt.Errorf("%s has %s", m.name, fixture.Describe(mib.Get(s, &yang.ClusterLocal{})))
			}
			leader = members[i]
			var reachable, targets int
			for row := range mib.All[*yang.ClusterMember](s) {
				targets += int(row.GetTargets())
				if !row.GetReachable() {
					return fmt.Errorf("%s has %s", m.name, fixture.Describe(row))
				}
				reachable++
			}
			pool := mib.Get(s, &yang.PoolLocal{})
			if reachable != len(members) || targets != len(r.agents) || pool.GetEpoch() == 0 || pool.Reason != nil {
				return fmt.Errorf("%s has %d members, %d targets and %s", m.name, reachable, targets, fixture.Describe(pool))
			}
			if err := r.whole(s); err != nil {
				return fmt.Errorf("%s: %w", m.name, err)
			}
		}
		return nil
	})
	return leader
}

// whole demands every node and entity, and none of them stale.
func (r *rig) whole(s *mib.Snapshot) error {
	var nodes, fresh int
	for node := range mib.All[*yang.TopologyNode](s) {
		nodes++
		if node.GetStale() {
			return fmt.Errorf("%s is stale", node.GetName())
		}
	}
	for entity := range mib.All[*yang.PoolEntity](s) {
		if !entity.GetStale() {
			fresh++
		}
	}
	if nodes != len(r.agents) || fresh != entities {
		return fmt.Errorf("%d nodes, %d fresh entities", nodes, fresh)
	}
	return nil
}

// current changes every agent's capacity, and waits until the servers show that.
func (r *rig) current(servers ...*process) {
	r.Helper()
	r.figure++
	for _, a := range r.agents {
		a.must(mib.Merge.Op(&yang.ComputeConfig{GraphicsRemaining: new(r.figure)}))
	}
	for _, server := range servers {
		server.await(func(s *mib.Snapshot) error {
			for node := range mib.All[*yang.TopologyNode](s) {
				if node.GetGraphicsRemaining() != r.figure {
					return fmt.Errorf("%s is out of date", node.GetName())
				}
			}
			return r.whole(s)
		})
	}
}

func request(id string, count int) mib.Op {
	return mib.Overwrite.Op(grant.Need{ID: id, Kind: yang.PoolKindAi, Count: count}.Row("n1"))
}

func release(id string) mib.Op { return mib.Remove.Op(&yang.PoolRequest{Id: &id}) }

// holding demands that exactly these requests have an entity each, all active.
func holding(ids ...string) func(*mib.Snapshot) error {
	return func(s *mib.Snapshot) error {
		var held []string
		for e := range mib.All[*yang.PoolEntity](s) {
			if e.State == yang.EntityStateActive {
				held = append(held, e.GetRequest())
			} else if e.State != yang.EntityStateFree {
				return fmt.Errorf("an entity is %s", e.State)
			}
		}
		slices.Sort(held)
		if !slices.Equal(held, ids) || s.Len(yang.TableFor[*yang.PoolEntity]()) != entities {
			return fmt.Errorf("%q hold entities, want %q", held, ids)
		}
		return nil
	}
}

// command runs rackvane, and returns standard error as its failure.
func (r *rig) command(args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", args[:2], err, &stderr)
	}
	return stdout.String(), nil
}

// outcome runs rackvane, and returns all that it prints.
func (r *rig) outcome(args ...string) (printed string, status int) {
	cmd := exec.CommandContext(r.Context(), r.binary, args...)
	output, _ := cmd.CombinedOutput()
	return string(output), cmd.ProcessState.ExitCode()
}

func (p *process) clientFlags() []string {
	tls := p.certs["admin"]
	return []string{"--server", p.address, "--server-name", "localhost", "--cert", tls.Cert, "--key", tls.Key, "--ca", tls.CA}
}

func (p *process) ask(line string) string {
	p.Helper()
	out, err := p.command(append(strings.Fields(line), p.clientFlags()...)...)
	if err != nil {
		p.Fatal(err)
	}
	return out
}

func (r *rig) wantError(err error, part string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		r.Fatalf("got %v, want an error with %q", err, part)
	}
}

func except(all []*process, gone *process) []*process {
	return slices.DeleteFunc(slices.Clone(all), func(p *process) bool { return p == gone })
}
