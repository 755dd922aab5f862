package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/adapter"
	"github.com/rackvane/rackvane/cmd/internal/kube"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
)

var quiet = slog.New(slog.DiscardHandler)

// A rig is Kubernetes, a server, and an adapter whose rounds the test makes on a clock of its own.
type rig struct {
	*controlPlane
	issue func(name string, hosts ...string) rackvane.TLS

	address string
	server  *client.Client

	adapter     *adapter.Adapter
	stopAdapter func()
	now         time.Time

	mu     sync.Mutex
	writes []string
}

func (r *rig) serving() rackvane.Common {
	return rackvane.Common{
		StateDir: r.t.TempDir(), TLS: r.issue("admin"), GNMI: rackvane.GNMI{Listen: testenv.FreeAddress(r.t)}, Log: quiet,
		Users: []rackvane.User{{Name: "admin", Role: "admin"}, {Name: "kubernetes", Role: "scheduler"}},
	}
}

// serve has a simulated agent or domain answer over gNMI.
func (r *rig) serve(role, address string, store *mib.Store) (_ string, stop func()) {
	common := r.serving()
	common.GNMI.Listen = address
	server, err := northbound.New(common, northbound.Source{Role: role, Store: store})
	if err != nil {
		r.t.Fatal(err)
	}
	return server.Addr("gnmi"), fixture.Run(r.t, server.Run)
}

func (r *rig) startServer(build func(collector.Config) (*collector.Collector, error), cfg collector.Config) (stop func()) {
	c, err := build(cfg)
	if err != nil {
		r.t.Fatal(err)
	}
	r.address = c.Addr("gnmi")
	r.server = r.dial()
	return fixture.Run(r.t, c.Run)
}

func (r *rig) dial() *client.Client {
	identity := r.issue("kubernetes")
	c, err := client.New(client.Config{Server: r.address, CA: identity.CA, Cert: identity.Cert, Key: identity.Key})
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { c.Close() })
	return c
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// startAdapter takes the place of the one that runs. It has the manifests' rights, and its writes are noted.
func (r *rig) startAdapter() {
	if r.stopAdapter != nil {
		r.stopAdapter()
	}

	access := r.access("ours")
	access.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet {
				r.mu.Lock()
				r.writes = append(r.writes, strings.TrimPrefix(request.URL.Path, nodesPath))
				r.mu.Unlock()
			}
			return next.RoundTrip(request)
		})
	})
	cluster, err := kube.New(access, kube.Config{GPUResources: []string{"nvidia.com/gpu"}, Log: quiet, Now: func() time.Time { return r.now }})
	if err != nil {
		r.t.Fatal(err)
	}

	server := r.dial()
	r.adapter = adapter.New(server, cluster, adapter.Config{Name: "kubernetes", Act: true, Log: quiet})
	r.stopAdapter = fixture.Run(r.t, func(ctx context.Context) error {
		defer cluster.Close()
		cluster.Follow(ctx, server, api.ExportNFD{})
		return nil
	})
}

// round makes one, late enough for whatever the last one saw to have lasted.
func (r *rig) round() error {
	r.now = r.now.Add(adapter.Patience)
	return r.adapter.Round(r.t.Context(), r.now)
}

// until makes rounds until a text has a part. The first labels of a thousand nodes take several.
func (r *rig) until(part string, text func() string) {
	r.t.Helper()
	testenv.Within(r.t, 3*time.Minute, func() error {
		err := r.round()
		if got := text(); !strings.Contains(got, part) {
			return fmt.Errorf("%.2000q lacks %q; the round: %v", got, part, err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
}

// written returns, in order, what has been written since its last call.
func (r *rig) written() string {
	r.mu.Lock()
	defer r.mu.Unlock()

	slices.Sort(r.writes)
	written := strings.Join(r.writes, " ")
	r.writes = nil
	return written
}

// wantWritten makes three more rounds before it compares.
func (r *rig) wantWritten(want string) {
	r.t.Helper()
	for range 3 {
		if err := r.round(); err != nil {
			r.t.Fatal(err)
		}
	}
	if got := r.written(); got != want {
		r.t.Fatalf("wrote %.500q, want %q", got, want)
	}
}

const nodesPath = "/api/v1/nodes/"

// node shows a node as Kubernetes has it.
func (r *rig) node(name string) func() string {
	return func() string {
		n := r.get(nodesPath + name)
		return fmt.Sprintf("labels %v taints %v %v conditions %v", n.Metadata.Labels, n.Spec.Taints, n.Metadata.Annotations, n.Status.Conditions)
	}
}

// shown shows what the server says to a question.
func shown[A any](r *rig, question api.Question[A]) func() string {
	return func() string {
		answer, err := client.Ask(r.t.Context(), r.server, question)
		return fmt.Sprintf("%+v %v", answer, err)
	}
}
