package collector

import (
	"context"
	"slices"

	"github.com/rackvane/rackvane/mib"
	"github.com/rackvane/rackvane/yang"
)

func (c *Collector) setUpOffers(Config) error {
	c.daemon.Editors[yang.TableFor[*yang.TopologyNodeOffer]()] = offerRelay{c}
	return nil
}

// An offerRelay is the editor of /topology/node-offer. It stores nothing.
type offerRelay struct{ *Collector }

// Edit implements mib.Editor. It takes one row, since several agents cannot change all or nothing.
func (r offerRelay) Edit(ctx context.Context, edit mib.Edit) error {
	written, err := edit.Apply(nil)
	if err != nil {
		return err
	}

	rows := slices.Collect(mib.All[*yang.TopologyNodeOffer](written))
	switch {
	case len(rows) == 0:
		return nil
	case len(rows) > 1:
		return mib.Refuse(mib.ErrInvalid, "an edit sets the offer of one node; send one for each")
	case r.controller:
		return r.toDomain(ctx, rows[0])
	}

	if err := r.toAgent(ctx, rows[0]); err != nil {
		return err
	}
	r.daemon.Log.Info("a node's offer is changed", "node", rows[0].GetNode(), "offer", rows[0].GetOffer(), "reset", rows[0].Offer == nil, "user", edit.User)
	return nil
}

func (r offerRelay) toDomain(ctx context.Context, row *yang.TopologyNodeOffer) error {
	refusal := errNoAgent
	for _, address := range r.targets.Targets() {
		domain := r.targets.Snapshot(address)
		switch node := mib.Get(domain, &yang.TopologyNode{Id: row.Node}); {
		case node.GetSource() != yang.NodeSourceSelf:
		case domain.Contact().Fresh:
			return r.send(ctx, address, mib.Edit{Ops: []mib.Op{mib.Overwrite.Op(row)}})
		default:
			refusal = mib.Refuse(mib.ErrUnavailable, "its domain does not answer")
		}
	}
	return refusal
}

func (r offerRelay) toAgent(ctx context.Context, row *yang.TopologyNodeOffer) error {
	op := mib.Merge.Op(&yang.ComputeConfig{Offer: row.Offer})
	if row.Offer == nil {
		op.Verb, op.Column = mib.Remove, yang.ColumnFor[*yang.ComputeConfig]("offer")
	}

	refusal := errNoAgent
	for target := range mib.All[*yang.TopologyTarget](r.daemon.Store.Snapshot(mib.Self)) {
		switch {
		case target.GetNode() != row.GetNode() || target.Protocol == yang.TargetProtocolSnmp:
		case target.State != yang.TargetStateFresh:
			refusal = mib.Refuse(mib.ErrUnavailable, "it does not answer")
		case r.isAgent(target.GetAddress()):
			return r.send(ctx, target.GetAddress(), mib.Edit{Ops: []mib.Op{op}})
		}
	}
	return refusal
}

// isAgent tells one from a switch, to which nothing is ever written.
func (r offerRelay) isAgent(address string) bool {
	local := mib.Get(r.targets.Snapshot(address), &yang.ComputeLocal{})
	return local != nil && local.Offer != nil
}

var errNoAgent = mib.Refuse(mib.ErrConflict, "no agent of it is read over gNMI or NETCONF")
