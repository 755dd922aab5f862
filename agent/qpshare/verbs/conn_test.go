//go:build verbs && linux

package verbs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/agent/qpshare"
	"github.com/rackvane/rackvane/agent/qpshare/verbs"
	"github.com/rackvane/rackvane/internal/testenv"
)

func pair(t testing.TB, o verbs.Options) (near, far *verbs.Conn) {
	listener, address := listen(t, o)
	accepted := make(chan *verbs.Conn)
	go func() { accepted <- must(listener.Accept()) }()

	near, far = must(verbs.Dial(t.Context(), address, o)), <-accepted
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	check(listener.Close())
	return near, far
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

// The message is larger than all the slots together.
func TestCloseDeliversAndFreesAll(t *testing.T) {
	descriptors := func() int { return len(must(os.ReadDir("/proc/self/fd"))) }
	pair(t, verbs.Options{}) // the libraries keep the device open
	before := descriptors()

	near, far := pair(t, verbs.Options{})
	region := must(near.Register(make([]byte, 100)))
	message := noise("last", 600_000)
	check(must(near.Open(1, qpshare.Small, "last")).Send(message))
	check(near.Close())

	stream := must(far.Accept())
	expect(stream, message)
	if _, err := stream.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last message: %v", err)
	}
	check(errors.Join(far.Close(), region.Close()))

	if _, err := near.Register(message); err == nil {
		t.Error("registered memory with a closed QP")
	}
	testenv.Eventually(t, func() error {
		if after := descriptors(); after > before {
			return fmt.Errorf("%d descriptors, from %d", after, before)
		}
		return nil
	})
}

// The far end looks at its memory as the message arrives.
func TestSmallMessageOvertakesBulkWork(t *testing.T) {
	near, far := pair(t, verbs.Options{})
	data, memory := bytes.Repeat([]byte{1}, 8<<20), make([]byte, 8<<20)
	must(near.Register(data))
	target := must(far.Expose(memory)).Target()
	out, in := must(near.Open(1, qpshare.Small, "beat")), must(far.Accept())

	written := make(chan error)
	go func() { written <- near.Write(data, target) }()
	for memory[0] == 0 {
		check(out.Send(nil))
		must(in.Receive())
	}
	if memory[len(memory)-1] != 0 {
		t.Error("a message waited for the whole of a write")
	}

	if err := <-written; err != nil || !bytes.Equal(memory, data) {
		t.Errorf("the data are not whole: %v", err)
	}
}

func TestBadWrite(t *testing.T) {
	near, far := pair(t, verbs.Options{})
	data, memory := []byte("0123456789"), make([]byte, 8)
	source, exposed := must(near.Register(data[:8])), must(far.Expose(memory))
	target := exposed.Target()

	expectError(t, near.Write(data[4:], target), "not within one registered region")
	expectError(t, near.Write(data[:8], target.From(1)), "do not fit")
	expectError(t, far.Write(memory, source.Target()), "do not fit a target of 0")
	if err := near.Write(data[2:5], target.From(4)); err != nil || string(memory) != "\x00\x00\x00\x00234\x00" {
		t.Errorf("after those, a good write left %q: %v", memory, err)
	}

	// Only the peer's NIC knows that a target is gone. Then both ends hear of it.
	check(exposed.Close())
	expectError(t, near.Write(data[:8], target), "the QP has failed")
	for _, conn := range []*verbs.Conn{near, far} {
		if _, err := conn.Accept(); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("on a failed QP: %v", err)
		}
	}
}

func TestFailedCallSaysWhy(t *testing.T) {
	listener, address := listen(t, verbs.Options{})
	_, err := verbs.Listen(address, verbs.Options{})
	expectError(t, err, "in use")
	_, err = verbs.Dial(t.Context(), address, verbs.Options{BulkDepth: -1})
	expectError(t, err, "BulkDepth")
	_, err = verbs.Dial(t.Context(), host, verbs.Options{})
	expectError(t, err, "missing port")

	// Nobody accepts.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := verbs.Dial(ctx, address, verbs.Options{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("unanswered: %v", err)
	}

	check(listener.Close())
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	_, err = verbs.Dial(t.Context(), address, verbs.Options{})
	expectError(t, err, "nothing listens")
}
