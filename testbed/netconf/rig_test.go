// Package netconf_test runs the NETCONF server and client against each other,
// against real peers, and between real agents and collectors.
package netconf_test

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

const (
	anyPort  = "127.0.0.1:0"
	password = "example"
)

var quiet = slog.New(slog.DiscardHandler)

// newKey returns the file of a new SSH key, and its public half.
func newKey(t testing.TB) (string, ssh.PublicKey) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	block, err := ssh.MarshalPrivateKey(private, "")
	must(t, err)
	path := filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	return path, key
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a collector's northbound over a store that the test fills. It is
// itself the editor of every configuration table.
type rig struct {
	cfg     rackvane.Common
	store   mib.Store
	userKey string
	edit    atomic.Pointer[func(context.Context, mib.Edit) error]
	stop    func()
}

func newRig(t *testing.T, options ...func(*rackvane.Common)) *rig {
	t.Parallel()
	file, key := newKey(t)
	r := &rig{userKey: file, cfg: rackvane.Common{
		StateDir: t.TempDir(), Log: quiet, NETCONF: rackvane.NETCONF{Listen: anyPort},
		Users: []rackvane.User{
			{Name: "admin", Role: "admin", Password: password, AuthorizedKeys: []string{string(ssh.MarshalAuthorizedKey(key))}},
			{Name: "nms", Password: password},
		},
	}}
	for _, option := range options {
		option(&r.cfg)
	}
	r.start(t)
	return r
}

func (r *rig) onEdit(edit func(context.Context, mib.Edit) error) { r.edit.Store(&edit) }

func (r *rig) Edit(ctx context.Context, edit mib.Edit) error { return (*r.edit.Load())(ctx, edit) }

// start runs the server, at the address that it had if it ran before.
func (r *rig) start(t testing.TB) {
	source := northbound.Source{Role: "collector", Store: &r.store, Editors: map[*yang.Table]mib.Editor{}}
	for table := range yang.Tables() {
		if table.Config {
			source.Editors[table] = r
		}
	}
	var server *northbound.Server
	testenv.Eventually(t, func() (err error) {
		server, err = northbound.New(r.cfg, source)
		return err
	})
	r.cfg.NETCONF.Listen = server.Addr("netconf")
	r.stop = fixture.Run(t, server.Run)
}

func netconfTarget(address, user string) rackvane.Target {
	return rackvane.Target{Address: address, Protocol: "netconf", Username: user, Password: password, HostKey: "accept-new"}
}

func (r *rig) target(user string) rackvane.Target { return netconfTarget(r.cfg.NETCONF.Listen, user) }

// newClient returns a client that does not poll unless something prompts it.
func newClient(t testing.TB, target rackvane.Target) *southbound.Client {
	return newClientWith(t, southbound.Config{PollInterval: time.Hour}, target)
}

func newClientWith(t testing.TB, cfg southbound.Config, target rackvane.Target) *southbound.Client {
	t.Helper()
	cfg.StateDir, cfg.Log = cmp.Or(cfg.StateDir, t.TempDir()), quiet
	client, err := southbound.NewClient(cfg, target)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A mirror holds the last snapshot that a client published.
type mirror struct {
	last  atomic.Pointer[mib.Snapshot]
	ended chan error
}

func follow(t testing.TB, client *southbound.Client) *mirror {
	m := &mirror{ended: make(chan error, 1)}
	fixture.Run(t, func(ctx context.Context) error {
		m.ended <- client.Follow(ctx, southbound.Query{}, m.last.Store)
		return nil
	})
	return m
}

func (m *mirror) await(t testing.TB, want *mib.Snapshot) {
	t.Helper()
	testenv.Eventually(t, func() error { return fixture.Same(want, m.last.Load()) })
}
