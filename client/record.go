package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/domain/qptrace"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/southbound"
	"github.com/rackvane/rackvane/yang"
)

// recordingLease is how long an agent records on after its client has gone.
const recordingLease = 30 * time.Second

// RecordQP writes the accesses that an agent sees on a NIC, as a trace for 'rackvane qp
// replay', until ctx or the request's duration ends. It needs the role admin. Even with
// an error, it says how much it has written.
func (c *Client) RecordQP(ctx context.Context, request api.QPRecord, trace io.Writer) (api.QPRecording, error) {
	if request.Duration < 0 {
		return api.QPRecording{}, answer.Errorf(api.ErrInvalid, "`duration` cannot be negative")
	}

	nic, err := c.chooseNIC(ctx, request.NIC)
	if err != nil {
		return api.QPRecording{}, err
	}
	if err := c.renewLease(ctx, nic); err != nil {
		return api.QPRecording{}, err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if request.Duration > 0 {
		timer := time.AfterFunc(request.Duration, stop) // A deadline would travel to the server, and fail there.
		defer timer.Stop()
	}

	r := &recorder{QPRecording: api.QPRecording{NIC: nic}, trace: qptrace.NewWriter(trace)}
	tasks, running := errgroup.WithContext(ctx)
	tasks.Go(func() error { return r.run(running, c) })
	tasks.Go(func() error {
		for sleep(running, recordingLease/3) {
			if err := c.renewLease(running, nic); err != nil && running.Err() == nil {
				return err
			}
		}
		return nil
	})

	err = errors.Join(tasks.Wait(), r.trace.Flush())
	return r.QPRecording, err
}

func (c *Client) chooseNIC(ctx context.Context, wanted string) (string, error) {
	own, err := fetcher{c}.Read(ctx, mib.Self, []*yang.Table{yang.TableFor[*yang.QpCacheNic]()})
	if err != nil {
		return "", err
	}

	var nics []string
	for nic := range mib.All[*yang.QpCacheNic](own[0]) {
		if nic.Stale != nil {
			return "", answer.Errorf(api.ErrWrongServer, "%s is no agent; record from the node's agent", c.address)
		}
		nics = append(nics, nic.GetName())
	}

	switch {
	case len(nics) == 0:
		return "", answer.Errorf(api.ErrWrongServer, "%s has no RDMA NIC; record from the agent of a node that has one", c.address)
	case wanted == "" && len(nics) == 1:
		return nics[0], nil
	case !slices.Contains(nics, wanted):
		return "", answer.Errorf(api.ErrInvalid, "give `nic` with one of %s", strings.Join(nics, ", "))
	}
	return wanted, nil
}

func (c *Client) renewLease(ctx context.Context, nic string) error {
	return c.write(ctx, mib.Overwrite.Op(&yang.QpCacheRecording{Nic: &nic, Lease: new(uint32(recordingLease.Seconds()))}))
}

// A recorder turns the chunks that an agent publishes into a trace.
type recorder struct {
	api.QPRecording
	trace *qptrace.Writer

	seen        *mib.Snapshot
	first, last *yang.QpCacheTrace
}

// run returns nil once ctx has ended.
func (r *recorder) run(ctx context.Context, c *Client) error {
	var failure error
	lost := c.follow(ctx, func(m *mirror) (again bool) {
		if s, err := m.read(southbound.Query{Tables: []*yang.Table{yang.TableFor[*yang.QpCacheTrace]()}}); err == nil {
			failure = r.add(s)
		}
		return failure == nil
	})

	if ctx.Err() != nil {
		return failure
	}
	return cmp.Or(failure, lost)
}

// add writes the chunks that are new. Those of the first snapshot are older than the recording.
func (r *recorder) add(s *mib.Snapshot) error {
	delta := mib.Delta{Before: cmp.Or(r.seen, s), After: s}
	r.seen = s

	for _, chunk := range mib.Changes[*yang.QpCacheTrace](delta) {
		if chunk.GetNic() != r.NIC {
			continue
		}
		if r.last != nil && chunk.GetSequence() != r.last.GetSequence()+1 {
			return fmt.Errorf("the trace ends after %d accesses, since the next were lost; shorten the agent's qp-cache.interval", r.Accesses)
		}

		r.first, r.last = cmp.Or(r.first, chunk), chunk
		if err := r.write(chunk); err != nil {
			return err
		}
	}
	return r.trace.Flush()
}

func (r *recorder) write(chunk *yang.QpCacheTrace) error {
	accesses, err := qptrace.Unpack(chunk.Accesses)
	if err != nil {
		return err
	}

	for _, access := range accesses {
		access.Service = text.Clean(access.Service)
		if err := r.trace.Write(int64(chunk.GetTime()-r.first.GetTime()), access); err != nil {
			return err
		}
		r.Accesses++
	}
	return nil
}
