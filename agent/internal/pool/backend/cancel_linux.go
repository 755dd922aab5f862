package backend

import (
	"context"
	"fmt"
	"sync"
)

// A cancellableHost lets callers give up on a host whose system calls can block.
type cancellableHost struct {
	host  Host
	calls callsByKey
}

func (h *cancellableHost) Attach(ctx context.Context, a Attachment) (string, error) {
	return runCancellable(ctx, &h.calls, a.id(), func() (string, error) { return h.host.Attach(ctx, a) })
}

func (h *cancellableHost) Detach(ctx context.Context, a Attachment) error {
	_, err := runCancellable(ctx, &h.calls, a.id(), func() (string, error) { return "", h.host.Detach(ctx, a) })
	return err
}

// callsByKey holds, by key, a channel that closes when the running call ends.
type callsByKey struct{ running sync.Map }

// runCancellable runs f, but returns as soon as ctx ends. The kernel cannot be called
// off, so the next call with this key waits for f: otherwise an abandoned
// connect could succeed after the detach that was meant to undo it.
func runCancellable[T any](ctx context.Context, t *callsByKey, key string, f func() (T, error)) (T, error) {
	var none T
	done := make(chan struct{})

	for {
		if err := ctx.Err(); err != nil {
			return none, err
		}
		earlier, busy := t.running.LoadOrStore(key, done)
		if !busy {
			break
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
		}
	}

	var result T
	var err error
	go func() {
		defer close(done)
		defer t.running.Delete(key)
		result, err = f()
	}()

	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, fmt.Errorf("the hardware has not answered: %w", ctx.Err())
	}
}
