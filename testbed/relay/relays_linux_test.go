package relay_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/openconfig/gnmi/cache"
	gpb "github.com/openconfig/gnmi/proto/gnmi"
	gnmisubscribe "github.com/openconfig/gnmi/subscribe"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/testbed/internal/measured"
)

// A job is what each relay is told.
type job struct {
	Listen  string
	Targets []string
	TLS     rackvane.TLS
}

type relay struct {
	name    string
	command func(testing.TB, job) *exec.Cmd
}

// relays lists the peers, and then rackvane.
func relays() []relay {
	all := []relay{{"baseline", baseline}, {"rackvane", rackvaneRelay}}
	if _, err := exec.LookPath("gnmic"); err == nil {
		return append([]relay{{"gnmic", gnmic}}, all...)
	}
	return all
}

func rackvaneRelay(t testing.TB, j job) *exec.Cmd {
	var targets []measured.Settings
	for _, address := range j.Targets {
		targets = append(targets, measured.Settings{"address": address})
	}
	return measured.Role(t, "collector", measured.Settings{
		"domain": "bench", "tls": measured.TLS(j.TLS), "users": []measured.Settings{{"name": "nms"}},
		"gnmi": measured.Settings{"listen": j.Listen}, "targets": targets,
	})
}

// jobVariable makes this binary the baseline relay, for the job in a file.
const jobVariable = "RACKVANETEST_RELAY"

func baseline(t testing.TB, j job) *exec.Cmd {
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), jobVariable+"="+measured.WriteJSON(t, j))
	return command
}

func TestMain(m *testing.M) {
	if os.Getenv(jobVariable) == "" {
		os.Exit(m.Run())
	}
	var j job
	content, err := os.ReadFile(os.Getenv(jobVariable))
	if err == nil {
		err = json.Unmarshal(content, &j)
	}
	if err == nil {
		err = runBaseline(j)
	}
	fmt.Fprintln(os.Stderr, "baseline:", err)
	os.Exit(1)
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

func fillCache(leaves *cache.Cache, name, address string, files rackvane.TLS) error {
	conn, err := dial(address, files)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream, err := subscribeOn(context.Background(), conn, name)
	for err == nil {
		var response *gpb.SubscribeResponse
		response, err = stream.Recv()
		if response.GetUpdate() != nil {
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
	return exec.Command("gnmic", "subscribe", "--quiet", "--config", measured.WriteJSON(t, object{
		"tls-ca": j.TLS.CA, "tls-cert": j.TLS.Cert, "tls-key": j.TLS.Key, "encoding": "proto", "timeout": "60s",
		"targets":       targets,
		"subscriptions": object{"compute": object{"paths": []string{"/compute"}, "mode": "stream", "stream-mode": "on-change"}},
		"gnmi-server":   object{"address": j.Listen, "tls": object{"cert-file": j.TLS.Cert, "key-file": j.TLS.Key}},
	}))
}
