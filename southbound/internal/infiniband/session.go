package infiniband

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/rackvane/rackvane"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound/internal/session"
)

// sweepsPerCount is how much slower the counters are read: that asks every port for more.
const sweepsPerCount = 4

// A Driver makes a session for each subnet.
type Driver struct {
	// Interval is the time between two sweeps.
	Interval time.Duration
	Log      *slog.Logger
}

// Open implements session.Driver.
func (d Driver) Open(target rackvane.Target) (session.Session, error) {
	if target.File != "" && target.Command != "" {
		return nil, errors.New("it has both a file and a command; keep one")
	}

	s := &subnetSession{Driver: d, file: target.File, subnet: newSubnet(target.Name)}
	if s.file == "" {
		s.discover = strings.Fields(cmp.Or(strings.TrimSpace(target.Command), "ibnetdiscover"))
	}

	switch stated := strings.Fields(target.ErrorsCommand); {
	case len(stated) == 0:
		s.count = s.discover.errorsTool()
	case target.ErrorsCommand != "none":
		s.count, s.countsExpected = stated, true
	}
	return s, nil
}

type subnetSession struct {
	Driver
	file            string
	discover, count tool // Each may be nil.

	// mu guards what follows, which outlasts a loss of contact.
	mu     sync.Mutex
	subnet *subnet
	tally  tally
	// countsExpected is true if the settings ask for the counters, or they have been read.
	countsExpected bool
}

// Follow implements session.Session.
func (s *subnetSession) Follow(ctx context.Context, _ session.Query, publish func(*mib.Snapshot)) error {
	var counting sync.WaitGroup
	defer counting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var from source = &command{tool: s.discover, interval: s.Interval}
	if s.file != "" {
		from = &file{path: s.file, patience: min(s.Interval, emptyPatience)}
	}

	for first := true; ; first = false {
		found, err := from.next(ctx)
		if err != nil {
			return err
		}

		s.change(publish, func() { s.subnet.take(found, uint32(time.Now().Unix())) })
		if first && s.count != nil {
			counting.Go(func() { s.followCounters(ctx, publish) })
		}
	}
}

func (s *subnetSession) change(publish func(*mib.Snapshot), change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()

	change()
	publish(s.subnet.tree)
}

func (s *subnetSession) followCounters(ctx context.Context, publish func(*mib.Snapshot)) {
	interval := sweepsPerCount * s.Interval
	for rest := time.Duration(0); sleep(ctx, rest) == nil; rest = interval {
		s.mu.Lock()
		before := s.subnet.last
		s.mu.Unlock()

		// Its exit status only says whether any port has errors.
		read, o, err := run(ctx, s.count, timeLimit(interval), parseCounters)
		if ctx.Err() != nil {
			return
		}

		read.whole = read.whole && len(o.warnings()) == 0
		s.change(publish, func() { s.takeCounters(read, before, err) })
	}
}

func (s *subnetSession) takeCounters(read reading, swept *sweep, err error) {
	if err == nil {
		s.countsExpected = true
		s.subnet.takeCounters(s.tally.take(time.Now(), read, swept), new(true), "")
		return
	}

	if s.subnet.state.CountersProblem == nil {
		s.Log.Warn("the error counters cannot be read; set errors-command", "target", s.subnet.network, "reason", err)
	}

	var counted *bool
	if s.countsExpected {
		counted = new(false)
	}
	s.subnet.takeCounters(nil, counted, err.Error())
}

// Edit implements session.Session.
func (s *subnetSession) Edit(context.Context, mib.Edit) error {
	return mib.Refuse(mib.ErrUnavailable, "an InfiniBand subnet is only read")
}

// Close implements session.Session.
func (s *subnetSession) Close() error { return nil }
