package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/rackvane/rackvane/internal/testenv"
)

// serveCore returns the address of testdata/server.py.
func serveCore(t *testing.T) string {
	t.Helper()
	python := testenv.Program(t, "/usr/bin/python3")
	if err := exec.Command(python, "-c", "import grpc").Run(); err != nil {
		testenv.Missing(t, "python3-grpcio is not installed: %v", err)
	}

	server := exec.Command(python, "testdata/server.py")
	server.Stderr = os.Stderr
	input, _ := server.StdinPipe() // Neither fails but for want of descriptors, and Start then does.
	output, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})

	var port int
	if _, err := fmt.Fscan(output, &port); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", port)
}

func TestAServerOnTheCCoreIsUnderstood(t *testing.T) {
	address := serveCore(t)
	c := dialAddress(t, address, time.Hour, time.Hour)
	stream := func(ctx context.Context, t *testing.T, c *Channel, method string, request *payload) *Call {
		call, err := c.Stream(ctx, "/test.Service/"+method, request)
		if err != nil {
			t.Fatal(err)
		}
		return call
	}

	t.Run("messages of any size, through two places", func(t *testing.T) {
		var calls sync.WaitGroup
		for _, size := range []int{0, 1, maxFrameBytes, window + 1, 5 * window, largestReply - 4} {
			calls.Go(func() {
				reply := new(payload)
				if err := c.Invoke(t.Context(), "/test.Service/Echo", ofSize(size), reply); err != nil || !proto.Equal(reply, ofSize(size)) {
					t.Errorf("%d bytes came back as %d: %v", size, len(reply.GetValue()), err)
				}
			})
		}
		calls.Wait()
	})

	t.Run("a stream of many windows", func(t *testing.T) {
		want, _ := proto.Marshal(ofSize(5000))
		got := tallyAtOnce(stream(t.Context(), t, c, "Repeat", ofSize(5000)), func(reply []byte) error {
			if string(reply) != string(want) {
				return fmt.Errorf("a reply has %d bytes", len(reply))
			}
			return nil
		})
		if err := <-got.ended; !errors.Is(err, io.EOF) || got.paused.Load() != 200 {
			t.Errorf("it ended with %v after %d replies", err, got.paused.Load())
		}
	})

	t.Run("refusals", func(t *testing.T) {
		refusal := status.Convert(c.Invoke(t.Context(), "/test.Service/Refuse", ofSize(0), new(payload)))
		if refusal.Code() != codes.NotFound || refusal.Message() != "100% größer, nms" {
			t.Errorf("a refusal came as %v", refusal)
		}
		if err := c.Invoke(t.Context(), method, ofSize(0), new(payload)); status.Code(err) != codes.Unimplemented {
			t.Errorf("an unknown method: %v", err)
		}
	})

	t.Run("a cancelled call frees its place", func(t *testing.T) {
		for range 5 {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := stream(ctx, t, c, "Hold", ofSize(1)).Next()
			cancel()
			if err != nil {
				t.Fatal(err)
			}
		}
	})

	t.Run("its complaint of pings ends a call", func(t *testing.T) {
		eager := dialAddress(t, address, 10*time.Millisecond, time.Hour)
		got := tallyAtOnce(stream(t.Context(), t, eager, "Hold", ofSize(1)), func([]byte) error { return nil })
		if err := <-got.ended; status.Code(err) != codes.Unavailable || eager.Usable() {
			t.Errorf("it ended with %v", err)
		}
	})
}
