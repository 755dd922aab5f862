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
// of its own CPU time, and its peak memory; and for rackvaneRelay, the ratios to each.
//
//	go test ./testbed/relay -run '^$' -bench . -benchtime 1x
func BenchmarkRelay(b *testing.B) {
	const targets, rounds = 1000, 50
	f := newFleet(b, targets)
	peers := map[string]result{}
	for _, r := range relays() {
		b.Run(r.name, func(b *testing.B) {
			var got result
			for b.Loop() {
				got = f.measure(b, r, rounds)
			}
			b.ReportMetric(0, "ns/op")
			for work, rate := range got.rates {
				b.ReportMetric(rate, work+"-leaves/cpu-s")
			}
			b.ReportMetric(got.peakMiB, "peak-MiB")
			if r.name != "rackvane" {
				peers[r.name] = got
				return
			}
			for name, peer := range peers {
				for work, rate := range got.rates {
					b.ReportMetric(rate/peer.rates[work], work+"-x-"+name)
				}
				b.ReportMetric(100*got.peakMiB/peer.peakMiB, "memory-%-of-"+name)
			}
		})
	}
}

// The benchmark is fair only if each relay delivers every leaf, which measure checks.
func TestEachRelayDeliversEveryLeaf(t *testing.T) {
	f := newFleet(t, 3)
	for _, r := range relays() {
		t.Run(r.name, func(t *testing.T) { f.measure(t, r, 2) })
	}
}

// A result has the rate of each workload, in leaves a second of the relay's CPU time.
type result struct {
	rates   map[string]float64
	peakMiB float64
}

// measure runs rounds of one notification from each target. A round begins when
// the last has arrived in full, so that no relay gains by coalescing.
func (f *fleet) measure(t testing.TB, r relay, rounds int) result {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	job := job{Listen: testenv.FreeAddress(t), Targets: f.addresses, TLS: f.issue("relay")}
	command := r.command(t, job)
	command.Env = append(command.Environ(), "GOGC="+cmp.Or(os.Getenv("GOGC"), "40")) // As every role sets it.
	process := measured.Start(t, command)
	defer process.Stop()

	stream, err := subscribe(ctx, job.Listen, f.issue("nms"))
	if err != nil {
		t.Fatal(err)
	}
	await(t, stream, len(f.stores)*len(capacity.columns), f.value)

	if _, timed := t.(*testing.B); timed {
		awaitRest(process)
	}

	round := func(w workload, number int) {
		f.change(w, number)
		await(t, stream, len(f.stores)*len(w.columns), f.value)
	}

	got := result{rates: map[string]float64{}}
	for _, w := range workloads {
		round(w, 0) // Not timed: it flushes what is left of the first sync.

		began := process.CPUSeconds()
		for number := range rounds {
			round(w, number)
		}
		got.rates[w.name] = float64(rounds*len(f.stores)*len(w.columns)) / (process.CPUSeconds() - began)
	}

	got.peakMiB = process.PeakMiB()
	if r.name == "rackvane" {
		f.awaitTotals(t, job.Listen)
	}
	return got
}

// awaitRest returns once the work of starting is over, which no workload should pay for.
func awaitRest(process *measured.Process) {
	for was := -1.0; process.CPUSeconds()-was > 0.02; time.Sleep(2 * time.Second) {
		was = process.CPUSeconds()
	}
}

// awaitTotals returns once a collector's topology has every cable and the latest capacity.
func (f *fleet) awaitTotals(t testing.TB, address string) {
	reader, err := southbound.NewClient(southbound.Config{TLS: f.issue("nms"), Log: quiet}, rackvane.Target{Address: address})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	hosts := len(f.stores)
	testenv.Within(t, time.Minute, func() error {
		tree, err := reader.Fetch(t.Context(), southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.TopologyTotals]()}})
		totals := mib.Get(tree, &yang.TopologyTotals{})
		if err == nil && (int(totals.GetLinks()) != hosts*cablesPerHost || totals.GetGraphicsFree() != uint64(hosts)*f.value) {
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
