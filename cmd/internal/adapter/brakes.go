package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	// Patience is how long a node must be unfit before it is taken out, and fit before it is put back.
	Patience = 15 * time.Second

	// A node that findings have taken out so often within flapWindow stays out until it
	// has been fit for that long.
	flapLimit  = 3
	flapWindow = time.Hour

	// MarkPrefix starts every reason that the brakes give.
	MarkPrefix = "rackvane: "
	// flapPrefix starts that of a node that keeps coming and going, so that a restart still knows it.
	flapPrefix = MarkPrefix + "comes and goes: "
	maxMark    = 200
)

// The brakes decide which nodes are taken out of service, and which are put back.
type brakes struct {
	Config
	scheduler Scheduler
	records   map[string]*record
}

// A record is what the brakes know of one node.
type record struct {
	Node

	// The node has been seen to have this fitness since then, without a break.
	fitness api.Fitness
	since   time.Time
	trouble api.Trouble

	// action answers the trouble with that ID. The server keeps both over a restart.
	action  api.Action
	answers string

	outings []time.Time // When findings had it taken out.
	told    string      // What was last logged of it.
}

func newBrakes(scheduler Scheduler, cfg Config) *brakes {
	return &brakes{Config: cfg, scheduler: scheduler}
}

// loseSight starts every wait anew: anything may happen while a side is away.
func (b *brakes) loseSight() {
	for _, r := range b.records {
		r.fitness = api.FitnessUnknown
	}
}

// apply does what is due, and returns the nodes as that leaves them.
func (b *brakes) apply(ctx context.Context, now time.Time, nodes []Node, judged []api.JudgedNode) ([]api.SchedulerNode, error) {
	records := b.observe(now, nodes, judged)

	var (
		waiting  []*record
		failures []error
	)
	room := b.MaxOut.of(len(nodes))
	for _, r := range records {
		if r.Mark != "" {
			failures = append(failures, b.review(ctx, now, r))
		}

		if r.Mark != "" {
			room--
		} else if r.isDue(now) {
			waiting = append(waiting, r)
		}
	}

	slices.SortStableFunc(waiting, func(a, b *record) int { return a.since.Compare(b.since) })
	for i, r := range waiting {
		if i < room {
			failures = append(failures, b.takeOut(ctx, now, r))
		} else {
			b.withhold(r)
		}
	}

	reports := make([]api.SchedulerNode, len(records))
	for i, r := range records {
		reports[i] = r.report()
	}
	return reports, Summary(failures)
}

// observe returns the records of the scheduler's nodes, and drops all others.
func (b *brakes) observe(now time.Time, nodes []Node, judged []api.JudgedNode) []*record {
	verdicts := make(map[string]api.JudgedNode, len(judged))
	for _, n := range judged {
		verdicts[n.Name] = n
	}

	known, records := b.records, make([]*record, len(nodes))
	b.records = make(map[string]*record, len(nodes))
	for i, n := range nodes {
		verdict := verdicts[n.Name]
		r := cmp.Or(known[n.Name], &record{action: verdict.Action, answers: verdict.Answers})
		r.Node, records[i], b.records[n.Name] = n, r, r

		r.judge(now, verdict)
		b.follow(now, r)
	}
	return records
}

// judge starts the wait anew if the verdict has changed, or if the same trouble has
// cleared and come back between two rounds.
func (r *record) judge(now time.Time, verdict api.JudgedNode) {
	trouble := *cmp.Or(verdict.Trouble, new(api.Trouble))
	if verdict.Fitness != r.fitness || (trouble.ID == r.trouble.ID && trouble.Since.After(r.trouble.Since)) {
		r.since = now
	}
	r.fitness, r.trouble = verdict.Fitness, trouble
}

// follow brings a record's action in line with what has happened in the scheduler.
func (b *brakes) follow(now time.Time, r *record) {
	switch {
	case r.Mark != "":
		r.action = api.ActionTakenOut
	case r.action == api.ActionTakenOut && r.Closed == "":
		r.action, r.outings = api.ActionOverruled, nil
		b.tell(r, "a person has put the node back, and it stays in service")
	case r.action == api.ActionTakenOut, r.action == api.ActionOverruled:
		// A person's word holds for the trouble that they knew of.
		if r.hasBeen(api.Fit, Patience, now) || (r.fitness == api.Unfit && r.trouble.ID != r.answers) {
			r.action, r.answers = "", ""
		}
	case r.fitness == api.Fit || r.Closed != "":
		r.action, r.answers, r.told = "", "", ""
	}
}

