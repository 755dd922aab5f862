package backend

import (
	"context"
	"fmt"
	"sync"
)

// A patientHost lets callers give up on a host whose system calls can block.
type patientHost struct {
	host  Host
	turns turns
}

func (h *patientHost) Attach(ctx context.Context, a Attachment) (string, error) {
	return inTurn(ctx, &h.turns, a.id(), func() (string, error) { return h.host.Attach(ctx, a) })
}

func (h *patientHost) Detach(ctx context.Context, a Attachment) error {
	_, err := inTurn(ctx, &h.turns, a.id(), func() (string, error) { return "", h.host.Detach(ctx, a) })
	return err
}

// turns holds, by key, a channel that closes when the running call ends.
type turns struct{ running sync.Map }

// inTurn runs f, but returns as soon as ctx ends. The kernel cannot be called
// off, so the next call with this key waits for f: otherwise an abandoned
// connect could succeed after the detach that was meant to undo it.
func inTurn[T any](ctx context.Context, t *turns, key string, f func() (T, error)) (T, error) {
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
