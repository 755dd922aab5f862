// Package cables is the third step of identity: which sightings are cables.
//
// A physical port has at most one. Where leads compete for a port, the rules in
// rules.go set aside one after another, the surest first. What they leave is shared.
package cables

import (
	"cmp"
	"slices"

	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/yang"
)

// A Lead is two ports of which one or both hear the other, or that the operator has listed.
type Lead struct {
	A, B  End
	Stale bool // Only silent targets tell of it.
	// Listed is true if the operator vouches for it. It then stands, and displaces no other.
	Listed  bool
	Tunnel  bool
	OnlyCDP bool
	// Doubt is what an earlier step, or a domain, has found short of certain.
	Doubt yang.LinkConfidence
}

// An End is a port of a node.
type End struct {
	Node *Node
	// Key tells the port from its node's others. With none, it may have any number of cables.
	Key  string
	Name string
	// Aggregate names that on which the node says that it hears, if it is one.
	Aggregate string
	// Unnamed is true if the port is known only by something that several may send, such as a MAC.
	Unnamed bool
	Hears   bool
}

// A Verdict has the reason why a lead is no cable or, if it is one, how sure that is.
type Verdict struct {
	Aside      yang.AsideReason
	Confidence yang.LinkConfidence
}

// Judge returns the verdict on each lead. With each it must be given all those
// that have a port of the same Key or Aggregate; any others make no difference.
func Judge(leads []Lead) []Verdict {
	verdicts := make([]Verdict, len(leads))
	if len(leads) == 1 {
		verdicts[0] = Alone(leads[0])
		return verdicts
	}

	t := newTangle(leads)
	for _, rule := range rules {
		rule(t)
	}

	for _, l := range t.leads {
		verdicts[l.index] = l.verdict()
	}
	return verdicts
}

// Alone is Judge for a lead that has no rival, as nearly all have none.
func Alone(l Lead) Verdict {
	only := lead{Lead: &l, aside: l.flaw()}
	return only.verdict()
}

// flaw returns why a lead is no cable, whatever the others are.
func (l *Lead) flaw() yang.AsideReason {
	switch {
	case l.Tunnel:
		return yang.AsideReasonTunnel
	case l.A.Node == l.B.Node && (l.A.Name == l.B.Name || l.A.Name == "" || l.B.Name == ""):
		return yang.AsideReasonEcho
	}
	return 0
}

func (l *lead) verdict() Verdict {
	switch doubt := cmp.Or(l.doubt, l.Doubt); {
	case !l.A.Hears && !l.B.Hears, l.Listed && l.aside != 0:
		return Verdict{Confidence: yang.LinkConfidenceListed}
	case l.aside != 0:
		return Verdict{Aside: l.aside}
	case doubt != 0:
		return Verdict{Confidence: doubt}
	case l.mutual():
		return Verdict{Confidence: yang.LinkConfidenceConfirmed}
	}
	return Verdict{Confidence: yang.LinkConfidenceOneSided}
}

// A tangle is leads and the ports for which they compete, both in a fixed order.
type tangle struct {
	leads []*lead
	ports []*port
}

type lead struct {
	*Lead
	index int
	a, b  *port

	aside yang.AsideReason
	doubt yang.LinkConfidence
}

type socket struct {
	node *Node
	key  string
}

type port struct {
	End
	leads []*lead
	to    map[*port]*lead
}

func newTangle(leads []Lead) *tangle {
	t, known := &tangle{}, map[socket]*port{}
	portOf := func(e End) *port {
		at := socket{node: e.Node, key: e.Key}
		if known[at] == nil || e.Key == "" {
			known[at] = &port{End: e, to: map[*port]*lead{}}
			t.ports = append(t.ports, known[at])
		}
		return known[at]
	}

	for i := range leads {
		t.leads = append(t.leads, &lead{Lead: &leads[i], index: i, aside: leads[i].flaw()})
	}
	slices.SortFunc(t.leads, func(x, y *lead) int { return cmp.Or(x.A.compare(y.A), x.B.compare(y.B)) })

	for _, l := range t.leads {
		l.a, l.b = portOf(l.A), portOf(l.B)
		if l.aside == 0 && l.a != l.b && (l.A.Hears || l.B.Hears) {
			l.a.leads, l.a.to[l.b] = append(l.a.leads, l), l
			l.b.leads, l.b.to[l.a] = append(l.b.leads, l), l
		}
	}
	return t
}

func (e End) compare(other End) int {
	if e.Node != other.Node {
		return cmp.Compare(e.Node.ID, other.Node.ID)
	}
	return cmp.Or(text.CompareNatural(e.Name, other.Name), cmp.Compare(e.Name, other.Name))
}

// kind is its node's. One that tells none is no switch if its port goes by its own
// ID, as the single one of a BMC does.
func (e End) kind() Kind {
	if e.Node.Kind == Unknown && e.Name == e.Node.ID {
		return Host
	}
	return e.Node.Kind
}

func (l *lead) mutual() bool { return l.A.Hears && l.B.Hears }

func (l *lead) open() bool { return l != nil && l.aside == 0 }

func (l *lead) far(p *port) *port {
	if p == l.a {
		return l.b
	}
	return l.a
}

func (l *lead) heardBy(p *port) bool { return p == l.a && l.A.Hears || p == l.b && l.B.Hears }

// open returns the port's leads that have not been set aside, and that fit.
func (p *port) open(fits ...func(*lead) bool) (found []*lead) {
	for _, l := range p.leads {
		if l.open() && !slices.ContainsFunc(fits, func(fit func(*lead) bool) bool { return !fit(l) }) {
			found = append(found, l)
		}
	}
	return found
}

func (p *port) hears(l *lead) bool { return l.heardBy(p) }

// A ruling is the leads that one rule sets aside. It is applied when the rule has
// seen them all, so that their order does not matter.
type ruling map[*lead]yang.AsideReason

func (r ruling) add(reason yang.AsideReason, leads ...*lead) {
	for _, l := range leads {
		r[l] = cmp.Or(r[l], reason)
	}
}

func (r ruling) apply() {
	for l, reason := range r {
		l.aside = reason
	}
}

// atEachPort makes a rule of one that looks at a single port that has several leads.
func atEachPort(rule func(p *port, open []*lead, r ruling)) func(*tangle) {
	return func(t *tangle) {
		r := ruling{}
		for _, p := range t.ports {
			if open := p.open(); len(open) > 1 {
				rule(p, open, r)
			}
		}
		r.apply()
	}
}
