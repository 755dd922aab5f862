package client

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// claimsInAWrite keeps a write within a server's limits on rows and on bytes.
const claimsInAWrite = 2000

var schedulerTables = []*yang.Table{yang.TableFor[*yang.TopologySchedulerReport](), yang.TableFor[*yang.TopologySchedulerClaim]()}

// Report makes what the server has of a scheduler equal to a report, and writes only
// what differs. It must be repeated within the report's ValidFor, or the rows go stale.
// The user needs the role scheduler.
func (c *Client) Report(ctx context.Context, report api.SchedulerReport) error {
	if report.Name == "" || !yang.ColumnFor[*yang.TopologySchedulerReport]("name").Fits(report.Name) {
		return answer.Errorf(api.ErrInvalid, "`name` %.40q: give the scheduler a name of 1 to 32 bytes", report.Name)
	}

	stored, err := fetcher{c}.Read(ctx, mib.Self, schedulerTables)
	if err != nil {
		return err
	}

	// Claims need their scheduler's row, and are not called current before all are there.
	ops, heading := claimOps(stored[0], report), headingOf(report)
	if mib.Get(stored[0], heading) == nil {
		ops = slices.Insert(ops, 0, mib.Overwrite.Op(heading))
	} else {
		ops = append(ops, mib.Overwrite.Op(heading))
	}

	for some := range slices.Chunk(ops, claimsInAWrite) {
		if err := c.write(ctx, some...); err != nil {
			return err
		}
	}
	return nil
}

// ForgetScheduler removes all that a scheduler has reported to this server.
func (c *Client) ForgetScheduler(ctx context.Context, name string) error {
	stored, err := fetcher{c}.Read(ctx, mib.Self, schedulerTables[:1])
	if err != nil {
		return err
	}

	row := &yang.TopologySchedulerReport{Name: &name}
	if mib.Get(stored[0], row) == nil {
		return answer.Errorf(api.ErrNotFound, "no scheduler named %.40q reports to this server itself; see 'rackvane sync show'", name)
	}
	return c.write(ctx, mib.Remove.Op(row))
}

func headingOf(report api.SchedulerReport) *yang.TopologySchedulerReport {
	var withheld []string
	for _, n := range report.Nodes {
		if n.Action == api.ActionWithheld {
			withheld = append(withheld, n.Name)
		}
	}

	row := &yang.TopologySchedulerReport{Name: &report.Name, Problem: textLeaf(report.Problem)}
	if len(withheld) > 0 {
		row.Withheld = textLeaf(text.Counted(len(withheld), "node") + ": " + hostlist.Compress(withheld))
	}
	if report.ValidFor > 0 {
		row.ValidFor = countLeaf(int((report.ValidFor + time.Second - 1) / time.Second))
	}
	return row
}

// claimOps adds before it removes, so that nothing seems free between two writes.
func claimOps(stored *mib.Snapshot, report api.SchedulerReport) (ops []mib.Op) {
	wanted := map[string]bool{}
	for _, n := range report.Nodes {
		for _, row := range claimsOf(report.Name, n) {
			wanted[row.GetId()] = true
			if old := mib.Get(stored, row); old == nil || !yang.TableOf(row).Equal(old, row) {
				ops = append(ops, mib.Overwrite.Op(row))
			}
		}
	}

	for row := range mib.All[*yang.TopologySchedulerClaim](stored) {
		if row.GetScheduler() == report.Name && !wanted[row.GetId()] {
			ops = append(ops, mib.Remove.Op(&yang.TopologySchedulerClaim{Id: row.Id}))
		}
	}
	return ops
}

// claimsOf returns a node's own row, and one for each job.
func claimsOf(scheduler string, n api.SchedulerNode) []*yang.TopologySchedulerClaim {
	claim := func(job string) *yang.TopologySchedulerClaim {
		return &yang.TopologySchedulerClaim{Id: new(text.Digest(scheduler, n.Name, job)), Scheduler: &scheduler, Name: textLeaf(n.Name), Job: textLeaf(job)}
	}

	own := claim("")
	own.NodeGpus, own.NodeCpus = countLeaf(n.GPUs), countLeaf(n.CPUs)
	own.Drained, own.Reason = &n.Drained, textLeaf(n.Reason)
	own.Action, own.Trouble = brakeActions[n.Action], textLeaf(n.Answers)

	rows := []*yang.TopologySchedulerClaim{own}
	for _, job := range n.Jobs {
		row := claim(job.ID)
		row.Gpus, row.Cpus = countLeaf(job.GPUs), countLeaf(job.CPUs)
		rows = append(rows, row)
	}
	return rows
}

var brakeActions = map[api.Action]yang.BrakeAction{
	api.ActionTakenOut:  yang.BrakeActionTakenOut,
	api.ActionProposed:  yang.BrakeActionProposed,
	api.ActionWithheld:  yang.BrakeActionWithheld,
	api.ActionOverruled: yang.BrakeActionOverruled,
}

func textLeaf(s string) *string { return yang.Optional(text.Truncate(text.Clean(s), yang.MaxText)) }

func countLeaf(n int) *uint32 { return new(uint32(min(max(n, 0), math.MaxInt32))) }
