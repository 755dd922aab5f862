package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/answer"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/drawing"
	"github.com/rackvane/rackvane/internal/text"
)

const (
	findingsAPage = 100
	// The side panel shows few of a kind, so that a flood of one hides no other.
	findingsInBrief, ofAKindInBrief = 8, 3
)

const muted = "muted"

// A finding is an entry of a list of them.
type finding struct {
	Grade, Subject, Since cell
	Kind, Reason, Remedy  string
	Simulated             bool
	// Cause is the finding that explains this one, and Effects those that it explains.
	Cause, Effects cell
}

// gradeOf returns a finding's severity, unless it is muted.
func gradeOf(f api.Finding) string { return cmp.Or(when(f.Muted, muted), string(f.Severity)) }

func classOf(grade string) string {
	return cmp.Or(when(grade == string(api.StatusCritical), bad), when(grade == string(api.StatusWarning), doubtful), neutral)
}

func (r reader) findingsAddress(f filter) string {
	return query{tab: findingsTab, filter: f, class: r.class}.address()
}

func (r reader) addFindings(s *section, findings []api.Finding) *section {
	shown := findings[:min(len(findings), s.limit)]
	for _, f := range shown {
		s.Findings = append(s.Findings, r.entryOf(f))
	}
	s.more += len(findings) - len(shown)
	return s
}

func (r reader) entryOf(f api.Finding) finding {
	n := r.known.Node(f.Node)
	entry := finding{
		Grade:     cell{Text: gradeOf(f), Class: classOf(gradeOf(f))},
		Subject:   cell{Text: f.Subject, Href: r.nodeCell(f.Node, "").Href},
		Since:     timeCell(f.Since),
		Kind:      f.Kind,
		Reason:    f.Reason,
		Remedy:    f.Remedy,
		Simulated: n != nil && n.GetSimulated(),
	}

	if f.Hides > 0 {
		entry.Effects = cell{Text: f.Effects, Href: r.findingsAddress(filter{cause: f.ID})}
	}
	if f.Cause == nil {
		return entry
	}

	// What mends an effect is its cause's remedy.
	if f.Cause.ID == r.filter.cause {
		entry.Remedy = ""
	} else if cause, found := r.findingByID(f.Cause.ID); found {
		entry.Cause = cell{Text: cause.Kind + " " + cause.Subject, Href: r.findingsAddress(filter{cause: cause.ID}), Below: cause.Reason}
		entry.Remedy = cause.Remedy
	}
	return entry
}

func (r reader) findingByID(id string) (api.Finding, bool) {
	all, _ := r.findings()
	if i := slices.IndexFunc(all, func(f api.Finding) bool { return f.ID == id }); i >= 0 {
		return all[i], true
	}
	return api.Finding{}, false
}

// notKnown stands in for a list of findings that the server cannot give.
func notKnown(title string) *section {
	return &section{Title: title, Empty: "Not known: the fabric has not been judged yet."}
}

// attention lists the gravest findings that are not muted.
func (r reader) attention() *section {
	const title = "Needs attention"
	all, err := r.findings()
	if err != nil {
		return notKnown(title)
	}

	var brief []api.Finding
	ofKind := map[string]int{}
	for _, f := range all {
		if !f.Muted && ofKind[f.Kind] < ofAKindInBrief && len(brief) < findingsInBrief {
			brief = append(brief, f)
			ofKind[f.Kind]++
		}
	}

	s := &section{Title: title, Empty: "Nothing is wrong.", limit: findingsInBrief}
	if len(brief) < len(all) {
		s.Empty = "Nothing but what maintenance has muted."
		s.Links = []cell{{Text: "List " + when(len(all) > 1, "all ") + drawing.Counted(len(all), "finding"), Href: r.findingsAddress(filter{})}}
	}
	return r.addFindings(s, brief)
}

// findingsAt returns what bears on a node: its own findings, and its share of others'.
func (r reader) findingsAt(n *fabric.Node) ([]api.Finding, error) {
	return listed(ask(r.edition, api.CheckHealth{Node: n.GetId()}))
}

// listed puts the muted findings last.
func listed(health *api.CheckHealthAnswer, err error) ([]api.Finding, error) {
	if err != nil {
		return nil, err
	}
	return slices.Concat(health.Findings, health.Muted), nil
}

// findingsThatFit lists those that have every word of the search.
func (r reader) findingsThatFit() *section {
	all, _ := r.findings()
	words := r.searchWords()
	fitting := slices.DeleteFunc(slices.Clone(all), func(f api.Finding) bool {
		return !hasAll(join(gradeOf(f), f.Kind, f.Subject, f.Reason), words)
	})
	return r.addFindings(&section{Title: drawing.Counted(len(fitting), "finding"), limit: shortList}, fitting).unlessEmpty()
}

