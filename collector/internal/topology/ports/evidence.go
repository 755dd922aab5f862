package ports

import (
	"slices"
	"strings"
	"sync"

	"github.com/rackvane/rackvane/internal/fabric"
)

// Evidence is a set of the things on which a link rests.
type Evidence uint16

// The kinds of evidence, in the order of their words.
const (
	LLDP Evidence = 1 << iota
	CDP
	Operator    // The operator has listed it.
	OtherID     // An end is heard under a chassis ID that is not its node's.
	Description // A port is named by its description.
	Layer       // A port was heard as a unit, a VLAN, a bridge or an aggregate above it.
	Reply       // A port is named by what the other end hears.
	Renumbered  // An end counts its ports from 0.
	Alias       // A port was heard under a name that need not be its interface's.
	Sweep       // A sweep of an InfiniBand subnet has found it.
	Split       // It is one half of a port.
)

var words = []string{"lldp", "cdp", "operator", "other-id", "description", "layer", "reply", "renumbered", fabric.ByAlias, fabric.BySweep, fabric.Split}

// leaves has one leaf for each set, for all links to share.
var leaves = sync.OnceValue(func() []*string {
	all := make([]*string, Split<<1)
	for set := 1; set < len(all); set++ {
		var some []string
		for bit, word := range words {
			if set&(1<<bit) != 0 {
				some = append(some, word)
			}
		}
		all[set] = new(strings.Join(some, " "))
	}
	return all
})

// Leaf returns the set as words, or nil if it is empty.
func (e Evidence) Leaf() *string { return leaves()[e] }

// ParseEvidence reads a leaf. It passes over words that it does not know.
func ParseEvidence(leaf string) (e Evidence) {
	for word := range strings.SplitSeq(leaf, " ") {
		if bit := slices.Index(words, word); bit >= 0 {
			e |= 1 << bit
		}
	}
	return e
}
