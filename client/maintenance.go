package client

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/portname"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// StartMaintenance mutes the findings of nodes or ports for a time, and keeps placements
// and new grants off the nodes. It returns once the server shows that.
func (c *Client) StartMaintenance(ctx context.Context, request api.MaintenanceStart) (*api.MaintenanceOutcome, error) {
	if request.For <= 0 {
		return nil, answer.Errorf(api.ErrInvalid, "`for` must say how long the maintenance lasts, such as 2h")
	}

	parts, _, err := answer.ReadParts(ctx, fetcher{c}, request.Nodes)
	if err != nil {
		return nil, err
	}

	end := time.Now().Add(request.For).Truncate(time.Second).Add(time.Second)
	until := uint32(min(end.Unix(), math.MaxUint32))

	var ops []mib.Op
	subjects := map[string]bool{}
	for _, part := range parts {
		w := &yang.TopologyMaintenanceWindow{Subject: new(fabric.Subject(part.Node.GetId(), part.Port)), Until: &until}
		if request.Reason != "" {
			w.Reason = new(text.Clean(request.Reason))
		}
		ops, subjects[w.GetSubject()] = append(ops, mib.Overwrite.Op(w)), true
	}
	if err := c.write(ctx, ops...); err != nil {
		return nil, err
	}

	var started []api.Window
	err = c.awaitMaintenance(ctx, func(s *mib.Snapshot) bool {
		started = answer.Windows(s, func(row *yang.TopologyMaintenance) bool {
			return subjects[row.GetSubject()] && row.GetUntil() >= until
		})
		return len(started) >= len(parts) || time.Now().After(end)
	})
	if err != nil {
		return nil, err
	}

	summary := fmt.Sprintf("In maintenance until %s: %s", end.UTC().Format(time.RFC3339), listParts(parts))
	return &api.MaintenanceOutcome{Summary: summary, Windows: started}, nil
}

// EndMaintenance returns once the server no longer shows it. To end one that is over
// is no error, since it may just have ended by itself.
func (c *Client) EndMaintenance(ctx context.Context, request api.MaintenanceEnd) (*api.MaintenanceOutcome, error) {
	parts, before, err := answer.ReadParts(ctx, fetcher{c}, request.Nodes)
	if err != nil {
		return nil, err
	}

	var (
		ops          []mib.Op
		ended, other []fabric.Part
	)
	ending, nodes := map[string]bool{}, map[string]bool{}
	for _, part := range parts {
		nodes[part.Node.GetId()] = true
		row := windowOf(before, part)
		if row == nil {
			other = append(other, part)
			continue
		}

		ended, ending[row.GetId()] = append(ended, part), true
		ops = append(ops, mib.Remove.Op(&yang.TopologyMaintenanceWindow{Subject: row.Subject}))
	}

	isEnding := func(row *yang.TopologyMaintenance) bool { return ending[row.GetId()] }
	if len(ops) > 0 {
		if err := c.write(ctx, ops...); err != nil {
			return nil, err
		}
		if err := c.awaitMaintenance(ctx, func(s *mib.Snapshot) bool { return len(answer.Windows(s, isEnding)) == 0 }); err != nil {
			return nil, err
		}
	}

	left := answer.Windows(before, func(row *yang.TopologyMaintenance) bool { return nodes[row.GetNode()] && !isEnding(row) })
	return &api.MaintenanceOutcome{Summary: endSummary(ended, other, left), Windows: answer.Windows(before, isEnding)}, nil
}

// windowOf returns a part's own row, or nil. Only a port that has a cable is sure to be
// spelled as there.
func windowOf(s *mib.Snapshot, part fabric.Part) *yang.TopologyMaintenance {
	port := part.Port
	if part.CheckCabled() != nil {
		ports := map[string][]string{}
		for row := range mib.All[*yang.TopologyMaintenance](s) {
			if row.GetNode() == part.Node.GetId() && row.Port != nil {
				ports[row.GetPort()] = nil
			}
		}
		if name, found := portname.Find(ports, port); found {
			port = name
		}
	}
	return mib.Get(s, &yang.TopologyMaintenance{Id: new(fabric.MaintenanceID(part.Node.GetId(), port))})
}

func endSummary(ended, other []fabric.Part, left []api.Window) string {
	var sentences, still []string
	if len(ended) > 0 {
		sentences = append(sentences, "Maintenance has ended: "+listParts(ended))
	}
	if len(other) > 0 {
		sentences = append(sentences, "No maintenance to end: "+listParts(other))
	}

	for _, w := range left {
		still = append(still, fabric.Subject(w.Name, w.Port))
	}
	if len(still) > 0 {
		sentences = append(sentences, "Still in maintenance: "+hostlist.Compress(still))
	}
	return strings.Join(sentences, ". ")
}

func listParts(parts []fabric.Part) string {
	var subjects []string
	for _, part := range parts {
		subjects = append(subjects, part.String())
	}
	return hostlist.Compress(subjects)
}

func (c *Client) awaitMaintenance(ctx context.Context, shows func(*mib.Snapshot) bool) error {
	return c.awaitShown(ctx, yang.TableFor[*yang.TopologyMaintenance](), "maintenance list", shows)
}
