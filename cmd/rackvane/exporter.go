package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// An exporter is a client whose command writes a document, once or as it changes.
type exporter struct {
	*client
	file    string
	watch   bool
	wait    time.Duration
	partial bool
}

// A renderer makes a document of a collector's or a controller's tables.
type renderer func(*mib.Snapshot) ([]byte, error)

func addExporter(cmd *cobra.Command) *exporter {
	e := &exporter{client: addClient(cmd)}
	cmd.Flags().StringVarP(&e.file, "file", "f", "", "replace this `file`, in one step, in place of printing")
	cmd.Flags().BoolVarP(&e.watch, "watch", "w", false, "keep --file current until interrupted")
	cmd.Flags().DurationVar(&e.wait, "wait", 10*time.Second, "how long to wait for a server that has not read all its targets yet")
	cmd.Flags().BoolVar(&e.partial, "partial", false, "export what such a server has read so far")
	return e
}

// export writes what render makes of these tables.
func (e *exporter) export(ctx context.Context, tables []*yang.Table, render renderer) error {
	query := southbound.Query{Tables: append(tables, yang.TableFor[*yang.TopologyTarget](), yang.TableFor[*yang.TopologySurvey]())}
	if e.watch {
		return e.keepCurrent(ctx, query, render)
	}

	snapshot, err := e.fetchSurveyed(ctx, query)
	if err != nil {
		return err
	}
	document, err := render(snapshot)
	if err != nil {
		return err
	}
	if err := e.write(document); err != nil {
		return err
	}
	e.warnOfSilence(snapshot)
	return nil
}

// fetchSurveyed reads the topology, after waiting a while for the server's survey.
func (e *exporter) fetchSurveyed(ctx context.Context, query southbound.Query) (*mib.Snapshot, error) {
	snapshot, err := e.fetchTopology(ctx, query)
	if err != nil || e.needSurvey(snapshot) == nil {
		return snapshot, err
	}

	// However the wait ends, the next reading decides.
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	defer time.AfterFunc(e.wait, stop).Stop()
	_ = e.follow(waiting, tablesOf(&yang.TopologySurvey{}), func(s *mib.Snapshot) error {
		if e.needSurvey(s) == nil {
			stop()
		}
		return nil
	})

	if snapshot, err = e.fetchTopology(ctx, query); err != nil {
		return nil, err
	}
	if err := e.needSurvey(snapshot); err != nil {
		return nil, fmt.Errorf("%w; try again later, raise --wait, or give --partial", err)
	}
	return snapshot, nil
}

// needSurvey refuses a topology of which whole parts may still be missing.
func (e *exporter) needSurvey(s *mib.Snapshot) error {
	survey := mib.Get(s, &yang.TopologySurvey{})
	if e.partial || survey == nil || survey.GetComplete() {
		return nil
	}
	return fmt.Errorf("the server has not read the whole fabric yet: %s", survey.GetReason())
}

func (e *exporter) warnOfSilence(s *mib.Snapshot) {
	var silent []string
	for target := range mib.All[*yang.TopologyTarget](s) {
		if target.State != yang.TargetStateFresh {
			silent = append(silent, target.GetAddress())
		}
	}
	if len(silent) > 0 {
		e.cmd.PrintErrf("rackvane: no answer from %s, such as %s; the export may lack what only they know\n",
			counted(len(silent), "target"), text.Clean(silent[0]))
	}
}

func (e *exporter) write(document []byte) error {
	if e.file != "" {
		return userfile.Write(e.file, document, 0o644)
	}
	_, err := e.cmd.OutOrStdout().Write(document)
	return err
}
