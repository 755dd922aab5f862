package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/yang"
)

// A Verdict is what is wrong with a cable, the gravest first.
type Verdict int

// The verdicts.
const (
	Miswired   Verdict = iota // A planned port leads somewhere else.
	Missing                   // Neither planned port has a cable that is unplanned.
	Unexpected                // It is there, and touches no planned port that lacks its own.
	Unverified                // It may be as planned, or was when its ends last answered.
	verdicts
)

func (v Verdict) String() string {
	return [...]string{"miswired", "missing", "unexpected", "unverified"}[v]
}

// MarshalText implements encoding.TextMarshaler.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// A Finding is one cable that is not known to be as planned.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Planned *Cable  `json:"planned,omitempty"`
	Found   []Cable `json:"found"`
	Note    string  `json:"note,omitempty"`
}

// A Report is the outcome of a check. It does not depend on how the plan spells,
// orders or directs the cables between known nodes.
type Report struct {
	Planned, Correct int
	Counts           [verdicts]int
	Findings         []Finding
}

// A planned is a cable of the plan, located.
type planned struct {
	Cable
	index int // In the plan.
	a, b  socket

	// link is the one that is, or may be, this cable.
	link  *fabric.Link
	doubt string
}

// Check holds a plan against a fabric. With plannedNodes, a cable is unexpected
// only between nodes that the plan names.
func Check(f *fabric.Fabric, plan []Cable, plannedNodes bool) (Report, error) {
	c := newComparison(f, plannedNodes)
	cables, err := c.locateAll(plan)
	if err != nil {
		return Report{}, err
	}
	c.findAllExact(cables)

	report := Report{Planned: len(cables), Correct: len(cables)}
	c.judgeAll(cables, f.Links, func(finding Finding, of *planned, _ *fabric.Link) {
		report.Counts[finding.Verdict]++
		report.Findings = append(report.Findings, finding)
		if of != nil {
			report.Correct--
		}
	})

	slices.SortFunc(report.Findings, func(x, y Finding) int { return cmp.Or(cmp.Compare(x.Verdict, y.Verdict), x.first().compare(y.first())) })
	return report, nil
}

// A comparison is one check under way.
type comparison struct {
	*checker
	plannedNodes bool

	taken map[*fabric.Link]bool  // By a planned cable.
	named map[*fabric.Node][]int // The indexes of the plan's cables that name each.
}

func newComparison(f *fabric.Fabric, plannedNodes bool) comparison {
	return comparison{checker: newChecker(f), plannedNodes: plannedNodes, taken: map[*fabric.Link]bool{}, named: map[*fabric.Node][]int{}}
}

// judgeAll calls found for each of some cables and links that is not surely as planned. The cables that
// are there exactly must have taken their links, which they do before any that only may be.
func (c comparison) judgeAll(cables []*planned, links []*fabric.Link, found func(Finding, *planned, *fabric.Link)) {
	for _, p := range cables {
		if p.link == nil {
			c.findLikely(p)
		}
	}

	explained := map[*fabric.Link]bool{}
	for _, p := range cables {
		if p.link == nil || p.doubt != "" {
			found(c.judge(p, explained), p, nil)
		}
	}

	for _, link := range links {
		inScope := !c.plannedNodes || c.named[link.A] != nil && c.named[link.B] != nil
		if inScope && !c.taken[link] && !explained[link] && !link.GetStale() && !c.mayBeSecondSpeaker(link) {
			found(Finding{Verdict: Unexpected, Found: []Cable{c.cable(link)}}, nil, link)
		}
	}
}

// locateAll returns each of a plan's cables once, in an order that is not the plan's.
func (c comparison) locateAll(plan []Cable) ([]*planned, error) {
	cables, listed := make([]*planned, 0, len(plan)), make(map[[2]socket]bool, len(plan))
	for i, cable := range plan {
		a, endA, errA := c.locate(cable.A)
		b, endB, errB := c.locate(cable.B)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}

		if !listed[[2]socket{a, b}] && !listed[[2]socket{b, a}] {
			cables = append(cables, &planned{Cable: Cable{A: endA, B: endB}.directed(), index: i, a: a, b: b})
		}
		listed[[2]socket{a, b}] = true
		c.named[a.node] = append(c.named[a.node], i)
		c.named[b.node] = append(c.named[b.node], i)
	}
	slices.SortFunc(cables, func(p, q *planned) int { return p.compare(q.Cable) })

	// Only the fabric can tell that two spellings are one port.
	return cables, checkPorts(plan, func(e End) socket { s, _, _ := c.locate(e); return s })
}

