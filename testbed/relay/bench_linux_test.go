// Package relay_test measures gNMI ingest and relay: the collector and its peers
// each subscribe to the same targets and pass the same updates to one subscriber.
package relay_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/auth"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/northbound"
	"github.com/rackvane/rackvane/testbed/internal/measured"
	"github.com/rackvane/rackvane/yang"
)

// Each target has 100 leaves that move: 10 counters in each of 10 rows.
const (
	rowsPerTarget = 10
	leavesPerRow  = 10
)

var quiet = slog.New(slog.DiscardHandler)

// BenchmarkRelay reports, for each relay, the leaves that it passes on in a second
// of its own CPU time, and its peak memory; and for rackvaneRelay, the ratios to each.
//
//	go test ./testbed/relay -run '^$' -bench . -benchtime 1x
func BenchmarkRelay(b *testing.B) {
	const targets, rounds = 1000, 30
	f := newFleet(b, targets)
	peers := map[string]result{}
	for _, r := range relays() {
		b.Run(r.name, func(b *testing.B) {
			var got result
			for b.Loop() {
				got = f.measure(b, r, rounds)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(got.rows, "row-leaves/cpu-s")
			b.ReportMetric(got.singles, "single-leaves/cpu-s")
			b.ReportMetric(got.peakMiB, "peak-MiB")
			if r.name != "rackvane" {
				peers[r.name] = got
				return
			}
			for name, peer := range peers {
				b.ReportMetric(got.rows/peer.rows, "rows-x-"+name)
				b.ReportMetric(got.singles/peer.singles, "singles-x-"+name)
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

// A fleet is the targets, which are agents' gNMI servers in this process.
type fleet struct {
	issue     func(name string, hosts ...string) rackvane.TLS
	stores    []*mib.Store
	addresses []string
	value     uint64 // What the counters were last set to.
}

var statistics = yang.TableFor[*yang.ComputeStatistics]()

func newFleet(t testing.TB, targets int) *fleet {
	f := &fleet{issue: fixture.Certificates(t)}
	cfg := rackvane.Common{
		TLS: f.issue("node"), Users: []rackvane.User{{Name: "relay"}},
		GNMI: rackvane.GNMI{Listen: "127.0.0.1:0"}, Log: quiet,
	}
	for i := range targets {
		store := new(mib.Store)
		store.Publish(mib.Self, fixture.Snapshot(&yang.ComputeLocal{
			Name: new(nodeName(i)), ChassisId: new(fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&0xff)),
		}))
		server, err := northbound.New(cfg, northbound.Source{Role: "agent", Name: nodeName(i), Store: store})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Run(t, server.Run)
		f.stores, f.addresses = append(f.stores, store), append(f.addresses, server.Addr("gnmi"))
	}
	for row := range rowsPerTarget {
		f.change(row, leavesPerRow)
	}
	return f
}

func nodeName(i int) string { return fmt.Sprintf("node%04d", i) }

// change gives some leaves of one row a new value, on every target.
func (f *fleet) change(index, leaves int) {
	f.value++
	for _, store := range f.stores {
		row := &yang.ComputeStatistics{Index: new(uint32(index + 1))}
		if old := mib.Get(store.Snapshot(mib.Self), row); old != nil {
			*row = *old
		}
		for _, column := range statistics.Columns[2:][:leaves] { // Past the index and the name.
			column.Set(row, yang.Value{Number: f.value})
		}
		store.Update(func(txn *mib.Txn) { txn.Put(row) })
	}
}

type result struct{ rows, singles, peakMiB float64 }

// measure runs rounds of one notification from each target. A round begins when
// the last has arrived in full, so that no relay gains by coalescing.
func (f *fleet) measure(t testing.TB, r relay, rounds int) result {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	job := job{Listen: measured.FreeAddress(t), Targets: f.addresses, TLS: f.issue("relay")}
	process := measured.Start(t, r.command(t, job))
	defer process.Stop()

	stream, err := subscribe(ctx, job.Listen, f.issue("nms"))
	if err != nil {
		t.Fatal(err)
	}
	await(t, stream, len(f.stores)*leavesPerRow, f.value)

	rate := func(leaves int) float64 {
		f.change(0, leaves) // Not timed: it flushes what is left of the first sync.
		await(t, stream, len(f.stores)*leaves, f.value)
		began := process.CPUSeconds()
		for round := range rounds {
			f.change(round%rowsPerTarget, leaves)
			await(t, stream, len(f.stores)*leaves, f.value)
		}
		return float64(rounds*len(f.stores)*leaves) / (process.CPUSeconds() - began)
	}
	return result{singles: rate(1), rows: rate(leavesPerRow), peakMiB: process.PeakMiB()}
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
			if name := path[len(path)-1].GetName(); update.GetVal().GetUintVal() == value && name != "index" {
				seen[[2]string{response.GetUpdate().GetPrefix().GetTarget(), name}] = true
			}
		}
	}
}
