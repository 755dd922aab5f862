package cabling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// A Verdict is what is wrong with a cable, the gravest first.
type Verdict int

// The verdicts.
const (
	Miswired   Verdict = iota // A planned port leads somewhere else.
	Missing                   // Neither planned port has a cable that is unplanned.
	Unexpected                // It is there, and touches no planned port that lacks its own.
	Unverified                // It was as planned when its ends last answered.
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

// A socket identifies a port, whatever its spelling.
type socket struct {
	node       *fabric.Node
	name, port string // name is for a node that is not in the fabric.
}

type checker struct {
	directory *names.Index[*fabric.Node]
	live      map[socket][]*fabric.Link
	ports     map[socket]string // The name of a port, under each of its spellings.
}

func newChecker(f *fabric.Fabric) *checker {
	c := &checker{directory: f.Directory(), live: map[socket][]*fabric.Link{}, ports: map[socket]string{}}
	for _, link := range f.Links {
		c.ports[at(link.A, link.GetAPortId())], c.ports[at(link.B, link.GetBPortId())] = link.GetAPort(), link.GetBPort()
	}

	for _, link := range f.Links {
		a, b := ends(link)
		c.ports[a], c.ports[b] = link.GetAPort(), link.GetBPort()
		if !pulled(link) {
			c.live[a] = append(c.live[a], link)
			c.live[b] = append(c.live[b], link)
		}
	}
	return c
}

func at(n *fabric.Node, port string) socket {
	return socket{node: n, port: strings.ToLower(strings.TrimSpace(port))}
}

func ends(link *fabric.Link) (a, b socket) {
	return at(link.A, link.GetAPort()), at(link.B, link.GetBPort())
}

// pulled reports whether only a silent end still tells of a link, while the
// other end answers and does not hear it.
func pulled(link *fabric.Link) bool {
	answers := func(n *fabric.Node) bool { return n.Source == yang.NodeSourceSelf && !n.GetStale() }
	return link.GetStale() && (answers(link.A) || answers(link.B))
}

// name returns what a plan calls a node: its name where that finds it alone.
func (c *checker) name(n *fabric.Node) string {
	if found := c.directory.Matches(strings.TrimSpace(n.Label())); len(found) == 1 && found[0] == n {
		return n.Label()
	}
	return n.GetId()
}

func (c *checker) cable(link *fabric.Link) Cable {
	return Cable{A: End{Node: c.name(link.A), Port: link.GetAPort()}, B: End{Node: c.name(link.B), Port: link.GetBPort()}}.directed()
}

func (c Cable) directed() Cable {
	if c.A.compare(c.B) > 0 {
		return Cable{A: c.B, B: c.A}
	}
	return c
}

func (e End) compare(other End) int {
	return cmp.Or(text.CompareNatural(e.Node, other.Node), text.CompareNatural(e.Port, other.Port))
}

func (c Cable) compare(other Cable) int { return cmp.Or(c.A.compare(other.A), c.B.compare(other.B)) }

// Cables returns a fabric's cables as a plan would list them.
func Cables(f *fabric.Fabric) []Cable {
	c := newChecker(f)
	var cables []Cable
	for _, link := range f.Links {
		if !pulled(link) {
			cables = append(cables, c.cable(link))
		}
	}
	slices.SortFunc(cables, Cable.compare)
	return cables
}

// locate returns a planned end's socket, and the end in the fabric's spelling.
func (c *checker) locate(e End) (socket, End, error) {
	if len(c.directory.Matches(e.Node)) == 0 {
		s := at(nil, e.Port)
		s.name = names.Fold(e.Node)
		return s, End{Node: s.name, Port: s.port}, nil
	}
	n, err := c.directory.Find(e.Node)
	if err != nil {
		return socket{}, End{}, err
	}
	port := cmp.Or(c.ports[at(n, e.Port)], strings.ToLower(e.Port))
	return at(n, port), End{Node: c.name(n), Port: port}, nil
}

// A planned is a cable of the plan, located.
type planned struct {
	Cable
	a, b socket
}

func (p planned) is(link *fabric.Link) bool {
	a, b := ends(link)
	return (a == p.a && b == p.b) || (a == p.b && b == p.a)
}

// Check holds a plan against a fabric. With plannedNodes, a cable is unexpected
// only between nodes that the plan names.
func Check(f *fabric.Fabric, plan []Cable, plannedNodes bool) (Report, error) {
	c := newChecker(f)
	var cables []planned
	listed, named := map[[2]socket]bool{}, map[*fabric.Node]bool{}
	for _, cable := range plan {
		a, endA, errA := c.locate(cable.A)
		b, endB, errB := c.locate(cable.B)
		if err := cmp.Or(errA, errB); err != nil {
			return Report{}, err
		}
		if !listed[[2]socket{a, b}] {
			cables = append(cables, planned{Cable: Cable{A: endA, B: endB}.directed(), a: a, b: b})
		}
		listed[[2]socket{a, b}], listed[[2]socket{b, a}], named[a.node], named[b.node] = true, true, true, true
	}

	// Only the fabric can tell that two spellings are one port.
	if err := checkPorts(plan, func(e End) socket { s, _, _ := c.locate(e); return s }); err != nil {
		return Report{}, err
	}

	report, explained := Report{Planned: len(cables)}, map[*fabric.Link]bool{}
	unplanned := func(link *fabric.Link) bool {
		a, b := ends(link)
		return !listed[[2]socket{a, b}]
	}

	for _, p := range cables {
		links := slices.Concat(c.live[p.a], c.live[p.b])
		finding := Finding{Verdict: Missing, Planned: &p.Cable, Note: p.silentEnds()}
		if i := slices.IndexFunc(links, p.is); i >= 0 && !links[i].GetStale() {
			report.Correct++
			continue
		} else if i >= 0 {
			finding.Verdict = Unverified
			finding.Note = "no target that sees it answers"
			links = nil
		}

		for _, link := range links {
			if unplanned(link) {
				finding.Verdict = Miswired
				finding.Found = append(finding.Found, c.cable(link))
				explained[link] = true
			}
		}
		report.add(finding)
	}

	for _, link := range f.Links {
		if unplanned(link) && !explained[link] && !link.GetStale() && (!plannedNodes || (named[link.A] && named[link.B])) {
			report.add(Finding{Verdict: Unexpected, Found: []Cable{c.cable(link)}})
		}
	}

	slices.SortFunc(report.Findings, func(x, y Finding) int { return cmp.Or(cmp.Compare(x.Verdict, y.Verdict), x.first().compare(y.first())) })
	return report, nil
}

// silentEnds tells of ends that may explain a finding with no cable being wrong.
func (p planned) silentEnds() string {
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

func (r *Report) add(f Finding) {
	f.Found = append([]Cable{}, f.Found...)
	slices.SortFunc(f.Found, Cable.compare)
	r.Counts[f.Verdict]++
	r.Findings = append(r.Findings, f)
}

func (f Finding) first() Cable {
	if f.Planned != nil {
		return *f.Planned
	}
	return f.Found[0]
}
