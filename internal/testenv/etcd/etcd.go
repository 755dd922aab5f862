// Package etcd runs a real etcd. Only tests import it.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
)

// A Server is one etcd process, which ends with its test.
type Server struct {
	// URL is where clients reach it.
	URL string

	t    testing.TB
	dir  string
	args []string
	cmd  *exec.Cmd
}

// Start runs a cluster of some servers on a host's address, with etcd's default timing,
// and waits for none. With an identity, they demand TLS and client certificates.
func Start(t testing.TB, host string, count int, identity rackvane.TLS) []*Server {
	t.Helper()
	freeURL := func() string { return fmt.Sprintf("http://%s:%d", host, testenv.FreePort(t)) }

	var servers []*Server
	var peers []string
	for i := range count {
		s, name, peer := &Server{t: t, dir: t.TempDir(), URL: freeURL()}, fmt.Sprint("etcd", i), freeURL()
		if identity.Cert != "" {
			s.URL = strings.Replace(s.URL, "http", "https", 1)
			s.args = []string{"--cert-file", identity.Cert, "--key-file", identity.Key, "--trusted-ca-file", identity.CA, "--client-cert-auth"}
		}
		s.args = append(s.args, "--name", name, "--data-dir", s.data(), "--bcrypt-cost", "4",
			"--listen-client-urls", s.URL, "--advertise-client-urls", s.URL, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer)
		servers, peers = append(servers, s), append(peers, name+"="+peer)
	}

	for _, s := range servers {
		s.args = append(s.args, "--initial-cluster", strings.Join(peers, ","))
		t.Cleanup(func() {
			s.Kill()
			if t.Failed() {
				log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
				t.Logf("etcd at %s:\n%s", s.URL, log[max(0, len(log)-1500):])
			}
		})
		s.Restart()
	}
	return servers
}

// Restart starts a server that has been killed, on the data that it had.
func (s *Server) Restart() {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	s.cmd = exec.Command(testenv.Program(s.t, "etcd"), s.args...)
	s.cmd.Env, s.cmd.Stderr = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, log
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(syscall.SIGKILL)
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

// Empty starts the server again without its data.
func (s *Server) Empty() {
	s.t.Helper()
	s.Kill()
	if err := os.RemoveAll(s.data()); err != nil {
		s.t.Fatal(err)
	}
	s.Restart()
}

// Save copies the data as a power cut would leave it, which takes a restart.
// rollBack starts the server again from that copy.
func (s *Server) Save() (rollBack func()) {
	s.t.Helper()
	saved := s.t.TempDir()
	s.Kill()
	if err := os.CopyFS(saved, os.DirFS(s.data())); err != nil {
		s.t.Fatal(err)
	}
	s.Restart()

	return func() {
		s.t.Helper()
		s.Kill()
		if err := errors.Join(os.RemoveAll(s.data()), os.Chmod(saved, 0o700), os.Rename(saved, s.data())); err != nil {
			s.t.Fatal(err)
		}
		s.Restart()
	}
}

// Client returns a client once the server answers. identity is for one that demands TLS.
func (s *Server) Client(identity rackvane.TLS) *clientv3.Client {
	s.t.Helper()
	cfg := clientv3.Config{Endpoints: []string{s.URL}, Logger: zap.NewNop()}
	if identity.Cert != "" {
		keyring, err := auth.NewKeyring(identity, nil)
		if err != nil {
			s.t.Fatal(err)
		}
		cfg.TLS = keyring.ClientTLS("")
	}

	testenv.Eventually(s.t, func() error { // Before gRPC tries, and backs off.
		conn, err := net.Dial("tcp", s.URL[strings.LastIndex(s.URL, "/")+1:])
		if err == nil {
			err = conn.Close()
		}
		return err
	})

	client, err := clientv3.New(cfg)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = client.Close() })

	testenv.Eventually(s.t, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		_, err := client.Get(ctx, "ready")
		return err
	})
	return client
}
