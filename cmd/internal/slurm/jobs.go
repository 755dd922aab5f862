package slurm

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/internal/text/pattern"
)

// unlisted stands for the jobs that hold something on a node and that squeue does not show.
const unlisted = "unlisted"

var (
	jobHeading = pattern.New(`^JobId=(\d+) `)
	jobDetail  = pattern.New(`^ +Nodes=(\S+) CPU_IDs=(\S*) Mem=\d+ GRES=(\S*)`)
)

// readJobs returns the jobs of each node, by its name.
//
// Only scontrol says what a job holds on each node, but it prints that among names and
// comments that users choose. So which jobs are where is squeue's word, what is held in
// all is sinfo's, and scontrol only divides that.
func readJobs(ctx context.Context) (map[string][]api.Job, error) {
	queue, err := run(ctx, "squeue", "--all", "--noheader", "--states=CONFIGURING,RUNNING,SUSPENDED,STOPPED", "--format=%A %N")
	if err != nil || strings.TrimSpace(queue) == "" {
		return nil, err
	}

	details, err := run(ctx, "scontrol", "--all", "--details", "show", "job")
	if err != nil {
		return nil, err
	}
	return parseJobs(queue, details)
}

func parseJobs(queue, details string) (map[string][]api.Job, error) {
	jobs, held := map[string][]api.Job{}, parseDetails(details)
	for line := range strings.Lines(queue) {
		id, list, _ := strings.Cut(strings.TrimSpace(line), " ")
		if list == "" {
			continue
		}

		nodes, err := hostlist.Expand(list)
		if err != nil {
			return nil, fmt.Errorf("squeue: the nodes of job %.20q: %w", id, err)
		}
		for _, name := range nodes {
			job := held[jobOnNode{job: id, node: name}]
			job.ID = id
			jobs[name] = append(jobs[name], job)
		}
	}
	return jobs, nil
}

type jobOnNode struct{ job, node string }

func parseDetails(details string) map[jobOnNode]api.Job {
	var id string
	held := map[jobOnNode]api.Job{}
	for line := range strings.Lines(details) {
		if heading := jobHeading.FindStringSubmatch(line); heading != nil {
			id = heading[1]
		}

		if detail := jobDetail.FindStringSubmatch(line); detail != nil {
			nodes, _ := hostlist.Expand(detail[1]) // What is no list is a user's text.
			for _, name := range nodes {
				held[jobOnNode{job: id, node: name}] = api.Job{GPUs: countGPUs(detail[3]), CPUs: countIndexes(detail[2])}
			}
		}
	}
	return held
}

// countIndexes counts those of a list such as 0-3,8.
func countIndexes(list string) (n int) {
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}

		first, noFirst := strconv.ParseUint(from, 10, 16)
		last, noLast := strconv.ParseUint(to, 10, 16)
		if noFirst == nil && noLast == nil && first <= last {
			n += int(last-first) + 1
		}
	}
	return n
}

// share returns a node's jobs, with exactly what sinfo says is held there.
func (n node) share(jobs []api.Job) []api.Job {
	slices.SortFunc(jobs, func(a, b api.Job) int { return text.CompareNatural(a.ID, b.ID) })

	rest := api.Job{ID: unlisted, GPUs: n.gpus, CPUs: n.cpus}
	for i := range jobs {
		job := &jobs[i]
		job.GPUs, job.CPUs = min(job.GPUs, rest.GPUs), min(job.CPUs, rest.CPUs)
		rest.GPUs, rest.CPUs = rest.GPUs-job.GPUs, rest.CPUs-job.CPUs
	}

	if rest.GPUs > 0 || rest.CPUs > 0 {
		return append(jobs, rest)
	}
	return jobs
}
