package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/internal/domain/qptrace"
	"github.com/rackvane/rackvane/internal/process/userfile"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// recordingLease is how long an agent records on after its client has gone.
const recordingLease = 30 * time.Second

func qpRecordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record [TRACE.csv]",
		Short: "Write the accesses that an agent sees on a NIC, as a trace for replay",
		Long: "Write the accesses that an agent sees on a NIC, as a trace for replay, to a file or to standard\n" +
			"output. It needs the role admin, and runs until interrupted or for --duration.",
		Args: cobra.MaximumNArgs(1),
	}
	r := &recording{client: addClient(cmd)}
	cmd.Flags().StringVar(&r.nic, "nic", "", "the NIC's `name`, where the node has several")
	cmd.Flags().DurationVar(&r.duration, "duration", 0, "how long to record")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if r.duration < 0 {
			return errors.New("--duration cannot be negative")
		}
		if len(args) == 0 || args[0] == "-" {
			err = r.run(cmd.Context(), cmd.OutOrStdout())
		} else {
			err = r.runToFile(cmd.Context(), args[0])
		}
		if err == nil {
			cmd.PrintErrf("rackvane: recorded %d accesses on %s\n", r.accesses, text.Clean(r.nic))
		}
		return err
	}
	return cmd
}

type recording struct {
	*client
	nic      string
	duration time.Duration

	trace    *qptrace.Writer
	seen     *mib.Snapshot
	last     *yang.QpCacheTrace
	start    uint64 // the time of the first chunk
	accesses int
}

// runToFile keeps an older file if it fails before recording anything.
func (r *recording) runToFile(ctx context.Context, path string) error {
	draft, err := userfile.Open(path, 0o666)
	if err != nil {
		return err
	}
	defer draft.Discard()

	err = r.run(ctx, draft)
	if err != nil && r.accesses == 0 {
		return err
	}
	return errors.Join(err, draft.Commit())
}

func (r *recording) run(ctx context.Context, out io.Writer) error {
	server, err := r.dial()
	if err != nil {
		return err
	}
	defer server.Close()
	snapshot, err := r.fetchFrom(ctx, server, tablesOf(&yang.QpCacheNic{}))
	if err != nil {
		return err
	}
	if err := r.chooseNIC(snapshot); err != nil {
		return err
	}
	if err := r.renew(ctx, server); err != nil {
		return err
	}
	if r.duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer time.AfterFunc(r.duration, cancel).Stop() // A deadline would travel to the server, and fail there.
	}

	r.trace = qptrace.NewWriter(out)
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return r.follow(running, tablesOf(&yang.QpCacheTrace{}), r.write) })
	tasks.Go(func() error {
		for {
			select {
			case <-running.Done():
				return nil
			case <-time.After(recordingLease / 3):
				if err := r.renew(running, server); err != nil && running.Err() == nil {
					return err
				}
			}
		}
	})
	return errors.Join(tasks.Wait(), r.trace.Flush())
}

func (r *recording) chooseNIC(snapshot *mib.Snapshot) error {
	var names []string
	for nic := range mib.All[*yang.QpCacheNic](snapshot) {
		if nic.Stale != nil {
			return fmt.Errorf("%s is a collector; record from the node's agent", r.address)
		}
		names = append(names, nic.GetName())
	}
	switch {
	case len(names) == 0:
		return fmt.Errorf("%s has no RDMA NIC; record from the agent of a node that has one", r.address)
	case r.nic == "" && len(names) == 1:
		r.nic = names[0]
	case !slices.Contains(names, r.nic):
		return fmt.Errorf("give --nic with one of %s", strings.Join(names, ", "))
	}
	return nil
}

func (r *recording) renew(ctx context.Context, server *southbound.Client) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	lease := &yang.QpCacheRecording{Nic: &r.nic, Lease: new(uint32(recordingLease.Seconds()))}
	return server.Edit(ctx, mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(lease)}})
}

// write adds the chunks that are new. Those of the first snapshot are older
// than the recording.
func (r *recording) write(snapshot *mib.Snapshot) error {
	delta := mib.Delta{Before: cmp.Or(r.seen, snapshot), After: snapshot}
	r.seen = snapshot
	for _, chunk := range mib.Changes[*yang.QpCacheTrace](delta) {
		switch {
		case chunk.GetNic() != r.nic:
			continue
		case r.last == nil:
			r.start = chunk.GetTime()
		case chunk.GetSequence() != r.last.GetSequence()+1:
			return fmt.Errorf("the trace ends after %d accesses, since the next were lost; shorten the agent's qp-cache.interval", r.accesses)
		}
		r.last = chunk
		accesses, err := qptrace.Unpack(chunk.Accesses)
		if err != nil {
			return err
		}
		for _, access := range accesses {
			access.Service = text.Clean(access.Service)
			if err := r.trace.Write(int64(chunk.GetTime()-r.start), access); err != nil {
				return err
			}
			r.accesses++
		}
	}
	return r.trace.Flush()
}
