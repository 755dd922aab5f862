// Package cluster_test runs collectors on a real etcd, as real processes, and
// kills, stops and partitions them.
package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane/internal/auth"
	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/etcd"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	hub      = "192.0.2.1" // The test's own address, where collectors have namespaces.
	entities = 3
)

// loopback returns a loopback address for one test, so that no other takes the
// port of a process that is started again.
func loopback() string { return fmt.Sprintf("127.%d.%d.1", 1+rand.IntN(250), rand.IntN(250)) }

type rig struct {
	testing.TB
	binary, dir string
	host        string // Of the agents and etcd.
	certs       map[string]auth.TLS
	etcd        []*etcd.Server
	agents      []*process // A device, a host, and plain nodes.
	namespaces  int
	figure      uint32
}

func newRig(t testing.TB, host string, agents int) *rig {
	issue := fixture.Certificates(t)
	r := &rig{TB: t, binary: fixture.Binary(t), dir: t.TempDir(), host: host, certs: map[string]auth.TLS{}}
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
	r.etcd = etcd.Start(r.TB, r.host, servers, auth.TLS{})
	r.etcd[0].Client(auth.TLS{})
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
// no user's on its fellows, and is not valid for its address.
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
				if targets += int(row.GetTargets()); !row.GetReachable() {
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
		if nodes++; node.GetStale() {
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

// A process is a role that keeps its address when it is started again.
type process struct {
	*rig
	role, name, identity, settings string
	listen, address                string
	namespace                      *netns.Namespace
	cmd                            *exec.Cmd

	admin *southbound.Client
	seen  mib.Store // Has what a subscriber sees.
	check sync.Map  // Functions that are shown each snapshot.
}

func (p *process) path(suffix string) string { return filepath.Join(p.dir, p.name+suffix) }

func (p *process) log() string {
	content, _ := os.ReadFile(p.path(".log"))
	return string(content)
}

func (p *process) configure() {
	tls, users := p.certs[p.identity], "{name: admin, role: admin}, {name: reader}"
	if p.role == "agent" {
		users += ", {name: collector, role: admin}"
	}
	content := fmt.Sprintf("%s\ntls: {cert: %s, key: %s, ca: %s}\nusers: [%s]\ngnmi: {listen: %q}\n", p.settings, tls.Cert, tls.Key, tls.CA, users, p.listen)
	if err := os.WriteFile(p.path(".yaml"), []byte(content), 0o600); err != nil {
		p.Fatal(err)
	}
}

func (p *process) launch() *process {
	p.Cleanup(func() {
		if p.end(syscall.SIGKILL); p.Failed() {
			log := p.log()
			p.Logf("%s at %s:\n%s", p.name, p.address, log[max(0, len(log)-4000):])
		}
	})
	p.start()
	p.admin = p.dial("admin")
	fixture.Run(p.TB, func(ctx context.Context) error {
		for ctx.Err() == nil {
			_ = p.admin.Follow(ctx, southbound.Query{}, func(s *mib.Snapshot) {
				for _, check := range p.check.Range {
					check.(func(*mib.Snapshot))(s)
				}
				p.seen.Publish(mib.Self, s)
			})
			p.seen.Publish(mib.Self, nil)
			time.Sleep(50 * time.Millisecond) // A back-off.
		}
		return nil
	})
	return p
}

func (p *process) start() {
	p.Helper()
	p.configure()
	log, err := os.OpenFile(p.path(".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		p.Fatal(err)
	}
	defer log.Close()
	earlier := len(p.log())
	p.cmd = exec.Command(p.binary, p.role, "--config", p.path(".yaml"))
	p.cmd.Stderr = log
	if p.namespace != nil {
		p.namespace.Do(p.cmd.Start)
	} else if err := p.cmd.Start(); err != nil {
		p.Fatal(err)
	}
	started := regexp.MustCompile(` started".* gnmi=(\S+).*\n`)
	testenv.Eventually(p, func() error {
		if said := p.log()[earlier:]; strings.HasPrefix(said, "rackvane:") {
			p.Fatal(said)
		} else if m := started.FindStringSubmatch(said); m == nil {
			return fmt.Errorf("%s has not started", p.name)
		} else if p.namespace == nil {
			p.listen, p.address = m[1], m[1]
		}
		return nil
	})
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) end(s syscall.Signal) {
	if p.cmd != nil {
		p.signal(s)
		if err := p.cmd.Wait(); err != nil && s == syscall.SIGTERM {
			p.Errorf("%s: %v", p.name, err)
		}
		p.cmd = nil
	}
}

func (p *process) dial(user string) *southbound.Client {
	client, err := southbound.NewClient(southbound.Config{TLS: p.certs[user], Log: slog.New(slog.DiscardHandler)},
		southbound.Target{Address: p.address, ServerName: "localhost"})
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = client.Close() })
	return client
}

func (p *process) latest() *mib.Snapshot { return p.seen.Snapshot(mib.Self) }

func (p *process) await(check func(*mib.Snapshot) error) {
	p.Helper()
	testenv.Eventually(p, func() error {
		if err := check(p.latest()); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		return nil
	})
}

// neverFlickers fails the test if a subscriber misses anything before stop is called.
func (p *process) neverFlickers() (stop func()) {
	p.await(p.whole)
	p.check.Store("whole", func(s *mib.Snapshot) {
		if err := p.whole(s); err != nil {
			p.Errorf("%s flickers: %v", p.name, err)
			p.check.Clear()
		}
	})
	return p.check.Clear
}

func (p *process) edit(ops ...mib.Op) error {
	ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
	defer cancel()
	return p.admin.Edit(ctx, mib.Edit{Ops: ops})
}

// must repeats an edit that may work later, or whose outcome is unknown.
func (p *process) must(ops ...mib.Op) {
	p.Helper()
	testenv.Eventually(p, func() error {
		err := p.edit(ops...)
		if errors.Is(err, mib.ErrInvalid) || errors.Is(err, mib.ErrConflict) || errors.Is(err, mib.ErrDenied) {
			p.Fatalf("%s: %v", p.name, err)
		}
		return err
	})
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
		if slices.Sort(held); !slices.Equal(held, ids) || s.Len(yang.TableFor[*yang.PoolEntity]()) != entities {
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

func (p *process) ask(line string) string {
	p.Helper()
	tls := p.certs["admin"]
	out, err := p.command(append(strings.Fields(line), "--server", p.address, "--server-name", "localhost", "--cert", tls.Cert, "--key", tls.Key, "--ca", tls.CA)...)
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

// partition silently drops, in a collector's namespace, all that it exchanges
// with some HOST:PORTs, or with whole hosts.
func (p *process) partition(from ...string) (heal func()) {
	var in, out strings.Builder
	for _, address := range from {
		if host, port, found := strings.Cut(strings.TrimPrefix(address, "http://"), ":"); found {
			fmt.Fprintf(&in, "ip saddr %s tcp sport %s drop\n", host, port)
			fmt.Fprintf(&out, "ip daddr %s tcp dport %s drop\n", host, port)
		} else {
			fmt.Fprintf(&in, "ip saddr %s drop\n", host)
			fmt.Fprintf(&out, "ip daddr %s drop\n", host)
		}
	}
	nft := func(script string) {
		if run := p.namespace.Start(testenv.Program(p.TB, "nft"), script); run.Wait() != nil {
			p.Fatalf("nft: %s", run.Output())
		}
	}
	nft(fmt.Sprintf("table ip cut {\nchain in {\ntype filter hook input priority 0\n%s}\nchain out {\ntype filter hook output priority 0\n%s}\n}", &in, &out))
	return func() { nft("delete table ip cut") }
}

func (r *rig) agentAddresses() (all []string) {
	for _, a := range r.agents {
		all = append(all, a.address)
	}
	return all
}

func hostsOf(processes []*process) (hosts []string) {
	for _, p := range processes {
		host, _, _ := strings.Cut(p.address, ":")
		hosts = append(hosts, host)
	}
	return hosts
}

// inNamespaces reports whether this is the run of the test that has namespaces of its own.
func inNamespaces(t *testing.T) bool {
	t.Parallel()
	fixture.Binary(t)
	testenv.Program(t, "nft")
	return netns.Enter(t)
}
