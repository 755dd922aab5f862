// Package nms_test gives what 'rackvane nms' prints to the real systems, and
// has them read a live agent and collector on loopback.
package nms_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/agent"
	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/testbed/internal/load"
)

const (
	anyPort    = "127.0.0.1:0"
	community  = "lab"
	enterprise = "99999" // Not the default, so that an OID that ignores it finds nothing.
	faultyID   = "02:00:00:00:00:01"
)

// A site is a collector of the domain east and its two agents. One of gpu01's
// eight GPUs has failed; gpü02 is healthy, but its member never answers.
type site struct {
	collector *collector.Collector
	faulty    *agent.Agent
	healthy   *agent.Agent
	login     rackvane.TLS
	admin     rackvane.TLS

	startHealthy, stopHealthy func()
}

func startSite(t *testing.T) *site {
	t.Helper()
	issue := fixture.Certificates(t)
	identity := issue("rackvane")
	serving := func() rackvane.Common {
		return rackvane.Common{
			StateDir: t.TempDir(), TLS: identity, Log: slog.New(slog.DiscardHandler),
			Users: []rackvane.User{{Name: "rackvane", Role: "admin"}, {Name: "nms", Role: "reader"}, {Name: "viewer", Password: "example"}},
			GNMI:  rackvane.GNMI{Listen: anyPort},
			HTTP:  rackvane.HTTP{Listen: anyPort, Login: true},
			SNMP:  rackvane.SNMP{Listen: anyPort, Community: community, Enterprise: 99999},
		}
	}
	s := &site{login: issue("nms"), admin: identity}
	faulty := agentConfig(serving(), "gpu01", faultyID, 1)
	faulty.QPCache.NICs = []rackvane.NIC{{Name: "sim0", Driver: "simulated"}}
	faulty.Pool.Devices = []rackvane.PoolDevice{{Name: "acc0", Backend: "simulated", Kind: "ai", Entities: 2}}
	s.faulty = must(agent.New(faulty))
	fixture.Run(t, s.faulty.Run)
	healthy := agentConfig(serving(), "gpü02", "02:00:00:00:00:02", 0)
	silent := must(net.Listen("tcp", anyPort))
	t.Cleanup(func() { _ = silent.Close() })
	healthy.Compute.Members = []rackvane.Target{{Address: silent.Addr().String()}}
	healthy.GNMI.Listen = testenv.FreeAddress(t) // The same after a restart.
	s.startHealthy = func() {
		s.healthy = must(agent.New(healthy))
		s.stopHealthy = fixture.Run(t, s.healthy.Run)
	}
	s.startHealthy()
	s.collector = must(collector.New(collector.Config{
		Common: serving(), Domain: "east",
		Targets: []rackvane.Target{{Address: s.faulty.Addr("gnmi")}, {Address: s.healthy.Addr("gnmi")}},
	}))
	fixture.Run(t, s.collector.Run)
	return s
}

func agentConfig(serving rackvane.Common, name, id string, failedGPUs int) agent.Config {
	return agent.Config{
		Common: serving, Name: name, ChassisID: id,
		LLDP:       rackvane.LLDP{Mode: "off"},
		Compute:    rackvane.Compute{Offer: new(true)},
		Simulation: hardware.Simulation{Probe: load.New(load.Shape{CPUs: 64, GPUs: 8, FailedGPUs: failedGPUs}, 1)},
		QPCache:    rackvane.QPCache{Kernel: new(false)},
	}
}

func (s *site) loginFlags() []string {
	return []string{"--ca", s.login.CA, "--cert", s.login.Cert, "--key", s.login.Key}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// printed returns the output of 'rackvane nms'.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	return succeed(t, exec.Command(fixture.Binary(t), append([]string{"nms"}, args...)...))
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func save(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// peer prepares a server that gets SIGINT when the test ends.
func peer(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, testenv.Program(t, program), args...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGINT) }, 20*time.Second
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
		if t.Failed() && cmd.Stdout != nil {
			log := cmd.Stdout.(*bytes.Buffer).Bytes()
			t.Logf("%s:\n%s", program, log[max(0, len(log)-4096):])
		}
	})
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	log := new(bytes.Buffer)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
}

func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

func body(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, content)
	}
	return string(content), err
}

// awaitPage waits until the page at url holds each of the texts.
func awaitPage(t *testing.T, url string, texts ...string) (page string) {
	t.Helper()
	testenv.Eventually(t, func() (err error) {
		page, err = body(http.Get(url))
		return errors.Join(err, holds(page, texts...))
	})
	return page
}

func holds(page string, texts ...string) error {
	for _, text := range texts {
		if !strings.Contains(page, text) {
			return fmt.Errorf("no %s in:\n%.6000s", text, page)
		}
	}
	return nil
}
