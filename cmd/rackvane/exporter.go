package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/userfile"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// redialPause separates the attempts of an export that follows a lost server.
const redialPause = 2 * time.Second

// An exporter is a client whose command writes a document, once or as it changes.
type exporter struct {
	*client
	file  string
	watch bool
}

func addExporter(cmd *cobra.Command) *exporter {
	e := &exporter{client: addClient(cmd)}
	cmd.Flags().StringVarP(&e.file, "file", "f", "", "replace this `file`, in one step, in place of printing")
	cmd.Flags().BoolVarP(&e.watch, "watch", "w", false, "keep --file current until interrupted")
	return e
}

// export writes what render makes of these tables of a collector or a controller.
func (e *exporter) export(ctx context.Context, tables []*yang.Table, render func(*mib.Snapshot) ([]byte, error)) error {
	query := southbound.Query{Tables: append(tables, yang.TableFor[*yang.TopologyTarget]())}
	if e.watch {
		return e.keepCurrent(ctx, query, render)
	}
	snapshot, err := e.fetchTopology(ctx, query)
	if err != nil {
		return err
	}
	document, err := render(snapshot)
	if err != nil {
		return err
	}
	return e.write(document)
}

func (e *exporter) write(document []byte) error {
	if e.file != "" {
		return userfile.Write(e.file, document, 0o644)
	}
	_, err := e.cmd.OutOrStdout().Write(document)
	return err
}

// keepCurrent leaves the last good file in place while the server is away, is
// still starting, or holds a topology that cannot be exported.
func (e *exporter) keepCurrent(ctx context.Context, query southbound.Query, render func(*mib.Snapshot) ([]byte, error)) error {
	if e.file == "" {
		return errors.New("--watch rewrites a file; name it with --file")
	}
	var written []byte
	var complaint string
	complain := func(err error) {
		if said := oneLine(err); said != complaint {
			complaint = said
			e.cmd.PrintErrf("rackvane: %s stays as it is: %s\n", e.file, said)
		}
	}
	for reached := false; ; {
		var fatal error
		err := e.follow(ctx, query, func(s *mib.Snapshot) error {
			if fatal, reached = needTopology(s), true; fatal != nil || !settled(s) {
				return fatal
			}
			document, err := render(s)
			if err != nil {
				complain(err)
			} else if complaint = ""; !bytes.Equal(document, written) {
				written, fatal = document, e.write(document)
			}
			return fatal
		})
		if err == nil || fatal != nil || !reached {
			return err
		}
		complain(err)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redialPause):
		}
	}
}

// settled reports whether every target has been tried, and the shape has caught
// up with the nodes.
func settled(s *mib.Snapshot) bool {
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State == yang.TargetStateConnecting {
			return false
		}
	}
	positions := s.Len(yang.TableFor[*yang.TopologyPosition]())
	return positions == 0 || positions == s.Len(yang.TableFor[*yang.TopologyNode]())
}
