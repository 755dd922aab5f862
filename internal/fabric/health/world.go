package health

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A Server is the collector or the controller that judges.
type Server struct {
	// Domain is a collector's. Controller is a controller's ID, and empty on a collector.
	Domain, Controller string
	// Poll is the time between two readings of a target that is polled.
	Poll time.Duration
}

func (s Server) role() yang.Roles {
	if s.Controller != "" {
		return yang.Controller
	}
	return yang.Collector
}

// A World is a server's tables as the rules read them. A change costs what lies
// beside it, whatever the size of the fabric. It is for one goroutine.
type World struct {
	Server
	rules    map[scope][]boundRule
	standing Standing

	own       *mib.Snapshot
	targets   map[string]*Target
	nodes     map[string]*Node
	cables    map[string]*Cable
	cohorts   map[cohortKey]*cohort
	directory names.Index[*Node]
	unread    set[*Target]
	failed    set[*Target]
	byChassis map[string][]*Target
	muted     map[Site]int

	// inspected has the findings of the last inspection. It is nil until the start is over.
	inspected map[inspected]*Finding

	due     agenda
	touched set[Site]
}

// Standing are the findings that have been made. They change only by what Judge yields.
type Standing interface {
	// AnyWithin reports whether any is within a site.
	AnyWithin(Site) bool
	// Concerning yields the subjects of those that are.
	Concerning(Site) iter.Seq[Subject]
}

// A Subject is what one run of the rules judges. It can be the key of a map.
type Subject interface {
	judge(*World) []*Finding
}

// The subjects, beside targets, nodes and cables.
type (
	server struct{}
	// A rowAt is a row of a target's tree or, with no target, of the server's own.
	rowAt struct {
		target *Target
		table  *yang.Table
		key    mib.Key
	}
	// An inspected is the ID of a finding of the last inspection.
	inspected string
)

// A told is a row with the target that told it.
type told struct {
	target *Target
	row    yang.Row
}

type set[T comparable] map[T]struct{}

func (s set[T]) add(member T) { s[member] = struct{}{} }

func (s set[T]) keepIf(member T, belongs bool) {
	if belongs {
		s.add(member)
	} else {
		delete(s, member)
	}
}

// NewWorld returns the world of a server that has no tables yet.
func NewWorld(s Server, standing Standing) *World {
	return &World{
		Server:    s,
		rules:     rulesOf(s.role()),
		standing:  standing,
		targets:   map[string]*Target{},
		nodes:     map[string]*Node{},
		cables:    map[string]*Cable{},
		cohorts:   map[cohortKey]*cohort{},
		unread:    set[*Target]{},
		failed:    set[*Target]{},
		byChassis: map[string][]*Target{},
		muted:     map[Site]int{},
		due:       newAgenda(),
		touched:   set[Site]{},
	}
}

// Inspected takes the findings of an inspection in place of the last one's. The first
// call ends the start.
func (w *World) Inspected(findings []*Finding) {
	if w.inspected == nil {
		w.touch(startSite)
	}

	last := w.inspected
	w.inspected = make(map[inspected]*Finding, len(findings))
	for _, f := range findings {
		w.inspected[inspected(f.ID)] = f
	}

	// An area that was not due has handed in the very same findings.
	for _, findings := range []map[inspected]*Finding{last, w.inspected} {
		for id := range findings {
			if last[id] != w.inspected[id] {
				w.due.add(id)
			}
		}
	}
}

// touch has the findings within a site judged again, since what they say and whether
// they are muted depends on what is there.
func (w *World) touch(site Site) {
	if w.standing.AnyWithin(site) {
		w.touched.add(site)
	}
}

// Judge yields each subject that the changes since the last call bear on, with all
// of its findings.
func (w *World) Judge() iter.Seq2[Subject, []*Finding] {
	w.due.add(server{})
	w.regroup()
	w.spreadLoss()
	for site := range w.touched {
		for subject := range w.standing.Concerning(site) {
			w.due.add(subject)
		}
	}

	due := w.due.take()
	w.touched = set[Site]{} // A map that was once large stays slow to range over.

	return func(yield func(Subject, []*Finding) bool) {
		for _, subject := range due {
			findings := subject.judge(w)
			for _, f := range findings {
				w.complete(f)
			}
			if !yield(subject, findings) {
				return
			}
		}
	}
}

func (w *World) run(in scope, subject any) (findings []*Finding) {
	for _, r := range w.rules[in] {
		f := r.judge(w, subject)
		if f == nil {
			continue
		}

		f.of(r).Controller = w.Controller
		if r.kind.AwaitsStart && w.inspected == nil {
			f.Void, f.Within = true, append(f.Within, startSite)
		}
		findings = append(findings, f)
	}
	return findings
}

func (s server) judge(w *World) []*Finding { return w.run(scope{sort: ofServer}, s) }

func (t *Target) judge(w *World) []*Finding {
	if t.row == nil {
		return nil
	}
	return w.run(scope{sort: ofTarget}, t)
}

func (n *Node) judge(w *World) []*Finding {
	if n.row == nil {
		return nil
	}
	return w.run(scope{sort: ofNode}, n)
}

func (c *Cable) judge(w *World) []*Finding {
	if !c.exists() {
		return nil
	}
	return w.run(scope{sort: ofCable}, c)
}

func (at rowAt) judge(w *World) []*Finding {
	tree := w.own
	if at.target != nil {
		tree = at.target.tree
	}

	switch row := tree.Row(at.table, at.key); {
	case row == nil:
	case at.target == nil:
		return w.run(scope{sort: ofOwnRow, table: at.table}, row)
	case at.target.row != nil && slices.Contains(relayedTables, at.table):
		return []*Finding{w.relay(at.target, row.(Row))}
	case at.target.answers():
		return w.run(scope{sort: ofToldRow, table: at.table}, told{target: at.target, row: row})
	}
	return nil
}

func (id inspected) judge(w *World) []*Finding {
	if w.inspected[id] == nil {
		return nil
	}

	f := *w.inspected[id]
	f.Within, f.Controller = slices.Clone(f.Within), w.Controller
	return []*Finding{&f}
}

// complete gives a finding what follows from its ends.
func (w *World) complete(f *Finding) {
	for _, end := range []*End{&f.Near, &f.Far} {
		if end.Node == "" && end.Name != "" {
			f.Within = append(f.Within, nameSite(names.Stem(end.Name)))
			if found := w.directory.Matches(end.Name); len(found) == 1 {
				end.Node = found[0].id
			}
		}
		if end.Node == "" {
			continue
		}

		f.Within = append(f.Within, nodeSite(end.Node))
		if end.Port != "" {
			f.Within = append(f.Within, end.site())
		}
		f.Muted = f.Muted || w.muted[nodeSite(end.Node)] > 0 || w.muted[end.site()] > 0

		if n := w.nodes[end.Node]; n != nil && n.row != nil {
			end.Name = n.row.GetName()
			if f.Domain == "" {
				f.Domain = n.row.GetDomain()
			}
			f.Within = append(f.Within, w.silentDomains(n)...)
		}
	}

	if f.Domain == "" {
		f.Domain = w.Domain
	}
}

// sortedTargets returns a set's targets by address.
func sortedTargets(targets set[*Target]) []*Target {
	return slices.SortedFunc(maps.Keys(targets), compareTargets)
}
