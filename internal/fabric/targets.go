package fabric

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var trees = mib.NewView(indexTrees, yang.TableFor[*yang.TopologyTarget]())

// Trees finds, by the name or the ID of a node or a domain, the name under which
// a store has its own tree. The index must not be changed.
func Trees(s *mib.Snapshot) *names.Index[string] { return trees.Of(s) }

func indexTrees(s *mib.Snapshot) *names.Index[string] {
	index := new(names.Index[string])
	for target := range mib.All[*yang.TopologyTarget](s) {
		id, tree := cmp.Or(target.GetNode(), target.GetAddress()), target.GetName()

		// Of several targets that are one node, all but one go by their addresses.
		_, isKnown := index.Get(id)
		if tree != "" && (!isKnown || tree != target.GetAddress()) {
			index.Put(id, tree, tree)
		}
	}
	return index
}
