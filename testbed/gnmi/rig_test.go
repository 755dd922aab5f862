// Package gnmi_test runs the gNMI server and client against each other and
// against real peers.
package gnmi_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/running"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

// A rig is a collector's northbound, whose configuration tables can all be written.
type rig struct {
	issue  func(name string, hosts ...string) rackvane.TLS
	cfg    rackvane.Common
	source northbound.Source
	store  *mib.Store
	server *northbound.Server
	stop   func()
}

func newRig(t testing.TB, options ...func(*rig)) *rig {
	t.Helper()
	r := &rig{issue: fixture.Certificates(t), store: new(mib.Store)}
	r.cfg = rackvane.Common{
		TLS:   r.issue("server"),
		Users: []rackvane.User{{Name: "admin", Role: "admin"}, {Name: "nms", Password: "nms-password"}},
		GNMI:  rackvane.GNMI{Listen: "127.0.0.1:0"},
		Log:   quiet,
	}
	config, err := running.Open(filepath.Join(t.TempDir(), "running.json"), r.store)
	if err != nil {
		t.Fatal(err)
	}
	r.source = northbound.Source{Role: "collector", Name: "east", Store: r.store, Editors: map[*yang.Table]mib.Editor{}}
	for table := range yang.Tables() {
		if table.Config {
			config.AddCheck(table, nil)
			r.source.Editors[table] = config
		}
	}
	for _, option := range options {
		option(r)
	}
	r.start(t)
	return r
}

// start runs the server, at the address that it had if it ran before.
func (r *rig) start(t testing.TB) {
	t.Helper()
	testenv.Eventually(t, func() (err error) {
		r.server, err = northbound.New(r.cfg, r.source)
		return err
	})
	r.cfg.GNMI.Listen = r.server.Addr("gnmi")
	r.stop = fixture.Run(t, r.server.Run)
}

func (r *rig) address() string { return r.cfg.GNMI.Listen }

func (r *rig) admin(t testing.TB) *southbound.Client {
	return newClient(t, r.issue("admin"), rackvane.Target{Address: r.address()})
}

func newClient(t testing.TB, files rackvane.TLS, target rackvane.Target) *southbound.Client {
	t.Helper()
	client, err := southbound.NewClient(southbound.Config{TLS: files, Log: quiet}, target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A mirror holds the last snapshot that a client published.
type mirror struct {
	last  atomic.Pointer[mib.Snapshot]
	ended chan error
}

func follow(t testing.TB, client *southbound.Client, query southbound.Query) *mirror {
	m := &mirror{ended: make(chan error, 1)}
	fixture.Run(t, func(ctx context.Context) error {
		m.ended <- client.Follow(ctx, query, m.last.Store)
		return nil
	})
	return m
}

func (m *mirror) await(t testing.TB, want *mib.Snapshot) {
	t.Helper()
	testenv.Eventually(t, func() error { return fixture.Same(want, m.last.Load()) })
}
