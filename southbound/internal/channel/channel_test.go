package channel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rackvane/rackvane/internal/testenv"
)

const (
	method       = "/test.Service/Method"
	window       = 64 << 10
	largestReply = 1 << 20
)

type payload = wrapperspb.BytesValue

func ofSize(size int) *payload {
	return wrapperspb.Bytes(bytes.Repeat([]byte("0123456"), size/7+1)[:size])
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func dial(t *testing.T, listener net.Listener, pingAfter, pingTimeout time.Duration) *Channel {
	t.Helper()
	return dialAddress(t, listener.Addr().String(), pingAfter, pingTimeout)
}

func dialAddress(t *testing.T, address string, pingAfter, pingTimeout time.Duration) *Channel {
	t.Helper()
	socket, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}

	c := New(socket, Config{
		Scheme: "http", Authority: "target", Metadata: []hpack.HeaderField{{Name: "username", Value: "nms"}},
		MaxMessageBytes: largestReply, WindowBytes: window, PingAfter: pingAfter, PingTimeout: pingTimeout,
	})
	t.Cleanup(c.Close)
	return c
}

// serve returns gRPC's own server, which hands every call to answer, and a channel to it.
func serve(t *testing.T, answer func(grpc.ServerStream, *payload) error, options ...grpc.ServerOption) (*grpc.Server, *Channel) {
	t.Helper()
	server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		request := new(payload)
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		return answer(stream, request)
	}))...)

	listener := listen(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return server, dial(t, listener, time.Hour, time.Hour)
}

func echo(stream grpc.ServerStream, request *payload) error { return stream.SendMsg(request) }

func mustStream(ctx context.Context, t *testing.T, c *Channel, request *payload) *Call {
	t.Helper()
	call, err := c.Stream(ctx, method, request)
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func TestMessagesOfAnySizePassSmallWindowsAndFewPlaces(t *testing.T) {
	_, c := serve(t, echo, grpc.MaxConcurrentStreams(2), grpc.StaticStreamWindowSize(window), grpc.HeaderTableSize(0))

	var calls sync.WaitGroup
	for _, size := range []int{0, 1, maxFrameBytes - 8, maxFrameBytes, window, window + 1, 5 * window, largestReply - 4} {
		calls.Go(func() {
			reply := new(payload)
			if err := c.Invoke(t.Context(), method, ofSize(size), reply); err != nil || !proto.Equal(reply, ofSize(size)) {
				t.Errorf("%d bytes came back as %d: %v", size, len(reply.GetValue()), err)
			}
		})
	}
	calls.Wait()

	if err := c.Invoke(t.Context(), method, ofSize(largestReply), new(payload)); status.Code(err) != codes.ResourceExhausted || !c.Usable() {
		t.Errorf("a reply past the limit: %v, and the channel: %v", err, c.Err())
	}
}

func TestAnUnreadStreamIsBoundedLosesNothingAndHoldsUpNoOtherCall(t *testing.T) {
	const replies = 2000
	_, c := serve(t, func(stream grpc.ServerStream, request *payload) (err error) {
		if len(request.GetValue()) > 0 {
			return echo(stream, request)
		}
		for size := 0; size < replies && err == nil; size++ {
			err = stream.SendMsg(ofSize(size))
		}
		return err
	})

	call := mustStream(t.Context(), t, c, ofSize(0))
	testenv.Eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(call.inbox) != window {
			return errors.New("the inbox is not of the window's size")
		}
		return nil
	})
	if err := c.Invoke(t.Context(), method, ofSize(3*window), new(payload)); err != nil {
		t.Fatal(err)
	}

	for size := range replies {
		reply := new(payload)
		if err := call.Receive(reply); err != nil || !proto.Equal(reply, ofSize(size)) {
			t.Fatalf("reply %d has %d bytes: %v", size, len(reply.GetValue()), err)
		}
	}
	if _, err := call.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the end: %v", err)
	}
}

// A tally is a Taker that tells, at each pause, how many replies it has had.
type tally struct {
	take   func([]byte) error
	taken  int
	paused atomic.Int64
	ended  chan error
}

func tallyAtOnce(call *Call, take func([]byte) error) *tally {
	t := &tally{take: take, ended: make(chan error, 2)}
	call.EachAtOnce(t)
	return t
}

func (t *tally) Take(reply []byte) error { t.taken++; return t.take(reply) }
func (t *tally) Pause()                  { t.paused.Store(int64(t.taken)) }
func (t *tally) End(err error)           { t.ended <- err }

