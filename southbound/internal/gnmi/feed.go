package gnmi

import (
	"context"
	"errors"
	"sync"
	"time"

	gpb "github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/rackvane/rackvane/southbound/internal/channel"
	"github.com/rackvane/rackvane/southbound/internal/openconfig"
)

// samplesMissed in a row remove a leaf or, if all are missed, end the feed.
const samplesMissed = 3

var errNoSamples = errors.New("it stopped sending samples")

// A feed is one subscription to a switch, and what has come of it.
type feed struct {
	dialect dialect
	stream  *channel.Call
	// ctx is the stream's, and close ends it.
	ctx   context.Context
	close context.CancelCauseFunc

	tree   openconfig.Tree
	synced bool

	// period is the time between samples: what was asked for, or more if the device
	// has been seen to take longer.
	period time.Duration
	// clock runs at most one period between messages, so that a stall of the whole
	// stream ages nothing out.
	clock time.Duration
	heard time.Time
}

func (c *connection) openFeed(ctx context.Context, d dialect, interval time.Duration) (_ *feed, err error) {
	f := &feed{dialect: d, period: interval}
	f.ctx, f.close = context.WithCancelCause(ctx)
	if f.stream, err = c.subscribe(f.ctx, d.request(interval)); err != nil {
		f.close(nil)
		return nil, err
	}
	return f, nil
}

func (f *feed) sampled() bool { return f.dialect.mode != onChange }

// receive returns the next message, or why the feed has ended.
func (f *feed) receive() (*gpb.SubscribeResponse, error) {
	response := new(gpb.SubscribeResponse)
	err := f.stream.Receive(response)
	if err != nil && f.ctx.Err() != nil {
		return nil, context.Cause(f.ctx)
	}
	if failure := response.GetError(); failure != nil { //nolint:staticcheck // Old devices refuse in this way.
		return nil, status.Error(codes.Unknown, failure.GetMessage())
	}
	return response, err
}

// take puts a message of the feed's own stream into its tree.
func (f *feed) take(response *gpb.SubscribeResponse, slowest time.Duration) error {
	if f.synced {
		gap := time.Since(f.heard)
		f.period = max(f.period, min(gap, slowest))
		f.clock += min(gap, f.period)
	}
	f.heard = time.Now()

	f.synced = f.synced || response.GetSyncResponse()
	return f.tree.Apply(response.GetUpdate(), f.clock)
}

// follow keeps the tree current until the feed ends, and returns why. It holds the
// lock while it changes the feed, and then calls changed.
func (f *feed) follow(lock sync.Locker, slowest time.Duration, changed func()) error {
	defer f.close(nil)

	limit := samplesMissed*max(f.period, slowest) + slowest/2
	silence := time.AfterFunc(limit, func() {
		if f.sampled() {
			f.close(errNoSamples)
		}
	})
	defer silence.Stop()

	for {
		response, err := f.receive()
		if err != nil {
			return err
		}
		silence.Reset(limit)

		lock.Lock()
		err = f.take(response, slowest)
		matters := f.sampled() || f.tree.Changed() // What a sample lacks is news too.
		lock.Unlock()

		if err != nil {
			return err
		}
		if matters {
			changed()
		}
	}
}

// current returns the tree, less what the latest samples lack. A nil feed has none.
func (f *feed) current() *openconfig.Tree {
	if f == nil {
		return nil
	}
	if f.sampled() {
		f.tree.Expire(f.clock - samplesMissed*f.period + f.period/2)
	}
	return &f.tree
}
