package qpshare

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	_ "github.com/rackvane/rackvane/internal/testenv/fixture" // seeds rapid
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A link sends 100 Mbit/s.
type link struct{ net.Conn }

func (l link) Write(b []byte) (int, error) {
	time.Sleep(time.Duration(len(b)) * 80 * time.Nanosecond)
	return l.Conn.Write(b)
}

// simulate runs a test in simulated time, and lets its links' last writes end.
func simulate(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Second)
		test(t)
	})
}

func slowPair() (near, far *Mux) {
	a, b := net.Pipe()
	return NewMux(link{a}), NewMux(b)
}

func message(tag uint32, index, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(tag), byte(index), byte(index >> 8)}).Read(b)
	return b
}

// Tasks of both classes, opened from both ends under the same tags, send at
// once over TCP. Each receiver must get exactly its own task's messages.
func TestMessagesArriveWholeInOrderAtTheirTask(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	size := rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(chunkSize-1, chunkSize+1), rapid.IntRange(0, 5*chunkSize))
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfN(rapid.SliceOfN(size, 0, 8), 1, 8).Draw(t, "message sizes")
		if rapid.IntRange(0, 15).Draw(t, "beyond the window") == 7 {
			tasks[0] = append(tasks[0], 2*window)
		}
		ends := []*Mux{NewMux(must(net.Dial("tcp", listener.Addr().String()))), NewMux(must(listener.Accept()))}
		var g errgroup.Group
		for i, sizes := range tasks {
			class := rapid.SampledFrom([]Class{Small, Bulk}).Draw(t, "class")
			s := must(ends[i%2].Open(uint32(i/2), class, strconv.Itoa(i)))
			g.Go(func() error {
				for n, size := range sizes {
					if err := s.Send(message(uint32(i), n, size)); err != nil {
						return err
					}
				}
				return s.Close()
			})
			g.Go(func() error { return receiveTask(must(ends[1-i%2].Accept()), tasks) })
		}
		if err := errors.Join(g.Wait(), ends[0].Close(), ends[1].Close()); err != nil {
			t.Fatal(err)
		}
	})
}

func receiveTask(s *Stream, tasks [][]int) error {
	defer s.Close()
	i := must(strconv.Atoi(s.Name()))
	for n, size := range tasks[i] {
		if got, err := s.Receive(); err != nil || s.Tag() != uint32(i/2) || !bytes.Equal(got, message(uint32(i), n, size)) {
			return fmt.Errorf("task %d, message %d of %d bytes: got %d under tag %d (%w)", i, n, size, len(got), s.Tag(), err)
		}
	}
	if _, err := s.Receive(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("task %d did not end: %w", i, err)
	}
	return nil
}

// Whatever is queued, each class keeps its order, a small frame at the head
// waits for one bulk frame at most, and a bulk frame for a bounded burst.
func TestNeitherClassStarves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s scheduler
		queued, sent := map[Class]uint32{}, map[Class]uint32{}
		bulkInARow, smallInARow := 0, 0
		for range 60 {
			for _, size := range rapid.SliceOfN(rapid.IntRange(0, chunkSize), 0, 4).Draw(t, "sizes") {
				class, flags := Bulk, uint8(0)
				if rapid.IntRange(0, 3).Draw(t, "class") > 0 {
					class, flags = Small, flagSmall
				}
				s.push(class, frame{kind: kindData, flags: flags, tag: queued[class], payload: make([]byte, size)}, nil)
				queued[class]++
			}
			for in := bytes.NewReader(s.next(nil)); in.Len() > 0; {
				f, class := must(readFrame(in)), Bulk
				if f.flags == flagSmall {
					class, bulkInARow = Small, 0
					smallInARow += f.size() * int(min(1, queued[Bulk]-sent[Bulk]))
				} else {
					smallInARow = 0
					bulkInARow += int(min(1, queued[Small]-sent[Small]))
				}
				if f.tag != sent[class] || bulkInARow > 1 || smallInARow > smallBurst+2*chunkSize+headerSize {
					t.Fatalf("%s frame %d came as %d, after %d bulk frames or %d small bytes", class, f.tag, sent[class], bulkInARow, smallInARow)
				}
				sent[class]++
			}
		}
	})
}

// flood sends until the Mux closes.
func flood(s *Stream, size int) {
	for b := make([]byte, size); ; {
		if s.Send(b) != nil {
			return
		}
	}
}

// drain receives until the Mux closes, and returns how many bytes came.
func drain(s *Stream) (total int) {
	for m, err := s.Receive(); err == nil; m, err = s.Receive() {
		total += len(m)
	}
	return total
}

func TestSaturatedLinkServesBothClasses(t *testing.T) {
	simulate(t, func(t *testing.T) {
		near, far := slowPair()
		var wg sync.WaitGroup
		var received [2]int
		for i, class := range []Class{Small, Bulk} {
			out, in := must(near.Open(uint32(i), class, "")), must(far.Accept())
			wg.Go(func() { flood(out, 1000+i*100_000) })
			wg.Go(func() { received[i] = drain(in) })
		}
		time.Sleep(time.Second)
		_, _ = far.Close(), near.Close()
		wg.Wait()
		if share := float64(received[1]) / float64(received[0]+received[1]); share < 0.15 || share > 0.25 {
			t.Errorf("bulk got %.2f of the link, want about a fifth: %v", share, received)
		}
	})
}