// A facet is a way to filter findings.
type facet struct {
	label  string
	of     func(api.Finding) string
	chosen func(*filter) *string
}

var facets = []facet{
	{label: "Severity", of: gradeOf, chosen: func(f *filter) *string { return &f.severity }},
	{label: "Kind", of: func(f api.Finding) string { return f.Kind }, chosen: func(f *filter) *string { return &f.kind }},
	{label: "Domain", of: func(f api.Finding) string { return f.Domain }, chosen: func(f *filter) *string { return &f.domain }},
}

// apply returns the findings that pass a filter.
func (f filter) apply(findings []api.Finding) []api.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(found api.Finding) bool {
		return slices.ContainsFunc(facets, func(by facet) bool {
			chosen := *by.chosen(&f)
			return chosen != "" && !strings.EqualFold(chosen, by.of(found))
		})
	})
}

// choices returns the values of a facet, each with the number of findings that it would leave.
func (r reader) choices(by facet, findings []api.Finding) menu {
	f := r.filter
	f.skip = 0
	choice := by.chosen(&f)
	chosen := *choice

	*choice = ""
	m := menu{Label: by.label, Choices: []cell{{Text: "All", Href: r.findingsAddress(f), Class: when(chosen == "", current)}}}

	counts := map[string]int{chosen: 0} // A choice stays when its last finding has gone.
	for _, found := range f.apply(findings) {
		counts[by.of(found)]++
	}
	delete(counts, "")

	for _, *choice = range slices.SortedFunc(maps.Keys(counts), text.CompareNatural) {
		m.Choices = append(m.Choices, cell{
			Text:  *choice + " " + drawing.Number(counts[*choice]),
			Href:  r.findingsAddress(f),
			Class: when(*choice == chosen, current),
		})
	}
	return m
}

// findingSections returns those of the findings' tab: all that pass the filter, page by
// page, or one finding and its effects.
func (r reader) findingSections() []*section {
	all, err := r.findings()
	if err != nil {
		return []*section{notKnown("Findings")}
	}

	var above *section
	list := &section{Title: "Findings", Empty: "Nothing is wrong.", limit: findingsAPage}
	if r.filter.cause != "" {
		above = &section{Title: "Cause", Empty: "It is no longer found.", Links: []cell{{Text: "← All findings", Href: r.findingsAddress(filter{})}}, limit: 1}
		if cause, found := r.findingByID(r.filter.cause); found {
			r.addFindings(above, []api.Finding{cause})
		}
		list.Title, list.Empty, all = "Its effects", "None.", answer.Effects(r.snapshot, r.filter.cause)
	}

	if len(all) > 0 {
		list.Empty = "None passes the filter."
		for _, by := range facets {
			list.Menus = append(list.Menus, r.choices(by, all))
		}
	}

	r.addPage(list, r.filter.apply(all))
	return []*section{above, list}
}

func (r reader) addPage(s *section, findings []api.Finding) {
	from := min(r.filter.skip, max(0, len(findings)-1)/findingsAPage*findingsAPage)
	to := min(from+findingsAPage, len(findings))
	r.addFindings(s, findings[from:to])

	turn := func(words string, skip int) {
		f := r.filter
		f.skip = skip
		s.Links = append(s.Links, cell{Text: words, Href: r.findingsAddress(f)})
	}
	if from > 0 {
		turn("← Previous", max(0, from-findingsAPage))
	}
	if to < len(findings) {
		turn("Next →", to)
	}

	if s.Links != nil {
		s.Note = drawing.Number(from+1) + " to " + drawing.Number(to) + " of " + drawing.Number(len(findings))
	}
}

// findingFigures counts the findings of each grade.
func (r reader) findingFigures() (figures []figure) {
	all, err := r.findings()
	if err != nil {
		return []figure{{Label: "Findings", Value: "not known", Class: doubtful}}
	}

	for _, grade := range [][2]string{{string(api.StatusCritical), "Critical"}, {string(api.StatusWarning), "Warnings"}, {muted, "Muted"}} {
		f := filter{severity: grade[0]}
		if count := len(f.apply(all)); count > 0 || f.severity != muted {
			figures = append(figures, figure{Label: grade[1], Value: drawing.Number(count), Class: when(count > 0, classOf(f.severity)), Href: r.findingsAddress(f)})
		}
	}
	return figures
}

// alarms counts the findings that are not muted.
func (r reader) alarms() int {
	all, _ := r.findings()
	return len(all) - len(filter{severity: muted}.apply(all))
}
