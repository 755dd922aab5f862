package southbound

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/internal/testenv/fixture"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
	"github.com/rackvane/rackvane/yang"
)

// A script is a driver whose sessions all do the same, and that notes each try.
type script struct {
	follow func(ctx context.Context, sync func()) error

	mu    sync.Mutex
	tries []time.Time
	open  int
}

func (s *script) Open(rackvane.Target) (session.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	return s, nil
}

func (s *script) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
	return nil
}

func (s *script) Edit(context.Context, mib.Edit) error { return nil }

func (s *script) Follow(ctx context.Context, _ session.Query, publish func(*mib.Snapshot)) error {
	s.mu.Lock()
	s.tries = append(s.tries, time.Now())
	s.mu.Unlock()
	return s.follow(ctx, func() { publish(fixture.Snapshot(&yang.ComputeLocal{Name: new("n")})) })
}

func (s *script) seen() (tries []time.Time, open int) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tries), s.open
}

func (s *script) supervise(t *testing.T, targets ...rackvane.Target) (*Supervisor, *mib.Store) {
	protocols := &drivers{shared{Config: Config{Log: slog.New(slog.DiscardHandler)}}, map[string]session.Driver{"gnmi": s}}
	supervisor := &Supervisor{drivers: protocols, store: new(mib.Store)}
	if err := supervisor.SetTargets(targets); err != nil {
		t.Fatal(err)
	}
	fixture.Run(t, supervisor.Run)
	return supervisor, supervisor.store
}

func TestBackOff(t *testing.T) {
	for name, tt := range map[string]struct {
		syncs   bool
		lasts   time.Duration
		longest time.Duration
	}{
		"never answers":           {syncs: false, lasts: 0, longest: maxBackOff},
		"fails right after syncs": {syncs: true, lasts: 0, longest: maxBackOff},
		"fails now and then":      {syncs: true, lasts: time.Minute, longest: minBackOff},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &script{follow: func(ctx context.Context, sync func()) error {
					if tt.syncs {
						sync()
					}
					select {
					case <-ctx.Done():
					case <-time.After(tt.lasts):
					}
					return errors.New("gone")
				}}
				s.supervise(t, rackvane.Target{Address: "a:1"})
				time.Sleep(10 * time.Minute)
				tries, _ := s.seen()
				if len(tries) < 9 {
					t.Fatalf("only %d tries", len(tries))
				}
				for i, most := 1, minBackOff; i < len(tries); i, most = i+1, min(2*most, tt.longest) {
					if pause := tries[i].Sub(tries[i-1]) - tt.lasts; pause < most/2 || pause > most {
						t.Fatalf("pause %d is %v, want %v to %v", i, pause, most/2, most)
					}
				}
			})
		})
	}
}

func TestASilentTargetKeepsItsRowsAndTheTimeItFellSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var once sync.Once
		s := &script{follow: func(_ context.Context, sync func()) error {
			once.Do(func() {
				sync()
				time.Sleep(time.Second)
			})
			return errors.New("\x1b" + strings.Repeat("x", 999))
		}}
		fell := time.Now().Add(time.Second)
		_, store := s.supervise(t, rackvane.Target{Address: "a:1"})
		time.Sleep(time.Hour)
		snapshot := store.Snapshot("a:1")
		want := mib.Contact{Since: fell, Reason: "\ufffd" + strings.Repeat("x", maxReasonBytes-3)}
		if got := snapshot.Contact(); got != want || mib.Get(snapshot, &yang.ComputeLocal{}) == nil {
			t.Errorf("got %+v, want %+v and the row", got, want)
		}
	})
}

func TestSetTargets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{follow: func(ctx context.Context, sync func()) error {
			sync()
			<-ctx.Done()
			return ctx.Err()
		}}
		a, b, c := rackvane.Target{Address: "a:1"}, rackvane.Target{Address: "b:1"}, rackvane.Target{Address: "c:1"}
		supervisor, store := s.supervise(t, a, b)
		for _, step := range []struct {
			targets []rackvane.Target
			refusal string
			tries   int
			want    []string
		}{
			{targets: []rackvane.Target{b, {Address: "a:1", Protocol: "GNMI"}}, refusal: "", tries: 2, want: []string{"a:1", "b:1"}},
			{targets: []rackvane.Target{a, c}, refusal: "", tries: 3, want: []string{"a:1", "c:1"}},
			{targets: []rackvane.Target{a, {Address: "c:1", Username: "other"}}, refusal: "", tries: 4, want: []string{"a:1", "c:1"}},
			{targets: []rackvane.Target{a, b, b}, refusal: "listed twice", tries: 4, want: []string{"a:1", "c:1"}},
			{targets: []rackvane.Target{b, {Address: "d"}}, refusal: "HOST:PORT", tries: 4, want: []string{"a:1", "c:1"}},
			{
				targets: []rackvane.Target{b, {Address: "d:1", Protocol: "telnet"}},
				refusal: "unknown protocol",
				tries:   4,
				want:    []string{"a:1", "c:1"},
			},
			{targets: nil, refusal: "", tries: 4, want: nil},
		} {
			synctest.Wait()
			if err := supervisor.SetTargets(step.targets); (err == nil) != (step.refusal == "") || err != nil && !strings.Contains(err.Error(), step.refusal) {
				t.Errorf("%v: got %v, want %q", step.targets, err, step.refusal)
			}
			if tries, open := s.seen(); len(tries) != step.tries || open != len(step.want) || !slices.Equal(store.Targets(), step.want) {
				t.Errorf("%v: %d tries, %d open sessions, targets %v", step.targets, len(tries), open, store.Targets())
			}
		}
		if err := supervisor.Edit(t.Context(), "a:1", mib.Edit{}); !errors.Is(err, mib.ErrUnavailable) {
			t.Errorf("an edit of a removed target gives %v", err)
		}
	})
}
