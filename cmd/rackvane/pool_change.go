package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A poolChanger is a client whose command writes to the pool and waits for the outcome.
type poolChanger struct {
	*client
	*output
	noWait bool
	// before is the pool as it was before the change.
	before *mib.Snapshot
}

func addPoolChanger(cmd *cobra.Command, required ...string) *poolChanger {
	c := &poolChanger{client: addClient(cmd), output: addOutput(cmd)}
	cmd.Flags().BoolVar(&c.noWait, "no-wait", false, "return once the collector has stored the change")
	for _, name := range required {
		_ = cmd.MarkFlagRequired(name) // Fails only for a flag that does not exist.
	}
	return c
}

// survey comes before any write. It returns the tables of the given rows.
func (c *poolChanger) survey(ctx context.Context, rows ...yang.Row) (_ *mib.Snapshot, err error) {
	c.before, err = c.fetchPool(ctx, tablesOf(rows...))
	return c.before, err
}

func (c *poolChanger) write(ctx context.Context, ops ...mib.Op) error {
	server, err := c.dial()
	if err != nil {
		return err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	err = server.Edit(ctx, mib.Edit{Ops: ops})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in %s, and may or may not have made the change; repeat it", c.address, c.timeout)
	}
	return err
}

// A poolOutcome is where a change stands.
type poolOutcome struct {
	Summary  string           `json:"summary"`
	Request  *poolRequestView `json:"request,omitempty"`
	Entities []poolEntityView `json:"entities"`
	done     bool
}

func (o *poolOutcome) tabulate(p *page) {
	if len(o.Entities) > 0 {
		tabulatePoolEntities(p, o.Entities)
		p.linef("")
	}
	p.linef("%s.", o.Summary)
}

// progress is the summary, with the first thing that holds an entity up.
func (o *poolOutcome) progress() string {
	for _, e := range o.Entities {
		if e.Reason != "" {
			return text.Clean(fmt.Sprintf("%s (entity %s: %s)", o.Summary, e.GUID, e.Reason))
		}
	}
	return text.Clean(o.Summary)
}

// await follows the pool, telling of progress, until judge finds the change done.
func (c *poolChanger) await(ctx context.Context, judge func(*mib.Snapshot) (*poolOutcome, error)) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()

	last, judged := "no answer", error(nil)
	tell := func(progress string) {
		if progress != last {
			last = progress
			fmt.Fprintln(c.cmd.ErrOrStderr(), last)
		}
	}
	err := c.follow(ctx, withGaps(tablesOf(&yang.PoolDemand{}, &yang.PoolEntity{})), func(s *mib.Snapshot) error {
		if lost := c.lostSight(s); lost != nil {
			tell(text.Clean(lost.Error()))
			return nil
		}
		switch outcome, err := judge(s); {
		case err != nil:
			judged = err
		case outcome.done || c.noWait:
			judged = cmp.Or(c.print(outcome), errPoolDone)
		default:
			tell(outcome.progress())
		}
		return judged
	})

	switch {
	case errors.Is(judged, errPoolDone):
		return nil
	case judged != nil:
		return judged
	case err == nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("timed out after %s", c.timeout)
	}
	return fmt.Errorf("stopped waiting (%w) at: %s; the change stands, and 'rackvane pool list' shows how it goes on", cmp.Or(err, ctx.Err()), last)
}

// lostSight returns a gap that has opened since the change, and could make it look done.
func (c *poolChanger) lostSight(s *mib.Snapshot) error {
	for _, gap := range poolgap.In(s) {
		wasBlind := slices.ContainsFunc(poolgap.In(c.before), func(old poolgap.Gap) bool { return old.Domain == gap.Domain && old.Blind() })
		if gap.Blind() && !wasBlind {
			return gap
		}
	}
	return nil
}

var errPoolDone = errors.New("done")
