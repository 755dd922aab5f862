package adapter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/rackvane/rackvane/client/api"
)

// A bench is a scheduler and a server's verdicts, on a clock of its own.
type bench struct {
	*testing.T
	cfg    Config
	brakes *brakes
	now    time.Time

	nodes   []Node
	judged  []api.JudgedNode
	writes  []string
	refusal error
	problem error
}

func newBench(t *testing.T, nodes int, act bool) *bench {
	b := &bench{T: t, cfg: Config{Act: act, Log: slog.New(slog.DiscardHandler)}, now: time.Unix(1e9, 0)}
	for i := range nodes {
		b.nodes = append(b.nodes, Node{Name: fmt.Sprint(i)})
		b.judged = append(b.judged, api.JudgedNode{SchedulerNode: api.SchedulerNode{Name: fmt.Sprint(i)}, Fitness: api.Fit})
	}
	b.restart()
	return b
}

func (b *bench) restart() { b.brakes = newBrakes(b, b.cfg) }

func (b *bench) Nodes(context.Context) ([]Node, error) { return b.nodes, nil }

func (b *bench) TakeOut(_ context.Context, name, reason string) error { return b.write(name, reason) }
func (b *bench) PutBack(_ context.Context, name string) error         { return b.write(name, "") }

func (b *bench) write(name, mark string) error {
	for i := range b.nodes {
		if b.nodes[i].Name == name && b.refusal == nil {
			b.nodes[i].Mark, b.writes = mark, append(b.writes, name+"="+strings.TrimPrefix(mark, MarkPrefix))
		}
	}
	return b.refusal
}

func (b *bench) fail(node int, kind string) {
	b.judged[node].Fitness, b.judged[node].Trouble = api.Unfit, &api.Trouble{ID: kind, Kind: kind, Text: kind, Since: b.now}
}

func (b *bench) judge(node int, fitness api.Fitness) {
	b.judged[node].Fitness, b.judged[node].Trouble = fitness, nil
}

// after makes a round now and each five seconds for a time, and compares the writes.
func (b *bench) after(long time.Duration, want string) {
	b.Helper()
	b.writes = nil
	for end := b.now.Add(long); ; b.now = b.now.Add(5 * time.Second) {
		var reports []api.SchedulerNode
		reports, b.problem = b.brakes.apply(b.Context(), b.now, b.nodes, b.judged)
		for i, report := range reports {
			b.judged[i].SchedulerNode = report
		}
		if !b.now.Before(end) {
			break
		}
	}

	if got := strings.Join(b.writes, " "); got != want {
		b.Fatalf("wrote %q, want %q", got, want)
	}
}

func (b *bench) wantAction(node int, want api.Action) {
	b.Helper()
	if got := b.judged[node].Action; got != want {
		b.Fatalf("node %d: %q, want %q", node, got, want)
	}
}

func TestTroubleAndItsEndMustLast(t *testing.T) {
	b := newBench(t, 4, true)
	b.fail(1, "fault")
	b.after(10*time.Second, "")
	b.fail(1, "fault") // It has cleared and come back between two rounds.
	b.after(10*time.Second, "")
	b.brakes.loseSight()
	b.after(10*time.Second, "")
	b.after(5*time.Second, "1=fault")

	b.fail(1, "lost-cable")
	b.after(time.Minute, "1=lost-cable")
	b.judge(1, api.Fit)
	b.after(10*time.Second, "")
	b.judge(1, api.FitnessUnknown)
	b.after(time.Hour, "")

	b.restart()
	b.judge(1, api.Fit)
	b.after(10*time.Second, "")
	b.after(5*time.Second, "1=")
}

func TestWithoutTheFlagNothingIsWritten(t *testing.T) {
	b := newBench(t, 30, false)
	b.nodes[0].Mark = MarkPrefix + "of an earlier run"
	for node := 1; node < 5; node++ {
		b.fail(node, "fault")
	}

	b.after(time.Minute, "")
	b.wantAction(2, api.ActionProposed)
	b.wantAction(3, "")
}

func TestAPersonHasTheLastWord(t *testing.T) {
	b := newBench(t, 40, true)
	b.nodes[0].Closed = "by hand"
	b.fail(0, "fault")
	b.fail(1, "fault")
	b.fail(2, "fault")
	b.after(time.Minute, "1=fault 2=fault")

	b.nodes[1].Mark = ""
	b.nodes[2].Mark, b.nodes[2].Closed = "", "mine now"
	b.after(time.Minute, "")
	b.restart()
	b.after(time.Minute, "")
	b.wantAction(1, api.ActionOverruled)

	for node := range 3 {
		b.judge(node, api.Fit)
	}
	b.after(time.Minute, "")
	b.fail(1, "fault")
	b.after(time.Minute, "1=fault")

	b.nodes[1].Mark = ""
	b.after(time.Minute, "")
	b.fail(1, "lost-cable")
	b.after(time.Minute, "1=lost-cable")
}

func TestTheCapHoldsOverARestart(t *testing.T) {
	b := newBench(t, 29, true)
	b.fail(9, "fault")
	b.after(5*time.Second, "")
	for node := range 9 {
		b.fail(node, "fault")
	}
	b.after(time.Minute, "9=fault 0=fault")
	b.wantAction(1, api.ActionWithheld)

	b.restart()
	b.after(time.Minute, "")
	b.judge(9, api.Fit)
	b.judge(8, api.Fit)
	b.after(time.Minute, "9= 1=fault")
	b.wantAction(8, "")
}

func TestANodeThatComesAndGoesStaysOut(t *testing.T) {
	b := newBench(t, 4, true)
	for _, kind := range []string{"fault", api.TroubleMaintenance, api.TroubleMaintenance, "fault"} {
		b.fail(1, kind)
		b.after(time.Minute, "1="+kind)
		b.judge(1, api.Fit)
		b.after(time.Minute, "1=")
	}

	b.fail(1, "fault")
	b.after(time.Minute, "1=comes and goes: fault")
	b.judge(1, api.Fit)
	b.restart()
	b.after(59*time.Minute, "")
	b.after(time.Minute, "1=")
}

func TestARefusedWriteIsToldAndRepeated(t *testing.T) {
	b := newBench(t, 4, true)
	b.refusal = errors.New("not allowed")
	b.fail(1, "fault")
	b.after(time.Minute, "")
	if !errors.Is(b.problem, b.refusal) {
		t.Errorf("the problem is %v", b.problem)
	}

	b.refusal = nil
	b.after(0, "1=fault")
}

func TestLimits(t *testing.T) {
	for given, want := range map[string]int{"4": 4, "50 %": 9, "1%": 1, "0": 0, "101%": 0, "-1": 0, "0.5": 0, "": 0} {
		var limit Limit
		if err := limit.Set(given); (err != nil) != (want == 0) || (err == nil && limit.of(19) != want) {
			t.Errorf("%q: %d of 19, %v", given, limit.of(19), err)
		}
	}
}
