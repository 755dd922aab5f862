package answer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/health"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const (
	// together is how many seconds apart two losses may be, and still be taken for one event.
	together = 15
	// mostObscuring bounds the findings that are listed as hiding something.
	mostObscuring = 8
)

// examineFindings counts those too that are muted: they slow a job whoever has been told.
func (in *inquiry) examineFindings() {
	if mib.Get(in.s, &yang.TopologyHealth{}) == nil {
		in.unknown = append(in.unknown, "Findings are not known, since the server is of a release that has none")
		return
	}
	in.checked = append(in.checked, fmt.Sprintf("findings on %s, %s and %s",
		text.Counted(len(in.Hosts), "host"), countSwitches(len(in.Switches)), text.Counted(len(in.Cables), "cable")))

	var obscuring []api.Finding
	for row := range mib.All[*yang.TopologyFinding](in.s) {
		f := findingOf(row)
		if n := in.culpritOf(f); n != nil {
			in.accuse(n, f)
		} else if in.obscures(f) {
			obscuring = append(obscuring, f)
		}
	}

	// What is felt here may have its cause elsewhere, and then that is the suspect.
	for row := range mib.All[*yang.TopologyEffect](in.s) {
		felt := in.culpritOf(sharedLeavesOf(row))
		if felt == nil {
			continue
		}

		cause := in.rootOf(row)
		if n := in.fabric.Node(cause.GetNode()); n != nil {
			in.accuse(cmp.Or(in.culpritOf(findingOf(cause)), n), findingOf(cause))
		} else {
			in.accuse(felt, effectOf(row, cause))
		}
	}

	slices.SortFunc(obscuring, compareFindings)
	for i, f := range obscuring {
		if i == mostObscuring {
			in.unknown = append(in.unknown, fmt.Sprintf("So may %d more, which 'rackvane check health' lists", len(obscuring)-i))
			break
		}
		in.unknown = append(in.unknown, fmt.Sprintf("This may hide something: %s: %s: %s", f.Kind, f.Subject, f.Reason))
	}
}

// rootOf returns the finding behind an effect, through those that are themselves hidden, or nil.
func (in *inquiry) rootOf(effect *yang.TopologyEffect) *yang.TopologyFinding {
	for range health.Catalogue { // Each cause is of an earlier kind.
		hidden := mib.Get(in.s, &yang.TopologyEffect{Id: new(effect.GetCause())})
		if hidden == nil {
			break
		}
		effect = hidden
	}
	return mib.Get(in.s, &yang.TopologyFinding{Id: new(effect.GetCause())})
}

func (in *inquiry) accuse(n *fabric.Node, f api.Finding) {
	suspect := in.suspect(n)
	if !slices.ContainsFunc(suspect.Findings, func(known api.Finding) bool { return known.ID == f.ID }) {
		suspect.Findings = append(suspect.Findings, f)
	}
}

// culpritOf returns the node at which a finding harms the job, or nil. That of a cable is its lower end.
func (in *inquiry) culpritOf(f api.Finding) *fabric.Node {
	kind, n := cmp.Or(health.KindOf(f.Kind), new(health.Kind)), in.siteOf(f)
	switch {
	case n == nil:
		return nil
	case f.Own, kind.Bearing == health.Slows:
		return n
	case kind.Bearing == health.Narrows && in.Climbs(n):
		return n
	case kind.Bearing == health.Obscures && f.Severity == api.StatusCritical && in.Hosts[n]: // A host that is silent may be dead.
		return n
	}
	return nil
}

// siteOf returns the node of the footprint where a finding lies, or nil.
func (in *inquiry) siteOf(f api.Finding) *fabric.Node {
	n := in.fabric.Node(f.Node)
	if n == nil {
		return nil
	}

	var isCabled bool
	for _, link := range n.Links {
		if link.GetId() != f.Link && (f.Port == "" || link.Port(n) != f.Port) {
			continue
		}
		if in.Cables[link] {
			lower, _ := in.Lower(link)
			return lower
		}
		isCabled = true
	}

	// A host's port with no known cable may yet carry work. A switch's is someone else's.
	if !isCabled && (in.Hosts[n] || (in.Switches[n] && f.Port == "")) {
		return n
	}
	return nil
}

