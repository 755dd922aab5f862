package gnmi_test

import (
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// A proxy is a cable that can fall silent or be cut.
type proxy struct {
	address string
	silent  atomic.Bool

	mu      sync.Mutex
	closers []func() error
}

func newProxy(t testing.TB, to string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{address: listener.Addr().String(), closers: []func() error{listener.Close}}
	t.Cleanup(p.cut)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				p.mu.Lock()
				p.closers = append(p.closers, near.Close, far.Close)
				p.mu.Unlock()
				go p.carry(near, far)
				go p.carry(far, near)
			}
		}
	}()
	return p
}

func (p *proxy) carry(from, to net.Conn) {
	buffer := make([]byte, 4096)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if !p.silent.Load() {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, closer := range p.closers {
		_ = closer()
	}
}

func (m *mirror) awaitEnd(t testing.TB, words string) {
	t.Helper()
	select {
	case err := <-m.ended:
		if !strings.Contains(fmt.Sprint(err), words) {
			t.Errorf("ended with %q, want %q", err, words)
		}
	case <-time.After(time.Minute):
		t.Error("it has not ended")
	}
}

func TestASilentPeerIsNoticed(t *testing.T) {
	if testing.Short() {
		t.Skip("waits 15 s for keepalive")
	}
	t.Parallel()
	r := newRig(t, withPort)
	p := newProxy(t, r.address())
	m := follow(t, newClient(t, r.issue("nms"), rackvane.Target{Address: p.address}), southbound.Query{})
	m.await(t, r.store.Snapshot(mib.Self))
	p.silent.Store(true)
	m.awaitEnd(t, "stopped answering")
}

func TestErrorsNameTheRemedy(t *testing.T) {
	t.Parallel()
	r, gone := newRig(t), newProxy(t, "")
	gone.cut()
	plain := httptest.NewServer(nil)
	defer plain.Close()
	nms := r.issue("nms")
	for want, tt := range map[string]struct {
		files  rackvane.TLS
		target rackvane.Target
		node   string
	}{
		"connection refused; check that it runs":       {files: nms, target: rackvane.Target{Address: gone.address}},
		"does not speak TLS":                           {files: nms, target: rackvane.Target{Address: plain.Listener.Addr().String()}},
		"unknown authority; set tls.ca":                {files: fixture.Certificates(t)("nms")},
		"not valid for the name other; set server":     {files: nms, target: rackvane.Target{ServerName: "other"}},
		`name "stranger" is not a user; add it`:        {files: r.issue("stranger")},
		"no credentials; give a certificate":           {files: r.anonymous()},
		"wrong username or password; check users":      {files: r.anonymous(), target: rackvane.Target{Username: "nms", Password: "x"}},
		`no target is named "gpu99"; /topology/target`: {files: nms, node: "gpu99"},
	} {
		if tt.target.Address == "" {
			tt.target.Address = r.address()
		}
		_, err := newClient(t, tt.files, tt.target).Fetch(patient(t), southbound.Query{Node: tt.node})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "rpc error") || strings.Contains(got, "\n") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestQueriesSelectNodesAndTables(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.store.Publish("gpu01", fixture.Snapshot(port(1, "eth0"), &yang.ComputeLocal{Name: new("gpu01")}))
	client := newClient(t, r.anonymous(), rackvane.Target{Address: r.address(), Username: "nms", Password: "nms-password"})
	got, err := client.Fetch(patient(t), southbound.Query{Node: "gpu01", Tables: []*yang.Table{yang.TableOf(port(0, ""))}})
	if err = errors.Join(err, fixture.Same(fixture.Snapshot(port(1, "eth0")), got)); err != nil {
		t.Error(err)
	}
}

func TestQuickAddsAndDeletesLeaveNoGhost(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	m := follow(t, r.admin(t), southbound.Query{})
	m.await(t, r.store.Snapshot(mib.Self))
	for i := range uint32(1000) {
		r.put(port(2+i, "ghost"))
		if i%10 == 0 { // Some are surely sent; the rest race with the sender.
			m.await(t, r.store.Snapshot(mib.Self))
		}
		r.delete(port(2+i, ""))
	}
	r.put(port(1, "last"))
	m.await(t, fixture.Snapshot(port(1, "last")))
}

func TestAReconnectLeavesNoGhostAndNoFlicker(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort)
	r.put(port(2, "ghost"), port(4, "eth3"))
	store := new(mib.Store)
	supervisor, err := southbound.NewSupervisor(southbound.Config{TLS: r.issue("nms"), Log: quiet}, store, southbound.Query{})
	if err == nil {
		err = supervisor.SetTargets([]rackvane.Target{{Address: r.address()}})
	}
	if err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, supervisor.Run)
	before := r.store.Snapshot(mib.Self)
	await := func(fresh bool, want *mib.Snapshot) {
		t.Helper()
		var got *mib.Snapshot
		testenv.Eventually(t, func() error {
			got = store.Snapshot(r.address())
			if got.Contact().Fresh != fresh {
				return fmt.Errorf("the contact is %+v", got.Contact())
			}
			return nil
		})
		if err := fixture.Same(want, got); err != nil {
			t.Fatal(err)
		}
	}
	await(true, before)
	r.stop()
	await(false, before)
	r.delete(port(2, ""))
	r.put(port(3, "eth2"))
	r.start(t)
	await(true, r.store.Snapshot(mib.Self))
}

func TestDeadTargetsDelayNoOther(t *testing.T) {
	t.Parallel()
	r, store := newRig(t), new(mib.Store)
	var targets []rackvane.Target
	for range 70 { // More than may shake hands at once.
		mute, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer mute.Close()
		targets = append(targets, rackvane.Target{Address: mute.Addr().String()})
	}
	supervisor, err := southbound.NewSupervisor(southbound.Config{TLS: r.issue("nms"), Log: quiet}, store, southbound.Query{})
	if err != nil {
		t.Fatal(err)
	}
	defer fixture.Run(t, supervisor.Run)()
	if err := errors.Join(supervisor.SetTargets(targets), supervisor.SetTargets(append(targets, rackvane.Target{Address: r.address()}))); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		if contact := store.Snapshot(r.address()).Contact(); !contact.Fresh {
			return fmt.Errorf("the contact is %+v", contact)
		}
		return nil
	})
	for _, dead := range targets {
		if reason := store.Snapshot(dead.Address).Contact().Reason; reason != "" {
			t.Fatalf("it waited until a dead target gave up: %s", reason)
		}
	}
}

func TestATableThatAnEarlierReleaseLacksIsEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t, withPort, func(r *rig) { r.put(&yang.ComputeLocal{Name: new("unasked")}) })
	r.store.Publish("a", r.store.Snapshot(mib.Self))

	ports := yang.TableFor[*yang.ComputePort]()
	later, latest := &yang.Table{Module: ports.Module, Name: "later"}, &yang.Table{Module: ports.Module, Name: "latest"}
	for _, node := range []string{mib.Self, "a"} {
		follow(t, r.admin(t), southbound.Query{Node: node, Tables: []*yang.Table{later, ports, latest}}).await(t, fixture.Snapshot(port(1, "eth0")))
	}

	if got, err := r.admin(t).Fetch(patient(t), southbound.Query{Tables: []*yang.Table{later}}); err != nil || got.Len(ports) > 0 {
		t.Errorf("got %d ports, and %v", got.Len(ports), err)
	}
}
