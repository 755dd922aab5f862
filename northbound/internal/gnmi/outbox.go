package gnmi

import (
	"bytes"
	"context"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"github.com/rackvane/rackvane/internal/wire/gnmiwire"
)

// A write to a socket costs far more than a notification. So after a burst of writes
// in quick succession, those that follow are a millisecond apart, unless they are full.
const (
	writeBurst    = 8
	writeInterval = time.Millisecond
	batchBytes    = 16 << 10
)

// An outbox gathers encoded messages, so that gRPC writes many at once. It merges and
// drops none. It blocks while the client's window is full, and does nothing after a
// failure or once ctx has ended.
type outbox struct {
	ctx    context.Context
	stream grpc.ServerStream
	err    error

	batch []byte
	ends  []int // Of each message in batch.

	writes *rate.Limiter
	alarm  *time.Timer
	// due is nil unless a batch is waiting. Once it receives, flushDue is to be called.
	due <-chan time.Time
}

func newOutbox(ctx context.Context, stream grpc.ServerStream) outbox {
	return outbox{ctx: ctx, stream: stream, writes: rate.NewLimiter(rate.Every(writeInterval), writeBurst), alarm: time.NewTimer(0)}
}

// add takes the batch with one message appended, or none.
func (o *outbox) add(batch []byte) {
	if len(batch) > len(o.batch) {
		o.batch, o.ends = batch, append(o.ends, len(batch))
	}
	if len(batch) >= batchBytes {
		o.flush()
	}
}

// flushSoon sends the batch now or, if writes have been frequent, makes it due.
func (o *outbox) flushSoon() {
	switch {
	case len(o.batch) == 0 || o.due != nil:
	case o.writes.Allow():
		o.flush()
	default:
		o.alarm.Reset(writeInterval)
		o.due = o.alarm.C
	}
}

// flushDue is for when due has received.
func (o *outbox) flushDue() {
	o.writes.Allow() // This write counts as well.
	o.flush()
}

func (o *outbox) flush() {
	sent, start := bytes.Clone(o.batch), 0
	for _, end := range o.ends {
		o.send(sent[start:end])
		start = end
	}
	o.batch, o.ends, o.due = o.batch[:0], o.ends[:0], nil
}

func (o *outbox) send(message gnmiwire.Encoded) {
	switch {
	case o.err != nil:
	case o.ctx.Err() != nil:
		o.err = context.Cause(o.ctx)
	default:
		o.err = o.stream.SendMsg(message)
	}
}
