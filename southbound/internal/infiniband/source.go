package infiniband

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// A source gives sweeps.
type source interface {
	// next returns the first sweep at once, and each further one when it is due.
	next(ctx context.Context) (*sweep, error)
}

// A command runs ibnetdiscover, and rests for an interval between two runs.
type command struct {
	tool     tool
	interval time.Duration
	rest     time.Duration
}

func (c *command) next(ctx context.Context) (*sweep, error) {
	if err := sleep(ctx, c.rest); err != nil {
		return nil, err
	}
	c.rest = c.interval

	s, o, err := run(ctx, c.tool, timeLimit(c.interval), parse)
	if err != nil {
		return nil, err
	}

	for _, line := range o.warnings() {
		s.complaints.addWarning(line)
	}
	if o.exit != nil {
		s.complaints.add(o.explain(c.tool, nil).Error())
	}
	return s, nil
}

const (
	// lookEvery is how often a file is looked at. One that is the same twice is no longer being written.
	lookEvery = 200 * time.Millisecond
	// emptyPatience lets ibnetdiscover fill a file that its shell has emptied for it.
	emptyPatience = 10 * time.Second
)

// A file is read again whenever it has changed or been replaced.
type file struct {
	path     string
	patience time.Duration
	read     os.FileInfo
}

func (f *file) next(ctx context.Context) (*sweep, error) {
	info, err := f.awaitChange(ctx)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is no plain file", f.path)
	case info.Size() > maxBytes:
		return nil, fmt.Errorf("%s: %w", f.path, errTooLarge)
	}
	f.read = info

	dump, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer dump.Close()

	s, err := parse(dump)
	if err != nil {
		return nil, fmt.Errorf("%w, in %s; give the output of ibnetdiscover", err, f.path)
	}
	return s, nil
}

func (f *file) awaitChange(ctx context.Context) (os.FileInfo, error) {
	if f.read == nil {
		return os.Stat(f.path)
	}

	last, unchanged := f.read, time.Now()
	for {
		if err := sleep(ctx, lookEvery); err != nil {
			return nil, err
		}

		info, err := os.Stat(f.path)
		switch overdue := time.Since(unchanged) > f.patience; {
		case errors.Is(err, os.ErrNotExist) && last != nil: // An editor may be replacing it.
		case err != nil:
			return nil, err
		case isSame(info, f.read):
			unchanged = time.Now()
		case overdue || isSame(info, last) && info.Size() > 0:
			return info, nil
		}
		last = info
	}
}

func isSame(a, b os.FileInfo) bool {
	return b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
