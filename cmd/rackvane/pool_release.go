package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/grant"
	"github.com/rackvane/rackvane/internal/domain/poolgap"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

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
		before, err := c.survey(cmd.Context(), &yang.PoolDemand{}, &yang.PoolEntity{})
		if err != nil {
			return err
		}
		r.existed = r.exists(before)
		if doubt := poolgap.Doubt(before); doubt != nil && !r.existed {
			return fmt.Errorf("nothing was released: no request %s is in view, and %w", r.id, doubt)
		}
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
		if gaps := poolgap.In(s); len(gaps) > 0 {
			outcome.Summary += "; " + gaps[0].Error()
		}
	case len(r.entities) > 0:
		outcome.Summary = fmt.Sprintf("Request %s no longer holds %s", r.id, strings.Join(r.entities, ", "))
	default:
		outcome.Summary = fmt.Sprintf("Request %s is released", r.id)
	}
	return outcome, nil
}
