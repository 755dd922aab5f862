package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"testing"

	"github.com/openconfig/gnmi/cache"
	gpb "github.com/openconfig/gnmi/proto/gnmi"
	gnmisubscribe "github.com/openconfig/gnmi/subscribe"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane/collector"
	"github.com/rackvane/rackvane/internal/auth"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/southbound"
)

// A job is what each relay is told.
type job struct {
	Listen, Dir string
	Targets     []string
	TLS         auth.TLS
}

type relay struct {
	name    string
	command func(testing.TB, job) *exec.Cmd
}

// relays lists the peers, and then rackvane.
func relays() []relay {
	all := []relay{{"baseline", reexec("baseline")}, {"rackvane", reexec("rackvane")}}
	if _, err := exec.LookPath("gnmic"); err == nil {
		return append([]relay{{"gnmic", gnmic}}, all...)
	}
	return all
}

const (
	relayVariable   = "RACKVANETEST_RELAY"
	profileVariable = "RACKVANETEST_PROFILES" // A folder for each relay's CPU and heap profiles.
)

func reexec(name string) func(testing.TB, job) *exec.Cmd {
	return func(t testing.TB, j job) *exec.Cmd {
		command := exec.Command(os.Args[0], writeJSON(t, j))
		command.Env = append(os.Environ(), relayVariable+"="+name)
		return command
	}
}

func writeJSON(t testing.TB, value any) string {
	path := filepath.Join(t.TempDir(), "settings.json")
	content, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMain(m *testing.M) {
	name := os.Getenv(relayVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := runRelay(name, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, name+":", err)
		os.Exit(1)
	}
}

// runRelay runs until standard input closes.
func runRelay(name, settings string) error {
	var j job
	content, err := os.ReadFile(settings)
	if err == nil {
		err = json.Unmarshal(content, &j)
	}
	if err != nil {
		return err
	}
	if dir := os.Getenv(profileVariable); dir != "" {
		cpu, _ := os.Create(filepath.Join(dir, name+".cpu"))
		heap, _ := os.Create(filepath.Join(dir, name+".heap"))
		if err := pprof.StartCPUProfile(cpu); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		defer func() { _ = pprof.WriteHeapProfile(heap) }()
	}
	ended := make(chan error, 2)
	go func() {
		ended <- map[string]func(job) error{"baseline": runBaseline, "rackvane": runCollector}[name](j)
	}()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()
	return <-ended
}

func runCollector(j job) error {
	cfg := collector.Config{Domain: "bench", Config: northbound.Config{
		StateDir: j.Dir, TLS: j.TLS, Users: []northbound.User{{Name: "nms"}},
		GNMI: northbound.GNMIConfig{Listen: j.Listen}, Log: quiet,
	}}
	for _, address := range j.Targets {
		cfg.Targets = append(cfg.Targets, southbound.Target{Address: address})
	}
	c, err := collector.New(cfg)
	if err != nil {
		return err
	}
	return c.Run(context.Background())
}

// runBaseline is the plain way to build a relay on openconfig/gnmi.
func runBaseline(j job) error {
	keyring, err := auth.NewKeyring(j.TLS, nil)
	if err != nil {
		return err
	}
	identity, err := keyring.ServerTLS("h2")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", j.Listen)
	if err != nil {
		return err
	}
	leaves := cache.New(nil)
	service, err := gnmisubscribe.NewServer(leaves)
	if err != nil {
		return err
	}
	leaves.SetClient(service.Update)
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(identity)))
	gpb.RegisterGNMIServer(server, service)

	failed := make(chan error, len(j.Targets)+1)
	for i, address := range j.Targets {
		leaves.Add(nodeName(i))
		go func() { failed <- fillCache(leaves, nodeName(i), address, j.TLS) }()
	}
	go func() { failed <- server.Serve(listener) }()
	return <-failed
}

func fillCache(leaves *cache.Cache, name, address string, files auth.TLS) error {
	conn, err := dial(address, files)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := subscribeOn(context.Background(), conn, name)
	for err == nil {
		var response *gpb.SubscribeResponse
		if response, err = stream.Recv(); response.GetUpdate() != nil {
			err = leaves.GnmiUpdate(response.GetUpdate())
		} else if response.GetSyncResponse() {
			leaves.Sync(name)
		}
	}
	return err
}

// gnmic relays through its own gNMI server, and prints nothing.
func gnmic(t testing.TB, j job) *exec.Cmd {
	type object = map[string]any
	targets := object{}
	for i, address := range j.Targets {
		targets[nodeName(i)] = object{"address": address}
	}
	return exec.Command("gnmic", "subscribe", "--quiet", "--config", writeJSON(t, object{
		"tls-ca": j.TLS.CA, "tls-cert": j.TLS.Cert, "tls-key": j.TLS.Key, "encoding": "proto", "timeout": "60s",
		"targets":       targets,
		"subscriptions": object{"compute": object{"paths": []string{"/compute"}, "mode": "stream", "stream-mode": "on-change"}},
		"gnmi-server":   object{"address": j.Listen, "tls": object{"cert-file": j.TLS.Cert, "key-file": j.TLS.Key}},
	}))
}
