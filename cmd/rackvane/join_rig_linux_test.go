package main

import (
	"context"
	"crypto/x509"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/cmd/internal/setup"
	"github.com/rackvane/rackvane/internal/process/pki"
	"github.com/rackvane/rackvane/internal/testenv"
)

// A fleet is a collector's folder that init has made.
type fleet struct {
	*testing.T
	dir, server, token string
}

func newFleet(t *testing.T, flags ...string) *fleet {
	f := &fleet{T: t, dir: t.TempDir(), server: testenv.OwnAddress(t)}
	f.token = f.init(flags...).Token
	return f
}

func (f *fleet) init(flags ...string) setup.Initialized {
	f.Helper()
	return decode[setup.Initialized](f, append([]string{"init", "--dir", f.dir, "--address", f.server}, flags...)...)
}

// startRole runs a role until stop is called or the test ends, and returns once it has started.
func startRole(t *testing.T, args ...string) (log *transcript, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	log, status := new(transcript), make(chan int, 1)
	go func() { status <- run(ctx, args, log, log) }()

	stop = sync.OnceFunc(func() {
		cancel()
		if <-status != 0 || t.Failed() {
			t.Errorf("rackvane %s: %s", strings.Join(args, " "), log)
		}
	})
	t.Cleanup(stop)
	awaitText(t, log, " started")
	return log, stop
}

func awaitText(t *testing.T, log *transcript, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !strings.Contains(log.String(), text) {
			return fmt.Errorf("no %q in %s", text, log)
		}
		return nil
	})
}

func (f *fleet) start(flags ...string) (stop func()) {
	_, stop = startRole(f.T, append([]string{"collector", "--config", filepath.Join(f.dir, "collector.yaml")}, flags...)...)
	return stop
}

// admin completes a command line with the client's file.
func (f *fleet) admin(args ...string) []string {
	return append(args, "--config", filepath.Join(f.dir, "client.yaml"))
}

// awaitRead waits until just these nodes are targets, and answer.
func (f *fleet) awaitRead(want ...string) {
	f.Helper()
	testenv.Eventually(f, func() error {
		var got []string
		for _, target := range decode[api.TargetListAnswer](f, f.admin("target", "list")...).Targets {
			got = append(got, target.Name+noteIf(target.State != "fresh", ": "+target.State+" "+target.Reason))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the targets are %q, not %q", got, want)
		}
		return nil
	})
}

// A joiner is a node's folder, and the flags with which it joins.
type joiner struct {
	*testing.T
	dir, name, listen, server, token string
}

func (f *fleet) node(name string) *joiner {
	return &joiner{T: f.T, dir: f.TempDir(), name: name, listen: testenv.OwnAddress(f), server: f.server, token: f.token}
}

func (n *joiner) args(flags ...string) []string {
	return append([]string{"join", "--dir", n.dir, "--name", n.name, "--listen", n.listen, "--server", n.server, "--token", n.token}, flags...)
}

func (n *joiner) join() *joiner {
	n.Helper()
	succeed(n, n.args("--wait", "1m")...)
	return n
}

// isRefused requires that a join fails, and leaves the folder as it was.
func (n *joiner) isRefused(words ...string) {
	n.Helper()
	before := folderContent(n, n.dir)
	refuse(n, n.args("--wait", "0s"), words...)
	requireSameFiles(n, before, n.dir)
}

// isRefusedInTime requires a refusal from a cluster, which may first ask for patience.
func (n *joiner) isRefusedInTime(word string) {
	n.Helper()
	if _, said, status := execute(n, n.args("--wait", "1m")...); status == 0 || !strings.Contains(said, word) {
		n.Errorf("status %d, and no %q in %q", status, word, said)
	}
}

func (n *joiner) path(name string) string { return filepath.Join(n.dir, name) }

func (n *joiner) start() (log *transcript, stop func()) {
	return startRole(n.T, "agent", "--config", n.path("agent.yaml"), "--set", "lldp.mode=off", "--set", "qp-cache.kernel=false")
}

func (n *joiner) certificate() *x509.Certificate {
	n.Helper()
	chain, err := pki.ReadCertificates(n.path("agent.pem"))
	if err != nil {
		n.Fatal(err)
	}
	return chain[0]
}

// folderContent returns each file's time of change and content, but for the roles' state.
func folderContent(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case strings.HasSuffix(path, ".state"):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}

		info, err := entry.Info()
		if err != nil {
			return err
		}
		files[strings.TrimPrefix(path, dir)] = fmt.Sprint(info.ModTime(), info.Mode(), fileText(t, path))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func requireSameFiles(t testing.TB, before map[string]string, dir string) {
	t.Helper()
	after := folderContent(t, dir)
	for name, content := range before {
		if after[name] != content {
			t.Errorf("%s has changed", name)
		}
		delete(after, name)
	}
	for name := range after {
		t.Errorf("%s is new", name)
	}
}

func fileText(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func putFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func removeFiles(t testing.TB, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
}
