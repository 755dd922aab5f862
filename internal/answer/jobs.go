package answer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/placement"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// assignmentTables are those that the functions of this file read.
var assignmentTables = tablesOf(&yang.TopologyAssignment{})

// nodesOfJob returns, from assignmentTables, the IDs of a job's nodes, and the scheduler's
// names for those of them that the fabric does not know.
func nodesOfJob(s *mib.Snapshot, job string) (ids, unknown []string, err error) {
	var first *yang.TopologyAssignment
	for row := range mib.All[*yang.TopologyAssignment](s) {
		if row.Job == nil || row.GetJob() != job {
			continue
		}

		first = cmp.Or(first, row)
		switch {
		case row.GetScheduler() != first.GetScheduler() || row.GetDomain() != first.GetDomain():
			return nil, nil, Errorf(api.ErrAmbiguous, "several schedulers have a job %.64q; name its nodes, which 'rackvane sync show' lists", job)
		case row.Node == nil:
			unknown = append(unknown, row.GetName())
		default:
			ids = append(ids, row.GetNode())
		}
	}

	if first == nil {
		return nil, nil, Errorf(api.ErrNotFound, "no scheduler reports a running job %.64q; see 'rackvane sync show', or name the nodes of one that has ended", job)
	}
	return ids, unknown, nil
}

// hitJobs returns the jobs on some nodes, those that lose one first. The jobs of a machine
// suffer with the node that stands for it.
func hitJobs(s *mib.Snapshot, known *fabric.Fabric, lost, degraded []*fabric.Node) []api.HitJob {
	if s.Len(yang.TableFor[*yang.TopologyAssignment]()) == 0 {
		return []api.HitJob{}
	}

	isLost := make(map[string]bool, len(lost)+len(degraded))
	for _, n := range degraded {
		isLost[n.GetId()] = false
	}
	for _, n := range lost {
		isLost[n.GetId()] = true
	}

	jobs := map[[3]string]api.HitJob{}
	for row := range mib.All[*yang.TopologyAssignment](s) {
		if row.Job == nil || row.Node == nil {
			continue
		}

		loses, isHit := isLost[row.GetNode()]
		if n := known.Node(row.GetNode()); !isHit && n != nil && n.IsOnMap() {
			loses, isHit = isLost[n.GetMemberOf()]
		}
		if !isHit {
			continue
		}

		key := [3]string{row.GetDomain(), row.GetScheduler(), row.GetJob()}
		job := jobs[key]
		job.Scheduler, job.ID, job.Stale = row.GetScheduler(), row.GetJob(), row.GetStale()
		if loses {
			job.Lost = append(job.Lost, row.GetName())
		} else {
			job.Degraded = append(job.Degraded, row.GetName())
		}
		jobs[key] = job
	}

	hit := each(slices.SortedFunc(maps.Keys(jobs), func(a, b [3]string) int { return slices.CompareFunc(a[:], b[:], text.CompareNatural) }),
		func(key [3]string) api.HitJob {
			job := jobs[key]
			job.Lost, job.Degraded = inNaturalOrder(job.Lost), inNaturalOrder(job.Degraded)
			return job
		})
	slices.SortStableFunc(hit, func(a, b api.HitJob) int { return min(len(b.Lost), 1) - min(len(a.Lost), 1) })
	return hit
}

// inNaturalOrder never returns nil.
func inNaturalOrder(names []string) []string {
	names = append([]string{}, names...)
	slices.SortFunc(names, text.CompareNatural)
	return names
}

// holdings are what a placement needs to know of the schedulers. What they hold has
// already left the nodes' free capacity.
type holdings struct {
	listed map[string]placement.Listing // By the nodes' IDs.

	gpus    uint64
	drained int
	stale   bool
}

func readHoldings(s *mib.Snapshot) holdings {
	most := min(s.Len(yang.TableFor[*yang.TopologyAssignment]()), s.Len(yang.TableFor[*yang.TopologyNode]()))
	h := holdings{listed: make(map[string]placement.Listing, most)}
	for row := range mib.All[*yang.TopologyAssignment](s) {
		if row.Node == nil {
			continue
		}

		listing := h.listed[row.GetNode()]
		if row.GetDrained() && !listing.Drained {
			h.drained++
		}
		h.listed[row.GetNode()] = listedWith(listing, row)
		h.gpus, h.stale = h.gpus+uint64(row.GetGpus()), h.stale || row.GetStale()
	}
	return h
}

// listedWith adds a row to a node's listing. Two schedulers may tell of the same devices.
func listedWith(l placement.Listing, row *yang.TopologyAssignment) placement.Listing {
	l.Has[placement.GPUs] = max(l.Has[placement.GPUs], int(row.GetNodeGpus()))
	l.Has[placement.CPUs] = max(l.Has[placement.CPUs], int(row.GetNodeCpus()))
	l.Has[placement.Nodes] = 1

	l.Held[placement.GPUs] += int(row.GetGpus())
	l.Held[placement.CPUs] += int(row.GetCpus())
	l.Name, l.Occupied = row.GetName(), l.Occupied || row.Job != nil
	l.Drained, l.Stale = l.Drained || row.GetDrained(), l.Stale || row.GetStale()
	return l
}

// shortage returns what to add to a refusal.
func (h holdings) shortage() string {
	var phrases []string
	if h.gpus > 0 {
		phrases = append(phrases, "; jobs hold "+text.Counted(h.gpus, "GPU"))
	}
	if h.drained > 0 {
		phrases = append(phrases, "; drained: "+text.Counted(h.drained, "node"))
	}
	if h.stale {
		phrases = append(phrases, "; what a scheduler holds is stale")
	}
	return strings.Join(phrases, "")
}

// caveat returns a further sentence for a placement that may no longer be free.
func (h holdings) caveat() string {
	if !h.stale {
		return ""
	}
	return " What a scheduler holds is stale, so it may have given these away."
}
