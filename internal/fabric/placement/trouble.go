package placement

import (
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A finding is a row of /topology/finding or of /topology/effect.
type finding interface {
	GetKind() string
	GetNode() string
	GetPeer() string
	GetOwn() bool
}

// troubles holds, by node, the kinds of the findings that harm work there, sorted.
type troubles map[string][]string

// readTroubles counts those too that are muted, or that another hides: a lost
// cable slows a job whoever has been told of it.
func readTroubles(s *mib.Snapshot) troubles {
	t := troubles{}
	for row := range mib.All[*yang.TopologyFinding](s) {
		t.add(row)
	}
	for row := range mib.All[*yang.TopologyEffect](s) {
		t.add(row)
	}
	return t
}

func (t troubles) add(f finding) {
	if !f.GetOwn() {
		return
	}

	for _, node := range []string{f.GetNode(), f.GetPeer()} {
		if at, isKnown := slices.BinarySearch(t[node], f.GetKind()); !isKnown {
			t[node] = slices.Insert(t[node], at, f.GetKind())
		}
	}
}
