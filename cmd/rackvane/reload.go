package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/rackvane/rackvane/cmd/internal/cutshort"
	"github.com/rackvane/rackvane/cmd/internal/settings"
)

// reloadsOnHangUp annotates the commands that SIGHUP must not end.
const reloadsOnHangUp = "reloads-on-hang-up"

// writerPause is how long a file that looks unfinished must stay as it is before it is judged.
const writerPause = time.Second

// A reloader gives a running role its settings again, unless their file is
// empty or half written.
type reloader struct {
	settings *settings.Source
	inForce  []byte // The file as it was last taken.
	apply    func(content []byte) error
	log      *slog.Logger
}

func (r *reloader) reload(ctx context.Context) {
	content, err := r.readWhole(ctx)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		r.log.Error("the new settings are refused; all the old stay", "error", oneLine(err))
		return
	}

	if err := r.apply(content); err != nil {
		r.log.Error("the new settings are refused where they are wrong; the old stay there", "error", oneLine(err))
		return
	}

	r.inForce = content
	r.log.Info("settings read again")
}

// readWhole returns the file's content, after waiting for a writer that is still at work.
func (r *reloader) readWhole(ctx context.Context) ([]byte, error) {
	var earlier []byte
	for waited := false; ; waited = true {
		content, err := r.settings.Read()
		if err != nil {
			return nil, err
		}

		doubt := cutshort.Check(r.inForce, content)
		if doubt == nil {
			return content, nil
		}
		if waited && bytes.Equal(content, earlier) {
			return content, r.judge(doubt)
		}

		earlier = content
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(writerPause):
		}
	}
}

// judge decides on a file that is in doubt, and that nobody is writing.
func (r *reloader) judge(doubt error) error {
	switch file := r.settings.File; {
	case errors.Is(doubt, cutshort.ErrShorterList):
		return nil // That is how the last target is removed.
	case errors.Is(doubt, cutshort.ErrEmpty):
		return fmt.Errorf("%s is empty; write it, and reload again", file)
	default:
		return fmt.Errorf("%s looks half written: %w; finish it or, if that is meant, end it with a line of three dots (...), and reload again", file, doubt)
	}
}
