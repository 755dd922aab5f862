package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A poolChanger is a client whose command writes to the pool and waits for the outcome.
type poolChanger struct {
	*client
	*output
	noWait bool
}

func addPoolChanger(cmd *cobra.Command, required ...string) *poolChanger {
	c := &poolChanger{client: addClient(cmd), output: addOutput(cmd)}
	cmd.Flags().BoolVar(&c.noWait, "no-wait", false, "return once the collector has stored the change")
	for _, name := range required {
		_ = cmd.MarkFlagRequired(name) // Fails only for a flag that does not exist.
	}
	return c
}

func (c *poolChanger) write(ctx context.Context, ops ...mib.Op) error {
	server, err := c.dial()
	if err != nil {
		return err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return server.Edit(ctx, mib.Edit{Ops: ops})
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
	err := c.follow(ctx, tablesOf(&yang.PoolDemand{}, &yang.PoolEntity{}), func(s *mib.Snapshot) error {
		outcome, err := judge(s)
		switch {
		case err != nil:
			judged = err
		case outcome.done || c.noWait:
			judged = cmp.Or(c.print(outcome), errPoolDone)
		case outcome.progress() != last:
			last = outcome.progress()
			fmt.Fprintln(c.cmd.ErrOrStderr(), last)
		}
		return judged
	})
	switch {
	case errors.Is(judged, errPoolDone):
		return nil
	case judged != nil:
		return judged
	}
	return fmt.Errorf("stopped waiting (%w) at: %s; the change stands, and 'rackvane pool list' shows how it goes on", cmp.Or(err, ctx.Err()), last)
}

var errPoolDone = errors.New("done")
