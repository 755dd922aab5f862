package lldp

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane/internal/domain/compute"
	"github.com/rackvane/rackvane/internal/machine/hardware"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
)

func testConfig(last byte) Config {
	return Config{
		Mode: Native, Chassis: [6]byte{2, 0, 0, 0, 0, last}, SystemName: fmt.Sprint("node", last),
		TLV: compute.DefaultTLV, DeadBand: compute.DefaultDeadBand, Interval: DefaultInterval, Hold: DefaultHold,
		MaxNeighbors: DefaultMaxNeighbors, Log: slog.New(slog.DiscardHandler),
	}
}

// A bench is an engine with one port, whose frames it records.
type bench struct {
	*engine
	t     *testing.T
	stop  func()
	start time.Time

	mu    sync.Mutex
	times []time.Duration
	last  Advertisement
	// withdrawn lists the port IDs of the shutdown frames.
	withdrawn []string
}

var eth0 = hardware.Port{Index: 7, Name: "eth0", Up: true}

// onBench runs a test, in simulated time, on an engine that has just sent its first frame.
func onBench(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, start: time.Now()}
		b.engine = newEngine(testConfig(1), (*benchNetwork)(b), signals{newSignal(), newSignal()})
		b.Advertise(gpus(400))
		b.stop = fixture.Run(t, b.Run)
		synctest.Wait()
		test(t, b)
	})
}

type benchNetwork bench

func (*benchNetwork) Run(ctx context.Context, r hardware.Receiver) error {
	r.SetPorts([]hardware.Port{eth0})
	<-ctx.Done()
	return nil
}

func (b *benchNetwork) Send(_ int, frame []byte) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.times = append(b.times, time.Since(b.start))
	b.last, _, err = unmarshal(frame, compute.DefaultTLV)
	if b.last.TTL == 0 {
		b.withdrawn = append(b.withdrawn, b.last.PortText())
	}
	return err
}

// sentUntil lets time pass, and checks the seconds at which frames went meanwhile.
func (b *bench) sentUntil(second int, want ...int) {
	b.t.Helper()
	time.Sleep(time.Until(b.start.Add(time.Duration(second) * time.Second)))
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.EqualFunc(b.times, want, func(d time.Duration, s int) bool { return d == time.Duration(s)*time.Second }) {
		b.t.Errorf("sent at %v, want at %v seconds", b.times, want)
	}
	b.times = nil
}

func (b *bench) wantAdvertised(want compute.Capacity) {
	b.t.Helper()
	if got, _ := b.last.capacity(compute.DefaultTLV); got == nil || *got != want {
		b.t.Errorf("advertised %v, want %v", got, want)
	}
}

func (b *bench) hear(pdu string) {
	b.Receive(eth0.Index, []byte(header+pdu))
	synctest.Wait()
}

func (b *bench) wantNeighbors(n int) []*Neighbor {
	b.t.Helper()
	synctest.Wait()
	neighbors := b.Neighbors()
	if len(neighbors) != n {
		b.t.Fatalf("%d neighbours, want %d", len(neighbors), n)
	}
	return neighbors
}

func (b *bench) wantCounters(want Counters) {
	b.t.Helper()
	got := b.Ports()[0].Counters
	got.FramesOut = 0
	if got != want {
		b.t.Errorf("counters are %+v, want %+v", got, want)
	}
}

func TestStartsFastAndSaysFarewell(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.sentUntil(70, 0, 1, 2, 3, 33, 63)
		if a := b.last; a.TTL != 120 || a.SystemName != "node1" || a.PortText() != "eth0" || b.Ports()[0].FramesOut != 6 {
			t.Errorf("sent %+v", a)
		}
		b.stop()
		b.sentUntil(200, 70)
		if want := (Advertisement{Chassis: b.config.chassisID(), Port: portID(eth0)}); !b.last.sameAs(&want) {
			t.Errorf("the shutdown frame is %+v", b.last)
		}
	})
}

func TestRenamedPortWithdrawsItsOldName(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.sentUntil(10, 0, 1, 2, 3)
		b.SetPorts([]hardware.Port{{Index: eth0.Index, Name: "uplink", Up: true}})
		b.sentUntil(20, 10, 10)
		if b.last.PortText() != "uplink" || b.last.TTL == 0 {
			t.Errorf("sent %+v", b.last)
		}
		b.stop()
		if !slices.Equal(b.withdrawn, []string{"eth0", "uplink"}) {
			t.Errorf("withdrew %q", b.withdrawn)
		}
	})
}

func TestOnlyANewNeighborStartsFastFrames(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.sentUntil(10, 0, 1, 2, 3)
		b.hear(mandatory)
		b.sentUntil(20, 10, 11, 12, 13)
		b.hear(mandatory + tlv(5, "renamed"))
		b.sentUntil(50, 43)
	})
}

func TestDriftWaitsUntilItLeavesTheDeadBand(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.sentUntil(10, 0, 1, 2, 3)
		b.Advertise(gpus(430))
		b.sentUntil(20)
		b.Advertise(gpus(460)) // a small step, but far from what was sent
		b.sentUntil(21, 20)
		b.wantAdvertised(gpus(460))
		b.Advertise(gpus(461))
		b.sentUntil(60, 50)
		b.wantAdvertised(gpus(461))
	})
}

