package channel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// A script is a server that writes whatever frames a test says.
type script struct {
	*http2.Framer
	socket net.Conn
}

// scripted returns a channel whose server greets, and plays once the first call has begun.
func scripted(t *testing.T, pingAfter, pingTimeout time.Duration, play func(script)) *Channel {
	t.Helper()
	listener := listen(t)
	c := dial(t, listener, pingAfter, pingTimeout)
	socket, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })

	go func() {
		s := script{Framer: http2.NewFramer(socket, socket), socket: socket}
		_, _ = io.CopyN(io.Discard, socket, int64(len(http2.ClientPreface)))
		_ = s.WriteSettings()
		if s.await(http2.FrameHeaders) {
			play(s)
		}
	}()
	return c
}

func (s script) await(kind http2.FrameType) bool {
	for {
		frame, err := s.ReadFrame()
		if err != nil || frame.Header().Type == kind {
			return err == nil
		}
	}
}

func (s script) headers(last bool, namesAndValues ...string) {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for i := 0; i < len(namesAndValues); i += 2 {
		_ = encoder.WriteField(hpack.HeaderField{Name: namesAndValues[i], Value: namesAndValues[i+1], Sensitive: true})
	}
	_ = s.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: last})
}

// answer sends the headers, each string as a frame of data, and success.
func (s script) answer(data ...string) {
	s.headers(false, ":status", "200", "content-type", "application/grpc+proto")
	for _, part := range data {
		_ = s.WriteDataPadded(1, false, []byte(part), make([]byte, 3))
	}
	s.headers(true, "grpc-status", "0")
}

const emptyReply = "\x00\x00\x00\x00\x00"

func TestOddAnswersAreNeverTakenForSuccess(t *testing.T) {
	for name, tt := range map[string]struct {
		play func(script)
		code codes.Code
		says string
	}{
		"in pieces, after what may be ignored": {code: codes.OK, play: func(s script) {
			_ = s.WriteRawFrame(0xee, 0, 0, []byte("of a later version"))
			_ = s.WriteData(7, false, []byte("of no call"))
			s.headers(false, ":status", "103")
			s.answer("\x00\x00", "", "\x00\x00\x00")
		}},

		"no reply":    {code: codes.Internal, says: "without a reply", play: func(s script) { s.answer() }},
		"two replies": {code: codes.Internal, says: "more than one", play: func(s script) { s.answer(emptyReply + emptyReply) }},
		"cut short":   {code: codes.Internal, says: "within a reply", play: func(s script) { s.answer("\x00\x00\x00\x00\x02a") }},
		"compressed":  {code: codes.Internal, says: "compressed", play: func(s script) { s.answer("\x01\x00\x00\x00\x00") }},
		"no protobuf": {code: codes.Internal, says: "cannot be read", play: func(s script) { s.answer("\x00\x00\x00\x00\x01\xff") }},
		"huge":        {code: codes.ResourceExhausted, says: "limit", play: func(s script) { s.answer("\x00\xff\xff\xff\xff") }},
		"no headers":  {code: codes.Internal, says: "before its headers", play: func(s script) { _ = s.WriteData(1, false, []byte(emptyReply)) }},
		"bad header":  {code: codes.Internal, says: "stream error", play: func(s script) { s.headers(false, "Status", "200") }},
		"no status": {code: codes.Internal, says: "without a status", play: func(s script) {
			s.headers(false, ":status", "200", "content-type", "application/grpc")
			_ = s.WriteData(1, true, []byte(emptyReply))
		}},

		"a web page": {code: codes.Unknown, says: "text/html", play: func(s script) { s.headers(false, ":status", "200", "content-type", "text/html") }},
		"a proxy":    {code: codes.Unavailable, says: "503", play: func(s script) { s.headers(true, ":status", "503") }},
		"refused":    {code: codes.Unavailable, says: "REFUSED", play: func(s script) { _ = s.WriteRSTStream(1, http2.ErrCodeRefusedStream) }},
		"not taken":  {code: codes.Unavailable, says: "closing", play: func(s script) { _ = s.WriteGoAway(0, http2.ErrCodeNo, nil) }},
		"hung up":    {code: codes.Unavailable, play: func(s script) { _ = s.socket.Close() }},
		"no HTTP/2":  {code: codes.Unavailable, play: func(s script) { _, _ = io.WriteString(s.socket, "HTTP/1.1 400 Bad Request\r\n\r\n") }},
		"a complaint": {code: codes.Unavailable, says: "too_many_pings", play: func(s script) {
			_ = s.WriteGoAway(1, http2.ErrCodeEnhanceYourCalm, []byte("too_many_pings"))
		}},
	} {
		err := scripted(t, time.Hour, time.Hour, tt.play).Invoke(t.Context(), method, ofSize(1), new(payload))
		if got := status.Convert(err); got.Code() != tt.code || !strings.Contains(got.Message(), tt.says) {
			t.Errorf("%s: got %v, want %v with %q", name, err, tt.code, tt.says)
		}
	}
}

func TestAServerCannotFillMemoryPastTheWindow(t *testing.T) {
	reset := make(chan bool)
	c := scripted(t, time.Hour, time.Hour, func(s script) {
		s.headers(false, ":status", "200", "content-type", "application/grpc")
		for range window/maxFrameBytes + 1 {
			_ = s.WriteData(1, false, make([]byte, maxFrameBytes))
		}
		reset <- s.await(http2.FrameRSTStream)
	})

	call := mustStream(t.Context(), t, c, ofSize(1))
	<-reset
	if _, err := call.Next(); !strings.Contains(status.Convert(err).Message(), "more than its window") {
		t.Errorf("got %v", err)
	}
}

func TestPingsAreAnsweredAndAnsweredPingsKeepACall(t *testing.T) {
	c := scripted(t, time.Millisecond, time.Minute, func(s script) {
		_ = s.WritePing(false, [8]byte{7})
		for answered, asked := false, false; !answered || !asked; {
			frame, err := s.ReadFrame()
			if err != nil {
				return
			}
			if ping, ok := frame.(*http2.PingFrame); ok && ping.IsAck() {
				answered = ping.Data == [8]byte{7}
			} else if ok {
				asked = true
			}
		}
		_ = s.WritePing(true, [8]byte{})
		s.answer(emptyReply)
	})

	if err := c.Invoke(t.Context(), method, ofSize(1), new(payload)); err != nil {
		t.Error(err)
	}
}

func TestSilenceEndsACall(t *testing.T) {
	const brief = 10 * time.Millisecond
	for name, c := range map[string]*Channel{
		"before the greeting": dial(t, listen(t), brief, brief),
		"after it":            scripted(t, brief, brief, func(script) {}),
	} {
		err := c.Invoke(t.Context(), method, ofSize(1), new(payload))
		if status.Code(err) != codes.Unavailable || !errors.Is(c.Err(), ErrSilent) {
			t.Errorf("%s: got %v, and the channel %v", name, err, c.Err())
		}
	}
}

func TestAServerThatDoesNotReadHoldsUpNoCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := scripted(t, time.Hour, time.Hour, func(s script) {
		_ = s.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1 << 30})
		_ = s.WriteWindowUpdate(0, 1<<30)
		_, _ = io.CopyN(io.Discard, s.socket, 2*defaultWindow)
		cancel()
	})

	if err := c.Invoke(ctx, method, ofSize(16<<20), new(payload)); status.Code(err) != codes.Canceled {
		t.Errorf("got %v", err)
	}
}
