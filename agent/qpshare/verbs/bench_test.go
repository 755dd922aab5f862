//go:build verbs && linux

package verbs_test

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/agent/qpshare/verbs"
)

const (
	// unprioritized is the depth of ib_write_bw's queue. With it, a whole write is
	// posted at once, and a SEND takes its turn behind it.
	unprioritized = 128
	writeSize     = unprioritized * 64 << 10
)

// BenchmarkQP counts a write of 8 MiB as one operation.
func BenchmarkQP(b *testing.B) {
	b.Run("alone", func(b *testing.B) { benchmarkQP(b, verbs.DefaultBulkDepth, 0) })
	b.Run("priority", func(b *testing.B) { benchmarkQP(b, verbs.DefaultBulkDepth, 7) })
	b.Run("no-priority", func(b *testing.B) { benchmarkQP(b, unprioritized, 7) })
}

func benchmarkQP(b *testing.B, depth, sharers int) {
	near, far := pair(b, verbs.Options{BulkDepth: depth})
	data := make([]byte, writeSize)
	must(near.Register(data))
	target := must(far.Expose(make([]byte, writeSize))).Target()

	relay := must(qpshare.NewRelay(near.Mux, filepath.Join(b.TempDir(), "s")))
	defer relay.Close()
	ctx, stop := context.WithCancel(b.Context())
	var tasks sync.WaitGroup
	delays := make([][]time.Duration, sharers)
	for i := range sharers {
		out := must(qpshare.DialRelay(ctx, qpshare.Placement{QP: relay.Path(), Tag: uint32(i + 1)}, "beat"))
		in := must(far.Accept())
		tasks.Go(func() { beat(ctx, out) })
		tasks.Go(func() { delays[i] = delaysOf(in) })
	}

	b.SetBytes(writeSize)
	for b.Loop() {
		check(near.Write(data, target))
	}
	stop()
	tasks.Wait()

	if all := slices.Sorted(slices.Values(slices.Concat(delays...))); len(all) > 0 {
		b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
		b.ReportMetric(float64(len(all)), "messages")
	}
}

var epoch = time.Now()

// beat sends the time, in 64 bytes, about ten times a second, whether or not the last has arrived.
func beat(ctx context.Context, out *qpshare.RelayedStream) {
	defer out.Close()
	for ctx.Err() == nil {
		time.Sleep(rand.N(200 * time.Millisecond))
		check(out.Send(binary.BigEndian.AppendUint64(make([]byte, 56), uint64(time.Since(epoch)))))
	}
}

func delaysOf(in messenger) (delays []time.Duration) {
	for {
		message, err := in.Receive()
		if err != nil {
			return delays
		}
		delays = append(delays, time.Since(epoch)-time.Duration(binary.BigEndian.Uint64(message[56:])))
	}
}
