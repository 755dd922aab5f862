package netconf

import (
	"context"
	"fmt"
	"io"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func fabric(nodes int) *mib.Snapshot {
	txn := new(mib.Snapshot).Begin()
	id := func(i int) *string { return new(fmt.Sprintf("02:00:00:00:%02x:%02x", i>>8, i&0xff)) }
	for i := range nodes {
		txn.Put(&yang.TopologyNode{
			Id: id(i), Name: new(fmt.Sprintf("gpu%05d", i)), Domain: new("east"), Stale: new(false), State: yang.ComputeStateServing,
			GeneralMax: new(uint32(6400)), GeneralRemaining: new(uint32(3200)), GraphicsMax: new(uint32(800)), GraphicsRemaining: new(uint32(400)),
		})
		txn.Put(&yang.TopologyLink{
			Id: new(fmt.Sprintf("%016x", i)), ANode: id(i / 32), APort: new(fmt.Sprint("swp", i%32)), BNode: id(i), BPort: new("eth0"), SeenBy: yang.LinkWitnessBoth,
		})
	}
	return txn.Snapshot()
}

// A meter counts what is written, and notes the largest piece.
type meter struct {
	io.Reader
	total, largest int
}

func (m *meter) Write(p []byte) (int, error) {
	m.total, m.largest = m.total+len(p), max(m.largest, len(p))
	return len(p), nil
}

func (s *Server) streamer(root string) (get func() error, _ *meter) {
	out := new(meter)
	client := s.newSession(s.Keyring.ByPassword("reader", "pw"), "", out, func() {})
	client.framer.Chunked, client.requests = true, rate.NewLimiter(rate.Inf, 0)
	request := []byte(rpc("<get><filter><" + root + "/></filter></get>"))
	return func() error { return client.send(client.answer(context.Background(), request)) }, out
}

func TestGetIsStreamed(t *testing.T) {
	server, _ := unconnected(t)
	server.Store.Publish(mib.Self, fabric(2000))
	for _, root := range []string{"topology", "networks"} {
		get, out := server.streamer(root)
		if err := get(); err != nil || out.total < 500<<10 || out.largest > 40<<10 {
			t.Errorf("%s: %d bytes, %d of them at once; %v", root, out.total, out.largest, err)
		}
	}
}

// BenchmarkGet reports the CPU time for 10,000 nodes over that for 1,000, from the
// request's text to framed output. The sizes alternate, to share any disturbance.
func BenchmarkGet(b *testing.B) {
	for _, root := range []string{"topology", "networks"} {
		b.Run(root, func(b *testing.B) {
			var gets [2]func() error
			var out *meter
			for i, nodes := range []int{1000, 10_000} {
				server, _ := unconnected(b)
				server.Store.Publish(mib.Self, fabric(nodes))
				gets[i], out = server.streamer(root)
			}
			var small, large time.Duration
			for b.Loop() {
				small += cpuTime(b, 10, gets[0])
				large += cpuTime(b, 1, gets[1])
			}
			b.ReportMetric(10*float64(large)/float64(small), "10k/1k")
			b.ReportMetric(large.Seconds()*1000/float64(b.N), "cpu-ms/10k")
			b.ReportMetric(float64(out.total)/float64(b.N)/(1<<20), "MiB/10k")
		})
	}
}

func cpuTime(b *testing.B, times int, run func() error) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	for range times {
		if err := run(); err != nil {
			b.Fatal(err)
		}
	}
	return used() - before
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := unconnected(t)
		near, far := net.Pipe()
		defer far.Close()
		client, began := server.newSession(server.Keyring.ByPassword("reader", "pw"), "", near, func() { _ = near.Close() }), time.Now()
		if err := client.send(client.answer(t.Context(), []byte(rpc("<get/>")))); err == nil || time.Since(began) != writeTimeout {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}