// obscures reports whether a finding leaves a part of the footprint unknown. One that
// names no node, such as that of a sweep, may be about any of its domain.
func (in *inquiry) obscures(f api.Finding) bool {
	kind := cmp.Or(health.KindOf(f.Kind), new(health.Kind))
	if kind.Blinds || (kind.Bearing == health.Obscures && f.Node == "") {
		return len(labelsWhere(in.Hosts, func(n *fabric.Node) bool { return f.Domain == "" || f.Domain == n.GetDomain() })) > 0
	}
	return kind.Bearing == health.Obscures && in.siteOf(f) != nil
}

// examineHistory looks for what went and came back. What is still away has its finding.
func (in *inquiry) examineHistory(since time.Time) {
	in.checked = append(in.checked, "the history")

	log := slices.Collect(mib.All[*yang.TopologyChange](in.s))
	if len(log) > 0 && log[0].GetSequence() > 1 && timeOf(log[0].Time).After(since) {
		in.unknown = append(in.unknown, "The history reaches back only to "+timeOf(log[0].Time).Format(time.DateTime+" MST"))
	}
	log = slices.DeleteFunc(log, func(c *yang.TopologyChange) bool { return !c.GetFlap() || int64(c.GetTime()) < since.Unix() })

	cables, losses := map[string]*fabric.Link{}, lossesIn(log)
	for link := range in.Cables {
		cables[link.GetId()] = link
	}

	blamed := map[*fabric.Node][]*yang.TopologyChange{}
	for _, c := range log {
		switch n, link := in.fabric.Node(c.GetNode()), cables[c.GetId()]; {
		case c.Kind == yang.ChangeKindNode && in.Has(n) && !n.GetStale():
			blamed[n] = append(blamed[n], c)
		case c.Kind == yang.ChangeKindLink && link != nil && link.Lost == nil:
			// The end that lost more at that moment is the likelier to have caused it.
			culprit, other := in.Lower(link)
			if losses.around(other, c) > losses.around(culprit, c) {
				culprit = other
			}
			blamed[culprit] = append(blamed[culprit], c)
		}
	}

	for n, changes := range blamed {
		in.suspect(n).Flaps = flapsIn(changes)
	}
}

// losses has by node, in order, the times at which it or one of its cables went.
type losses map[string][]int64

func lossesIn(flaps []*yang.TopologyChange) losses {
	all := losses{}
	for _, c := range flaps {
		for _, m := range mentionsIn(c) {
			all[m.id] = append(all[m.id], int64(c.GetTime()))
		}
	}

	for _, times := range all {
		slices.Sort(times)
	}
	return all
}

func (l losses) around(n *fabric.Node, c *yang.TopologyChange) int {
	first, _ := slices.BinarySearch(l[n.GetId()], int64(c.GetTime())-together)
	end, _ := slices.BinarySearch(l[n.GetId()], int64(c.GetTime())+together+1)
	return end - first
}

// ranked goes by the weights of the suspects, and then by their names.
func (in *inquiry) ranked() []api.Suspect {
	nodes := slices.SortedFunc(maps.Keys(in.suspects), func(a, b *fabric.Node) int {
		return cmp.Or(slices.Compare(weightsOf(in.suspects[b]), weightsOf(in.suspects[a])), fabric.Compare(a, b))
	})
	return each(nodes, func(n *fabric.Node) api.Suspect {
		slices.SortFunc(in.suspects[n].Findings, compareFindings)
		return *in.suspects[n]
	})
}

// weightsOf counts a suspect's critical findings, its warnings, its differences and its flaps, and
// last the warnings of a switch that merely has less bandwidth than its peers.
func weightsOf(suspect *api.Suspect) []int {
	var critical, warnings, flaps, narrowings int
	for _, f := range suspect.Findings {
		switch kind := health.KindOf(f.Kind); {
		case f.Severity == api.StatusCritical:
			critical++
		case kind != nil && kind.Bearing == health.Narrows:
			narrowings++
		default:
			warnings++
		}
	}
	for _, flap := range suspect.Flaps {
		flaps += flap.Count
	}
	return []int{critical, warnings, len(suspect.Differences), flaps, narrowings}
}