func TestCreditsLimitABurst(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.sentUntil(10, 0, 1, 2, 3)
		for i := range uint32(9) {
			b.Advertise(gpus(100 * i))
			synctest.Wait()
		}
		b.sentUntil(20, 10, 10, 10, 10, 10, 11)
		b.wantAdvertised(gpus(800))
	})
}

func TestNeighborLivesForItsLatestTTL(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.hear(mandatory)
		first := b.wantNeighbors(1)[0]
		time.Sleep(100 * time.Second)
		<-b.changed
		b.hear(mandatory)
		time.Sleep(119 * time.Second)
		if b.wantNeighbors(1)[0] != first || len(b.changed) > 0 {
			t.Error("a repeated frame counted as a change")
		}
		b.hear(chassis + swp1 + tlv(3, "\x00\x02"))
		time.Sleep(2*time.Second - 1)
		if n := b.wantNeighbors(1)[0]; n.Index != first.Index || n.Capacity != nil {
			t.Errorf("got %+v", n)
		}
		time.Sleep(time.Nanosecond)
		b.wantNeighbors(0)
		b.wantCounters(Counters{FramesIn: 3, Inserts: 1, Deletes: 1, Ageouts: 1})
	})
}

func TestNeighborGoesAtOnce(t *testing.T) {
	for cause, remove := range map[string]func(*bench){
		"shutdown frame": func(b *bench) { b.hear(chassis + swp1 + tlv(3, "\x00\x00")) },
		"no carrier":     func(b *bench) { b.SetPorts([]hardware.Port{{Index: 7, Name: "eth0"}}); b.hear(mandatory) },
		"unseen flap":    func(b *bench) { b.SetPorts([]hardware.Port{{Index: 7, Name: "eth0", Up: true, CarrierChanges: 2}}) },
		"port removed":   func(b *bench) { b.SetPorts(nil); b.hear(mandatory) },
	} {
		t.Run(cause, func(t *testing.T) {
			onBench(t, func(t *testing.T, b *bench) {
				b.hear(mandatory)
				<-b.changed
				remove(b)
				b.wantNeighbors(0)
				if len(b.changed) == 0 {
					t.Error("no change was signalled")
				}
			})
		})
	}
}

func TestPortIsSilentWithoutCarrier(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		b.SetPorts([]hardware.Port{{Index: 7, Name: "eth0"}})
		b.sentUntil(100, 0)
		b.SetPorts([]hardware.Port{eth0})
		b.sentUntil(110, 100, 101, 102, 103)
	})
}

func TestBadFramesAndTLVsAreCounted(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.hear(mandatory + computeTLV(field(gpus(100))))
		b.hear(malformed["cut short"])
		if c := b.wantNeighbors(1)[0].Capacity; c == nil || *c != gpus(100) {
			t.Errorf("got %v", c)
		}
		for _, bad := range []string{field(gpus(1))[:15], field(gpus(1)) + "\x00", string([]byte{15: 6})} {
			b.hear(mandatory + computeTLV(bad) + tlv(127, "\x00\x00\x5e\x2b"+field(gpus(1))))
			if c := b.wantNeighbors(1)[0].Capacity; c != nil {
				t.Errorf("%x gave %v", bad, c)
			}
		}
		b.wantCounters(Counters{FramesIn: 4, FramesInErrors: 1, FramesDiscarded: 1, ComputeInvalid: 3, TLVsUnrecognized: 3, Inserts: 1})
	})
}

func TestFullPortKeepsItsNeighbors(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		const sent = DefaultMaxNeighbors + 10
		for i := range sent {
			b.Receive(eth0.Index, []byte(header+chassis+tlv(2, fmt.Sprint("\x05swp", i))+ttl120))
		}
		b.hear(mandatory + tlv(5, "renamed"))
		if n := b.wantNeighbors(DefaultMaxNeighbors)[1]; n.SystemName != "renamed" {
			t.Errorf("got %+v", n)
		}
		b.wantCounters(Counters{FramesIn: sent + 1, Inserts: DefaultMaxNeighbors, Drops: 10, FramesDiscarded: 10})
	})
}

func TestOwnFrameIsANeighborOnlyOnAnotherPort(t *testing.T) {
	onBench(t, func(_ *testing.T, b *bench) {
		own := tlv(1, "\x04\x02\x00\x00\x00\x00\x01")
		b.hear(own + tlv(2, "\x05eth0") + ttl120)
		b.wantNeighbors(0)
		b.hear(own + tlv(2, "\x05eth1") + ttl120)
		b.wantNeighbors(1)
	})
}

func TestEachGroupAddressHasItsOwnTable(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		say := func(group int, ttl, name string) {
			b.Receive(eth0.Index, []byte(string(groups[group])+header[6:]+chassis+tlv(2, "\x05swp1")+tlv(3, ttl)+tlv(5, name)+end))
		}
		const long, short, shutdown = "\x00\x78", "\x00\x0a", "\x00\x00"
		want := func(name string) {
			t.Helper()
			if n := b.wantNeighbors(1)[0]; n.SystemName != name || n.Index != 1 {
				t.Errorf("got %q at index %d, want %q at 1", n.SystemName, n.Index, name)
			}
		}

		say(2, long, "customer")
		say(0, short, "nearest")
		say(2, long, "customer")
		want("nearest")

		say(1, shutdown, "")
		say(2, shutdown, "")
		want("nearest")

		say(2, long, "customer")
		time.Sleep(11 * time.Second)
		want("customer")

		say(2, shutdown, "")
		b.wantNeighbors(0)
	})
}
