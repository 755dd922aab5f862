package answer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func history(src source, q api.History) (*api.HistoryAnswer, error) {
	if !q.Until.IsZero() && q.Until.Unix() < q.Since.Unix() {
		return nil, Errorf(api.ErrInvalid, "`until` is earlier than `since`; swap them")
	}

	tables := tablesOf(&yang.TopologyChange{})
	if q.Node != "" {
		tables = append(tables, yang.TableFor[*yang.TopologyNode]())
	}
	s, err := src.readTopology(tables)
	if err != nil {
		return nil, err
	}

	changes, err := Changes(s, q)
	if err != nil {
		return nil, err
	}
	return &api.HistoryAnswer{Changes: each(changes, changeOf), Flaps: flapsIn(changes)}, nil
}

// Changes returns the rows of the log that a question selects, the oldest first.
func Changes(s *mib.Snapshot, q api.History) ([]*yang.TopologyChange, error) {
	changes := slices.Collect(mib.All[*yang.TopologyChange](s))
	if q.Node != "" {
		chosen, err := chooseNodes(s, q.Node)
		if err != nil {
			return nil, nameError(err)
		}
		changes = slices.DeleteFunc(changes, func(c *yang.TopologyChange) bool { return !chosen.concerns(c) })
	}

	return slices.DeleteFunc(changes, func(c *yang.TopologyChange) bool {
		at := int64(c.GetTime())
		return at < q.Since.Unix() || (!q.Until.IsZero() && at > q.Until.Unix())
	}), nil
}

func changeOf(row *yang.TopologyChange) api.Change {
	return api.Change{
		Sequence: row.GetSequence(),
		Time:     timeOf(row.Time),
		Kind:     wordOf(row.Kind),
		Event:    wordOf(row.Event),
		ID:       row.GetId(),
		Subject:  row.GetSubject(),
		Detail:   row.GetDetail(),
	}
}

func flapsIn(changes []*yang.TopologyChange) []api.Flap {
	type subject struct{ kind, id string }
	bySubject := map[subject]api.Flap{}
	for _, row := range changes {
		if !row.GetFlap() {
			continue
		}
		c := changeOf(row)
		key := subject{kind: c.Kind, id: c.ID}
		bySubject[key] = api.Flap{Kind: c.Kind, ID: c.ID, Subject: c.Subject, Count: bySubject[key].Count + 1, Last: c.Time}
	}

	flaps := slices.AppendSeq([]api.Flap{}, maps.Values(bySubject))
	slices.SortFunc(flaps, func(a, b api.Flap) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Kind, b.Kind))
	})
	return flaps
}