func (c comparison) findAllExact(cables []*planned) {
	for _, p := range cables {
		for _, link := range c.live[p.a] {
			if a, b := ends(link); a == p.a && b == p.b || a == p.b && b == p.a {
				p.link, p.doubt, c.taken[link] = link, doubtOf(link), true
			}
		}
	}
}

// findLikely looks for a link that is the planned cable for all that is known of it.
func (c comparison) findLikely(p *planned) {
	candidates := slices.Concat(c.live[p.a], c.live[p.b])
	if a, b := p.a.node, p.b.node; a != nil && b != nil {
		few := slices.MinFunc([]*fabric.Node{a, b}, func(x, y *fabric.Node) int { return len(x.Links) - len(y.Links) })
		candidates = append(candidates, few.Links...)
	}

	for _, link := range candidates {
		if doubt, could := p.couldBe(link); could && !c.taken[link] && !pulled(link) {
			p.link, p.doubt, c.taken[link] = link, cmp.Or(doubt, doubtOf(link)), true
			return
		}
	}
}

// judge returns the finding on a cable that is not surely there, and notes the links that it names.
func (c comparison) judge(p *planned, explained map[*fabric.Link]bool) Finding {
	if p.link != nil {
		finding := Finding{Verdict: Unverified, Planned: &p.Cable, Found: []Cable{}, Note: p.doubt}
		if found := c.cable(p.link); found != p.Cable {
			finding.Found = []Cable{found}
		}
		return finding
	}

	finding := Finding{Verdict: Missing, Planned: &p.Cable, Found: []Cable{}, Note: p.silentEnds()}
	if p.a.undecided() || p.b.undecided() {
		finding.Verdict, finding.Note = Unverified, "what is heard there does not tell where the cable leads"
	}

	for _, link := range slices.Concat(c.live[p.a], c.live[p.b]) {
		switch {
		case fabric.IsCertain(link.Confidence) && c.taken[link]:
			continue
		case fabric.IsCertain(link.Confidence):
			finding.Verdict, finding.Note = Miswired, p.silentEnds()
		case finding.Verdict != Miswired:
			finding.Verdict, finding.Note = Unverified, uncertainty[link.Confidence]
		}
		finding.Found, explained[link] = append(finding.Found, c.cable(link)), true
	}

	slices.SortFunc(finding.Found, Cable.compare)
	return finding
}

// mayBeSecondSpeaker reports whether a link only shares the port of a planned cable,
// with something that could be part of the planned machine.
func (c comparison) mayBeSecondSpeaker(link *fabric.Link) bool {
	if link.Confidence != yang.LinkConfidenceShared {
		return false
	}

	return slices.ContainsFunc([]*fabric.Node{link.A, link.B}, func(n *fabric.Node) bool {
		other, sharers := link.Far(n), c.live[at(n, link.Port(n))]
		return other.Source == yang.NodeSourceNeighbor && other.State == 0 && c.named[other] == nil &&
			slices.ContainsFunc(sharers, func(sharer *fabric.Link) bool { return c.taken[sharer] })
	})
}

// silentEnds tells of ends that may explain a finding with no cable being wrong.
func (p *planned) silentEnds() string {
	var notes []string
	for _, s := range []socket{p.a, p.b} {
		if s.node == nil {
			notes = append(notes, "no node is named "+s.name)
		} else if s.node.GetStale() {
			notes = append(notes, s.node.Label()+" does not answer")
		}
	}
	slices.Sort(notes)
	return strings.Join(slices.Compact(notes), "; ")
}

func (f Finding) first() Cable {
	if f.Planned != nil {
		return *f.Planned
	}
	return f.Found[0]
}
