package gnmi

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane"
)

// A lateContext has passed its deadline, and its timer has yet to fire.
type lateContext struct{ context.Context }

func (lateContext) Deadline() (time.Time, bool) { return time.Now().Add(-time.Millisecond), true }

func TestTheCallersOwnDeadlineIsNoFaultOfTheServer(t *testing.T) {
	c := &connection{target: &rackvane.Target{Address: "a:1"}}
	expired := status.Error(codes.DeadlineExceeded, "context deadline exceeded")
	for _, ending := range []error{expired, io.EOF} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if err := c.explain(lateContext{ctx}, ending); !errors.Is(err, context.DeadlineExceeded) || c.lost.Load() {
			t.Errorf("after %v: got %v, and the connection is lost: %v", ending, err, c.lost.Load())
		}
		cancel()
	}

	if err := c.explain(t.Context(), expired); !strings.Contains(err.Error(), "stopped answering") {
		t.Errorf("a call that ran out of its own time: %v", err)
	}
}
