package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// Wait says how a change to the pool awaits its outcome. The zero value waits until the
// context ends. However the waiting ends, a change that was stored stands.
type Wait struct {
	// Skip returns once the collector has stored the change.
	Skip bool
	// Timeout, if set, ends the waiting with api.ErrTimeout.
	Timeout time.Duration
	// Progress, if set, is given a line whenever the change has moved on.
	Progress func(line string)
}

// A judge says where a change stands in a snapshot of the pool's demands and entities.
type judge func(*mib.Snapshot) (outcome *api.PoolOutcome, done bool, err error)

var outcomeTables = []*yang.Table{yang.TableFor[*yang.PoolDemand](), yang.TableFor[*yang.PoolEntity]()}

// readPool comes before any write. It returns some tables, and the pool's gaps.
func (c *Client) readPool(ctx context.Context, tables ...*yang.Table) (*mib.Snapshot, error) {
	return answer.ReadPool(ctx, fetcher{c}, tables...)
}

// await follows the pool until a change is done. before is what readPool gave ahead of it.
func (c *Client) await(ctx context.Context, wait Wait, before *mib.Snapshot, judge judge) (*api.PoolOutcome, error) {
	if wait.Timeout != 0 {
		// A deadline would travel to the server, which might report it first.
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)

		timer := time.AfterFunc(wait.Timeout, func() { cancel(answer.Errorf(api.ErrTimeout, "timed out after %s", wait.Timeout)) })
		defer timer.Stop()
	}

	var (
		outcome  *api.PoolOutcome
		failure  error
		progress = progressLog{report: wait.Progress, last: "no answer"}
	)
	query := southbound.Query{Tables: slices.Concat(outcomeTables, poolgap.Tables())}
	stopped := c.follow(ctx, func(m *mirror) (again bool) {
		s, err := m.read(query)
		if err != nil {
			return true // The mirror is lost, and follow says why.
		}
		if gap, isNew := newBlindSpot(before, s); isNew {
			progress.note(gap.Error())
			return true
		}

		var done bool
		outcome, done, failure = judge(s)
		if failure != nil || done || wait.Skip {
			return false
		}
		progress.note(progressOf(outcome))
		return true
	})

	if stopped != nil {
		return nil, stoppedWaiting(stopped, progress.last)
	}
	return outcome, failure
}

func stoppedWaiting(cause error, at string) error {
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = fmt.Errorf("%w: %w", answer.Errorf(api.ErrTimeout, "timed out"), cause)
	}
	return fmt.Errorf("stopped waiting (%w) at: %s; the change stands, and 'rackvane pool list' shows how it goes on", cause, at)
}

// newBlindSpot returns a gap that has opened since a change, and could make it look done.
func newBlindSpot(before, now *mib.Snapshot) (_ poolgap.Gap, found bool) {
	for _, gap := range poolgap.In(now) {
		wasBlind := slices.ContainsFunc(poolgap.In(before), func(old poolgap.Gap) bool {
			return old.Domain == gap.Domain && old.Blind()
		})
		if gap.Blind() && !wasBlind {
			return gap, true
		}
	}
	return poolgap.Gap{}, false
}

// progressOf returns the summary, with the first thing that holds an entity up.
func progressOf(outcome *api.PoolOutcome) string {
	for _, e := range outcome.Entities {
		if e.Reason != "" {
			return fmt.Sprintf("%s (entity %s: %s)", outcome.Summary, e.GUID, e.Reason)
		}
	}
	return outcome.Summary
}

// A progressLog reports each line that differs from the last.
type progressLog struct {
	report func(string)
	last   string
}

func (p *progressLog) note(line string) {
	line = text.Clean(line)
	if line != p.last && p.report != nil {
		p.report(line)
	}
	p.last = line
}
