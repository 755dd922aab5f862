package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func poolAllocateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "allocate --id ID --host NAME --kind KIND --count N",
		Short: "Give a host entities, all or none",
		Args:  cobra.NoArgs,
	}
	var need grant.Need
	flags := cmd.Flags()
	flags.StringVar(&need.ID, "id", "", "names the request, so that repeating it is safe; the default is a new `name`")
	host := flags.String("host", "", "the host's `name` or GUID")
	kind := flags.String("kind", "", "ai, memory, storage or network")
	flags.IntVar(&need.Count, "count", 1, "how many entities")
	size := flags.String("min-size", "", "the least `size` of each, such as 16GiB")
	flags.StringVar(&need.Model, "model", "", "the `model` of each")
	policy := flags.String("policy", "", "nearest, pack or spread; the default is the collector's")
	flags.DurationVar(&need.Lease, "lease", 0, "take the entities back after this long")
	flags.BoolVar(&need.Repeat, "repeat", false, "queue again after each lease")
	flags.BoolVar(&need.Queue, "queue", false, "wait in line if the request cannot be met now")
	flags.BoolVar(&need.ReplaceOnFault, "replace-on-fault", false, "let a fault wipe and replace a memory or storage entity, as for scratch space")
	c := addPoolChanger(cmd, "host", "kind")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("id") {
			need.ID = "r-" + strings.ToLower(rand.Text()[:8])
		}
		var badKind, badPolicy, badSize error
		need.Kind, badKind = grant.ParseKind(*kind)
		need.Policy, badPolicy = grant.ParsePolicy(*policy)
		need.MinSize, badSize = grant.ParseSize(*size)
		if err := cmp.Or(badKind, badPolicy, badSize, need.Check()); err != nil {
			return err
		}
		if _, err := c.survey(cmd.Context()); err != nil {
			return err
		}
		if err := c.write(cmd.Context(), mib.Overwrite.Op(need.Row(*host))); err != nil {
			return err
		}
		return c.await(cmd.Context(), judgeAllocation(need.ID, *host))
	}
	return cmd
}

func judgeAllocation(id, host string) func(*mib.Snapshot) (*poolOutcome, error) {
	seen := false // A controller shows a request a moment after it has passed it on.
	return func(s *mib.Snapshot) (*poolOutcome, error) {
		d := findPoolDemand(s, func(d *yang.PoolDemand) bool {
			return d.GetId() == id && (d.GetHost() == host || d.GetHostGuid() == host) && d.State != yang.DemandStateReleasing
		})
		switch {
		case d == nil && seen:
			return nil, fmt.Errorf("request %s was released before it was met", id)
		case d == nil:
			return &poolOutcome{Summary: "Request " + id + " is stored", Entities: []poolEntityView{}}, nil
		case d.State == yang.DemandStateExpired:
			return nil, fmt.Errorf("the lease of request %s has ended; release it, or use another ID", id)
		}
		seen = true
		held := func(e *yang.PoolEntity) bool { return e.GetRequest() == id && e.GetHostGuid() == d.GetHostGuid() }
		active := len(viewPoolEntities(s, func(e *yang.PoolEntity) bool { return held(e) && e.State == yang.EntityStateActive }))
		outcome := &poolOutcome{
			Summary: fmt.Sprintf("Request %s: %d of %d active on %s", id, active, d.GetWanted(), d.GetHost()),
			Request: new(viewPoolRequest(d)), Entities: viewPoolEntities(s, held),
			done: d.State == yang.DemandStateActive && active == int(d.GetWanted()),
		}
		if d.State == yang.DemandStateWaiting {
			outcome.Summary = fmt.Sprintf("Request %s is queued: %s", id, d.GetReason())
		}
		return outcome, nil
	}
}

func findPoolDemand(s *mib.Snapshot, matches func(*yang.PoolDemand) bool) *yang.PoolDemand {
	for d := range mib.All[*yang.PoolDemand](s) {
		if matches(d) {
			return d
		}
	}
	return nil
}
