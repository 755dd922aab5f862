package dashboard

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric/health"
)

// eachKind limits the rows of one kind of trouble, so that a flood of it hides no other.
const eachKind = 6

// findingWords has the badge of each kind of finding whose own name would not do.
var findingWords = map[string]string{
	health.FailedTarget:  "silent",
	health.OverThreshold: "QP cache",
	health.PoolStalled:   "pool stalled",
}

// attention lists what an operator should look at, the gravest first: the findings of
// 'check health', and what only the page shows.
func (r reader) attention() *section {
	all := &section{Title: "Needs attention", Empty: "Nothing: no faults, and every target answers."}
	health, err := r.health()
	if err != nil {
		all.Empty = "Not known: there is no topology yet."
		return all
	}

	kinds := slices.Concat(
		r.findings(health, api.StatusCritical, bad),
		[]*section{r.lostCables(), r.gaps()},
		r.findings(health, api.StatusWarning, doubtful),
		[]*section{r.troubledEntities()},
	)
	for _, kind := range kinds {
		all.Rows = append(all.Rows, kind.Rows...)
		all.more += kind.more
	}

	all.Note = when(all.more > 0, "Search for “fault”, “stale” or “gap” to list those nodes.")
	return all
}

// findings returns a list for each kind that earns a status.
func (r reader) findings(checked *api.CheckHealthAnswer, earns api.Status, class string) (kinds []*section) {
	for _, kind := range health.Catalogue {
		s := &section{limit: eachKind}
		for _, f := range checked.Findings {
			if f.Kind == kind.Name && f.Severity == earns {
				s.add(cell{Text: cmp.Or(findingWords[f.Kind], f.Kind), Class: class}, r.findingCell(f))
			}
		}
		kinds = append(kinds, s)
	}
	return kinds
}

func (r reader) findingCell(f api.Finding) cell {
	subject := cell{Text: f.Subject, Href: r.nodeCell(f.Node, "").Href, Below: f.Reason}
	if f.Kind == health.PoolStalled {
		subject.Href = query{tab: poolTab}.address()
	}
	return subject
}

func (r reader) lostCables() *section {
	s := &section{limit: eachKind}
	for _, c := range r.lost {
		s.add(cell{Text: "cable lost", Class: bad}, r.subjectCell(c))
	}
	return s
}

func (r reader) gaps() *section {
	s := &section{limit: eachKind}
	for _, n := range r.scene.Nodes {
		if leaves := r.scene.Gaps(n); leaves != nil {
			s.add(cell{Text: "gap", Class: doubtful}, r.nodeCell(n.GetId(), "").above("no cable to "+labels(leaves)))
		}
	}
	return s
}

func (r reader) troubledEntities() *section {
	s := &section{limit: eachKind}
	for _, e := range r.pool().Entities {
		if isTroubled(e) {
			s.add(cell{Text: "pool", Class: doubtful}, cell{Text: entityName(e), Href: query{tab: poolTab}.address(), Below: join(e.State, troubleOf(e))})
		}
	}
	return s
}