// smallDelay runs one bulk and 7 small tasks to each peer, and returns the small
// messages' 99th-percentile delay when they are sent in the given class.
func smallDelay(peers int, class Class) time.Duration {
	var mu sync.Mutex
	var delays []time.Duration
	var links, tasks sync.WaitGroup
	start := time.Now()
	for range peers {
		links.Go(func() {
			near, far := slowPair()
			out, in := must(near.Open(0, Bulk, "")), must(far.Accept())
			tasks.Go(func() { flood(out, 4*chunkSize) })
			tasks.Go(func() { drain(in) })
			var small sync.WaitGroup
			for tag := range uint32(7) {
				out, in := must(near.Open(1+tag, class, "")), must(far.Accept())
				tasks.Go(func() {
					time.Sleep(time.Second - time.Since(start)) // until all are open
					for range 30 {
						time.Sleep(time.Duration(7+tag) * time.Millisecond)
						_ = out.Send(binary.BigEndian.AppendUint64(make([]byte, 56), uint64(time.Since(start))))
					}
				})
				small.Go(func() {
					for range 30 {
						sent := time.Duration(binary.BigEndian.Uint64(must(in.Receive())[56:]))
						mu.Lock()
						delays = append(delays, time.Since(start)-sent)
						mu.Unlock()
					}
				})
			}
			small.Wait()
			_, _ = far.Close(), near.Close()
		})
	}
	links.Wait()
	tasks.Wait()
	slices.Sort(delays)
	return delays[len(delays)*99/100]
}

func TestSmallMessagesOvertake(t *testing.T) {
	simulate(t, func(t *testing.T) {
		if with, without := smallDelay(1, Small), smallDelay(1, Bulk); with*10 > without {
			t.Errorf("in simulated time, p99 is %v with priority and %v without", with, without)
		}
	})
}

func BenchmarkSmallDelay(b *testing.B) {
	var with, without time.Duration
	for b.Loop() {
		with, without = smallDelay(64, Small), smallDelay(64, Bulk)
	}
	b.ReportMetric(with.Seconds()*1e3, "p99-ms")
	b.ReportMetric(without.Seconds()*1e3, "p99-ms-without-priority")
	b.ReportMetric(float64(without)/float64(with), "times-lower")
}

func TestStalledTaskHoldsUpNoOther(t *testing.T) {
	simulate(t, func(t *testing.T) {
		near, far := slowPair()
		go flood(must(near.Open(0, Bulk, "unread")), chunkSize)
		out := must(near.Open(1, Bulk, "read"))
		time.Sleep(time.Second)
		go func() { _, _ = out.Send(make([]byte, 3*window)), near.Close() }()
		unread, in := must(far.Accept()), must(far.Accept())
		if got := must(in.Receive()); len(got) != 3*window {
			t.Errorf("got %d bytes", len(got))
		}
		if _, err := in.Receive(); !errors.Is(err, io.EOF) || unread.owed > window {
			t.Errorf("ended with %v, holding %d unread bytes", err, unread.owed)
		}
	})
}

func TestTagIsReusedOnlyAfterItsLastFrame(t *testing.T) {
	simulate(t, func(t *testing.T) {
		near, far := slowPair()
		defer near.Close()
		out, in := must(near.Open(5, Bulk, "old")), must(far.Accept())
		_, _ = out.Send(make([]byte, window/2)), in.Close()
		synctest.Wait()
		if err := out.Send(nil); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("sending to a closed task: %v", err)
		}
		_ = out.Close()
		if _, err := near.Open(5, Small, "early"); err == nil {
			t.Error("reopened a tag whose frames are still queued")
		}
		time.Sleep(time.Second)
		must(near.Open(5, Small, "new"))
		if got := must(far.Accept()); got.Name() != "new" || got.Class() != Small {
			t.Errorf("accepted %s, %s", got.Name(), got.Class())
		}
	})
}

// A script is a peer that says its piece and hangs up.
type script struct{ io.Reader }

func (script) Write(b []byte) (int, error) { return len(b), nil }
func (script) Close() error                { return nil }

func wire(frames ...frame) (b []byte) {
	for _, f := range frames {
		b = append(b, f.encode()...)
	}
	return b
}

func badPeers() map[string][]byte {
	open, chunk := frame{kind: kindOpen, flags: flagOpener}, frame{
		kind: kindData, flags: flagOpener, tag: 0, payload: make([]byte, chunkSize),
	}
	var opens []frame
	for tag := range uint32(MaxStreams + 1) {
		opens = append(opens, frame{kind: kindOpen, tag: tag})
	}
	return map[string][]byte{
		"version 4":            []byte("GET / HTTP/1.1"),
		"over the limit":       {0x12, 0, 0xff, 0xff, 0, 0, 0, 0},
		"not open":             wire(frame{kind: kindData}),
		"in use":               wire(open, open),
		"which is the limit":   wire(opens...),
		"no meaning":           wire(open, frame{kind: kindCredit, flags: flagOpener}),
		"short chunk":          wire(open, frame{kind: kindData, flags: flagOpener, tag: 0, payload: []byte("x")}),
		"unexpected EOF":       wire(open, frame{kind: kindData, flags: flagOpener | flagLast, tag: 0, payload: []byte("x")}),
		"more than its credit": append(wire(open), bytes.Repeat(wire(chunk), window/chunkSize)...),
	}
}

func TestBadPeerIsNamed(t *testing.T) {
	for want, input := range badPeers() {
		m := NewMux(script{bytes.NewReader(input)})
		<-m.finished
		if err := m.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzMux(f *testing.F) {
	for _, input := range badPeers() {
		f.Add(input[:min(len(input), 100)])
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		m, received := NewMux(script{bytes.NewReader(input)}), 0
		for s, err := m.Accept(); err == nil; s, err = m.Accept() {
			for b, err := s.Receive(); err == nil; b, err = s.Receive() {
				received += headerSize + len(b)
			}
			_ = s.Close()
		}
		_ = m.Close()
		if received > len(input) {
			t.Errorf("received %d bytes of %d", received, len(input))
		}
	})
}
