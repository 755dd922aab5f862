package gnmi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
)

// A recorder is a stream that keeps what it is given, as gRPC does until it writes.
type recorder struct {
	grpc.ServerStream
	sent []gnmiwire.Encoded
}

func (r *recorder) SendMsg(message any) error {
	r.sent = append(r.sent, message.(gnmiwire.Encoded))
	return nil
}

func TestOnlyFrequentMessagesWaitAndThenForAMillisecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stream := new(recorder)
		o := newOutbox(t.Context(), stream)

		var want []string
		post := func(size int) {
			want = append(want, fmt.Sprint(len(want), strings.Repeat("x", size)))
			o.add(append(o.batch, want[len(want)-1]...))
			o.add(o.batch) // A row of which nothing selected has changed.
			o.flushSoon()
		}
		expect := func(when string, waiting int) {
			t.Helper()
			if !slices.EqualFunc(stream.sent, want[:len(want)-waiting], func(a gnmiwire.Encoded, b string) bool { return string(a) == b }) {
				t.Fatalf("%s: sent %.20q of %.20q, want all but %d", when, stream.sent, want, waiting)
			}
		}

		for range writeBurst {
			post(0)
		}
		expect("in a short burst", 0)

		post(0)
		post(0)
		expect("in a long one", 2)

		began := time.Now()
		<-o.due
		o.flushDue()
		expect("once they are due", 0)
		if waited := time.Since(began); waited > time.Millisecond {
			t.Errorf("they waited for %v", waited)
		}

		post(0)
		post(batchBytes)
		expect("once they fill a write", 0)

		time.Sleep(writeInterval)
		post(0)
		expect("after a pause", 0)
	})
}
