package cluster

import (
	"crypto/rand"
	"slices"
)

// lineageLength is how many edits of the running configuration are remembered.
const lineageLength = 256

// A lineage tells how one state of the running configuration came about. Versions
// alone cannot: an etcd that has lost edits gives their numbers to others.
type lineage struct {
	// Version is zero for a configuration that was never written.
	Version uint64 `json:"version"`
	// Edits has a random name for each of the latest, the oldest first. An edit
	// may have raised Version without leaving one.
	Edits []string `json:"edits,omitempty"`
}

// includes reports whether l is other, or surely came from it.
func (l lineage) includes(other lineage) bool {
	return l.Version >= other.Version && (len(other.Edits) == 0 || slices.Contains(l.Edits, other.Edits[len(other.Edits)-1]))
}

// outruns reports whether l is so far ahead that it would not remember other.
func (l lineage) outruns(other lineage) bool { return l.Version >= other.Version+lineageLength }

// edited returns the lineage after one more edit.
func (l lineage) edited() lineage {
	edits := append(slices.Clone(l.Edits), rand.Text()[:12])
	return lineage{Version: l.Version + 1, Edits: edits[max(0, len(edits)-lineageLength):]}
}

// joined returns the lineage of a state that has what both have.
func (l lineage) joined(other lineage) lineage {
	const half = lineageLength / 2
	latest := func(edits []string) []string { return edits[max(0, len(edits)-half):] }
	return lineage{Version: max(l.Version, other.Version), Edits: slices.Concat(latest(l.Edits), latest(other.Edits))}.edited()
}
