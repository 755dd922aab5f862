// Package adapter is what the adapters of all schedulers share: the round in which
// each side is told of the other, and the brakes on taking nodes out of service.
package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/rackvane/rackvane/client"
	"github.com/rackvane/rackvane/client/api"
)

const (
	// DefaultInterval separates two rounds.
	DefaultInterval = 5 * time.Second
	// heartbeat is how often a report is repeated although nothing has changed.
	heartbeat = 10 * time.Second
	// roundTimeout ends a round in which either side hangs.
	roundTimeout = time.Minute
)

// A Scheduler is Slurm or Kubernetes. Its methods are called from one goroutine.
type Scheduler interface {
	// Nodes returns every node as it is now, in an order that stays. If that is not
	// known it fails: an old list would be reported as current.
	Nodes(ctx context.Context) ([]Node, error)
	// TakeOut keeps new work off a node under the adapter's own mark, or gives that mark
	// a new reason. PutBack removes the mark. Neither touches what a person has set.
	TakeOut(ctx context.Context, node, reason string) error
	PutBack(ctx context.Context, node string) error
}

// A Describer is a Scheduler that also keeps a description of the fabric, such as a
// file or labels.
type Describer interface {
	// Describe is called in each round in which both sides have answered, and writes only
	// what differs. A node that the server has not judged yet is not in judged.
	Describe(ctx context.Context, judged []api.JudgedNode) error
}

// A Doubter is a Describer whose description must not outlast the server for ever.
type Doubter interface {
	// Doubt is called in each round in which the scheduler has answered, and the server has not.
	Doubt(ctx context.Context) error
}

// A Node is what a scheduler knows of one.
type Node struct {
	Name string
	Jobs []api.Job
	// GPUs and CPUs are all that jobs can have there, or 0 if Jobs does not tell all that they hold.
	GPUs, CPUs int
	// Closed says why no job starts there, if a person or the scheduler has decided that.
	Closed string
	// Mark is the reason that TakeOut gave, while the node is out by it.
	Mark string
}

// Config says how an adapter runs.
type Config struct {
	// Name is that of the scheduler on the server.
	Name string
	// Act lets the adapter take nodes out and put them back. Without it, it says what it would do.
	Act bool
	// MaxOut is the most nodes that it has out at once.
	MaxOut   Limit
	Interval time.Duration
	Log      *slog.Logger
}

// An Adapter joins one scheduler to one collector or controller.
type Adapter struct {
	cfg       Config
	server    *client.Client
	scheduler Scheduler
	brakes    *brakes

	reported   api.SchedulerReport
	reportedAt time.Time
}

// New returns an adapter that has done nothing yet.
func New(server *client.Client, scheduler Scheduler, cfg Config) *Adapter {
	cfg.Interval, cfg.Log = cmp.Or(cfg.Interval, DefaultInterval), cmp.Or(cfg.Log, slog.Default())
	return &Adapter{cfg: cfg, server: server, scheduler: scheduler, brakes: newBrakes(scheduler, cfg)}
}

// Run makes a round each interval until ctx ends, and outlasts any absence of either side.
// It fails only if its first round shows that the settings are wrong.
func (a *Adapter) Run(ctx context.Context) error {
	a.cfg.Log.Info("adapter started", "scheduler", a.cfg.Name, "acts", a.cfg.Act, "max-out", a.cfg.MaxOut.String())

	var last string
	for first := true; ; first = false {
		err := a.Round(ctx, time.Now())
		switch {
		case ctx.Err() != nil:
			return nil
		case first && (errors.Is(err, api.ErrInvalid) || errors.Is(err, api.ErrDenied) || errors.Is(err, api.ErrWrongServer)):
			return err
		case err != nil && err.Error() != last:
			a.cfg.Log.Warn("the round failed, and is tried again", "error", err)
			last = err.Error()
		case err == nil && last != "":
			a.cfg.Log.Info("both sides answer again")
			last = ""
		}

		select {
		case <-ctx.Done():
			return nil
		case <-time.After(a.cfg.Interval):
		}
	}
}

// Round reads both sides, does what the brakes allow, and reports the outcome. The
// brakes go by now, so a test that makes its own rounds need not wait for them.
func (a *Adapter) Round(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, roundTimeout)
	defer cancel()

	nodes, judged, err := a.read(ctx)
	if err != nil {
		a.brakes.loseSight()
		return err
	}

	report := api.SchedulerReport{Name: a.cfg.Name, ValidFor: 3 * max(heartbeat, a.cfg.Interval)}
	var problem error
	report.Nodes, problem = a.brakes.apply(ctx, now, nodes, judged)
	if describer, is := a.scheduler.(Describer); is {
		problem = errors.Join(problem, describer.Describe(ctx, judged))
	}

	if problem != nil {
		report.Problem = problem.Error()
	}
	if problem != nil && report.Problem != a.reported.Problem {
		a.cfg.Log.Error("the scheduler is not as it should be", "error", problem)
	}
	return a.report(ctx, now, report)
}

// read asks the server last, so that a slow scheduler does not age its verdicts.
func (a *Adapter) read(ctx context.Context) ([]Node, []api.JudgedNode, error) {
	nodes, err := a.scheduler.Nodes(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", a.cfg.Name, err)
	}

	// A server that hangs must leave some of the round to a Doubter.
	asking, cancel := context.WithTimeout(ctx, roundTimeout/2)
	defer cancel()
	shown, err := client.Ask(asking, a.server, api.SyncShow{Scheduler: a.cfg.Name})
	if doubter, is := a.scheduler.(Doubter); is && err != nil {
		err = errors.Join(err, doubter.Doubt(ctx))
	}
	if err != nil || len(shown.Schedulers) == 0 {
		return nodes, nil, err
	}
	return nodes, shown.Schedulers[0].Nodes, nil
}

func (a *Adapter) report(ctx context.Context, now time.Time, report api.SchedulerReport) error {
	if now.Sub(a.reportedAt) < heartbeat && reflect.DeepEqual(report, a.reported) {
		return nil
	}

	if err := a.server.Report(ctx, report); err != nil {
		a.reportedAt = time.Time{}
		return err
	}
	a.reported, a.reportedAt = report, now
	return nil
}
