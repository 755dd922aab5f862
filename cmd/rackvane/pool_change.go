package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/bytesize"
	"github.com/rackvane/rackvane/internal/grant"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A poolChanger is a client whose command writes to the pool and waits for the outcome.
type poolChanger struct {
	*client
	*output
	noWait bool
}

func addPoolChanger(cmd *cobra.Command, required ...string) *poolChanger {
	c := &poolChanger{client: addClient(cmd), output: addOutput(cmd)}
	cmd.Flags().BoolVar(&c.noWait, "no-wait", false, "return once the collector has stored the change")
	for _, name := range required {
		_ = cmd.MarkFlagRequired(name) // Fails only for a flag that does not exist.
	}
	return c
}

func (c *poolChanger) write(ctx context.Context, ops ...mib.Op) error {
	server, err := c.dial()
	if err != nil {
		return err
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	return server.Edit(ctx, mib.Edit{Ops: ops})
}

// A poolOutcome is where a change stands.
type poolOutcome struct {
	Summary  string           `json:"summary"`
	Request  *poolRequestView `json:"request,omitempty"`
	Entities []poolEntityView `json:"entities"`
	done     bool
}

func (o *poolOutcome) tabulate(p *page) {
	if len(o.Entities) > 0 {
		tabulatePoolEntities(p, o.Entities)
		p.linef("")
	}
	p.linef("%s.", o.Summary)
}

// progress is the summary, with the first thing that holds an entity up.
func (o *poolOutcome) progress() string {
	for _, e := range o.Entities {
		if e.Reason != "" {
			return text.Clean(fmt.Sprintf("%s (entity %s: %s)", o.Summary, e.GUID, e.Reason))
		}
	}
	return text.Clean(o.Summary)
}

// await follows the pool, telling of progress, until judge finds the change done.
func (c *poolChanger) await(ctx context.Context, judge func(*mib.Snapshot) (*poolOutcome, error)) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	last, judged := "no answer", error(nil)
	err := c.follow(ctx, tablesOf(&yang.PoolDemand{}, &yang.PoolEntity{}), func(s *mib.Snapshot) error {
		outcome, err := judge(s)
		switch {
		case err != nil:
			judged = err
		case outcome.done || c.noWait:
			judged = cmp.Or(c.print(outcome), errPoolDone)
		case outcome.progress() != last:
			last = outcome.progress()
			fmt.Fprintln(c.cmd.ErrOrStderr(), last)
		}
		return judged
	})
	switch {
	case errors.Is(judged, errPoolDone):
		return nil
	case judged != nil:
		return judged
	}
	return fmt.Errorf("stopped waiting (%w) at: %s; the change stands, and 'rackvane pool list' shows how it goes on", cmp.Or(err, ctx.Err()), last)
}

var errPoolDone = errors.New("done")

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
	c := addPoolChanger(cmd, "host", "kind")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !flags.Changed("id") {
			need.ID = "r-" + strings.ToLower(rand.Text()[:8])
		}
		var badKind, badPolicy, badSize error
		need.Kind, badKind = grant.ParseKind(*kind)
		need.Policy, badPolicy = grant.ParsePolicy(*policy)
		need.MinSize, badSize = bytesize.Parse(*size)
		if err := cmp.Or(badKind, badPolicy, badSize, need.Check()); err != nil {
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

func poolReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release --id ID [--entity GUID]",
		Short: "Take back and wipe a request's entities, or some of them",
		Args:  cobra.NoArgs,
	}
	var r poolRelease
	cmd.Flags().StringVar(&r.id, "id", "", "the request's `ID`")
	cmd.Flags().StringSliceVar(&r.entities, "entity", nil, "release only the entity with this `GUID`; may be repeated")
	cmd.Flags().BoolVar(&r.force, "force", false, "vouch that the host has stopped using them, which ends a quarantine")
	c := addPoolChanger(cmd, "id")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("entity") && len(r.entities) == 0 {
			return errors.New("--entity is empty; give a GUID, or leave it out to release the whole request")
		}
		for i, guid := range r.entities {
			r.entities[i] = strings.ToLower(strings.TrimSpace(guid))
		}
		before, err := c.fetch(cmd.Context(), tablesOf(&yang.PoolDemand{}, &yang.PoolEntity{}))
		if err != nil {
			return err
		}
		r.existed = r.exists(before)
		for _, ops := range r.edits(before) {
			if err := c.write(cmd.Context(), ops...); err != nil {
				return err
			}
		}
		return c.await(cmd.Context(), r.judge)
	}
	return cmd
}

type poolRelease struct {
	id       string
	entities []string // None for the whole request.
	force    bool
	existed  bool
}

