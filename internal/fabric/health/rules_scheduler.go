package health

import (
	"time"

	"github.com/rackvane/rackvane/yang"
)

// The kinds of this file judge the adapters of schedulers.
var (
	staleScheduler = &Kind{
		Name:        "stale-scheduler",
		Severity:    yang.SeverityWarning,
		When:        "A scheduler's adapter has stopped reporting.",
		Remedy:      "What it last reported still counts as held. See the adapter's log. If it is gone for good, run 'rackvane sync forget'.",
		AwaitsStart: true,
		rules:       []rule{eachRow(silentAdapter).alsoOnController()},
	}
	tooManyUnfit = &Kind{
		Name:     "too-many-unfit",
		Severity: yang.SeverityCritical,
		When:     "Unfit nodes still get jobs, since an adapter has as many out of service as it may.",
		Remedy:   "Look for a common cause. Then take the nodes out by hand, or raise the adapter's --max-out.",
		rules:    []rule{eachRow(withheldNodes).alsoOnController()},
	}
	unsyncedScheduler = &Kind{
		Name:     "unsynced-scheduler",
		Severity: yang.SeverityWarning,
		When:     "An adapter fails to take a node out, to put one back, or to tell its scheduler the topology.",
		Remedy:   "Check the adapter's rights in the scheduler, and see its log.",
		rules:    []rule{eachRow(failingAdapter).alsoOnController()},
	}
)

// aboutScheduler returns nil for a domain's scheduler on a controller, where the domain's own finding shows.
func (w *World) aboutScheduler(row *yang.TopologyScheduler, evidence string) *Finding {
	if row.GetDomain() != w.Domain {
		return nil
	}
	return w.about(w.Controller+"\x00"+row.GetName(), row.GetName(), evidence)
}

func silentAdapter(w *World, row *yang.TopologyScheduler) *Finding {
	if row.StaleSince == nil {
		return nil
	}
	return w.aboutScheduler(row, "its jobs and drains are stale: the adapter last reported at "+timeOf(row.GetStaleSince()).UTC().Format(time.RFC3339))
}

func withheldNodes(w *World, row *yang.TopologyScheduler) *Finding {
	if row.Withheld == nil || row.StaleSince != nil {
		return nil
	}
	return w.aboutScheduler(row, "the limit on draining is reached, and leaves in service "+row.GetWithheld())
}

func failingAdapter(w *World, row *yang.TopologyScheduler) *Finding {
	if row.Problem == nil || row.StaleSince != nil {
		return nil
	}
	return w.aboutScheduler(row, row.GetProblem())
}
