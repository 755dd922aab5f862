package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// redialPause separates the attempts of an export that follows a lost server.
const redialPause = 2 * time.Second

// A watchedExport is the state of export --watch.
type watchedExport struct {
	*exporter
	query  southbound.Query
	render renderer

	reached   bool  // Whether the server has ever answered.
	fatal     error // What no later attempt would mend.
	written   []byte
	complaint string
}

// keepCurrent leaves the last good file in place while the server is away, is
// still starting, or holds a topology that cannot be exported.
func (e *exporter) keepCurrent(ctx context.Context, query southbound.Query, render renderer) error {
	if e.file == "" {
		return errors.New("--watch rewrites a file; name it with --file")
	}

	w := &watchedExport{exporter: e, query: query, render: render}
	for {
		err := e.follow(ctx, query, func(s *mib.Snapshot) error { return w.update(ctx, s) })
		if err == nil || w.fatal != nil || !w.reached {
			return err
		}

		w.complain(err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redialPause):
		}
	}
}

func (w *watchedExport) update(ctx context.Context, streamed *mib.Snapshot) error {
	w.reached, w.fatal = true, needTopology(streamed)
	if w.fatal != nil {
		return w.fatal
	}
	if _, isNew := w.draft(streamed); !isNew {
		return nil
	}

	// A stream brings a change row by row, so only a reading is of one moment.
	whole, err := w.fetchTopology(ctx, w.query)
	if err != nil {
		return err
	}
	if document, isNew := w.draft(whole); isNew {
		w.written, w.fatal = document, w.write(document)
	}
	return w.fatal
}

// draft renders a snapshot, and reports whether the file should be replaced with that.
func (w *watchedExport) draft(s *mib.Snapshot) (document []byte, isNew bool) {
	if w.needSurvey(s) != nil {
		// Its reason changes with every target that answers.
		w.complain(errors.New("the server has not read the whole fabric yet"))
		return nil, false
	}
	positions := s.Len(yang.TableFor[*yang.TopologyPosition]()) // Zero for a format that reads no shape.
	if positions > 0 && positions != s.Len(yang.TableFor[*yang.TopologyNode]()) {
		return nil, false // The shape has yet to catch up with the nodes.
	}

	document, err := w.render(s)
	if err != nil {
		w.complain(err)
		return nil, false
	}
	w.complaint = ""
	return document, !bytes.Equal(document, w.written)
}

func (w *watchedExport) complain(err error) {
	if said := oneLine(err); said != w.complaint {
		w.complaint = said
		w.cmd.PrintErrf("rackvane: %s stays as it is: %s\n", w.file, said)
	}
}