func TestATakerPausesAfterItsLastReplyWhetherTheCallWaitsOrEnds(t *testing.T) {
	const replies = 300
	_, c := serve(t, func(stream grpc.ServerStream, request *payload) (err error) {
		for reply := 0; reply < replies && err == nil; reply++ {
			err = stream.SendMsg(ofSize(reply))
		}
		if len(request.GetValue()) > 0 {
			<-stream.Context().Done()
		}
		return err
	})
	accept := func([]byte) error { return nil }

	ending := tallyAtOnce(mustStream(t.Context(), t, c, ofSize(0)), accept)
	if err := <-ending.ended; !errors.Is(err, io.EOF) || ending.paused.Load() != replies {
		t.Errorf("it ended with %v, and last paused after %d replies", err, ending.paused.Load())
	}

	ctx, cancel := context.WithCancel(t.Context())
	waiting := tallyAtOnce(mustStream(ctx, t, c, ofSize(1)), accept)
	testenv.Eventually(t, func() error {
		if paused := waiting.paused.Load(); paused != replies {
			return fmt.Errorf("it last paused after %d replies", paused)
		}
		return nil
	})

	cancel()
	if err := <-waiting.ended; status.Code(err) != codes.Canceled || len(ending.ended) > 0 {
		t.Errorf("it ended with %v, and the other %d times more", err, len(ending.ended))
	}
}

func TestRepliesTakenAtOnceAreWholeAndStopAtTheFirstError(t *testing.T) {
	size := func(reply int) int { return reply * reply * 37 % (3 * window) }
	_, c := serve(t, func(stream grpc.ServerStream, _ *payload) (err error) {
		for reply := 0; err == nil; reply++ {
			err = stream.SendMsg(ofSize(size(reply)))
		}
		return err
	})

	const wanted = 100
	enough, taken := errors.New("enough"), 0
	err := <-tallyAtOnce(mustStream(t.Context(), t, c, ofSize(0)), func(encoded []byte) error {
		reply := new(payload)
		if err := proto.Unmarshal(encoded, reply); err != nil || !proto.Equal(reply, ofSize(size(taken))) {
			t.Errorf("reply %d has %d bytes: %v", taken, len(reply.GetValue()), err)
		}
		if taken++; taken == wanted {
			return enough
		}
		return nil
	}).ended
	if !errors.Is(err, enough) || taken != wanted || !c.Usable() {
		t.Errorf("it ended with %v after %d replies, and the channel with %v", err, taken, c.Err())
	}
}

func TestTheServerGetsTheLoginAndDeadlineAndItsStatusComesBackWhole(t *testing.T) {
	plain := status.New(codes.NotFound, "100% of a+b, größer\n")
	detailed, err := plain.WithDetails(ofSize(2 * maxFrameBytes))
	if err != nil {
		t.Fatal(err)
	}

	for want, timeout := range map[*status.Status]time.Duration{plain: time.Minute, detailed: 1000 * time.Hour} {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		ours, _ := ctx.Deadline()
		_, c := serve(t, func(stream grpc.ServerStream, _ *payload) error {
			theirs, _ := stream.Context().Deadline()
			if name := metadata.ValueFromIncomingContext(stream.Context(), "username"); strings.Join(name, " ") != "nms" {
				t.Errorf("the user is %q", name)
			}
			if theirs.Before(ours) || theirs.After(ours.Add(timeout)) {
				t.Errorf("the deadline is %v, want %v", theirs, ours)
			}
			return want.Err()
		})

		if got := status.Convert(c.Invoke(ctx, method, ofSize(1), new(payload))); !proto.Equal(got.Proto(), want.Proto()) {
			t.Errorf("got %.200v, want %.200v", got, want)
		}
		cancel()
	}
}

func TestACallFreesItsPlaceHoweverItEnds(t *testing.T) {
	_, c := serve(t, func(stream grpc.ServerStream, request *payload) error {
		err := echo(stream, request)
		if len(request.GetValue()) == 0 {
			<-stream.Context().Done()
		}
		return err
	}, grpc.MaxConcurrentStreams(1))

	for i := range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		call := mustStream(ctx, t, c, ofSize(i%2))
		if _, err := call.Next(); err != nil {
			t.Fatal(err)
		}

		want := io.EOF
		if i%2 == 0 {
			cancel()
			want = status.FromContextError(context.Canceled).Err()
		}
		if _, err := call.Next(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		cancel()
	}
}

func TestAServerThatIsLeavingFinishesItsCalls(t *testing.T) {
	proceed := make(chan struct{})
	server, c := serve(t, func(stream grpc.ServerStream, request *payload) error {
		_ = echo(stream, request)
		<-proceed
		return echo(stream, request)
	})
	call := mustStream(t.Context(), t, c, ofSize(1))
	if _, err := call.Next(); err != nil {
		t.Fatal(err)
	}

	go server.GracefulStop()
	testenv.Eventually(t, func() error {
		if c.Usable() {
			return errors.New("the channel still takes calls")
		}
		return nil
	})
	if err := c.Invoke(t.Context(), method, ofSize(1), new(payload)); status.Code(err) != codes.Unavailable {
		t.Errorf("a new call: %v", err)
	}

	close(proceed)
	if _, err := call.Next(); err != nil {
		t.Errorf("the open call: %v", err)
	}
}

func TestAChannelOutlivesItsFirstReader(t *testing.T) {
	_, c := serve(t, func(stream grpc.ServerStream, request *payload) error {
		time.Sleep(readerLife)
		return echo(stream, request)
	})

	for range 2 {
		if err := c.Invoke(t.Context(), method, ofSize(1), new(payload)); err != nil {
			t.Fatal(err)
		}
	}
	c.Close() // It returns once the last reader has.
}
