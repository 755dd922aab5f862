package answer

import (
	"github.com/rackvane/rackvane/client/api"
	"github.com/rackvane/rackvane/internal/fabric"
	"github.com/rackvane/rackvane/internal/fabric/impact"
)

func impactOf(src source, q api.Impact) (*api.ImpactAnswer, error) {
	if q.Node == "" {
		return nil, Errorf(api.ErrInvalid, "`node` is missing; name the node that fails")
	}

	s, err := src.readTopology(fabric.Tables())
	if err != nil {
		return nil, err
	}
	f := fabric.Read(s)
	failed, err := f.Directory().Find(q.Node)
	if err != nil {
		return nil, nameError(err)
	}

	effect := impact.Of(f, failed)
	return &api.ImpactAnswer{
		Node:     affected(failed),
		CutOff:   each(effect.CutOff, affected),
		Degraded: each(effect.Degraded, affected),
	}, nil
}

func affected(n *fabric.Node) api.AffectedNode {
	return api.AffectedNode{
		Name:    n.Label(),
		ID:      n.GetId(),
		Domain:  n.GetDomain(),
		Compute: capacityOf(n.TopologyNode),
	}
}
