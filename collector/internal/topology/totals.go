package topology

import (
	"github.com/rackvane/rackvane/internal/text"
	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

const maxDomainBytes = 64 // The model's limit.

type totals struct {
	all     sums
	links   int
	domains map[string]*sums
	changed set[string]
}

type sums struct {
	nodes, computing, stale, faulty int64
	general, graphics, dedicated    amount
}

type amount struct{ max, free int64 }

func (t *totals) replace(was, is *yang.TopologyNode) {
	t.count(was, -1)
	t.count(is, +1)
}

func (t *totals) count(row *yang.TopologyNode, sign int64) {
	if row == nil {
		return
	}
	t.all.count(row, sign)
	if name := text.Shorten(row.GetDomain(), maxDomainBytes); name != "" {
		if t.domains[name] == nil {
			t.domains[name] = new(sums)
		}
		t.domains[name].count(row, sign)
		t.changed.add(name)
	}
}

func (s *sums) count(row *yang.TopologyNode, sign int64) {
	s.nodes += sign
	if row.GetStale() {
		s.stale += sign
	}
	if row.State == yang.ComputeStateFault {
		s.faulty += sign
	}
	if !computes(row) {
		return
	}
	s.computing += sign
	if row.GetStale() || row.MemberOf != nil {
		return
	}
	offered := sign
	if row.State == yang.ComputeStateReserved {
		offered = 0
	}
	add := func(a *amount, maximum, remaining uint32) {
		a.max += sign * int64(maximum)
		a.free += offered * int64(remaining)
	}
	add(&s.general, row.GetGeneralMax(), row.GetGeneralRemaining())
	add(&s.graphics, row.GetGraphicsMax(), row.GetGraphicsRemaining())
	add(&s.dedicated, row.GetDedicatedMax(), row.GetDedicatedRemaining())
}

func (s *sums) row(name string) *yang.TopologyDomain {
	return &yang.TopologyDomain{
		Name:  &name,
		Nodes: new(uint32(s.nodes)), ComputeNodes: new(uint32(s.computing)),
		StaleNodes: new(uint32(s.stale)), FaultNodes: new(uint32(s.faulty)),
		GeneralMax: new(uint64(s.general.max)), GeneralFree: new(uint64(s.general.free)),
		GraphicsMax: new(uint64(s.graphics.max)), GraphicsFree: new(uint64(s.graphics.free)),
		DedicatedMax: new(uint64(s.dedicated.max)), DedicatedFree: new(uint64(s.dedicated.free)),
	}
}

func (t *totals) publish(txn *mib.Txn, unresolvedLinks int) {
	for name := range t.changed.take() {
		if s := t.domains[name]; s.nodes > 0 {
			txn.Put(s.row(name))
		} else {
			txn.Delete(s.row(name))
			delete(t.domains, name)
		}
	}
	all := t.all.row("")
	txn.Put(&yang.TopologyTotals{
		Links: new(uint32(t.links)), UnresolvedLinks: new(uint32(unresolvedLinks)),
		Nodes: all.Nodes, ComputeNodes: all.ComputeNodes, StaleNodes: all.StaleNodes, FaultNodes: all.FaultNodes,
		GeneralMax: all.GeneralMax, GeneralFree: all.GeneralFree,
		GraphicsMax: all.GraphicsMax, GraphicsFree: all.GraphicsFree,
		DedicatedMax: all.DedicatedMax, DedicatedFree: all.DedicatedFree,
	})
}
