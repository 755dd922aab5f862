// Package relay_test measures gNMI ingest and relay: the collector and its peers
// each subscribe to the same targets and pass the same updates to one subscriber.
package relay_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

var quiet = slog.New(slog.DiscardHandler)

// BenchmarkRelay reports, for each relay, the leaves that it passes on in a second
// of its own CPU time, and its peak memory; and the collector's ratios to each peer.
//
//	go test ./testbed/relay -run '^$' -bench . -benchtime 1x
func BenchmarkRelay(b *testing.B) {
	const targets, turns, roundsPerTurn = 1000, 10, 10

	var lanes []*lane
	for _, r := range relays() {
		l := newLane(b, r, targets)
		awaitRest(l.process)
		lanes = append(lanes, l)
	}

	// The relays take turns, so that a machine whose speed wanders slows them alike.
	for b.Loop() {
		for _, w := range workloads {
			for range turns {
				for _, l := range lanes {
					l.run(b, w, roundsPerTurn)
				}
			}
		}
	}

	ours := lanes[len(lanes)-1]
	ours.awaitTotals(b)

	b.ReportMetric(0, "ns/op")
	for _, l := range lanes {
		b.ReportMetric(l.process.PeakMiB(), l.name+"-peak-MiB")
		for _, w := range workloads {
			b.ReportMetric(l.rate(w), l.name+"-"+w.name+"-leaves/cpu-s")
			if l != ours {
				b.ReportMetric(ours.rate(w)/l.rate(w), "x-"+l.name+"-"+w.name)
			}
		}
	}
}

// The benchmark is fair only if each relay delivers every leaf, which run checks.
func TestEachRelayDeliversEveryLeaf(t *testing.T) {
	for _, r := range relays() {
		t.Run(r.name, func(t *testing.T) {
			l := newLane(t, r, 3)
			for _, w := range workloads {
				l.run(t, w, 2)
			}
			if r.name == "rackvane" {
				l.awaitTotals(t)
			}
		})
	}
}

// A lane is a running relay, with a fleet and a subscriber of its own.
type lane struct {
	*fleet
	name, address string
	process       *measured.Process
	stream        gpb.GNMI_SubscribeClient

	// These are by workload.
	leaves     map[string]int
	cpuSeconds map[string]float64
}

func newLane(t testing.TB, r relay, targets int) *lane {
	l := &lane{
		fleet: newFleet(t, targets), name: r.name, address: testenv.FreeAddress(t),
		leaves: map[string]int{}, cpuSeconds: map[string]float64{},
	}

	command := r.command(t, job{Listen: l.address, Targets: l.addresses, TLS: l.issue("relay")})
	command.Env = append(command.Environ(), "GOGC="+cmp.Or(os.Getenv("GOGC"), "40")) // As every role sets it.
	l.process = measured.Start(t, command)

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute)
	t.Cleanup(cancel)
	var err error
	if l.stream, err = subscribe(ctx, l.address, l.issue("nms")); err != nil {
		t.Fatal(err)
	}

	await(t, l.stream, targets*len(capacity.columns), l.value)
	l.round(t, singles, 0) // It flushes what is left of the first sync.
	return l
}

// run makes rounds, and counts their leaves and the relay's CPU time.
func (l *lane) run(t testing.TB, w workload, rounds int) {
	began := l.process.CPUSeconds()
	for number := range rounds {
		l.round(t, w, number)
	}

	l.cpuSeconds[w.name] += l.process.CPUSeconds() - began
	l.leaves[w.name] += rounds * len(l.stores) * len(w.columns)
}

// round has each target send one notification, and waits for them all, so that no relay gains by coalescing.
func (l *lane) round(t testing.TB, w workload, number int) {
	l.change(w, number)
	await(t, l.stream, len(l.stores)*len(w.columns), l.value)
}

// rate is in leaves a second of the relay's CPU time.
func (l *lane) rate(w workload) float64 { return float64(l.leaves[w.name]) / l.cpuSeconds[w.name] }

// awaitRest returns once the work of starting is over, which no workload should pay for.
func awaitRest(process *measured.Process) {
	for was := -1.0; process.CPUSeconds()-was > 0.02; time.Sleep(2 * time.Second) {
		was = process.CPUSeconds()
	}
}

// awaitTotals returns once a collector's topology has every cable and the latest capacity.
func (l *lane) awaitTotals(t testing.TB) {
	reader, err := southbound.NewClient(southbound.Config{TLS: l.issue("nms"), Log: quiet}, rackvane.Target{Address: l.address})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	hosts := len(l.stores)
	testenv.Within(t, time.Minute, func() error {
		tree, err := reader.Fetch(t.Context(), southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.TopologyTotals]()}})
		totals := mib.Get(tree, &yang.TopologyTotals{})
		if err == nil && (int(totals.GetLinks()) != hosts*cablesPerHost || totals.GetGraphicsFree() != uint64(hosts)*l.value) {
			err = fmt.Errorf("the totals are %s", fixture.Describe(totals))
		}
		return err
	})
}

func dial(address string, files rackvane.TLS) (*grpc.ClientConn, error) {
	keyring, err := auth.NewKeyring(files, nil)
	if err != nil {
		return nil, err
	}
	return grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(keyring.ClientTLS(""))), grpc.WithNoProxy())
}

func subscribe(ctx context.Context, address string, files rackvane.TLS) (gpb.GNMI_SubscribeClient, error) {
	conn, err := dial(address, files)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return subscribeOn(ctx, conn, "*")
}

func subscribeOn(ctx context.Context, conn *grpc.ClientConn, target string) (gpb.GNMI_SubscribeClient, error) {
	stream, err := gpb.NewGNMIClient(conn).Subscribe(ctx, grpc.WaitForReady(true))
	if err != nil {
		return nil, err
	}
	return stream, stream.Send(&gpb.SubscribeRequest{Request: &gpb.SubscribeRequest_Subscribe{Subscribe: &gpb.SubscriptionList{
		Prefix: &gpb.Path{Target: target}, Encoding: gpb.Encoding_PROTO,
		Subscription: []*gpb.Subscription{{Path: &gpb.Path{Elem: []*gpb.PathElem{{Name: "compute"}}}, Mode: gpb.SubscriptionMode_ON_CHANGE}},
	}}})
}

// await reads until so many different counters have come with a value.
func await(t testing.TB, stream gpb.GNMI_SubscribeClient, leaves int, value uint64) {
	seen := map[[2]string]bool{}
	for len(seen) < leaves {
		response, err := stream.Recv()
		if err != nil {
			t.Fatalf("after %d of %d leaves: %v", len(seen), leaves, err)
		}
		for _, update := range response.GetUpdate().GetUpdate() {
			path := update.GetPath().GetElem()
			if name := path[len(path)-1].GetName(); update.GetVal().GetUintVal() == value {
				seen[[2]string{response.GetUpdate().GetPrefix().GetTarget(), name}] = true
			}
		}
	}
}
