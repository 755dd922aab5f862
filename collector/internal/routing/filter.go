package routing

import (
	"cmp"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

var links = yang.TableFor[*yang.TopologyLink]()

// A filter lets through what a controller tells of some domains, and what some controllers
// have found. A change costs its rows; a node that comes, goes or turns stale also costs
// a pass over the links.
type filter struct {
	sources map[destination]bool
	unnamed string // The domain of rows that name none.

	heard, passed *mib.Snapshot
}

func (s *filter) apply(heard *mib.Snapshot) *mib.Snapshot {
	delta, txn := mib.Delta{Before: s.heard, After: heard}, s.passed.Begin()
	for table := range delta.Tables() {
		if table != links {
			s.applyToTable(txn, delta, table)
		}
	}

	nodes := txn.Snapshot()
	if movesEnds(mib.Delta{Before: s.passed, After: nodes}) {
		txn.Clear(links)
		delta.Before = nil
	}
	for before, after := range mib.Changes[*yang.TopologyLink](delta) {
		if link := attested(after, nodes); link != nil {
			txn.Put(link)
		} else {
			txn.Delete(cmp.Or(after, before))
		}
	}

	s.heard, s.passed = heard, txn.Snapshot().WithContact(heard.Contact())
	return s.passed
}

// passes reports whether a row comes from one of the sources. One of a table that
// names no domain does.
func (s *filter) passes(row yang.Row) bool {
	if found, may := row.(interface{ GetController() string }); may && found.GetController() != "" {
		return s.sources[destination{controller: found.GetController()}]
	}

	told, may := row.(interface{ GetDomain() string })
	return !may || s.sources[destination{domain: cmp.Or(told.GetDomain(), s.unnamed)}]
}

func (s *filter) applyToTable(txn *mib.Txn, delta mib.Delta, table *yang.Table) {
	for before, after := range delta.Rows(table) {
		if after != nil && s.passes(after) {
			txn.Put(after)
		} else {
			txn.Delete(cmp.Or(after, before))
		}
	}
}

func movesEnds(d mib.Delta) bool {
	for before, after := range mib.Changes[*yang.TopologyNode](d) {
		if before == nil || after == nil || before.GetStale() != after.GetStale() {
			return true
		}
	}
	return false
}

// attested returns a link as far as its ends among the nodes tell of it, or nil.
// The rest may be this controller's own word, coming back.
func attested(link *yang.TopologyLink, nodes *mib.Snapshot) *yang.TopologyLink {
	if link == nil {
		return nil
	}
	a, b := mib.Get(nodes, &yang.TopologyNode{Id: link.ANode}), mib.Get(nodes, &yang.TopologyNode{Id: link.BNode})
	if a != nil && b != nil {
		return link
	}

	end, witness := a, yang.LinkWitnessA
	if a == nil {
		end, witness = b, yang.LinkWitnessB
	}
	if end == nil || (link.SeenBy != witness && link.SeenBy != yang.LinkWitnessBoth) {
		return nil
	}
	half := *link
	half.SeenBy, half.Listed, half.Stale = witness, nil, new(link.GetStale() || end.GetStale())
	return &half
}
