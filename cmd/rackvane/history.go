package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rackvane/rackvane/internal/domain/lldpid"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func init() { register("", historyCommand) }

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history",
		Short:   "Show the latest changes to nodes, links and grants, and what flaps",
		Example: "  rackvane history --since 2h --node gpu01",
		Args:    cobra.NoArgs,
	}
	v := addViewer(cmd)
	var filter historyFilter
	cmd.Flags().Var(&filter.since, "since", "leave out earlier changes: an age such as 90m or 7d, or 2026-12-24 [15:04]")
	cmd.Flags().Var(&filter.until, "until", "leave out later changes")
	cmd.Flags().StringVar(&filter.node, "node", "", "keep only what concerns the node of this `name` or chassis ID")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return v.show(cmd.Context(), tablesOf(&yang.TopologyTotals{}, &yang.TopologyChange{}), func(s *mib.Snapshot) (result, error) {
			return viewHistory(s, filter), needTopology(s)
		})
	}
	return cmd
}

// A period is a flag that takes an age or a time, which is local unless it has a
// zone. A date stands for its whole day, and a time without seconds for its minute.
type period struct{ first, last time.Time }

func (*period) String() string { return "" }
func (*period) Type() string   { return "time" }

func (p *period) Set(given string) error {
	if age, ok := parseAge(given); ok {
		p.first = time.Now().Add(-age)
		p.last = p.first
		return nil
	}
	const toTheMinute = "2006-01-02 15:04"
	spelled := strings.Replace(strings.ToUpper(given), "T", " ", 1)
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime, toTheMinute, time.DateOnly} {
		at, err := time.ParseInLocation(layout, spelled, time.Local)
		if err != nil {
			continue
		}
		switch p.first, p.last = at, at; layout {
		case toTheMinute:
			p.last = at.Add(time.Minute - time.Second)
		case time.DateOnly:
			p.last = at.AddDate(0, 0, 1).Add(-time.Second)
		}
		return nil
	}
	return errors.New("give an age such as 90m or 7d, or a time such as 2026-12-24 or '2026-12-24 15:04'")
}

func parseAge(given string) (time.Duration, bool) {
	if number, inDays := strings.CutSuffix(given, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err == nil
	}
	age, err := time.ParseDuration(given)
	return age.Abs(), err == nil
}

type historyFilter struct {
	since, until period
	node         string
}

func (f historyFilter) keeps(c *yang.TopologyChange) bool {
	if at := int64(c.GetTime()); at < f.since.first.Unix() || (!f.until.last.IsZero() && at > f.until.last.Unix()) {
		return false
	}
	id, isMAC := lldpid.MAC(f.node)
	if !isMAC {
		id = f.node
	}
	return f.node == "" || id == c.GetNode() || id == c.GetPeer() ||
		names.Same(f.node, c.GetNodeName()) || names.Same(f.node, c.GetPeerName())
}

type historyView struct {
	Changes []changeView `json:"changes"`
	Flaps   []flapView   `json:"flaps"`
}

type changeView struct {
	Sequence uint32    `json:"sequence"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Event    string    `json:"event"`
	ID       string    `json:"id"`
	Subject  string    `json:"subject"`
	Detail   string    `json:"detail"`
}

type flapView struct {
	Kind    string    `json:"kind"`
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last"`
}

func viewHistory(s *mib.Snapshot, filter historyFilter) historyView {
	view := historyView{Changes: []changeView{}, Flaps: []flapView{}}
	flaps := map[[2]string]flapView{}
	for row := range mib.All[*yang.TopologyChange](s) {
		if !filter.keeps(row) {
			continue
		}
		c := changeView{
			row.GetSequence(), time.Unix(int64(row.GetTime()), 0), row.Kind.String(), row.Event.String(),
			row.GetId(), row.GetSubject(), row.GetDetail(),
		}
		view.Changes = append(view.Changes, c)
		if key := [2]string{c.Kind, c.ID}; row.GetFlap() {
			flaps[key] = flapView{c.Kind, c.ID, c.Subject, flaps[key].Count + 1, c.Time}
		}
	}
	for _, flap := range flaps {
		view.Flaps = append(view.Flaps, flap)
	}
	slices.SortFunc(view.Flaps, func(a, b flapView) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Subject, b.Subject)) })
	return view
}

func (v historyView) tabulate(p *page) {
	p.row("TIME", "KIND", "EVENT", "SUBJECT", "DETAIL")
	for _, c := range v.Changes {
		p.row(c.Time.Format(time.DateTime), c.Kind, c.Event, c.Subject, c.Detail)
	}
	if len(v.Flaps) > 0 {
		p.linef("")
		p.row("FLAPS", "KIND", "SUBJECT", "LAST")
	}
	for _, flap := range v.Flaps {
		p.row(flap.Count, flap.Kind, flap.Subject, flap.Last.Format(time.DateTime))
	}
}
