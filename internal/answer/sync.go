package answer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func syncShow(src source, q api.SyncShow) (*api.SyncAnswer, error) {
	s, err := src.readTopology(assignmentTables, tablesOf(&yang.TopologyScheduler{}), fitnessTables)
	if err != nil {
		return nil, err
	}

	shown, judge := &api.SyncAnswer{Schedulers: []api.Scheduler{}}, newFitnessJudge(s)
	for row := range mib.All[*yang.TopologyScheduler](s) {
		if q.Scheduler != "" && q.Scheduler != row.GetName() {
			continue
		}

		scheduler := api.Scheduler{Name: row.GetName(), Domain: row.GetDomain(), Problem: row.GetProblem(), Nodes: nodesOfScheduler(s, row, judge)}
		if row.StaleSince != nil {
			scheduler.Stale, scheduler.StaleSince = true, time.Unix(int64(row.GetStaleSince()), 0).UTC()
		}
		shown.Schedulers = append(shown.Schedulers, scheduler)
	}

	slices.SortFunc(shown.Schedulers, func(a, b api.Scheduler) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Domain, b.Domain))
	})
	return shown, nil
}

func nodesOfScheduler(s *mib.Snapshot, scheduler *yang.TopologyScheduler, judge *fitnessJudge) []api.JudgedNode {
	byName := map[string]*api.JudgedNode{}
	for row := range mib.All[*yang.TopologyAssignment](s) {
		if row.GetScheduler() != scheduler.GetName() || row.GetDomain() != scheduler.GetDomain() {
			continue
		}

		n := byName[row.GetName()]
		if n == nil {
			n = &api.JudgedNode{SchedulerNode: api.SchedulerNode{Name: row.GetName(), Jobs: []api.Job{}}, ID: row.GetNode()}
			n.Fitness, n.Trouble = judge.fitness(n.ID)
			byName[n.Name] = n
		}

		if row.Job != nil {
			n.Jobs = append(n.Jobs, api.Job{ID: row.GetJob(), GPUs: int(row.GetGpus()), CPUs: int(row.GetCpus())})
		} else {
			n.GPUs, n.CPUs = int(row.GetNodeGpus()), int(row.GetNodeCpus())
			n.Drained, n.Reason = row.GetDrained(), row.GetReason()
			n.Action, n.Answers = api.Action(wordOf(row.Action)), row.GetTrouble()
		}
	}

	return each(slices.SortedFunc(maps.Keys(byName), text.CompareNatural), func(name string) api.JudgedNode {
		n := byName[name]
		slices.SortFunc(n.Jobs, func(a, b api.Job) int { return text.CompareNatural(a.ID, b.ID) })
		return *n
	})
}
