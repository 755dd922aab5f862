package drawing

import (
	"slices"
	"strings"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A grade is how loudly trouble is drawn.
type grade uint8

const (
	sound grade = iota
	muted
	warning
	critical
)

// class returns a style class, with the space that goes before it.
func (g grade) class() string {
	return [...]string{muted: " muted", warning: " warning", critical: " critical"}[g]
}

// A trouble is what the findings and their effects say of a node or a cable. A
// drawing judges nothing for itself.
type trouble struct {
	grade grade
	// pointed is the grade without the cables that went with something else, so that
	// the eye goes to the cause.
	pointed grade
	kinds   []string
}

func (t trouble) and(other trouble) trouble {
	kinds := slices.Concat(t.kinds, other.kinds)
	slices.Sort(kinds)
	return trouble{grade: max(t.grade, other.grade), pointed: max(t.pointed, other.pointed), kinds: slices.Compact(kinds)}
}

// String returns the end of a tool tip.
func (t trouble) String() string {
	if t.grade == sound {
		return ""
	}
	return " ·" + t.grade.class() + ": " + strings.Join(t.kinds, ", ")
}

// A finding is a row of /topology/finding or of /topology/effect.
type finding interface {
	GetKind() string
	GetSeverity() yang.Severity
	GetMuted() bool
	GetNode() string
	GetLink() string
}

func (s *Scene) readTroubles(snapshot *mib.Snapshot) {
	s.atNode, s.atLink = map[*fabric.Node]trouble{}, map[string]trouble{}
	for row := range mib.All[*yang.TopologyFinding](snapshot) {
		s.note(row, true)
	}
	for row := range mib.All[*yang.TopologyEffect](snapshot) {
		s.note(row, row.Link == nil)
	}
}

func (s *Scene) note(f finding, pointed bool) {
	t := trouble{grade: warning, kinds: []string{f.GetKind()}}
	switch {
	case f.GetMuted():
		t.grade = muted
	case f.GetSeverity() == yang.SeverityCritical:
		t.grade = critical
	}
	if pointed {
		t.pointed = t.grade
	}

	if n := s.Node(f.GetNode()); n != nil {
		s.atNode[n] = s.atNode[n].and(t)
	}
	if id := f.GetLink(); id != "" {
		s.atLink[id] = s.atLink[id].and(t)
	}
}

// Troubles returns the kinds of the findings and effects at a node.
func (s *Scene) Troubles(n *fabric.Node) []string { return s.atNode[n].kinds }

// troubleOn returns that of some cables together, and how many of them are lost.
func (s *Scene) troubleOn(links []*fabric.Link) (all trouble, lost int) {
	for _, link := range links {
		all = all.and(s.atLink[link.GetId()])
		if link.Lost != nil {
			lost++
		}
	}
	return all, lost
}
