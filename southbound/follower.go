package southbound

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/process/backoff"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

const (
	minBackOff     = 200 * time.Millisecond
	maxBackOff     = 10 * time.Second
	maxReasonBytes = 255
)

// A follower is the one writer of a target's snapshot.
type follower struct {
	target  rackvane.Target
	session session.Session
	query   Query
	store   *mib.Store
	log     *slog.Logger

	retry    backoff.Backoff
	cancel   context.CancelFunc
	running  sync.WaitGroup
	stopOnce sync.Once
}

func (f *follower) start(ctx context.Context) {
	ctx, f.cancel = context.WithCancel(ctx)
	f.retry = backoff.Backoff{Min: minBackOff, Max: maxBackOff}
	f.running.Add(1)
	go f.try(ctx)
}

func (f *follower) stop() {
	f.stopOnce.Do(func() {
		if f.cancel != nil {
			f.cancel()
		}
		f.running.Wait()
		if err := f.session.Close(); err != nil {
			f.log.Debug("closing a session", "target", f.target.Address, "error", err)
		}
	})
}

// try follows the target until that fails, and then makes way for the next try.
func (f *follower) try(ctx context.Context) {
	var contact mib.Contact
	publish := func(snapshot *mib.Snapshot) {
		if !contact.Fresh {
			contact = mib.Contact{Fresh: true, Since: time.Now()}
			f.log.Info("target is fresh", "target", f.target.Address)
		}
		f.store.Publish(f.target.Address, snapshot.WithContact(contact))
	}

	ended := func(err error) {
		if f.backOff(ctx, contact, err) {
			go f.try(ctx)
		} else {
			f.running.Done()
		}
	}

	if streamer, ok := f.session.(session.Streamer); ok {
		streamer.Stream(ctx, session.Query(f.query), publish, ended)
	} else {
		ended(f.session.Follow(ctx, session.Query(f.query), publish))
	}
}

// backOff notes a failure and waits. It reports whether to try again.
func (f *follower) backOff(ctx context.Context, contact mib.Contact, failure error) bool {
	if ctx.Err() != nil {
		return false
	}
	f.markSilent(text.Truncate(text.Clean(fmt.Sprint(failure)), maxReasonBytes))

	// A target that fails right after each sync keeps its back-off.
	if contact.Fresh && time.Since(contact.Since) > f.retry.Limit() {
		f.retry.Reset()
	}
	return f.retry.Wait(ctx)
}

// markSilent keeps the target's rows, and the time at which it fell silent.
func (f *follower) markSilent(reason string) {
	snapshot := f.store.Snapshot(f.target.Address)
	was := snapshot.Contact()
	now := mib.Contact{Since: was.Since, Reason: reason}
	if was.Fresh || was.Since.IsZero() {
		now.Since = time.Now()
	}
	if reason != "" && was.Reason == "" {
		f.log.Warn("target is silent; trying again", "target", f.target.Address, "reason", reason)
	}
	f.store.Publish(f.target.Address, snapshot.WithContact(now))
}