func (r *poolRelease) exists(s *mib.Snapshot) bool {
	return findPoolDemand(s, func(d *yang.PoolDemand) bool { return d.GetId() == r.id }) != nil
}

func (r *poolRelease) covers(e *yang.PoolEntity) bool {
	return e.GetRequest() == r.id && (len(r.entities) == 0 || slices.Contains(r.entities, e.GetGuid()))
}

func (r *poolRelease) edits(s *mib.Snapshot) (edits [][]mib.Op) {
	singly := r.entities
	if len(singly) == 0 {
		edits = append(edits, []mib.Op{mib.Remove.Op(&yang.PoolRequest{Id: &r.id})})
		for _, e := range viewPoolEntities(s, func(e *yang.PoolEntity) bool { return r.force && r.covers(e) }) {
			singly = append(singly, e.GUID)
		}
	}
	for guids := range slices.Chunk(singly, 64) {
		var ops []mib.Op
		for _, guid := range guids {
			ops = append(ops, mib.Merge.Op(&yang.PoolRelease{Request: &r.id, Entity: &guid, Force: grant.Leaf(r.force)}))
		}
		edits = append(edits, ops)
	}
	return edits
}

func (r *poolRelease) judge(s *mib.Snapshot) (*poolOutcome, error) {
	left := viewPoolEntities(s, r.covers)
	quarantined := func(e poolEntityView) bool { return e.State == yang.EntityStateQuarantined.String() }
	outcome := &poolOutcome{Entities: left, done: len(left) == 0 && (len(r.entities) > 0 || !r.exists(s))}
	switch {
	case len(left) > 0 && !r.force && !slices.ContainsFunc(left, func(e poolEntityView) bool { return !quarantined(e) }):
		return nil, fmt.Errorf("entity %s is quarantined: %s", left[0].GUID, left[0].Reason)
	case !outcome.done:
		outcome.Summary = fmt.Sprintf("Request %s: %d still to be freed", r.id, len(left))
	case !r.existed:
		outcome.Summary = fmt.Sprintf("There is no request %s, and so nothing to release", r.id)
	case len(r.entities) > 0:
		outcome.Summary = fmt.Sprintf("Request %s no longer holds %s", r.id, strings.Join(r.entities, ", "))
	default:
		outcome.Summary = fmt.Sprintf("Request %s is released", r.id)
	}
	return outcome, nil
}

func poolDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain DEVICE",
		Short: "Keep new grants off a device, given as NAME, NODE/NAME or GUID",
		Args:  cobra.ExactArgs(1),
	}
	evict := cmd.Flags().Bool("evict", false, "also take back and wipe its entities, and meet their requests elsewhere")
	undo := cmd.Flags().Bool("undo", false, "put the device back in use")
	cmd.MarkFlagsMutuallyExclusive("evict", "undo")
	c := addPoolChanger(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		devices, err := c.fetch(cmd.Context(), tablesOf(&yang.PoolDevice{}))
		if err != nil {
			return err
		}
		device, err := findPoolDevice(devices, args[0])
		if err != nil {
			return err
		}
		name, op := device.GetNode()+"/"+device.GetName(), mib.Overwrite.Op(&yang.PoolDrain{Device: device.Guid, Evict: evict})
		if *undo {
			op.Verb = mib.Remove
		}
		if err := c.write(cmd.Context(), op); err != nil {
			return err
		}
		if *undo {
			return c.print(&poolOutcome{Summary: "Device " + name + " is back in use", Entities: []poolEntityView{}})
		}
		return c.await(cmd.Context(), func(s *mib.Snapshot) (*poolOutcome, error) {
			held := viewPoolEntities(s, func(e *yang.PoolEntity) bool { return e.GetDeviceGuid() == device.GetGuid() && e.Request != nil })
			summary := fmt.Sprintf("Device %s gets no new grants, and has %s left", name, counted(len(held), "grant"))
			return &poolOutcome{Summary: summary, Entities: held, done: !*evict || len(held) == 0}, nil
		})
	}
	return cmd
}

func findPoolDevice(s *mib.Snapshot, name string) (*yang.PoolDevice, error) {
	var found []*yang.PoolDevice
	for d := range mib.All[*yang.PoolDevice](s) {
		if name == d.GetName() || name == d.GetNode()+"/"+d.GetName() || strings.EqualFold(name, d.GetGuid()) {
			found = append(found, d)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("unknown device %q; 'rackvane pool list' shows them", name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%d devices are named %q; give NODE/NAME or a GUID, such as %s/%s or %s",
		len(found), name, found[0].GetNode(), found[0].GetName(), found[0].GetGuid())
}
