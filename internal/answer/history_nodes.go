package answer

import (
	"cmp"

	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/hostlist"
	"github.com/rackvane/rackvane/internal/fabric/names"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

// A mention is a node as an entry of the log tells of it. That of a grant has no ID.
type mention struct{ id, name string }

func mentionsIn(c *yang.TopologyChange) [2]mention {
	return [2]mention{{id: c.GetNode(), name: c.GetNodeName()}, {id: c.GetPeer(), name: c.GetPeerName()}}
}

// chosenNodes are those whose changes are asked for.
type chosenNodes struct{ ids, foldedNames map[string]bool }

func (chosen chosenNodes) add(m mention) {
	chosen.ids[m.id] = m.id != ""
	chosen.foldedNames[names.Fold(m.name)] = m.name != ""
}

func (chosen chosenNodes) concerns(c *yang.TopologyChange) bool {
	for _, m := range mentionsIn(c) {
		if chosen.ids[m.id] || (m.id == "" && chosen.foldedNames[names.Fold(m.name)]) {
			return true
		}
	}
	return false
}

// chooseNodes resolves a host list against the fabric and the log. A name stands for
// the node that has it now, and for those that had it and have gone.
func chooseNodes(s *mib.Snapshot, list string) (chosenNodes, error) {
	f, former := fabric.Read(s), formerNodes(s)

	listed := []string{list} // A name is free text, so one node's may look like a list.
	if len(f.Directory().Matches(list))+len(former.Matches(list)) == 0 {
		var err error
		if listed, err = hostlist.Expand(list); err != nil {
			return chosenNodes{}, err
		}
	}

	chosen := chosenNodes{ids: map[string]bool{}, foldedNames: map[string]bool{}}
	for _, name := range listed {
		earlier := former.Matches(name)
		if len(earlier) > 0 && len(f.Directory().Matches(name)) == 0 {
			for _, m := range earlier {
				chosen.add(m)
			}
			continue
		}

		n, err := f.Directory().Find(name)
		if err != nil {
			return chosenNodes{}, err
		}
		chosen.add(mention{id: n.GetId(), name: n.Label()})
		for _, m := range earlier {
			if f.Node(m.id) == nil { // Otherwise it is another node, which has given the name up.
				chosen.add(m)
			}
		}
	}
	return chosen, nil
}

// formerNodes indexes what the log tells of, less the nodes that are still there under the same name.
func formerNodes(s *mib.Snapshot) *names.Index[mention] {
	f, former := fabric.Read(s), new(names.Index[mention])
	for c := range mib.All[*yang.TopologyChange](s) {
		for _, m := range mentionsIn(c) {
			n := f.Node(m.id)
			if m == (mention{}) || (n != nil && n.Label() == m.name) {
				continue
			}
			if m.id != "" {
				former.Put(m.id, "", m)
			}
			// One node may have had several names, so each is an entry of its own.
			former.Put(m.id+"\x00"+m.name, cmp.Or(m.name, m.id), m)
		}
	}
	return former
}
