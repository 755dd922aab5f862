package qpshare

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/internal/testenv"
)

// relays returns both ends of a connection.
func relays(t *testing.T) (near, far *Relay) {
	a, b := net.Pipe()
	near = must(NewRelay(NewMux(a), filepath.Join(t.TempDir(), "s")))
	far = must(NewRelay(NewMux(b), filepath.Join(t.TempDir(), "s")))
	t.Cleanup(func() { _, _, _, _ = near.Close(), far.Close(), near.mux.Close(), far.mux.Close() })
	return near, far
}

func (r *Relay) dial(t *testing.T, tag uint32, name string) *RelayedStream {
	s := must(DialRelay(t.Context(), Placement{QP: r.Path(), Tag: tag}, name))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// speak is a task that knows only the documented bytes.
func (r *Relay) speak(t *testing.T, request string) *net.UnixConn {
	conn := must(net.DialUnix("unix", nil, &net.UnixAddr{Name: r.Path()}))
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, request)
	return conn
}

// Each sender leaves at once, without reading the far task's greeting.
func TestRelayedMessagesArriveWholeAtTheirTask(t *testing.T) {
	near, far := relays(t)
	sizes := []int{0, 1, chunkSize, 2 * window, 100}

	var tasks errgroup.Group
	for tag := uint32(1); tag <= 7; tag++ {
		name := fmt.Sprint("task", tag)
		out := near.dial(t, tag, name)
		tasks.Go(func() (err error) {
			for n, size := range sizes {
				err = errors.Join(err, out.Send(message(tag, n, size)))
			}
			return errors.Join(err, out.Close())
		})

		tasks.Go(func() error {
			in := must(AcceptRelay(t.Context(), far.Path(), name))
			defer in.Close()
			_ = in.Send([]byte("hello"))
			for n, size := range sizes {
				if got, err := in.Receive(); err != nil || in.Tag() != tag || !bytes.Equal(got, message(tag, n, size)) {
					return fmt.Errorf("%s, message %d: got %d bytes under tag %d (%w)", name, n, len(got), in.Tag(), err)
				}
			}
			if _, err := in.Receive(); !errors.Is(err, io.EOF) {
				return fmt.Errorf("%s did not end: %w", name, err)
			}
			return nil
		})
	}
	if err := tasks.Wait(); err != nil {
		t.Error(err)
	}
}

func TestRelaySpeaksTheDocumentedBytes(t *testing.T) {
	near, far := relays(t)
	conn := near.speak(t, `{"version":1,"open":"beat","tag":81}`+"\n\x00\x00\x00\x04ping")
	stream := must(far.mux.AcceptNamed(t.Context(), "beat"))
	if got := must(stream.Receive()); string(got) != "ping" || stream.Class() != Small {
		t.Errorf("got %q as %s", got, stream.Class())
	}

	_, _ = stream.Send([]byte("pong")), stream.Close()
	if got, want := must(io.ReadAll(conn)), `{"tag":81}`+"\n\x00\x00\x00\x04pong\xff\xff\xff\xff"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALossIsNotAnEnd(t *testing.T) {
	for what, lose := range map[string]func(near, far *Relay) error{
		"the relay":    func(near, _ *Relay) error { return near.Close() },
		"the QP":       func(_, far *Relay) error { return far.mux.conn.Close() },
		"the far bulk": func(_, far *Relay) error { return far.mux.Close() },
	} {
		near, far := relays(t)
		stream := near.dial(t, 1, "beat")
		_ = lose(near, far)
		if _, err := stream.Receive(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("without %s: %v", what, err)
		}
	}
}

func TestHalfAMessageIsNotPassedOn(t *testing.T) {
	near, far := relays(t)
	for tag, rest := range []string{"\x00\x00\x00\x09half", "\x7f\x00\x00\x00"} {
		_ = near.speak(t, fmt.Sprintf(`{"version":1,"open":"beat","tag":%d}`, tag+1)+"\n"+rest).Close()
		if got, err := must(far.mux.Accept()).Receive(); !errors.Is(err, io.EOF) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestATaskThatLeftTakesNoStream(t *testing.T) {
	near, far := relays(t)
	gone := far.speak(t, `{"version":1,"accept":"beat"}`+"\n")
	_ = gone.CloseWrite()
	_, _ = io.ReadAll(gone)

	near.dial(t, 5, "beat")
	if got := must(far.mux.AcceptNamed(t.Context(), "beat")); got.Tag() != 5 {
		t.Errorf("got tag %d", got.Tag())
	}

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := AcceptRelay(ctx, far.Path(), "nobody"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRelayNamesABadRequest(t *testing.T) {
	near, _ := relays(t)
	near.dial(t, 7, "first")
	for want, request := range map[string]string{
		"one line of JSON": "hello",
		"longer than 4096": strings.Repeat(" ", 5000),
		"version 2":        `{"version":2}`,
		"either":           `{"version":1,"open":"a","accept":"b"}`,
		"bulk task's own":  `{"version":1,"open":"a"}`,
		"tag 7 is in use":  `{"version":1,"open":"a","tag":7}`,
		"wait for":         `{"version":1,"accept":"a"}` + "\nearly",
	} {
		if got, _ := bufio.NewReader(near.speak(t, request+"\n")).ReadString('\n'); !strings.Contains(got, want) {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}

func TestRelayIsForOneUser(t *testing.T) {
	testenv.Root(t)
	near, _ := relays(t)
	if mode := must(os.Stat(near.Path())).Mode().Perm(); mode != 0o600 {
		t.Errorf("the socket has mode %o", mode)
	}

	// The kernel notes a listener's user when it begins to listen.
	const nobody = 65534
	dir := must(os.MkdirTemp("", "relay"))
	defer os.RemoveAll(dir)
	if err := errors.Join(os.Chown(dir, nobody, nobody), syscall.Seteuid(nobody)); err != nil {
		t.Skip("cannot be another user: ", err)
	}
	theirs, err := NewRelay(near.mux, filepath.Join(dir, "s"))
	if err := errors.Join(err, syscall.Seteuid(0)); err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	if _, err := DialRelay(t.Context(), Placement{QP: theirs.Path(), Tag: 1}, "beat"); err == nil || !strings.Contains(err.Error(), "one user's") {
		t.Errorf("a task joined another user's relay: %v", err)
	}

	// And a caller's when it connects. The relay looks at its own user later.
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, "open")}))
	defer listener.Close()
	_, _ = os.Chmod(listener.Addr().String(), 0o666), syscall.Seteuid(nobody)
	caller, err := net.Dial("unix", listener.Addr().String())
	if err := errors.Join(err, syscall.Seteuid(0)); err != nil {
		t.Fatal(err)
	}
	defer caller.Close()

	conn := must(listener.AcceptUnix())
	defer conn.Close()
	if err := near.serve(t.Context(), conn); err == nil || !strings.Contains(err.Error(), "one user's") {
		t.Errorf("a relay served another user: %v", err)
	}
}