func (r *record) hasBeen(fitness api.Fitness, long time.Duration, now time.Time) bool {
	return r.fitness == fitness && now.Sub(r.since) >= long
}

// isDue reports whether a node that is not out should be.
func (r *record) isDue(now time.Time) bool {
	return r.Closed == "" && r.action != api.ActionOverruled && r.hasBeen(api.Unfit, Patience, now)
}

func (r *record) flaps() bool { return strings.HasPrefix(r.Mark, flapPrefix) }

// review puts back a node that is out once it has mended, and keeps its reason true until then.
func (b *brakes) review(ctx context.Context, now time.Time, r *record) error {
	wait := Patience
	if r.flaps() {
		wait = flapWindow
	}

	switch {
	case r.hasBeen(api.Fit, wait, now):
		return b.putBack(ctx, r)
	case b.Act && r.hasBeen(api.Unfit, Patience, now) && r.trouble.ID != r.answers:
		return b.mark(ctx, r, r.flaps())
	}
	return nil
}

func (b *brakes) takeOut(ctx context.Context, now time.Time, r *record) error {
	if !b.Act {
		r.action, r.answers = api.ActionProposed, r.trouble.ID
		b.tell(r, "would take the node out of service")
		return nil
	}

	var outings []time.Time
	if r.trouble.ID != api.TroubleMaintenance {
		outings = append(slices.DeleteFunc(slices.Clone(r.outings), func(t time.Time) bool { return now.Sub(t) > flapWindow }), now)
	}
	if err := b.mark(ctx, r, len(outings) >= flapLimit); err != nil {
		return err
	}

	if outings != nil {
		r.outings = outings
	}
	return nil
}

// mark has a node out for its present trouble.
func (b *brakes) mark(ctx context.Context, r *record, flaps bool) error {
	prefix := MarkPrefix
	if flaps {
		prefix = flapPrefix
	}

	mark := text.Truncate(prefix+text.Clean(r.trouble.Text), maxMark)
	if err := b.scheduler.TakeOut(ctx, r.Name, mark); err != nil {
		return fmt.Errorf("%s cannot be taken out: %w", r.Name, err)
	}

	r.Mark, r.action, r.answers, r.told = mark, api.ActionTakenOut, r.trouble.ID, ""
	b.tell(r, "took the node out of service")
	return nil
}

func (b *brakes) putBack(ctx context.Context, r *record) error {
	if !b.Act {
		b.tell(r, "would put the node back in service")
		return nil
	}

	if err := b.scheduler.PutBack(ctx, r.Name); err != nil {
		return fmt.Errorf("%s cannot be put back: %w", r.Name, err)
	}

	r.Mark, r.action, r.answers = "", "", ""
	b.tell(r, "put the node back in service")
	return nil
}

// withhold raises a finding only where the adapter would otherwise have acted.
func (b *brakes) withhold(r *record) {
	r.action, r.answers = api.ActionWithheld, r.trouble.ID
	if !b.Act {
		r.action, r.answers = "", ""
	}
	b.tell(r, "the node would be one too many out of service, and stays in")
}

// tell logs what is new of a node.
func (b *brakes) tell(r *record, message string) {
	if r.told == message {
		return
	}

	r.told = message
	if r.fitness == api.Unfit {
		b.Log.Warn(message, "node", r.Name, "reason", r.trouble.Text)
	} else {
		b.Log.Info(message, "node", r.Name)
	}
}

func (r *record) report() api.SchedulerNode {
	reason := cmp.Or(r.Closed, r.Mark)
	return api.SchedulerNode{
		Name: r.Name, Jobs: r.Jobs, GPUs: r.GPUs, CPUs: r.CPUs,
		Drained: reason != "", Reason: reason, Action: r.action, Answers: r.answers,
	}
}

// Summary returns the first of some failures, with the number of the others.
func Summary(failures []error) error {
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 1 {
		return fmt.Errorf("%w; and %d more", failures[0], len(failures)-1)
	}
	return errors.Join(failures...)
}
