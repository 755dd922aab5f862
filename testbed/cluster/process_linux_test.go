package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/internal/testenv/netns"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
)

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
		p.end(syscall.SIGKILL)
		if p.Failed() {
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
		rackvane.Target{Address: p.address, ServerName: "localhost"})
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
