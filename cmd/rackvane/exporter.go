package main

import (
	"bytes"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text"
)

// An exporter is an asker that writes a document, once or as it changes.
type exporter struct {
	*asker[api.Document]
	path string

	// The state of --watch.
	reached   bool // Whether the server has ever answered.
	written   []byte
	complaint string
}

// exportCommand takes a pointer to a question.
func exportCommand(question api.Question[api.Document]) *cobra.Command {
	e := &exporter{asker: newAsker(question)}
	flags := e.Cmd.Flags()
	flags.StringVarP(&e.path, "file", "f", "", "replace this `file`, in one step, in place of printing")
	watching := flags.BoolP("watch", "w", false, "keep --file current until interrupted")

	e.Cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case !*watching:
			return e.exportOnce(cmd.Context())
		case e.path == "":
			return errors.New("--watch rewrites a file; name it with --file")
		}
		return e.watch(cmd.Context(), e.keepCurrent)
	}
	return e.Cmd
}

func (e *exporter) exportOnce(ctx context.Context) error {
	document, err := e.ask(ctx)
	if err != nil {
		return err
	}
	if err := e.write(document.Content); err != nil {
		return err
	}

	if silent := document.Silent; len(silent) > 0 {
		e.Cmd.PrintErrf("rackvane: no answer from %s, such as %s; the export may lack what only they know\n",
			text.Counted(len(silent), "target"), text.Clean(silent[0]))
	}
	return nil
}

// keepCurrent leaves the last good file in place while the server is away, is still
// starting, or holds a topology that cannot be exported.
func (e *exporter) keepCurrent(document *api.Document, err error) error {
	isAway := errors.Is(err, api.ErrUnreachable) || errors.Is(err, api.ErrTimeout) || errors.Is(err, api.ErrDenied)
	e.reached = e.reached || !isAway

	switch {
	case !e.reached, errors.Is(err, api.ErrInvalid), errors.Is(err, api.ErrWrongServer):
		return err // No later attempt would mend it.
	case errors.Is(err, api.ErrNotReady):
		e.complain("the server has not read the whole fabric yet") // Its reason changes with every target that answers.
		return nil
	case err != nil:
		e.complain(explain(e.Cmd, err))
		return nil
	}

	e.complaint = ""
	if bytes.Equal(document.Content, e.written) {
		return nil
	}
	e.written = document.Content
	return e.write(document.Content)
}

func (e *exporter) complain(cause string) {
	if cause != e.complaint {
		e.complaint = cause
		e.Cmd.PrintErrf("rackvane: %s stays as it is: %s\n", e.path, cause)
	}
}

func (e *exporter) write(content []byte) error {
	if e.path != "" {
		return userfile.Write(e.path, content, 0o644)
	}

	_, err := e.Cmd.OutOrStdout().Write(content)
	return err
}
